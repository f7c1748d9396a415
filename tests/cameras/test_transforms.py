import numpy as np
import pytest
from camera_scenes import degrees_apart, rotation, spoil

import consensac as cs

KINDS = "translation", "rigid", "similarity", "affine"
DIMENSIONS = pytest.mark.parametrize("dimension", [2, 3])


def linear_part(rng, kind, dimension):
    angle = rng.uniform(-np.pi, np.pi)
    R = (
        rotation(rng, 2)
        if dimension == 3
        else np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    )
    general = R @ np.diag([2, -0.7, 1.3][:dimension])
    return {"translation": np.eye(dimension), "rigid": R, "similarity": 2.5 * R, "affine": general}[kind]


def moved(matrix, a):
    return a @ matrix[:-1, :-1].T + matrix[:-1, -1]


@DIMENSIONS
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("origin", [0, 5e6])
def test_each_kind_is_found(kind, dimension, origin):
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 100, (300, dimension)) + origin
    truth = a @ linear_part(rng, kind, dimension).T + 17
    b = spoil(rng, truth, 0.1, 0.6)
    fit = cs.find_transform(a, b, kind)
    assert abs(moved(fit.model, a) - truth).max() < 0.1
    assert np.allclose(fit.residuals, np.linalg.norm(moved(fit.model, a) - b, axis=1), atol=1e-7)
    assert fit.model[-1].tolist() == [0] * dimension + [1]


@DIMENSIONS
@pytest.mark.parametrize("kind", KINDS)
def test_a_minimal_sample_gives_the_exact_candidate(kind, dimension):
    rng = np.random.default_rng(1)
    count = {"translation": 1, "affine": dimension + 1}.get(kind, dimension)
    a, A = rng.uniform(0, 100, (count, dimension)), linear_part(rng, kind, dimension)
    fit = cs.find_transform(a, a @ A.T + 3, kind)
    assert fit.status == "no_model"
    assert np.allclose(fit.candidate[:-1], np.column_stack([A, [3] * dimension]))
    assert cs.find_transform(a[1:], a[1:], kind).candidate is None


@DIMENSIONS
@pytest.mark.parametrize("kind", ["rigid", "similarity"])
def test_clean_points_give_umeyamas_least_squares_fit(kind, dimension):
    rng = np.random.default_rng(2)
    a = rng.uniform(0, 100, (500, dimension))
    b = spoil(rng, a @ linear_part(rng, kind, dimension).T, 1, 0)
    U, values, V = np.linalg.svd((b - b.mean(0)).T @ (a - a.mean(0)))
    A = U @ V * (values.sum() / ((a - a.mean(0)) ** 2).sum() if kind == "similarity" else 1)
    expected = np.column_stack([A, b.mean(0) - A @ a.mean(0)])
    assert np.allclose(cs.find_transform(a, b, kind, threshold=8).model[:-1], expected, atol=0.01)


@DIMENSIONS
@pytest.mark.parametrize("kind", ["rigid", "similarity"])
def test_a_mirror_image_is_never_answered_with_a_reflection(kind, dimension):
    a = np.random.default_rng(3).uniform(0, 100, (200, dimension))
    fit = cs.find_transform(a, a * [-1, 1, 1][:dimension], kind, threshold=0.5)
    assert np.linalg.det(fit.candidate) > 0
    assert fit.inliers.sum() < 20


@pytest.mark.parametrize(
    ("kind", "dimension", "span", "status"),
    [
        ("rigid", 2, 1, "ok"),
        ("affine", 2, 1, "degenerate"),
        ("rigid", 3, 1, "degenerate"),
        ("similarity", 3, 2, "ok"),
        ("affine", 3, 2, "degenerate"),
    ],
)
def test_points_on_a_line_or_a_plane(kind, dimension, span, status):
    rng = np.random.default_rng(4)
    a = rng.uniform(0, 100, (100, span)) @ rng.normal(size=(span, dimension))
    assert cs.find_transform(a, spoil(rng, a + 5, 0.1), kind).status == status


@DIMENSIONS
def test_a_similarity_between_very_different_units(dimension):
    rng = np.random.default_rng(5)
    a = rng.uniform(0, 1e-3, (100, dimension))
    matrix = cs.find_transform(a, spoil(rng, 1e9 * a, 1), "similarity").model
    assert np.allclose(matrix[:-1, :-1] / 1e9, np.eye(dimension), atol=1e-5)


@pytest.mark.parametrize(
    ("a", "b", "kind", "message"),
    [
        ((9, 2), (9, 2), "euclid", "translation, rigid, similarity, affine"),
        ((9, 4), (9, 4), "rigid", r"\(N, 2\) or \(N, 3\)"),
        ((9, 2), (9, 3), "rigid", "b must have shape"),
        ((9, 3), (8, 3), "affine", "9 rows"),
    ],
)
def test_wrong_calls_are_refused(a, b, kind, message):
    with pytest.raises(cs.InputError, match=message):
        cs.find_transform(np.zeros(a), np.zeros(b), kind)


def test_real_depth_images(data):
    errors = []
    for path in sorted(data.glob("clouds/rgbd_pairs/*.npz")):
        pair = np.load(path)
        matrix = cs.find_transform(pair["src"], pair["dst"], "rigid").model
        errors.append(degrees_apart(matrix[:3, :3], pair["R"]))
    assert np.median(errors) < 2
