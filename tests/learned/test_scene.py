import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import consensac as cs
from consensac.cli import build_app

pytest.importorskip("torch")

from consensac.learned.scene.frames import SceneFolder
from consensac.learned.scene.triangulation import with_depth
from consensac.learned.scene.views import random_view

MAP_ORIGIN = np.array([5e5, 5e6, 100])


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """A room five metres long, in map coordinates, which single precision cannot hold."""
    folder = tmp_path_factory.mktemp("scene") / "room"
    cs.learned.generate_scene(folder, frames=20, width=192)
    index = json.loads((folder / "scene.json").read_text())
    for frame in index["frames"]:
        frame["t"] = (frame["t"] - frame["R"] @ MAP_ORIGIN).tolist()
    (folder / "scene.json").write_text(json.dumps(index))
    return folder


@pytest.fixture(scope="module")
def trained(room):
    path = room.parent / "room.safetensors"
    return path, cs.learned.train_scene(room, path, side=96, anchors=96, initial_steps=250, steps=10)


def position_error(R, t, frame):
    return np.linalg.norm(np.transpose(R) @ t - frame.R.T @ frame.t)


def test_the_loss_falls(trained):
    initial, end_to_end = trained[1].values()
    assert np.mean(initial[-10:]) < 0.4 * np.mean(initial[:10])
    assert np.isfinite(end_to_end).sum() == 10


def test_new_views_are_located_at_any_resolution(room, trained):
    scene, errors = cs.learned.Scene(trained[0]), []
    for frame in SceneFolder(room, "test"):
        for fit in scene.locate(frame.resized(2).image), scene.locate(frame.image[:, :160], frame.K):
            errors.append(position_error(fit.model.R, fit.model.t, frame))
            assert np.abs(fit.model.R - frame.R).max() < 0.2
    assert np.median(errors) < 0.2  # Seconds of training on tiny images; the cameras lie 0.5 apart.


def test_the_covariance_allows_for_cells_that_err_together(room, trained):
    scene, distances = cs.learned.Scene(trained[0]), []
    for frame in SceneFolder(room, "test"):
        fit = scene.locate(frame.image, frame.K)
        plain = cs.find_absolute_pose(
            *scene.correspondences(frame.image, frame.K)[:2], frame.K, threshold=fit.threshold
        )
        gap = cs.models.AbsolutePose(frame.K).difference(type(fit.model)(frame.R, frame.t), fit.model)
        distances.append([gap @ np.linalg.solve(each.covariance, gap) for each in (fit, plain)])
    centre_errors = fit.standard_errors(lambda pose: pose.center)
    np.testing.assert_allclose(centre_errors, fit.standard_errors()[3:], rtol=1e-3)
    ours, independent = np.median(distances, axis=0)
    assert 0.5 < ours < min(22.5, independent / 2)  # 99.9% of chi-square with six degrees of freedom is under 22.5


def test_guidance_favours_the_right_points(room, trained):
    scene, gains = cs.learned.Scene(trained[0]), []
    for frame in SceneFolder(room, "test"):
        x, X, weights = scene.correspondences(frame.image, frame.K)
        seen = (X @ frame.R.T + frame.t) @ frame.K.T
        right = np.linalg.norm(seen[:, :2] / seen[:, 2:] - x, axis=1) < 6
        gains.append(weights @ right - right.mean())
    assert np.mean(gains) > 0.03


def test_another_room_is_not_located(trained, tmp_path):
    cs.learned.generate_scene(tmp_path / "other", frames=10, width=192, seed=1)
    scene = cs.learned.Scene(trained[0])
    images = [frame.image for frame in SceneFolder(tmp_path / "other")]
    for image in [*images, np.zeros((144, 192))]:
        fit = scene.locate(image)
        assert not fit
        assert fit.model is None
        assert not fit.inliers.any()


def test_the_commands(room, trained, tmp_path):
    def consensac(*words):
        return CliRunner().invoke(build_app(), list(map(str, words)))

    pose = json.loads(consensac("locate", room / "004.png", "--scene", trained[0], "--json").stdout)["model"]
    assert position_error(pose["R"], pose["t"], SceneFolder(room, "test")[0]) < 0.4
    small = ["--side", 64, "--anchors", 16, "--initial-steps", 1, "--steps", 1, "--no-guidance"]
    path = tmp_path / "untrained.safetensors"
    assert consensac("train", "scene", room, "-o", path, *small).exit_code == 0
    assert consensac("locate", room / "004.png", "--scene", path, "--K", "153.6,153.6,95.5,71.5").exit_code == 1
    assert "will not write over" in consensac("train", "scene", room, "-o", room / "scene.json").stderr


def test_another_camera_needs_its_calibration(trained):
    with pytest.raises(cs.InputError, match="needs its own K"):
        cs.learned.locate(np.zeros((192, 144)), trained[0])


def test_a_training_views_points_project_onto_its_cells(room):
    view = random_view(SceneFolder(room)[0], 100, (80, 60), np.random.default_rng(0))
    seen = view.points[view.known] @ view.pose[:, :3].T + view.pose[:, 3]
    assert len(seen) > 40
    np.testing.assert_allclose(seen[:, :2] / seen[:, 2:], view.rays[view.known], atol=1e-6)


def test_missing_depth_is_triangulated(room):
    frames = list(SceneFolder(room))[:8]
    found = with_depth([replace(frame, depth=None) for frame in frames])
    ratios = np.array([ours.resized(1).depth / true.depth for ours, true in zip(found, frames, strict=True)])
    assert (ratios > 0).mean() > 0.2
    assert np.median(np.abs(ratios[ratios > 0] - 1)) < 0.03


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"R": (2 * np.eye(3)).tolist()}, "not a rotation"),
        ({"t": [1, 2]}, "t must be 3 finite"),
        ({"K": [[500, 0, 320], [0, 500, 240], [0, 0, 1]]}, "principal point outside"),
        ({"image": None}, "must name a file"),
        ({"split": "Train"}, "is 'Train', not"),
        ({"split": "test"}, "lists no frame"),
        ({"depth": None}, "none could be triangulated"),
        ({"depth": "000.png"}, "not a 16-bit"),
    ],
)
def test_a_wrong_folder_is_explained(change, message, tmp_path):
    folder = tmp_path / "room"
    cs.learned.generate_scene(folder, frames=1, width=64)
    index = json.loads((folder / "scene.json").read_text())
    index["frames"][0].update(change)
    (folder / "scene.json").write_text(json.dumps(index))
    with pytest.raises(cs.InputError, match=message):
        cs.learned.train_scene(folder, tmp_path / "scene.safetensors")
