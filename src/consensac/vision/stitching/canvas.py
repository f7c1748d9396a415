"""The surface that a panorama is drawn on, and the maps between it and the images."""

from dataclasses import dataclass, replace

import numpy as np

from consensac.errors import InputError
from consensac.vision.planar import Size, border, contains, normalizing, shift, transfer
from consensac.vision.stitching.adjustment import ROTATION, Placements, rays
from consensac.vision.stitching.layout import flattest_view

MAX_PIXELS = 500_000_000
MAX_GROWTH = 10  # The images' area on the canvas over their own.
_MAX_CYLINDER_LATITUDE = np.radians(50)

Box = tuple[int, int, int, int]  # Left, top, right, bottom; the last two are exclusive.


@dataclass(frozen=True, eq=False)
class Canvas:
    """A grid of pixels on a plane, a cylinder or a sphere, and where each image lies on it."""

    surface: str
    sizes: list[Size]
    matrices: np.ndarray  # From an image's normalized coordinates to directions: x right, y down, z ahead.
    distortion: float
    resolution: float = 1.0  # Pixels to a radian, or to a unit of the plane.
    origin: tuple[float, float] = (0.0, 0.0)  # The top left corner, in those units.
    size: Size = (0, 0)

    def locate(self, image: int, points: np.ndarray) -> np.ndarray:
        """Where an image's pixels are on the canvas."""
        flat = self._flatten(image, points) - self.origin
        if self.surface != "plane":
            gap = 2 * np.pi - self.size[0] / self.resolution
            flat[..., 0] = (flat[..., 0] + gap / 2) % (2 * np.pi) - gap / 2
        return flat * self.resolution - 0.5

    def transform(self, image: int) -> np.ndarray:
        """The matrix from an image's undistorted pixels to the pixels of a plane, or else to directions."""
        matrix = self.matrices[image] @ normalizing(self.sizes[image])
        if self.surface != "plane":
            return matrix / np.linalg.norm(matrix[:, 0])
        matrix = shift(np.array(self.principal_point)) @ np.diag([self.resolution, self.resolution, 1]) @ matrix
        return matrix / matrix[2, 2]

    @property
    def principal_point(self) -> tuple[float, float]:
        """Where the direction straight ahead is, in pixels."""
        x, y = (-np.array(self.origin) * self.resolution - 0.5).tolist()
        return x, y

    def boxes(self, image: int, step: int = 1) -> list[Box]:
        """The parts of the canvas that an image can reach, in cells of `step` pixels: two across the cut."""
        low, high = (self.extent(image) - self.origin) * self.resolution / step
        turn = np.array([2 * np.pi * self.resolution / step, 0])
        cells = -(-np.array(self.size) // step)
        if self.surface == "plane":
            spans = [(low, high)]
        elif self._poles(image):
            spans = [(low - turn, high + turn)]
        else:
            spans = [(low + laps * turn, high + laps * turn) for laps in (-1, 0, 1)]
        boxes = [np.r_[np.floor(a).clip(0, cells), np.ceil(b).clip(0, cells)].astype(int).tolist() for a, b in spans]
        return [(left, top, right, bottom) for left, top, right, bottom in boxes if right > left and bottom > top]

    def sources(self, image: int, size: Size, box: Box, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """For each cell of a box, x and y in the image, which has been resized to `size`."""
        u, v = (
            (np.arange(box[axis], box[axis + 2]) + 0.5) * step / self.resolution + self.origin[axis] for axis in (0, 1)
        )
        across, ahead = (u, np.ones_like(u)) if self.surface == "plane" else (np.sin(u), np.cos(u))
        down = np.tan(v.clip(-1.5707, 1.5707)) if self.surface == "sphere" else v
        # A direction is a part that depends on the column plus one that depends on the row.
        inverse = np.linalg.inv(self.matrices[image])
        by_column = (inverse[:, ::2] @ [across, ahead]).astype(np.float32)
        by_row = np.outer(inverse[:, 1], down).astype(np.float32)
        x, y, depth = by_row[:, :, None] + by_column[:, None, :]
        x[depth <= 1e-6] = 1e3  # Behind the camera: far outside the image.
        np.maximum(depth, 1e-6, out=depth)
        if self.distortion:
            depth = (depth + np.sqrt((depth**2 - 4 * self.distortion * (x * x + y * y)).clip(min=0))) / 2
        zoom = np.divide(size, self.sizes[image]) / normalizing(self.sizes[image])[0, 0]
        for values, scale, side in zip((x, y), zoom.tolist(), size, strict=True):
            values /= depth
            values *= scale
            values += (side - 1) / 2
        return x, y

    def extent(self, image: int) -> np.ndarray:
        """An image's lowest and highest surface coordinates. Longitudes run on past half a turn."""
        outline = self._flatten(image, border(self.sizes[image]))
        if self.surface != "plane":
            outline[:, 0] = np.unwrap(outline[:, 0])
        height = np.pi / 2 if self.surface == "sphere" else np.inf
        outline = np.vstack(
            [outline, *([(-np.pi, pole * height), (np.pi, pole * height)] for pole in self._poles(image))]
        )
        return np.array([outline.min(axis=0), outline.max(axis=0)])

    def zoom(self, image: int) -> float:
        """Canvas pixels to a pixel at an image's centre, but for the stretch of a curved surface."""
        matrix = self.matrices[image]
        depth = abs(matrix[2, 2]) if self.surface == "plane" else np.linalg.norm(matrix[:, 2])
        return self.resolution * np.sqrt(np.linalg.det(matrix) / depth**3) * normalizing(self.sizes[image])[0, 0]

    def _flatten(self, image: int, points: np.ndarray) -> np.ndarray:
        normalized = transfer(normalizing(self.sizes[image]), points)
        x, y, z = self.matrices[image] @ rays(normalized.T, self.distortion)
        if self.surface == "plane":
            return np.stack([x / z, y / z], axis=-1)
        height = y / np.hypot(x, z)
        return np.stack([np.arctan2(x, z), np.arctan(height) if self.surface == "sphere" else height], axis=-1)

    def _poles(self, image: int) -> list[int]:
        """-1 if the image shows the zenith, 1 if the nadir."""
        down = np.linalg.solve(self.matrices[image] @ normalizing(self.sizes[image]), [0, 1, 0])
        if self.surface == "plane" or down[2] == 0 or not contains(self.sizes[image], down[:2] / down[2]):
            return []
        return [int(np.sign(down[2]))]


def plan_canvas(placements: Placements, sizes: list[Size], surface: str, scale: float) -> Canvas:
    """Choose the surface, its orientation and its extent. Refuses an absurd canvas; allocates nothing."""
    if placements.motion is ROTATION and surface != "plane":
        canvas = Canvas("sphere", sizes, _levelled(placements.matrices), placements.distortion)
        latitude = max(np.abs(canvas.extent(image)[:, 1]).max() for image in range(len(sizes)))
        if surface == "cylinder" or (surface == "auto" and latitude < _MAX_CYLINDER_LATITUDE):
            canvas = replace(canvas, surface="cylinder")
    else:
        canvas = Canvas("plane", sizes, _on_flattest_plane(placements.matrices, sizes), placements.distortion)

    extents = np.array([canvas.extent(image) for image in range(len(sizes))])
    natural = 1 / np.median([canvas.zoom(image) for image in range(len(sizes))])
    growth = np.prod(extents[:, 1] - extents[:, 0], axis=1).sum() * natural**2 / np.prod(sizes, axis=1).sum()
    if canvas.surface != "sphere" and not growth < MAX_GROWTH:
        raise _too_wide(canvas.surface)
    low, high = extents[:, 0].min(axis=0), extents[:, 1].max(axis=0)
    resolution = natural * scale
    if canvas.surface != "plane":
        low[0], high[0] = _longitudes(extents[:, :, 0])
        resolution = np.ceil(2 * np.pi * resolution) / (2 * np.pi)  # A full turn is whole pixels.
    width, height = np.round((high - low) * resolution).clip(min=1)
    if width * height > MAX_PIXELS:
        fitting = scale * np.sqrt(MAX_PIXELS / (width * height))
        raise InputError(
            f"the panorama would be {width:.0f} x {height:.0f} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels: give a scale below {fitting:.2g}"
        )
    return replace(canvas, resolution=resolution, origin=tuple(low), size=(int(width), int(height)))


def _too_wide(surface: str) -> InputError:
    return InputError(f"these images span too wide an angle for a {surface}: choose the surface 'sphere'")


def _on_flattest_plane(matrices: np.ndarray, sizes: list[Size]) -> np.ndarray:
    reference, stretch = flattest_view(matrices, sizes)
    if np.isinf(stretch):
        raise _too_wide("plane")
    matrices = np.linalg.inv(matrices[reference]) @ matrices
    # Stand the mosaic as most of its images stand, should the reference be an odd one out.
    rolls = np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])
    roll = rolls[np.abs(np.angle(np.exp(1j * (rolls[:, None] - rolls)))).sum(axis=1).argmin()]
    return np.array([[np.cos(roll), np.sin(roll), 0], [-np.sin(roll), np.cos(roll), 0], [0, 0, 1]]) @ matrices


def _levelled(matrices: np.ndarray) -> np.ndarray:
    """Turn the cameras so that the horizon is straight: people rarely roll a camera (Brown and Lowe 2007)."""
    right, down, ahead = np.moveaxis(matrices / np.linalg.norm(matrices, axis=1, keepdims=True), 2, 0)
    usual_down = down[np.argmax(down @ down.sum(axis=0))]
    level = np.where(np.abs(right @ usual_down)[:, None] > 0.8, down, right)
    # In a narrow or upright sweep the level axes are all alike, and the viewing directions settle the pitch.
    vertical = np.linalg.eigh(level.T @ level + 0.01 * ahead.T @ ahead)[1][:, 0]
    vertical *= np.copysign(1, vertical @ usual_down)
    forward = ahead[np.abs(ahead @ vertical).argmin()]
    sideways = np.cross(vertical, forward)
    sideways /= np.linalg.norm(sideways)
    return np.array([sideways, vertical, np.cross(sideways, vertical)]) @ matrices


def _longitudes(spans: np.ndarray) -> tuple[float, float]:
    """The shortest range that holds all spans: it leaves out the widest gap, if there is any."""
    starts, lengths = spans[:, 0], spans[:, 1] - spans[:, 0]
    needed = np.max((starts - starts[:, None]) % (2 * np.pi) + lengths, axis=1)
    best = needed.argmin()
    return (starts[best], starts[best] + needed[best]) if needed[best] < 2 * np.pi else (-np.pi, np.pi)
