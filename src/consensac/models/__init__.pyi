from .fundamental import Fundamental as Fundamental
from .homography import Homography as Homography
