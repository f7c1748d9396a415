import pickle

import numpy as np
import pytest
from shape_scenes import cluttered, misclassification, patch, ring, segment, staircase

import consensac as cs
from consensac.multiple.neighbours import COUNT, Neighbours


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def crossing(rng):
    lines = [segment(rng, (0, 10), (100, 90), 200), segment(rng, (0, 90), (100, 20), 120)]
    return cluttered(rng, [*lines, segment(rng, (20, 0), (30, 100), 60)], 150)


def dashed(rng):
    return cluttered(rng, [np.vstack([segment(rng, (x, 50), (x + 20, 50), 80) for x in (0, 80)])], 100)


def rings(rng):
    return cluttered(
        rng, [ring(rng, (50, 50), radius, 120) for radius in (15, 30)] + [ring(rng, (70, 70), 20, 90)], 150
    )


def corner(rng):
    sides = 100 * np.eye(3)
    return cluttered(rng, [patch(rng, (0, 0, 0), sides[i], sides[i - 1], 600) for i in range(3)], 500)


@pytest.mark.parametrize("automatic", [False, True])
@pytest.mark.parametrize(
    "model, scene, threshold",
    [("Line", crossing, 1), ("Line", staircase, 1.5), ("Line", dashed, 1), ("Circle", rings, 1), ("Plane", corner, 1)],
)
def test_finds_every_instance_and_no_more(rng, model, scene, threshold, automatic):
    points, labels = scene(rng)
    found = cs.find_multiple(getattr(cs.models, model)(), points, threshold=None if automatic else threshold)
    assert len(found.fits) == labels.max()
    assert misclassification(found.labels, labels) < 0.07


def parallel(rng):
    return cluttered(rng, [segment(rng, (0, y), (100, y), 150, 0.5) for y in range(40, 65, 5)], 100)


@pytest.mark.parametrize("scene", [staircase, parallel])
def test_close_structures_need_no_threshold(rng, scene):
    points, labels = scene(rng)
    for seed in range(25):
        assert misclassification(cs.find_multiple(cs.models.Line(), points, seed=seed).labels, labels) < 0.1


def test_labels_agree_with_the_fits(rng):
    points, _ = crossing(rng)
    points[7] = np.nan
    found = pickle.loads(pickle.dumps(cs.find_multiple(cs.models.Line(), points, threshold=1)))
    assert (np.diff(np.bincount(found.labels)[1:]) <= 0).all()
    assert ((found.labels > 0) == np.any([fit.inliers for fit in found.fits], axis=0)).all()
    for label, fit in enumerate(found.fits, 1):
        assert fit
        assert fit.inliers[found.labels == label].all()
        assert (fit.inliers == (fit.residuals <= 1)).all()
    assert (cs.find_multiple(cs.models.Line(), points, threshold=1).labels == found.labels).all()


@pytest.mark.parametrize("threshold", [None, 0.005])
@pytest.mark.parametrize("height", [0.05, 0.3])
def test_a_box_on_a_table_has_a_top_and_a_side(rng, height, threshold):
    table = patch(rng, (0, 0, 0), (1, 0, 0), (0, 1, 0), 28_000, 0.0015)
    top = patch(rng, (0.4, 0.4, height), (0.2, 0, 0), (0, 0.2, 0), 1500, 0.0015)
    side = patch(rng, (0.4, 0.4, 0), (0.2, 0, 0), (0, 0, height), 700, 0.0015)
    found = cs.find_multiple(cs.models.Plane(), np.vstack([table, top, side]), threshold=threshold)
    assert len(found) == 3
    assert misclassification(found.labels, np.repeat([1, 2, 3], [28_000, 1500, 700])) < 0.01


def test_missing_rows_are_no_outliers_and_the_reason_is_of_those_that_are_left():
    points = [(t, 0) for t in range(40)] + [(5, 9)] + [(np.nan, np.nan)] * 30
    found = cs.find_multiple(cs.models.Line(), points)
    assert (found.missing, found.outliers, repr(found)) == (30, 1, "Instances(1 with [40] rows, 1 outliers)")
    assert found.reason == "too few rows are left for another line"


def test_each_instance_gets_its_own_threshold(rng):
    lines = [segment(rng, (0, 20), (100, 30), 300, 0.1), segment(rng, (0, 80), (100, 60), 200, 1)]
    found = cs.find_multiple(cs.models.Line(), cluttered(rng, lines, 100)[0])
    assert [fit.threshold for fit in found.fits] == pytest.approx([0.33, 3.3], rel=0.3)


def test_limits_and_constraints(rng):
    points, _ = crossing(rng)
    for keywords, count in (
        ({"max_instances": 1}, 1),
        ({"min_inliers": 100}, 2),
        ({"accept": lambda line: abs(line.direction[1]) > 0.9}, 1),
        ({"quality": rng.random(len(points))}, 3),
        ({"sampling_weights": rng.random(len(points))}, 3),
        ({"method": "msac"}, 3),
    ):
        assert len(cs.find_multiple(cs.models.Line(), points, threshold=1, **keywords)) == count
    with pytest.raises(cs.InputError, match="max_instances"):
        cs.find_multiple(cs.models.Line(), points, max_instances=0)


@pytest.mark.parametrize("rows", [0, 1, 2, 400])
def test_clutter_holds_nothing(rng, rows):
    found = cs.find_multiple(cs.models.Line(), rng.random((rows, 2)))
    assert not found
    assert found.labels.tolist() == [0] * rows


def test_a_large_input_is_labelled_throughout(rng):
    points, labels = cluttered(rng, [segment(rng, (0, y), (100, 100 - y), 30_000) for y in (10, 80)], 10_000)
    assert misclassification(cs.find_multiple(cs.models.Line(), points, threshold=1).labels, labels) < 0.03


def test_homographies(rng):
    x1, labels = rng.uniform(0, 600, (400, 2)), np.repeat([0, 1, 2], [120, 180, 100])
    x1[:, 0] = np.choose(labels, [x1[:, 0], x1[:, 0] / 2, 300 + x1[:, 0] / 2])
    x2 = np.choose(labels[:, None], [rng.uniform(0, 600, (400, 2)), 1.1 * x1 + 9, x1 @ [[0.8, 0.1], [0, 1]] + 60])
    found = cs.find_multiple(cs.models.Homography(), x1, x2 + rng.normal(0, 0.5, x2.shape))
    assert misclassification(found.labels, labels) < 0.02


def test_regressions_and_a_model_of_your_own(rng):
    class Slope:
        sample_size = 2

        def fit(self, x, y):
            return np.linalg.lstsq(np.column_stack([x, np.ones_like(x)]), y)[0]

        def residuals(self, line, x, y):
            return abs(line[0] * x + line[1] - y)

    lines = [segment(rng, (0, 0), (100, 100), 150), segment(rng, (0, 80), (100, 30), 100)]
    points, labels = cluttered(rng, lines, 50)
    for model in cs.models.Linear(), Slope():
        assert misclassification(cs.find_multiple(model, *points.T, max_samples=500).labels, labels) < 0.06


def test_neighbours_are_exact_in_a_small_table(rng):
    table = rng.random((3, 200))
    nearest = np.linalg.norm(table[:, :, None] - table[:, None], axis=0).argsort()[:, 1 : COUNT + 1]
    assert (Neighbours(table).of(np.arange(200)) == nearest).all()


@pytest.mark.parametrize(
    "name, model, threshold, limit", [("adelaide_h", "Homography", 8, 0.08), ("adelaide_f", "Fundamental", 3, 0.10)]
)
def test_adelaide(data, name, model, threshold, limit):
    errors = []
    for pair in map(np.load, sorted((data / "two_view" / name).glob("*.npz"))):
        found = cs.find_multiple(getattr(cs.models, model)(), pair["x1"], pair["x2"], threshold=threshold)
        errors.append(misclassification(found.labels, pair["labels"]))
    assert np.mean(errors) <= limit
