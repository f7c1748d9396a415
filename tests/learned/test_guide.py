import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from consensac.errors import InputError
from consensac.learned import generate_pair, guide, load_guide, read_pair
from consensac.learned.weights import save_weights


def scene(seed=0, matches=2000, inlier_share=0.1):
    return generate_pair(np.random.default_rng([2024, seed]), matches, inlier_share)


def inlier_mass(pair, weights):
    return weights[pair.true_residuals < 2 * pair.threshold].sum()


@pytest.mark.parametrize(("with_ratio", "least"), [(True, 0.85), (False, 0.8)])
def test_most_probability_falls_on_a_tenth_of_inliers(with_ratio, least):
    pairs = [scene(seed) for seed in range(10)]
    masses = [inlier_mass(p, guide(p.x1, p.x2, p.ratio if with_ratio else None)) for p in pairs]
    assert np.mean(masses) > least


@pytest.mark.parametrize("count", [0, 1, 7, 15, 16, 17, 100, 4097])
def test_any_number_of_rows_gives_a_distribution(count):
    pair = scene(matches=5000).take(np.arange(count))
    weights = guide(pair.x1, pair.x2, pair.ratio, pair.K1, pair.K2)
    assert weights.shape == (count,)
    assert (weights > 0).all()
    assert weights.sum() == pytest.approx(min(count, 1))


def test_many_matches_sorted_by_position_are_guided_everywhere():
    pair = scene(matches=30_000, inlier_share=0.2)
    pair = pair.take(np.argsort(pair.x1[:, 0]))
    weights = guide(pair.x1, pair.x2)
    assert inlier_mass(pair, weights) > 0.85
    right = weights[pair.true_residuals < pair.threshold]
    assert min(part.sum() for part in np.array_split(right, 3)) > 0.1


def test_rows_that_are_not_finite_get_zero_and_change_nothing_else():
    pair = scene()
    x1, x2, ratio = pair.x1.copy(), pair.x2.copy(), pair.ratio.copy()
    x1[0, 0], x2[1, 1], ratio[2] = np.nan, np.inf, np.nan
    weights = guide(x1, x2, ratio)
    assert not weights[:3].any()
    assert np.array_equal(weights[3:] > 0, np.ones(1997, bool))
    assert weights[3:] == pytest.approx(guide(x1[3:], x2[3:], ratio[3:]))
    assert not guide(np.full((30, 2), np.nan), x2[:30]).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", ["one point", "one line", "no motion", "wild rows", "two points"])
def test_degenerate_matches_give_a_distribution(fault):
    pair = scene(matches=200)
    x1, x2 = {
        "one point": (np.ones((200, 2)), np.zeros((200, 2))),
        "one line": (pair.x1 * [1, 0], pair.x2 * [1, 0]),
        "no motion": (pair.x1, pair.x1),
        "wild rows": (np.vstack([[1e300, -1e300], pair.x1[1:]]), np.vstack([pair.x2[1:], [1e30, 0]])),
        "two points": (pair.x1[np.arange(200) % 2], pair.x2[np.arange(200) % 2]),
    }[fault]
    weights = guide(x1, x2, pair.ratio)
    assert (weights > 0).all()
    assert weights.sum() == pytest.approx(1)


def test_units_position_and_orientation_of_an_image_do_not_matter():
    pair = scene()
    turned = pair.x2 @ [[0, 1], [-1, 0]] * 1e-3 + 50
    assert np.abs(guide(pair.x1, turned, pair.ratio) - guide(pair.x1, pair.x2, pair.ratio)).sum() < 0.05


def test_calibration_undoes_stretched_pixels():
    pair = scene()
    stretch = np.diag([1.0, 8.0, 1.0])
    weights = guide(pair.x1, pair.x2 * [1, 8], pair.ratio, pair.K1, stretch @ pair.K2)
    assert np.abs(weights - guide(pair.x1, pair.x2, pair.ratio)).sum() < 0.01


def test_a_constant_ratio_is_no_ratio_and_inputs_are_left_alone():
    pair = scene()
    x1, x2 = np.asfortranarray(pair.x1), pair.x2.astype(np.float32)[:, None]
    assert np.array_equal(guide(x1, x2, np.zeros(2000)), guide(pair.x1, x2[:, 0]))
    assert np.array_equal(x1, pair.x1)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"x2": np.zeros((19, 2))}, "x2 has 19"),
        ({"x1": np.zeros((2, 20))}, r"shape \(N, 2\)"),
        ({"x1": "points"}, "x1 must hold"),
        ({"ratio": np.ones(19)}, "one number for each"),
        ({"ratio": np.arange(20) * 20.0}, "Lowe's"),
        ({"ratio": np.linspace(-0.9, -0.1, 20)}, "Lowe's"),
        ({"K1": np.eye(4)}, "K1 must"),
        ({"K1": np.array([[9, 0, 0], [0, 9, 0], [5, 5, 1]])}, "K1"),
        ({"K2": np.eye(3)}, "without K1"),
        ({"network": "guide.safetensors"}, "load_guide"),
    ],
)
def test_a_wrong_call_names_its_cause(wrong, message):
    with pytest.raises(InputError, match=message):
        guide(**{"x1": np.zeros((20, 2)), "x2": np.zeros((20, 2)), **wrong})


def test_guiding_does_not_import_pytorch():
    program = (
        "import sys, numpy; from consensac.learned import guide;"
        "guide(*numpy.random.rand(2, 50, 2)); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_saved_network_loads_and_a_foreign_file_is_refused(tmp_path):
    pair, path = scene(), tmp_path / "network.safetensors"
    load_guide().save(path)
    assert np.array_equal(guide(pair.x1, pair.x2, network=load_guide(path)), guide(pair.x1, pair.x2))
    save_weights(path, "guide", {"head0": np.zeros(3)})
    with pytest.raises(InputError, match="damaged"):
        load_guide(path)
    save_file({"p_in.weight": np.zeros((4, 5, 1, 1))}, path)
    with pytest.raises(InputError, match="published network"):
        load_guide(path)


def test_the_published_layout_agrees_with_pytorch_layers(tmp_path):
    torch = pytest.importorskip("torch")
    nn = torch.nn
    torch.manual_seed(0)
    layers = nn.ModuleDict({"p_in": nn.Conv2d(5, 8, 1), "p_out": nn.Conv2d(8, 1, 1)})
    for block, stage in np.ndindex(12, 2):
        layers[f"{block}s{2 * stage}"] = nn.Conv2d(8, 8, 1)
        layers[f"{block}s{2 * stage + 1}"] = norm = nn.BatchNorm2d(8).eval()
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            tensor.data.uniform_(0.1, 0.5)
    save_file({name: value.numpy() for name, value in layers.state_dict().items()}, tmp_path / "net")

    pair = scene(matches=300)
    rays = [(x - K[:2, 2]) / K[0, 0] for x, K in ((pair.x1, pair.K1), (pair.x2, pair.K2))]
    inputs = torch.tensor(np.column_stack([*rays, pair.ratio]).T[None, :, :, None], dtype=torch.float32)
    state = layers["p_in"](inputs).relu()
    for block in range(12):
        hidden = state
        for stage in (0, 2):
            hidden = nn.functional.instance_norm(layers[f"{block}s{stage}"](hidden))
            hidden = layers[f"{block}s{stage + 1}"](hidden).relu()
        state = state + hidden
    expected = layers["p_out"](state).sigmoid().detach().numpy().ravel()

    weights = guide(pair.x1, pair.x2, pair.ratio, pair.K1, pair.K2, network=load_guide(tmp_path / "net"))
    assert weights == pytest.approx(expected / expected.sum(), rel=1e-2)


@pytest.mark.parametrize("name", ["E_rs_r1.00", "F_rs_r1.00", None])
def test_released_and_shipped_networks_guide_real_matches(data, name):
    network = name and load_guide(data / "ngransac" / f"{name}.safetensors")
    pair = read_pair(data / "two_view" / "strecha_fountain" / "0000_0004.npz")
    given = pair if name == "E_rs_r1.00" else replace(pair, K1=None, K2=None)
    weights = guide(given.x1, given.x2, given.ratio, given.K1, given.K2, network=network)
    assert inlier_mass(pair, weights) > 0.8 > 3 * np.mean(pair.true_residuals < 2)
