from .circle import Circle as Circle
from .fundamental import Fundamental as Fundamental
from .homography import Homography as Homography
from .line import Line as Line
from .plane import Plane as Plane
from .row_alignment import RowAlignment as RowAlignment
from .sphere import Sphere as Sphere
