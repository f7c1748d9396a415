from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from consensac import learned
from consensac.cli import build_app
from consensac.errors import InputError
from consensac.learned import GuideRecipe, Pair, generate_pair, guide, load_guide
from consensac.learned.guidance import losses
from consensac.learned.guidance.augmentation import vary
from consensac.learned.guidance.pools import fit_pool

pytest.importorskip("torch")


def scenes(count, first=0, inlier_share=0.5):
    return [generate_pair(np.random.default_rng([5, first + index]), 150, inlier_share) for index in range(count)]


def inlier_mass(network):
    pairs = scenes(10, first=100)
    return np.mean([guide(p.x1, p.x2, p.ratio, network=network) @ (p.true_residuals < 2 * p.threshold) for p in pairs])


def test_initialization_lowers_the_divergence():
    network, history = learned.train_guide(scenes(8), GuideRecipe(initial_steps=40, steps=0))
    assert np.mean(history["initialization"][-10:]) < 0.75 * np.mean(history["initialization"][:5])
    assert inlier_mass(network) > 0.8


@pytest.mark.parametrize("loss", losses.LOSSES)
def test_each_task_loss_teaches_a_network_from_scratch(loss):
    pairs = scenes(8)
    if loss == "inliers":
        pairs = [Pair(pair.x1, pair.x2, pair.ratio, threshold=pair.threshold) for pair in pairs]
    network, history = learned.train_guide(pairs, GuideRecipe(steps=80, loss=loss, fundamental=loss == "f-score"))
    assert np.mean(history["end to end"][-25:]) < np.mean(history["end to end"][:15])
    assert inlier_mass(network) > 0.7  # about 0.45 at the start


@pytest.mark.parametrize(("essential", "size"), [(True, 5), (False, 7)])
def test_the_engine_fits_exactly_the_samples_it_is_given(essential, size):
    (pair,) = scenes(1)
    sample = np.argsort(pair.true_residuals)[: 2 * size : 2]
    F = fit_pool(pair, essential, np.array([np.zeros(size, int), sample]))
    assert losses.sampson_distances(F, pair.x1, pair.x2)[sample].max() < 0.01


def test_losses_are_least_at_the_truth():
    pair, other = scenes(2)
    for loss in losses.LOSSES.values():
        assert loss(-3 * pair.true_fundamental, pair) < loss(other.true_fundamental, pair) <= loss(None, pair)
    cos, sin = np.cos(np.radians(7)), np.sin(np.radians(7))
    turned = replace(pair, R=pair.R @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    assert losses.pose_error(turned.true_fundamental, pair) == pytest.approx(7)
    assert losses.f_score(pair.true_fundamental, pair) == 1


def test_an_epipole_on_a_much_matched_point_earns_one_inlier():
    (pair,) = scenes(1)
    crowded = replace(pair, x2=np.tile([3.0, 4.0], (150, 1)))
    assert losses.LOSSES["inliers"](np.cross(np.eye(3), [3, 4, 1]), crowded) == -1 / 150


def test_variations_keep_the_truth_true():
    (pair,) = scenes(1)
    varied = [vary(pair, np.random.default_rng(seed)) for seed in range(100)]
    assert min(np.mean(each.true_residuals < each.threshold) for each in varied) > 0.08
    assert any(each.K1 is pair.K2 for each in varied)


def test_an_interrupted_run_ends_like_an_unbroken_one(tmp_path, monkeypatch):
    pairs, recipe, checkpoint = scenes(3), GuideRecipe(initial_steps=2, steps=4, generated=0.2), tmp_path / "run"
    unbroken, _ = learned.train_guide(pairs, recipe)
    calls = iter(range(40))

    def interrupted(F, pair, loss=losses.LOSSES["inliers"]):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return loss(F, pair)

    with monkeypatch.context() as patch:
        patch.setattr("consensac.learned.training.CHECKPOINT_SECONDS", 0)
        patch.setitem(losses.LOSSES, "inliers", interrupted)
        with pytest.raises(KeyboardInterrupt):
            learned.train_guide(pairs, recipe, checkpoint=checkpoint)
    with pytest.raises(InputError, match="other settings"):
        learned.train_guide(pairs[:2], recipe, checkpoint=checkpoint)
    resumed, _ = learned.train_guide(pairs, recipe, checkpoint=checkpoint)
    np.testing.assert_equal(resumed.parameters, unbroken.parameters)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, beside a folder of plain matches and one with the truth."""
    monkeypatch.chdir(tmp_path)
    for name in ("plain", "posed", "empty"):
        (tmp_path / name).mkdir()
    for index, pair in enumerate(scenes(2)):
        rows = np.column_stack([pair.x1, pair.x2, pair.ratio])
        np.savetxt(f"plain/{index}.csv", rows, delimiter=",", header="x1,y1,x2,y2,ratio", comments="")
        np.savez(f"posed/{index}.npz", x1=pair.x1, x2=pair.x2, K1=pair.K1, K2=pair.K2, R=pair.R, t=pair.t[:, None])
    return lambda line: CliRunner().invoke(build_app(), ["train", "guide", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize("line", ["plain", "posed --loss pose --initial-steps 2", "--generated 1 --fundamental"])
def test_the_command_adapts_the_shipped_network(run, tmp_path, line):
    result = run(f"{line} --steps 3")
    assert result.exit_code == 0, result.output
    assert [path.name for path in tmp_path.glob("guide*")] == ["guide.safetensors"]
    adapted = load_guide("guide.safetensors")
    assert not np.array_equal(adapted.parameters["head3"], load_guide().parameters["head3"])
    assert inlier_mass(adapted) > 0.9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "no pairs"),
        ("empty", "no match files"),
        ("missing", "not a folder"),
        ("plain --loss pose", "0.csv: the pose loss needs K1, R and t"),
        ("plain --initial-steps 5", "initialization needs the truth"),
        ("plain --threshold 0", "threshold must be"),
        ("plain --pools 1", "pools must be"),
        ("plain --steps 0", "nothing to train"),
        ("plain --generated 2", "share from 0 to 1"),
        ("plain --device nowhere", "cannot train on device"),
        ("plain --start plain/0.csv", "not a safetensors file"),
        ("plain -o plain/0.csv", "will not write over"),
    ],
)
def test_a_wrong_command_names_its_cause(run, line, message):
    result = run(line)
    assert result.exit_code == 2
    assert message in result.output
