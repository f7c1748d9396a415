"""A COLMAP database, through SQL. pycolmap would migrate the file, and the COLMAP that made it could not open it."""

import re
import sqlite3
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from consensac.compat.colmap.geometry import Configuration, pycolmap
from consensac.errors import InputError
from consensac.numerics.memory import Array

Images = tuple[int, int]

_GEOMETRIES = "two_view_geometries"
_NEEDED = {
    "cameras": {"camera_id", "model", "width", "height", "params", "prior_focal_length"},
    "images": {"image_id", "name", "camera_id"},
    "keypoints": {"image_id", "rows", "cols", "data"},
    "matches": {"pair_id", "rows", "cols", "data"},
    _GEOMETRIES: {"pair_id", "rows", "cols", "data", "config", "F", "E", "H"},
}
# Any other column of these tables could change what a camera is, or be one that a geometry must fill.
_OPTIONAL = {"cameras": set(), _GEOMETRIES: {"qvec", "tvec", "camera1", "camera2"}}
_NULL_SINCE = 3, 14  # before, a matrix that is unknown was stored as zeros, and a pose as the identity
_BLANKS = {"F": bytes(72), "E": bytes(72), "H": bytes(72), "qvec": struct.pack("<4d", 1, 0, 0, 0), "tvec": bytes(24)}


class Tables:
    """Reads what verification needs, and writes only rows of geometries, in the columns that the file has."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        columns = {table: {row[1] for row in connection.execute(f"PRAGMA table_info({table})")} for table in _NEEDED}
        (number,) = connection.execute("PRAGMA user_version").fetchone()
        release = divmod(number // 10_000, 100)  # versions up to 3.13 all count as (0, 0)
        _check_schema(columns, release)
        self._columns = sorted(columns[_GEOMETRIES])
        self._blanks = _BLANKS if release < _NULL_SINCE else {}

    def cameras(self) -> dict[int, Any]:
        query = "SELECT camera_id, model, width, height, params, prior_focal_length FROM cameras"
        return {row[0]: _camera(*row) for row in self._connection.execute(query).fetchall()}

    def images(self) -> list[tuple[int, str, int]]:
        """The number, the name and the camera of each."""
        return self._connection.execute("SELECT image_id, name, camera_id FROM images").fetchall()

    def matched_pairs(self) -> list[tuple[Images, bool]]:
        """In order, each with whether it has been verified. An empty, undefined geometry only holds a place."""
        query = f"""
            SELECT pair_id, coalesce(geometry.rows > 0 OR geometry.config != {int(Configuration.UNDEFINED)}, 0)
            FROM matches LEFT JOIN {_GEOMETRIES} AS geometry USING (pair_id) WHERE matches.rows > 0 ORDER BY pair_id
        """
        return [(pycolmap.pair_id_to_image_pair(pair), bool(done)) for pair, done in self._connection.execute(query)]

    def keypoints(self, image: int) -> Array:
        return self._two_columns("keypoints", "image_id", image, "<f4")

    def matches(self, images: Images) -> Array:
        return self._two_columns("matches", "pair_id", pycolmap.image_pair_to_pair_id(*images), "<u4")

    def write(self, geometries: Iterable[tuple[Images, Any]]) -> None:
        """In one transaction."""
        names, places = ", ".join(self._columns), ", ".join(f":{name}" for name in self._columns)
        rows = (dict.fromkeys(self._columns) | self._blanks | _row(*entry) for entry in geometries)
        with self._connection:
            self._connection.executemany(f"INSERT OR REPLACE INTO {_GEOMETRIES} ({names}) VALUES ({places})", rows)

    def _two_columns(self, table: str, key: str, value: int, dtype: str) -> Array:
        found = self._connection.execute(f"SELECT rows, cols, data FROM {table} WHERE {key} = ?", (value,)).fetchall()
        if not found or not found[0][0]:
            return np.empty((0, 2), dtype)
        rows, columns, data = found[0]
        if not isinstance(data, bytes) or columns < 2 or len(data) != 4 * rows * columns:
            raise sqlite3.DataError(
                f"the {table} of {key} {value} are damaged: they are not {rows} x {columns} numbers"
            )
        return np.frombuffer(data, dtype).reshape(rows, columns)[:, :2].copy()


@contextmanager
def open_tables(path: Path) -> Iterator[Tables]:
    path.open("r+b").close()  # SQLite would create a missing file
    try:
        with closing(sqlite3.connect(path)) as connection:
            tables = Tables(connection)
            connection.execute("BEGIN IMMEDIATE")  # fails if another program is writing
            connection.rollback()
            yield tables
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}") from error


def _check_schema(columns: dict[str, set[str]], release: tuple[int, int]) -> None:
    if release > tuple(map(int, re.findall(r"\d+", pycolmap.__version__)[:2])):
        raise sqlite3.DataError(
            f"it is too new: COLMAP {release[0]}.{release[1]} wrote it, and pycolmap is {pycolmap.__version__}"
        )
    for table, needed in _NEEDED.items():
        if not columns[table] and table != _GEOMETRIES:
            raise sqlite3.DataError(f"it is not a COLMAP database: it has no table of {table}")
        if missing := needed - columns[table]:
            lack = f"{table} has no column {min(missing)}" if columns[table] else f"it has no table of {table}"
            raise sqlite3.DataError(f"it is too old: {lack}. Open a copy with a newer COLMAP, which upgrades it")
        if table in _OPTIONAL and (unknown := columns[table] - needed - _OPTIONAL[table]):
            raise sqlite3.DataError(f"it is too new: consensac does not know the column {min(unknown)} of {table}")


def _camera(number: int, model: int, width: int, height: int, params: bytes | None, prior: int) -> Any:
    if model < 0 or model not in map(int, pycolmap.CameraModelId.__members__.values()):
        raise sqlite3.DataError(f"camera {number} has model {model}, unknown to pycolmap {pycolmap.__version__}")
    camera = pycolmap.Camera(
        camera_id=number, model=pycolmap.CameraModelId(model), width=width, height=height,
        has_prior_focal_length=bool(prior),
    )  # fmt: skip
    if isinstance(params, bytes) and len(params) % 8 == 0:
        camera.params = np.frombuffer(params, "<f8").tolist()
    if not camera.verify_params():
        raise sqlite3.DataError(f"camera {number} is damaged: its parameters are not those of {camera.model.name}")
    return camera


def _row(images: Images, geometry: Any) -> dict[str, Any]:
    """The columns that a geometry has values for."""
    inliers = geometry.inlier_matches
    numbers = {"F": geometry.F, "E": geometry.E, "H": geometry.H}
    if (pose := geometry.cam2_from_cam1) is not None:
        numbers |= {"qvec": np.roll(pose.rotation.quat, 1), "tvec": pose.translation}  # the real part comes first
    cameras = {"camera1": geometry.camera1, "camera2": geometry.camera2}
    return {
        "pair_id": pycolmap.image_pair_to_pair_id(*images),
        "config": int(geometry.config),
        "rows": len(inliers),
        "cols": 2,
        "data": inliers.astype("<u4").tobytes() or None,
        **{name: value.astype("<f8").tobytes() for name, value in numbers.items() if value is not None},
        **{name: _packed(camera) for name, camera in cameras.items() if camera is not None},
    }


def _packed(camera: Any) -> bytes:
    """A camera whose focal length was estimated along with the geometry."""
    head = camera.camera_id, int(camera.model), camera.width, camera.height, camera.has_prior_focal_length
    return struct.pack(f"<IiQQ?Q{len(camera.params)}d", *head, len(camera.params), *camera.params)
