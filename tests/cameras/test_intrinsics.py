import pickle

import numpy as np
import pytest
from camera_models import CAMERAS, PARAMS, PERSPECTIVE, rays_seen_by, rays_within
from camera_scenes import ODD_K, project

from consensac.errors import InputError
from consensac.models.cameras.intrinsics import Intrinsics
from consensac.models.cameras.sightings import sightings_of_bearings

ALL = CAMERAS | {"skewed": Intrinsics.of(ODD_K), "mirrored": Intrinsics.of(ODD_K * [1, -1, 1])}
every_camera = pytest.mark.parametrize("camera", ALL.values(), ids=ALL.keys())


@pytest.mark.parametrize("model", PARAMS)
def test_projection_agrees_with_pycolmap(model):
    pycolmap = pytest.importorskip("pycolmap")
    theirs = pycolmap.Camera(model=model, params=PARAMS[model], width=1280, height=960)
    rays = rays_within(np.random.default_rng(0), 50 if model in PERSPECTIVE else 85)
    for given in (theirs, theirs.todict()):
        camera = Intrinsics.of(given)
        assert camera.size == (1280, 960)
        assert camera.project(3 * rays) == pytest.approx(theirs.img_from_cam(3 * rays), abs=1e-8)


def test_every_model_of_pycolmap_is_covered():
    assert set(pytest.importorskip("pycolmap").CameraModelId.__members__) - {"INVALID"} == set(PARAMS)


def test_a_poselib_camera_is_taken():
    theirs = pytest.importorskip("poselib").Camera("OPENCV", PARAMS["OPENCV"], 0, 0)
    assert repr(Intrinsics.of(theirs)) == repr(CAMERAS["OPENCV"])


@every_camera
def test_unprojection_undoes_projection(camera):
    rays = rays_seen_by(np.random.default_rng(1), camera)
    assert camera.unproject(camera.project(rays)) == pytest.approx(rays, abs=1e-10)


@every_camera
def test_sightings_hold_the_derivatives(camera):
    rays, step = rays_seen_by(np.random.default_rng(2), camera), 1e-6
    pixels = camera.project(rays)
    forward = [camera.project(rays + shift) - camera.project(rays - shift) for shift in step * np.eye(3)]
    backward = [camera.unproject(pixels + shift) - camera.unproject(pixels - shift) for shift in 400 * step * np.eye(2)]
    jacobian = camera.sightings(pixels, unit=400)[:, 3:].reshape(-1, 2, 3)
    assert jacobian == pytest.approx(np.dstack(forward) / (800 * step), abs=1e-6)
    assert camera.sightings(pixels, inverse=True, unit=400)[:, 3:] == pytest.approx(
        np.hstack(backward) / (2 * step), abs=1e-6
    )


@every_camera
def test_no_rows_and_missing_rows(camera):
    assert camera.sightings(np.empty((0, 2))).shape == (0, 9)
    assert np.isnan(camera.unproject([[np.nan, 1.0]])).all()
    assert np.isnan(camera.project([[0.0, 0, 0], [np.nan, 0, 1]])).any(1).all()


def test_a_matrix_keeps_its_skew_also_when_pickled():
    rays, camera = rays_within(np.random.default_rng(3), 40), pickle.loads(pickle.dumps(Intrinsics.of(ODD_K)))
    assert camera.project(rays) == pytest.approx(project(rays, ODD_K))


@pytest.mark.parametrize("model", ["PINHOLE", "SIMPLE_RADIAL", "RADIAL_FISHEYE", "EUCM"])
def test_what_a_camera_cannot_see_is_nan(model):
    camera, rays = CAMERAS[model], rays_within(np.random.default_rng(4), 180, 200)
    pixels = camera.project(rays)
    seen = ~np.isnan(pixels[:, 0])
    assert not seen[-1]
    assert camera.unproject(pixels[seen]) == pytest.approx(rays[seen], abs=1e-8)


@pytest.mark.parametrize("model", ["SIMPLE_RADIAL", "SIMPLE_RADIAL_FISHEYE", "FISHEYE", "EUCM"])
def test_a_pixel_outside_the_image_circle_has_no_ray(model):
    assert np.isnan(CAMERAS[model].unproject([[2500.0, 480]])).all()


def test_bearings_get_an_orthonormal_frame():
    frames = sightings_of_bearings(np.vstack([np.eye(3), [1, -2, 3]])).reshape(-1, 3, 3)
    assert frames @ frames.mT == pytest.approx(np.tile(np.eye(3), (4, 1, 1)))


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"model": "PANORAMA", "params": [1]}, "one of SIMPLE_PINHOLE"),
        ({"model": "PINHOLE"}, "needs 'model' and 'params'"),
        ({"model": "PINHOLE", "params": [1, 2, 3]}, r"4 params \(fx, fy, cx, cy\)"),
        ({"model": "PINHOLE", "params": [1, 0, 3, 4]}, "fy must be above zero"),
        ({"model": "PINHOLE", "params": [1, np.nan, 3, 4]}, "finite"),
        ({"model": "PINHOLE", "params": [1, 2, 3, 4], "width": -1, "height": 2}, "width and height"),
        ({"model": "EUCM", "params": [1, 1, 0, 0, 2, 1]}, "alpha"),
        ({"model": "FOV", "params": [1, 1, 0, 0, 90]}, "radians"),
        (np.eye(4), "3x3"),
        ("PINHOLE", "numbers"),
    ],
)
def test_a_wrong_camera_is_refused(camera, message):
    with pytest.raises(InputError, match=message):
        Intrinsics.of(camera)
