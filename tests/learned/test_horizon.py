import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import consensac as cs
from consensac.cli import build_app
from consensac.io.images import write_image
from consensac.learned.horizon import network
from consensac.learned.horizon.evidence import gather_evidence
from consensac.learned.horizon.labels import read_labels
from consensac.learned.horizon.views import generated_view, panorama_view, random_camera


def consensac(*words):
    return CliRunner().invoke(build_app(), list(map(str, words)))


def true_ends(camera):
    a, b, c = camera.horizon
    return -(a * np.array([0, camera.width - 1]) + c) / b


def corridor(height=300):
    """Door frames along a corridor, seen by a camera that is tilted to put the horizon at `height`."""
    cv2 = pytest.importorskip("cv2")
    image = np.full((480, 640, 3), 200, np.uint8)
    corners = np.array([[-1.2, -1.0], [0.8, -1.0], [0.8, 0.7], [-1.2, 0.7]])
    turn, K = np.array([np.arctan((240 - height) / 500), 0, 0]), np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
    frames = [np.column_stack([corners, np.full(4, depth)]) for depth in (0.8, 1.8, 2.5, 4, 8)]
    frames = [np.int32(cv2.projectPoints(frame, turn, np.zeros(3), K, None)[0][:, 0]) for frame in frames]
    cv2.polylines(image, [*frames, *np.stack([frames[0], frames[-1]], 1)], True, (40, 40, 40), 3, cv2.LINE_AA)
    return image


@pytest.mark.parametrize("height", [150, 300])
def test_the_horizon_passes_through_a_corridors_vanishing_point(height):
    horizon = cs.learned.find_horizon(corridor(height))
    assert horizon.model == pytest.approx((height, height), abs=12)
    assert horizon.weights[np.abs(horizon.points[:, 1] - height) < 20].sum() > 0.9


def test_generated_scenes_of_any_shape_and_roll():
    rng, errors = np.random.default_rng(2**33), []
    for camera in (random_camera(rng, 600) for _ in range(30)):
        if horizon := cs.learned.find_horizon(generated_view(camera, rng)):
            errors.append(np.abs(horizon.model - true_ends(camera)).max() / camera.height)
    assert len(errors) >= 18
    assert np.median(errors) < 0.03


def test_york_urban(data):
    rows = csv.DictReader((data / "horizon/york.csv").read_text().splitlines())
    errors = []
    for row in (row for row in rows if row["split"] == "train"):
        ends = cs.learned.find_horizon(data / "horizon" / row["image"]).candidate
        errors.append(np.abs(np.subtract(ends, [float(row["y_left"]), float(row["y_right"])])).max() / 480)
    assert np.clip(1 - np.array(errors) / 0.25, 0, None).mean() > 0.85


@pytest.mark.parametrize("shape", [(480, 640), (640, 480, 3), (1, 1), (2, 3000)])
@pytest.mark.parametrize("content", ["black", "grey", "white", "noise"])
def test_a_picture_of_nothing_has_no_horizon(shape, content):
    low, high = {"black": (0, 1), "grey": (128, 129), "white": (255, 256), "noise": (0, 256)}[content]
    horizon = cs.learned.find_horizon(np.random.default_rng(0).integers(low, high, shape, np.uint8))
    assert not horizon
    assert horizon.model is None
    assert "too" in horizon.reason


def test_a_panoramas_equator_is_the_cameras_horizon():
    panorama, rng = np.zeros((512, 1024, 3), np.uint8), np.random.default_rng(3)
    panorama[:256] = 255
    camera = random_camera(rng, 300)
    sky = panorama_view(panorama, camera, rng)[:, [0, -1], 0].astype(float)
    assert (sky > sky.max() / 2).sum(0) - 0.5 == pytest.approx(true_ends(camera), abs=1)


def test_numpy_and_pytorch_run_the_same_network():
    torch = pytest.importorskip("torch")
    parameters = network.load_parameters(network.SHIPPED_WEIGHTS).arrays
    batch = [part[None] for part in gather_evidence(corridor())[:2]]
    tensors = {name: torch.tensor(array) for name, array in parameters.items()}
    by_torch = network.predict(tensors, *map(torch.tensor, batch), torch)
    for ours, theirs in zip(network.predict(parameters, *batch), by_torch, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-3)


def test_the_shipped_network_needs_no_pytorch():
    script = (
        "import sys, numpy, consensac as cs; cs.learned.find_horizon(numpy.eye(50)); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_command(tmp_path):
    photo, blank = tmp_path / "photo.png", tmp_path / "blank.png"
    write_image(photo, corridor())
    write_image(blank, np.zeros((90, 120), np.uint8))
    result = consensac("horizon", photo, "--json", "--plot", tmp_path / "out.png")
    assert json.loads(result.stdout)["y_right"] == pytest.approx(300, abs=12)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert consensac("horizon", blank).exit_code == 1
    assert "will not write over" in consensac("horizon", photo, "--plot", photo).stderr


@pytest.mark.parametrize("guidance", [True, False])
def test_training_lowers_the_loss(guidance, tmp_path):
    pytest.importorskip("torch")
    path = tmp_path / "weights.safetensors"
    losses = cs.learned.train_horizon(path, views=8, initial_steps=8, steps=20, guidance=guidance)
    for values in losses.values():
        assert np.mean(values[-3:]) < 0.9 * np.mean(values[:3])
    assert (np.ptp(cs.learned.find_horizon(corridor(), path).weights) > 0) == guidance
    assert list(tmp_path.iterdir()) == [path]


def test_adapting_to_labelled_photos(tmp_path):
    pytest.importorskip("torch")
    write_image(tmp_path / "a b.png", corridor())
    labels, path = tmp_path / "labels.csv", tmp_path / "mine.safetensors"
    labels.write_text("\ufeffImage;y_left;y_right\r\na b.png;100,5;120\r\n", "utf-8")
    assert read_labels(labels) == [(tmp_path / "a b.png", 100.5, 120)]
    options = ["--start", "shipped", "--views", 0, "--initial-steps", 40, "--steps", 0]
    assert consensac("train", "horizon", "--photos", labels, "-o", path, *options).exit_code == 0
    assert cs.learned.find_horizon(corridor(), path).model == pytest.approx((100.5, 120), abs=12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": 0}, "nothing to train on"),
        ({"panoramas": [np.zeros((50, 50))]}, "twice as wide"),
        ({"photos": [(np.zeros((50, 50)), np.nan, 3)]}, "photo 1 has no finite horizon"),
    ],
)
def test_wrong_training_calls(options, message, tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(cs.InputError, match=message):
        cs.learned.train_horizon(tmp_path / "weights", **options)
