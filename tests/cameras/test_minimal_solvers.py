import numpy as np
import pytest
from minimal_samples import CASES, FORGIVEN, Case, all_around, from_centres, in_view, parameters, relative, unit

from consensac.models.solvers.motion import solve_direction_on_rays

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())


@every_case
def test_the_truth_is_among_the_solutions(case):
    samples, truth = case.scene(np.random.default_rng(0), 2000)
    assert np.mean(case.errors(samples, truth) < 1e-4) >= 0.99


@every_case
def test_wrong_matches_give_only_rotations(case):
    samples, truth = case.scene(np.random.default_rng(1), 400)
    samples[:, 0, :2] = samples[:, 0, :2] @ np.array([[0.8, 0.6], [-0.6, 0.8]])
    found = case.solve(samples, truth.shape[1]).reshape(-1, truth.shape[1])
    found = found[~np.isnan(found[:, 0])]
    R = found[:, :9].reshape(-1, 3, 3)
    assert len(found)
    assert np.isfinite(found).all()
    assert np.abs(R @ R.mT - np.eye(3)).max() < 1e-6
    assert (np.linalg.det(R) > 0).all()


@every_case
def test_a_bad_sample_leaves_its_neighbours_alone(case):
    samples, truth = case.scene(np.random.default_rng(2), 64)
    solved = case.errors(samples, truth) < 1e-6
    samples[0::8], samples[1::8], samples[2::8] = np.nan, 0.0, samples[2::8, :1]
    assert np.isnan(case.solve(samples, truth.shape[1])[0::8, :, 0]).all()
    assert (case.errors(samples, truth)[solved & (np.arange(64) % 8 > 2)] < 1e-4).all()


@pytest.mark.parametrize("name", ["p4pf", "p5pfr", "gp3p-central", "shared-focal", "first-focal", "two-focals"])
def test_a_view_of_twenty_degrees_is_solved(name):
    def narrow(rng, count, rows):
        return in_view(rng, count, rows) * [0.35, 0.35, 1]

    samples, truth = CASES[name].scene(np.random.default_rng(6), 2000, points=narrow)
    assert np.mean(CASES[name].errors(samples, truth) < 1e-4) >= 0.99


def test_a_known_rotation_leaves_the_direction():
    samples, truth = relative(np.random.default_rng(3), 8, 2)
    case = Case(solve_direction_on_rays, 1, None, np.append(FORGIVEN, truth[0, :9]))
    assert case.errors(samples, truth)[0] < 1e-9


def stereo_samples(first_cameras, second_cameras):
    """A stereo rig that moves without turning, as on a straight road."""
    rng, centres = np.random.default_rng(4), np.array([[0.0, 0, 0], [0.5, 0, 0]])
    X, t = all_around(rng, 400, 6), unit(rng.normal(size=(400, 1, 3)))
    first, second = (centres[cameras] + np.zeros_like(X) for cameras in (first_cameras, second_cameras))
    samples = np.dstack([from_centres(X, first), from_centres(X + t, second)])
    return samples, parameters(np.tile(np.eye(3), (400, 1, 1)), t[:, 0])


def test_a_match_across_cameras_gives_the_scale_of_a_rig_that_does_not_turn():
    assert np.mean(CASES["rig-motion"].errors(*stereo_samples([0] * 6, [0] * 5 + [1])) < 1e-4) >= 0.99


def test_six_matches_of_one_pair_give_a_motion_of_unit_scale():
    samples, _ = stereo_samples([0] * 6, [0] * 6)
    solutions = CASES["rig-motion"].solve(samples, 12)
    found = np.isfinite(solutions[:, :, 0])
    assert found.any(axis=1).mean() > 0.99
    np.testing.assert_allclose(np.linalg.norm(solutions[found][:, 9:], axis=1), 1)


def test_a_rig_needs_five_matches_of_one_pair():
    samples, _ = stereo_samples([0] * 6, [0, 1, 0, 0, 0, 1])
    assert np.isnan(CASES["rig-motion"].solve(samples, 12)[:, :, 0]).all()


def test_a_shared_focal_length_is_found_where_the_optical_axes_meet():
    cosine, sine, focal = np.cos(0.4), np.sin(0.4), 1.3
    R = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
    X, t = in_view(np.random.default_rng(5), 400, 6), [0, 0, 8] - R @ [0, 0, 6]
    samples = np.dstack([focal * seen[..., :2] / seen[..., 2:] for seen in (X, X @ R.T + t)])
    truth = np.tile([*R.flat, *unit(t), focal], (400, 1))
    assert np.mean(CASES["shared-focal"].errors(samples, truth) < 1e-4) >= 0.99
