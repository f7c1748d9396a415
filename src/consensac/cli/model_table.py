"""The models that `consensac fit` knows: the columns that each reads, and the options that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from consensac.io.usual_names import MATCHES_2D, MATCHES_3D, PIXELS_AND_POINTS, POINTS_2D, POINTS_3D, Names


@dataclass(frozen=True, eq=False)
class Rows:
    """What one row holds."""

    usual_names: Names
    """Empty where any number of columns will do."""
    second_array: int | None = None
    """The column at which the second array starts, if not in the middle."""
    arrays: int = 2


@dataclass(frozen=True)
class Entry:
    """How the command reaches one model."""

    model: str
    """Its name in `consensac.models`."""
    rows: Rows
    options: tuple[str, ...] = ()
    """The options that it takes beyond the shared ones."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """Fixed arguments of its constructor."""


IMAGE_MATCHES = Rows(MATCHES_2D)
ANY_MATCHES = Rows(MATCHES_3D + MATCHES_2D)
PROJECTIONS = Rows(PIXELS_AND_POINTS, second_array=2)
FLAT_POINTS = Rows(POINTS_2D, arrays=1)
CLOUD = Rows(POINTS_3D, arrays=1)
ANY_POINTS = Rows(POINTS_3D + POINTS_2D, arrays=1)
OBSERVATIONS = Rows((), second_array=-1)
CURVE_POINTS = Rows((), second_array=-1)
"""As `OBSERVATIONS`, with one predictor."""

ONE_CAMERA = ("K", "distortion", "camera", "unknown_focal", "principal_point")
TWO_CAMERAS = (*ONE_CAMERA, "K2", "distortion2", "camera2")

MODELS: dict[str, Entry] = {
    "homography": Entry("Homography", IMAGE_MATCHES),
    "fundamental": Entry("Fundamental", IMAGE_MATCHES, ("guided",)),
    "relative-pose": Entry("RelativePose", IMAGE_MATCHES, (*TWO_CAMERAS, "guided")),
    "rotation": Entry("Rotation", IMAGE_MATCHES, TWO_CAMERAS),
    "absolute-pose": Entry("AbsolutePose", PROJECTIONS, ONE_CAMERA),
    "camera": Entry("Camera", PROJECTIONS),
    **{
        kind: Entry("Transform", ANY_MATCHES, keywords={"kind": kind})
        for kind in ("translation", "rigid", "similarity", "affine")
    },
    "line": Entry("Line", ANY_POINTS),
    "plane": Entry("Plane", CLOUD, ("normal", "ground", "parallel_to", "max_angle")),
    "circle": Entry("Circle", ANY_POINTS, ("radius_range",)),
    "ellipse": Entry("Ellipse", FLAT_POINTS),
    "sphere": Entry("Sphere", CLOUD, ("radius_range",)),
    "cylinder": Entry("Cylinder", CLOUD, ("radius_range", "normals")),
    "cone": Entry("Cone", CLOUD, ("normals",)),
    "linear": Entry("Linear", OBSERVATIONS),
    "polynomial": Entry("Polynomial", CURVE_POINTS, ("degree",)),
    **{
        name: Entry("Curve", CURVE_POINTS, keywords={"f": name})
        for name in ("exponential", "power", "gaussian", "logistic")
    },
}
