from . import hough as hough
from . import learned as learned
from . import models as models
from . import parts as parts
from . import vision as vision
from .cameras import find_absolute_pose as find_absolute_pose
from .cameras import find_relative_pose as find_relative_pose
from .cameras import find_rotation as find_rotation
from .engine.chi import threshold_from_sigma as threshold_from_sigma
from .engine.method import Method as Method
from .engine.options import Keywords as Keywords
from .engine.own_model import OwnModel as OwnModel
from .engine.stopping import required_samples as required_samples
from .engine.verdict import Status as Status
from .errors import InputError as InputError
from .fit import Fit as Fit
from .fitting import find as find
from .multiple.finding import find_multiple as find_multiple
from .multiple.instances import Instances as Instances
from .shapes import find_circle as find_circle
from .shapes import find_line as find_line
from .shapes import find_plane as find_plane
from .shapes import find_sphere as find_sphere
from .two_view import find_fundamental as find_fundamental
from .two_view import find_homography as find_homography

__version__: str
