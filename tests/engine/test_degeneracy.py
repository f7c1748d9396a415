import numpy as np
import pytest
from model_cases import BY_NAME, NOISE, THRESHOLD, K, homogeneous, in_view, pixels, project, sampson, turn, unit

import consensac as cs

either_threshold = pytest.mark.parametrize("threshold", [1.5, None])


def with_outliers(rng, x1, x2, share=0.3, noise=NOISE):
    """Noisy matches, followed by wrong ones."""
    wrong = round(len(x1) * share / (1 - share))
    return [np.r_[x + rng.normal(0, noise, x.shape), pixels(rng, wrong)] for x in (x1, x2)]


def mostly_flat_views(rng, on_plane, off_plane):
    rays = homogeneous(pixels(rng, on_plane + off_plane)) @ np.linalg.inv(K).T
    depths = 6 / (rays @ unit(rng.normal(size=3) * 0.2 + [0, 0, 1]))
    depths[:off_plane] *= rng.choice([0.6, 0.7, 1.5, 2], off_plane) + rng.uniform(-0.05, 0.05, off_plane)
    X = rays * depths[:, None]
    return project(X), project(X @ turn(rng).T + unit(rng.normal(size=3) * [1, 1, 0.3]))


@either_threshold
@pytest.mark.parametrize("inliers", [200, 1000])
def test_fundamental_recovers_from_a_dominant_plane(threshold, inliers):
    right, off = 0, inliers // 20
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x1, x2 = mostly_flat_views(rng, inliers - off, off)
        fit = cs.find_fundamental(*with_outliers(rng, x1, x2), threshold=threshold)
        right += bool(fit) and np.median(sampson(fit.model, x1[:off], x2[:off])) < 1
    assert right >= 19


def turning_views(rng, rows, angle=0.1):
    X = in_view(rng, rows)
    return project(X), project(X @ turn(rng, angle).T)


SCENES = {
    "plane": lambda rng, rows: mostly_flat_views(rng, rows, 0),
    "rotation": turning_views,
    "no motion": lambda rng, rows: turning_views(rng, rows, 0),
}


@either_threshold
@pytest.mark.parametrize(("noise", "outliers"), [(0, 0), (0, 0.3), (NOISE, 0), (NOISE, 0.3)])
@pytest.mark.parametrize(
    ("name", "scene"),
    [("fundamental", scene) for scene in SCENES] + [("relative-pose", "rotation"), ("relative-pose", "no motion")],
)
def test_no_parallax_is_degenerate(name, scene, noise, outliers, threshold):
    for seed, rows in enumerate([30, 100, 100, 300, 1000]):
        rng = np.random.default_rng(seed)
        fit = BY_NAME[name].fit(*with_outliers(rng, *SCENES[scene](rng, rows), outliers, noise), threshold=threshold)
        assert fit.status == "degenerate", (seed, fit)
        assert "only turned" in fit.reason
        assert fit.model is None


@pytest.mark.parametrize("name", ["fundamental", "relative-pose"])
@pytest.mark.parametrize("threshold", [1, 30])
def test_no_parallax_is_degenerate_whatever_the_threshold(name, threshold):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        fit = BY_NAME[name].fit(*with_outliers(rng, *turning_views(rng, 300), noise=2), threshold=threshold)
        assert not fit, seed


NEEDS_MORE_THAN_A_LINE = [
    "homography",
    "fundamental",
    "relative-pose",
    "absolute-pose",
    "affine-2d",
    "rigid-3d",
    "plane",
]


@either_threshold
@pytest.mark.parametrize(("noise", "outliers"), [(0, 0), (0.3, 0), (0.3, 20)])
@pytest.mark.parametrize("name", NEEDS_MORE_THAN_A_LINE)
def test_collinear_points_are_degenerate(name, noise, outliers, threshold):
    case = BY_NAME[name]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        along = rng.uniform(0, 1, (80, 1))
        line = along * [3, 1, 2] + [-1.5, -0.7, 5]
        moved = line @ turn(rng).T + [0.5, 0.1, 0]
        arrays = {"absolute-pose": [project(moved), line], "rigid-3d": [100 * line, 100 * moved], "plane": [100 * line]}
        arrays["affine-2d"] = [100 * line[:, :2], 100 * moved[:, :2]]
        arrays = arrays.get(name, [project(line), project(moved)])
        for index in case.noisy:
            arrays[index] = arrays[index] + rng.normal(0, noise, arrays[index].shape)
        arrays = [
            np.r_[a, a.mean(0) + np.ptp(a, axis=0).max() * rng.uniform(-0.5, 0.5, (outliers, a.shape[1]))]
            for a in arrays
        ]
        fit = case.fit(*arrays, threshold=threshold, max_samples=5000)
        assert fit.status == "degenerate", (seed, fit)


@pytest.mark.parametrize("threshold", [THRESHOLD, None])
@pytest.mark.parametrize("name", ["homography", "affine-fundamental", "fundamental"])
def test_selection_names_the_model_behind_the_matches(name, threshold):
    for seed in range(8):
        selection = cs.select_two_view(*BY_NAME[name].scene(seed)[0], threshold=threshold)
        assert selection.name == name.replace("-", "_"), seed
        assert selection.fit is selection.fits[selection.name]


def test_selection_sees_past_a_dominant_plane_and_refuses_noise():
    rng = np.random.default_rng(0)
    assert cs.select_two_view(*with_outliers(rng, *mostly_flat_views(rng, 380, 20))).name.endswith("fundamental")
    nothing = cs.select_two_view(pixels(rng, 100), pixels(rng, 100), max_samples=2000)
    assert not nothing
    assert not nothing.fit
    assert "chance" in nothing.reason


def test_real_matches_with_one_side_shuffled(data):
    for path in sorted(data.glob("two_view/kusvod2/*.npz")):
        with np.load(path) as pair:
            x1, x2 = pair["x1"], np.random.default_rng(0).permutation(pair["x2"])
        assert not cs.find_homography(x1, x2, max_samples=5000)
        assert not cs.find_fundamental(x1, x2, max_samples=5000)


def test_selection_takes_a_wall_with_a_few_things_before_it_for_a_plane():
    rng = np.random.default_rng(0)
    assert cs.select_two_view(*with_outliers(rng, *mostly_flat_views(rng, 990, 10), 0.05)).name == "homography"
