import numpy as np
import pytest

from consensac.errors import InputError

torch = pytest.importorskip("torch")

from consensac.learned import training, weights  # noqa: E402


def run(checkpoint=None, interrupt_after=np.inf, **options):
    """Two stages of ten steps on a linear map. Returns the weights, the losses and the steps taken."""
    with training.seeded(0):
        network = torch.nn.Linear(3, 1)
    calls = []

    def loss(rng):
        if len(calls) >= interrupt_after:
            raise KeyboardInterrupt
        calls.append(1)
        x = torch.tensor(rng.normal(size=(64, 3)), dtype=torch.float32)
        return (network(x)[:, 0] - x.sum(1)).square().mean()

    stages = [training.Stage(name, 10, 0.2, loss) for name in ("first", "second")]
    losses = training.train(network, stages, checkpoint=checkpoint, **options)
    return training.network_arrays(network)["weight"].tolist(), losses, len(calls)


@pytest.mark.parametrize("done", [4, 10, 13])
def test_a_resumed_run_equals_an_unbroken_one(done, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "checkpoint", interrupt_after=done)
    weight, losses, _ = run()
    assert run(tmp_path / "checkpoint") == (weight, losses, 20 - done)
    assert losses["second"][-1] < 0.1 * losses["first"][0]


def test_another_runs_checkpoint_is_refused(tmp_path):
    run(tmp_path / "checkpoint", recipe={"data": 1})
    with pytest.raises(InputError, match=r"other settings \(data\)"):
        run(tmp_path / "checkpoint", recipe={"data": 2})


@pytest.mark.parametrize("device", ["abacus", "cuda:99", "meta"])
def test_a_missing_device_is_named(device):
    with pytest.raises(InputError, match=device):
        run(device=device)


def test_weights_survive_a_round_trip(tmp_path):
    arrays = {"transposed": np.arange(6.0).reshape(2, 3).T, "count": np.array(7)}
    weights.save_weights(tmp_path / "w", "horizon", arrays, {"guidance": True})
    loaded = weights.load_weights(tmp_path / "w", "horizon")
    np.testing.assert_equal(loaded.arrays, arrays)
    assert loaded.settings == {"guidance": True}


def test_other_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "w"
    weights.save_weights(path, "horizon", {"a": np.zeros(99)})
    with pytest.raises(InputError, match="holds horizon weights, not scene"):
        weights.load_weights(path, "scene")
    monkeypatch.setattr(weights, "FORMAT_VERSION", 2)
    with pytest.raises(InputError, match="format version 1"):
        weights.load_weights(path, "horizon")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a safetensors file"):
        weights.load_weights(path, "horizon")
