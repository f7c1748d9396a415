"""Pictures whose horizon is known exactly: views of level panoramas, and generated streets and rooms."""

from dataclasses import dataclass

import numpy as np

from consensac.errors import require

cv2 = require("cv2", "vision")

_ASPECTS = (3 / 4, 3 / 4, 3 / 4, 2 / 3, 2 / 3, 9 / 16, 1, 4 / 3, 3 / 2)
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Camera:
    """A camera at the origin of a world whose y axis points down."""

    width: int
    height: int
    pixel_from_world: np.ndarray

    @property
    def horizon(self) -> np.ndarray:
        """The line (a, b, c) with a x + b y + c = 0, in pixels."""
        return np.linalg.inv(self.pixel_from_world)[1]


def random_camera(rng: np.random.Generator, side: int) -> Camera:
    """A hand-held camera: any heading, mostly near level, from a wide to a normal lens."""
    aspect = rng.choice(_ASPECTS)
    width, height = round(side * min(1, 1 / aspect)), round(side * min(1, aspect))
    focal = np.exp(rng.uniform(np.log(0.55), np.log(1.5)))
    pitch = np.arctan(np.clip(rng.normal(0, rng.choice([0.12, 0.25])), -0.58, 0.58) / focal)
    roll = np.radians(rng.normal(0, rng.choice([1.5, 3, 7])))
    centre = np.array([width - 1, height - 1]) / 2 + rng.normal(0, 0.012 * side, 2)
    K = np.array([[focal * side, 0, centre[0]], [0, focal * side, centre[1]], [0, 0, 1]])
    return Camera(width, height, K @ _turn(2, roll) @ _turn(0, pitch) @ _turn(1, rng.uniform(0, 2 * np.pi)))


def _turn(axis: int, angle: float) -> np.ndarray:
    return cv2.Rodrigues(angle * np.eye(3)[axis])[0]


def panorama_view(panorama: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """What the camera sees of a level equirectangular panorama, or of its mirror image."""
    u, v = np.arange(camera.width, dtype=np.float32), np.arange(camera.height, dtype=np.float32)[:, None]
    x, y, z = (a * u + (b * v + c) for a, b, c in np.linalg.inv(camera.pixel_from_world).astype(np.float32))
    height, width = panorama.shape[:2]
    columns = (np.arctan2(x if rng.random() < 0.5 else -x, z) / (2 * np.pi) + 0.5) * width - 0.5
    rows = (np.arctan2(y, np.sqrt(x * x + z * z)) / np.pi + 0.5) * height - 0.5
    return _develop(cv2.remap(panorama, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP), rng)


def generated_view(camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """A street or a room of panelled boxes, behind clutter. A few show neither, to teach doubt."""
    painter = _Painter(camera, rng)
    kind = rng.choice(["street", "room", "clutter", "blank"], p=[0.46, 0.46, 0.04, 0.04])
    if kind in ("clutter", "blank"):
        painter.image[:] = np.clip(rng.uniform(-20, 275) + rng.normal(0, rng.choice([0, 30]), 3), 0, 255)
    else:
        floor = rng.uniform(1, 2) if rng.random() < 0.85 else rng.uniform(2, 8)
        (_paint_street if kind == "street" else _paint_room)(painter, floor, rng)
    for _ in range(0 if kind == "blank" else rng.integers(8)):
        painter.clutter()
    return _develop(cv2.GaussianBlur(painter.image, (0, 0), rng.uniform(0.5, 1)), rng)


def _develop(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary the exposure, the white balance and the presence of colour."""
    curves = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.25)) * rng.normal(1, 0.05, 3)
    image = cv2.LUT(image, np.clip(255 * rng.uniform(0.7, 1.2) * curves, 0, 255).astype(np.uint8)[None])
    if rng.random() < 0.15:
        return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return image


class _Painter:
    """Draws flat shapes of the world into a camera's image, later ones over earlier ones."""

    def __init__(self, camera: Camera, rng: np.random.Generator) -> None:
        self.camera, self.rng = camera, rng
        self.image = np.empty((camera.height, camera.width, 3), np.uint8)
        self.image[:] = np.clip(rng.uniform(150, 240) + rng.uniform(0, 40) * np.array([-1, 0, 1]), 0, 255)
        self.borders = np.array([[1, 0, 9], [0, 1, 9], [-1, 0, camera.width + 9], [0, -1, camera.height + 9]])

    def colour(self) -> list[float]:
        return (self.rng.uniform(30, 220) + self.rng.normal(0, 12, 3)).tolist()

    def fill(self, polygons: np.ndarray, colour: list[float]) -> bool:
        """Fill convex polygons of the world, (count, corners, 3). Says whether any may be in view."""
        projected = polygons @ self.camera.pixel_from_world.T
        inside = projected @ self.borders.T > 0
        whole, partly = inside.all((1, 2)), inside.any(1).all(1)
        for polygon in [*projected[whole], *map(self._clip, projected[partly & ~whole])]:
            if len(polygon):
                corners = (polygon[:, :2] / polygon[:, 2:] * 2**_SUBPIXEL_BITS).astype(np.int32)
                cv2.fillConvexPoly(self.image, corners, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        return bool(partly.any())

    def _clip(self, polygon: np.ndarray) -> np.ndarray:
        for border in self.borders:
            depth = polygon @ border
            if (depth > 0).all():
                continue
            kept = []
            for i in range(len(polygon)):
                if (depth[i - 1] > 0) != (depth[i] > 0):
                    kept.append(polygon[i] + (polygon[i - 1] - polygon[i]) * depth[i] / (depth[i] - depth[i - 1]))
                if depth[i] > 0:
                    kept.append(polygon[i])
            polygon = np.reshape(kept, (-1, 3))
        return polygon

    def wall(self, corner: np.ndarray, edges: np.ndarray, panelled: float) -> None:
        """A rectangle spanned by two edges, with probability `panelled` of windows, doors or tiles."""
        rng = self.rng
        if self.fill((corner + _UNIT_SQUARE @ edges)[None], self.colour()) and rng.random() < panelled:
            counts = rng.integers(1, 9, 2)
            places = np.argwhere(rng.random(counts) < rng.uniform(0.3, 1.2))
            size = rng.uniform(0.3, 0.97, 2)
            panels = (places[:, None] + (1 - size) * rng.random(2) + _UNIT_SQUARE * size) / counts
            self.fill(corner + panels @ edges, self.colour())

    def box(self, centre: np.ndarray, edges: np.ndarray, panelled: float, from_inside: bool = False) -> None:
        for axis in range(3):
            others = np.delete(edges, axis, 0)
            for outward in (edges[axis] / 2, -edges[axis] / 2):
                if from_inside or (centre + outward) @ outward < 0:
                    chance = panelled / 2 if axis == 1 else panelled
                    self.wall(centre + outward - others.sum(0) / 2, others, chance)

    def clutter(self) -> None:
        """A tangle of strokes or a blob: branches, people and shadows, which obey no vanishing point."""
        rng, size = self.rng, np.array([self.camera.width, self.camera.height])
        centre, reach = rng.random(2) * size, rng.uniform(0.03, 0.2) * size.max()
        if rng.random() < 0.6:
            strokes = (centre + rng.normal(0, reach / 1.5, (rng.integers(1, 12), 2, 2))).astype(np.int32)
            cv2.polylines(self.image, list(strokes), False, self.colour(), int(rng.integers(1, 4)), cv2.LINE_AA)
        else:
            angles = np.linspace(0, 2 * np.pi, 40)
            outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.7, 1, (40, 1))
            cv2.fillPoly(self.image, [(centre + reach * rng.uniform(0.3, 1, 2) * outline).astype("i4")], self.colour())


def _paint_boxes(painter: _Painter, places: np.ndarray, sizes: np.ndarray, floor: float) -> None:
    """Boxes that stand on the floor, farthest first. Some are turned out of line with the rest."""
    rng = painter.rng
    for i in np.argsort(-np.hypot(*places.T)):
        if np.hypot(*places[i]) > 0.6 * np.hypot(*sizes[i, ::2]) + 0.5:
            edges = np.diag(sizes[i]) @ _turn(1, rng.uniform(0, np.pi) if rng.random() < 0.2 else 0.0)
            painter.box(np.array([places[i, 0], floor - sizes[i, 1] / 2, places[i, 1]]), edges, panelled=0.8)


def _paint_street(painter: _Painter, floor: float, rng: np.random.Generator) -> None:
    for reach, panelled in ((300, 0.0), (rng.uniform(5, 30), 0.5)):
        painter.wall(np.array([-reach, floor, -reach]), 2 * reach * np.eye(3)[::2], panelled)
    count = rng.integers(8, 20)
    buildings = rng.uniform([6, 3, 6], [35, 25, 35], (count, 3))
    _paint_boxes(painter, rng.normal(0, 35, (count, 2)), buildings, floor)
    _paint_boxes(painter, rng.normal(0, 10, (8, 2)), np.exp(rng.uniform(-2, 1.5, (8, 3))), floor)


def _paint_room(painter: _Painter, floor: float, rng: np.random.Generator) -> None:
    size = np.array([rng.uniform(4, 18), floor + rng.uniform(0.8, 4), rng.uniform(8, 30)])
    centre = rng.uniform(-0.3, 0.3, 3) * size
    centre[1] = floor - size[1] / 2
    painter.box(centre, np.diag(size), panelled=0.9, from_inside=True)
    count = rng.integers(4, 20)
    places = centre[::2] + rng.uniform(-0.5, 0.5, (count, 2)) * size[::2]
    _paint_boxes(painter, places, rng.uniform(0.2, 2.2, (count, 3)), floor)
