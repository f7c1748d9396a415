import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pycolmap
import pytest
from pipelines.two_views import R, T, spoiled, two_views

from consensac import InputError
from consensac.compat.colmap import verify_database
from consensac.compat.colmap.tables import open_tables

Configuration = pycolmap.TwoViewGeometryConfiguration
MODELS = [name for name in pycolmap.CameraModelId.__members__ if name != "INVALID"]
X = two_views()[0]


def camera_of(model="PINHOLE", focal=800.0, prior=True):
    camera = pycolmap.Camera.create_from_model_name(1, model, focal, 1000, 800)
    camera.has_prior_focal_length = prior
    return camera


def views(camera, X, t=T):
    return camera.img_from_cam(X), spoiled(camera.img_from_cam(X @ R.T + t), np.random.default_rng(0), 0.3, 30)


def write_pair(path, camera, x1, x2, second=None):
    """Keypoint i of the first image matches keypoint i from the end of the second."""
    with pycolmap.Database.open(path) as database:
        camera_id = database.write_camera(camera)
        second_id = camera_id if second is None else database.write_camera(second)
        for name, points, owner in ("a.jpg", x1, camera_id), ("b.jpg", x2[::-1], second_id):
            image = database.write_image(pycolmap.Image(name=name, camera_id=owner))
            database.write_keypoints(image, points.astype(np.float32))
        rows = np.arange(len(x1), dtype=np.uint32)
        database.write_matches(1, 2, np.column_stack([rows, rows[::-1]]))
    return path


@pytest.fixture
def verified(tmp_path):
    def verified(camera, x1, x2, second=None, **keywords):
        path = write_pair(tmp_path / "pair.db", camera, x1, x2, second)
        verify_database(path, **keywords)
        with pycolmap.Database.open(path) as database:
            return database.read_two_view_geometry(1, 2)

    return verified


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("colmap") / "scene.db"
    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=1, num_frames_per_rig=7, num_points3D=150, camera_has_prior_focal_length=True
    )
    pycolmap.set_random_seed(0)
    rng = np.random.default_rng(0)
    with pycolmap.Database.open(path) as database:
        pycolmap.synthesize_dataset(options, database)
        database.clear_two_view_geometries()
        for image in range(1, 8):
            points = spoiled(database.read_keypoints(image)[:, :2], rng, 0.3, 20)
            database.update_keypoints(image, points.astype(np.float32))
    return path


@pytest.fixture
def scene(original, tmp_path):
    return shutil.copy(original, tmp_path / "scene.db")


def sql(path, *statements):
    with closing(sqlite3.connect(path)) as connection, connection:
        return [row for statement in statements for row in connection.execute(statement)]


def geometries(path):
    return sql(path, "SELECT * FROM two_view_geometries ORDER BY pair_id")


def assert_true_matches(geometry):
    first, second = geometry.inlier_matches.T
    assert (first + second == 119).all() and (first < 90).sum() >= 88 and (first >= 90).sum() <= 3


@pytest.mark.parametrize("model", MODELS)
def test_every_camera_model_gives_the_motion(verified, model):
    camera = camera_of(model)
    for index in camera.extra_params_idxs()[:1]:
        camera.params[index] = 0.6 if model in ("FOV", "EUCM") else 0.2
    geometry = verified(camera, *views(camera, X), threshold=1.5)
    assert geometry.config == Configuration.CALIBRATED
    assert_true_matches(geometry)
    true = np.cross(np.eye(3), T) @ R
    assert abs(np.vdot(geometry.E, true)) / np.linalg.norm(geometry.E) / np.linalg.norm(true) > 0.995
    if not camera.is_spherical():
        np.testing.assert_allclose(geometry.cam2_from_cam1.rotation.matrix(), R, atol=0.01)
        K = camera.calibration_matrix()
        np.testing.assert_allclose(K.T @ geometry.F @ K, geometry.E, atol=1e-9)


def test_a_fisheye_keeps_the_matches_at_its_rim(verified):
    camera = camera_of("OPENCV_FISHEYE", focal=250)
    assert_true_matches(verified(camera, *views(camera, X * [6, 8, 1])))


@pytest.mark.parametrize("model", ["OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "FISHEYE"])
@pytest.mark.parametrize("second", [None, camera_of()], ids=["twice", "with a pinhole"])
def test_a_fisheye_with_no_prior_focal_length_is_rejected(verified, model, second):
    camera = camera_of(model, prior=False)
    geometry = verified(camera, camera.img_from_cam(X), views(second or camera, X)[1], second)
    assert geometry.config == Configuration.DEGENERATE and not len(geometry.inlier_matches)


def test_a_known_fisheye_gives_the_other_focal_length(verified):
    fisheye, points = camera_of("OPENCV_FISHEYE", focal=250), X * [2, 2, 1]
    x2 = views(camera_of(), points, t=[-1.6, 2, 0.2])[1]
    geometry = verified(fisheye, fisheye.img_from_cam(points), x2, camera_of(focal=1200, prior=False), threshold=1.5)
    assert_true_matches(geometry)
    assert geometry.camera2.mean_focal_length() == pytest.approx(800, rel=0.03)


@pytest.mark.parametrize("camera", [camera_of(prior=False), camera_of(focal=250)], ids=["no prior", "wrong prior"])
def test_without_a_true_focal_length_the_pair_is_uncalibrated(verified, camera):
    x1, x2 = views(camera_of(), X, t=[-1.6, 2, 0.2])
    geometry = verified(camera, x1, x2, threshold=1.0)
    assert geometry.config == Configuration.UNCALIBRATED and geometry.cam2_from_cam1 is None
    assert_true_matches(geometry)
    assert np.median(pycolmap.compute_squared_sampson_error(x1, x2, geometry.F)) < 0.2


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize(("X", "t"), [(two_views(flat=True)[0], T), (X, 0 * T)], ids=["flat", "turning"])
def test_a_plane_or_a_turn_is_marked(verified, prior, X, t):
    camera = camera_of(prior=prior)
    x1, x2 = views(camera, X, t)
    geometry = verified(camera, x1, x2)
    assert geometry.config == Configuration.PLANAR_OR_PANORAMIC
    assert_true_matches(geometry)
    mapped = geometry.H @ [*x1[0], 1]
    np.testing.assert_allclose(mapped[:2] / mapped[2], x2[0], atol=1.5)


@pytest.mark.parametrize("prior", [True, False])
def test_a_repeated_image_is_panoramic(verified, prior):
    x1 = two_views()[1]
    geometry = verified(camera_of(prior=prior), x1, x1)
    assert geometry.config == Configuration.PLANAR_OR_PANORAMIC and len(geometry.inlier_matches) == 120


@pytest.mark.parametrize("prior", [True, False])
def test_a_time_stamp_is_a_watermark(verified, prior):
    rng = np.random.default_rng(0)
    stamp = rng.uniform([700, 730], [980, 790], (60, 2))
    assert verified(camera_of(prior=prior), stamp, spoiled(stamp, rng, 0.2, 0)).config == Configuration.WATERMARK


@pytest.mark.parametrize("prior", [True, False])
@pytest.mark.parametrize("count", [5, 20, 600])
def test_chance_matches_are_rejected(verified, prior, count):
    geometry = verified(camera_of(prior=prior), *np.random.default_rng(0).uniform(0, 800, (2, count, 2)))
    assert geometry.config == Configuration.DEGENERATE and not len(geometry.inlier_matches)


def test_the_mapper_registers_every_image(scene, tmp_path):
    verify_database(scene)
    options = pycolmap.IncrementalPipelineOptions(num_threads=1, extract_colors=False, random_seed=0)
    models = pycolmap.incremental_mapping(scene, tmp_path, tmp_path, options)
    assert [model.num_reg_images() for model in models.values()] == [7]


def test_verified_pairs_are_kept_unless_asked(scene):
    assert sum(verify_database(scene, min_inliers=1000).configurations.values()) == 21
    before = geometries(scene)
    assert verify_database(scene) == ({}, 0, 21) and geometries(scene) == before
    assert verify_database(scene, redo=True).inliers > 21 * 90
    assert len(geometries(scene)) == 21


def test_placeholders_are_pending(scene):
    with pycolmap.Database.open(scene) as database:
        for pair in database.read_num_matches()[0]:
            database.write_two_view_geometry(*pycolmap.pair_id_to_image_pair(pair), pycolmap.TwoViewGeometry())
    summary = verify_database(scene)
    assert summary.kept == 0 and summary.inliers > 21 * 90
    assert sql(scene, "SELECT sum(rows), count(*) FROM two_view_geometries") == [(summary.inliers, 21)]


def test_rows_are_the_bytes_that_colmap_writes(scene, original, tmp_path):
    F, E, H = np.random.default_rng(0).normal(size=(3, 3, 3))
    full = pycolmap.TwoViewGeometry(config=Configuration.CALIBRATED, F=F, E=E, H=H)
    full.inlier_matches = np.arange(6, dtype=np.uint32).reshape(3, 2)
    full.cam2_from_cam1 = pycolmap.Rigid3d(np.column_stack([R, T]))
    full.camera1, full.camera2 = camera_of(), camera_of("RADIAL", prior=False)
    written = [((1, 2), full), ((1, 3), pycolmap.TwoViewGeometry(config=Configuration.DEGENERATE))]
    with open_tables(scene) as tables:
        tables.write(written)
    with pycolmap.Database.open(other := shutil.copy(original, tmp_path / "other.db")) as database:
        for images, geometry in written:
            database.write_two_view_geometry(*images, geometry)
    assert len(geometries(scene)) == 2 and geometries(scene) == geometries(other)


def dropping(*columns):
    return [f"ALTER TABLE two_view_geometries DROP COLUMN {column}" for column in columns]


@pytest.mark.parametrize(
    "changes",
    [
        [*dropping("camera1", "camera2"), "PRAGMA user_version = 4010100", "PRAGMA journal_mode = DELETE"],
        [*dropping("camera1", "camera2"), "PRAGMA user_version = 3900", "ALTER TABLE descriptors DROP COLUMN type"],
        [*dropping("camera1", "camera2", "qvec", "tvec"), "PRAGMA user_version = 0", "DROP TABLE pose_priors"],
    ],
    ids=["4.1", "3.12", "no poses"],
)
def test_an_older_database_keeps_its_schema(scene, changes):
    sql(scene, *changes)
    schema = "SELECT * FROM sqlite_master", "PRAGMA user_version", "PRAGMA journal_mode"
    before = sql(scene, *schema)
    summary = verify_database(scene)
    assert sql(scene, *schema) == before
    with pycolmap.Database.open(scene) as database:
        assert database.num_inlier_matches() == summary.inliers > 21 * 90


def test_version_3_gets_its_own_spelling_of_an_unknown_pose(tmp_path):
    path = write_pair(tmp_path / "pair.db", camera_of(prior=False), *views(camera_of(), X))
    sql(path, *dropping("camera1", "camera2"), "PRAGMA user_version = 3900")
    verify_database(path)
    ((E, qvec),) = sql(path, "SELECT E, qvec FROM two_view_geometries")
    assert np.frombuffer(E).tolist() == [0] * 9 and np.frombuffer(qvec).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 9010000", "too new: COLMAP 9.1"),
        ("ALTER TABLE cameras ADD COLUMN source", "too new.*source"),
        ("ALTER TABLE two_view_geometries ADD COLUMN covariance", "too new.*covariance"),
        ("ALTER TABLE two_view_geometries RENAME TO inlier_matches", "too old"),
        (*dropping("F"), "too old.*column F"),
        ("UPDATE cameras SET model = 99", "model 99"),
        ("UPDATE cameras SET params = x'00'", "camera 1 is damaged"),
        ("UPDATE keypoints SET rows = rows + 1", "keypoints of image_id 1 are damaged"),
        ("UPDATE matches SET data = NULL", "matches of pair_id .* are damaged"),
    ],
)
def test_a_database_that_is_not_understood_is_refused_untouched(scene, change, cause):
    sql(scene, change)
    before = {path: path.read_bytes() for path in scene.parent.iterdir()}
    with pytest.raises(InputError, match=cause):
        verify_database(scene)
    assert {path: path.read_bytes() for path in scene.parent.iterdir()} == before


def test_workers_write_the_same(scene, original, tmp_path):
    other = shutil.copy(original, tmp_path / "other.db")
    assert verify_database(scene, n_jobs=2) == verify_database(other, n_jobs=1)
    assert geometries(scene) == geometries(other)


HALTING_IN_THE_THIRD_TRANSACTION = """
import itertools, sys, time
from consensac.compat.colmap import database, tables

row, count = tables._row, itertools.count(1)

def halting(*arguments):
    if next(count) == 14:
        print("halted", flush=True)
        time.sleep(600)
    return row(*arguments)

tables._row = halting
database._groups = lambda results: iter(lambda: list(itertools.islice(results, 5)), [])
database.verify_database(sys.argv[1])
"""


def test_a_killed_run_resumes_with_nothing_lost(scene, original, tmp_path):
    with subprocess.Popen([sys.executable, "-c", HALTING_IN_THE_THIRD_TRANSACTION, scene], stdout=-1) as process:
        assert process.stdout.readline().strip() == b"halted"
        process.kill()
    assert verify_database(scene).kept == 10
    undisturbed = shutil.copy(original, tmp_path / "undisturbed.db")
    verify_database(undisturbed)
    assert geometries(scene) == geometries(undisturbed)


def test_a_match_without_its_keypoint_is_named(tmp_path):
    _, x1, x2 = two_views()
    with pytest.raises(InputError, match=r"keypoint 119 of b\.jpg"):
        verify_database(write_pair(tmp_path / "pair.db", camera_of(), x1, x2[:50]))


def test_the_command_reports_what_it_did(scene, run):
    run(["verify", scene, "--min-inliers", 1000], status=1)
    assert "kept 21 pairs" in run(["verify", scene]).stdout
    result = run(["verify", scene, "--redo", "--json", "--threshold", 2])
    assert json.loads(result.stdout)["configurations"]["calibrated"] > 15


def test_other_files_are_refused_and_left_alone(tmp_path, run):
    (tmp_path / "notes.txt").write_text("not a database " * 20)
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE people (name)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, cause in ("absent.db", "No such file"), ("notes.txt", "not a database"), ("other.db", "not a COLMAP"):
        assert cause in run(["verify", tmp_path / name], status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
