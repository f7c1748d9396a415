from .fundamental import Fundamental as Fundamental
from .homography import Homography as Homography
from .row_alignment import RowAlignment as RowAlignment
