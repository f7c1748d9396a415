"""No input crashes or hangs, and an ok model keeps its promises."""

import dataclasses

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ODD = [0.0, 1.0, -1.0, 1e-300, 1e12, 1e300, -1e300, np.nan, np.inf]


@st.composite
def damaged(draw, model_case):
    rows = draw(st.sampled_from([60, 25, 12, 8, 5, 3, 1]))
    arrays, _ = model_case.scene(draw(st.integers(0, 99)), 60, 0, draw(st.sampled_from([0.5, 0, 30])))
    arrays = [array[:rows] for array in arrays]
    for _ in range(draw(st.integers(0, 3))):
        array, part = draw(st.sampled_from(arrays)), slice(draw(st.integers(0, rows)), None, draw(st.integers(1, 4)))
        match draw(st.sampled_from(["fill", "column", "scale", "round", "repeat"])):
            case "fill":
                array[part] = draw(st.sampled_from(ODD))
            case "column":
                array.reshape(rows, -1)[part, 0] = draw(st.sampled_from(ODD))
            case "scale":
                array *= draw(st.sampled_from(ODD))
            case "round":
                array[:] = array.round(-2)
            case "repeat":
                array[part] = array[0]
    return arrays


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data(), threshold=st.sampled_from([None, 2.5, 1e-12, 1e12]))
def test_any_numbers_give_a_sound_fit(model_case, data, threshold):
    with np.errstate(all="ignore"):
        arrays = data.draw(damaged(model_case))
    fit = model_case.fit(*arrays, threshold=threshold, max_samples=200)
    assert fit.reason
    assert not np.isnan(fit.residuals).any()
    assert 0 <= fit.confidence <= 1
    if not fit:
        assert fit.model is None
        return
    model = fit.model
    fields = [model] if isinstance(model, np.ndarray) else dataclasses.astuple(model)
    assert all(np.isfinite(field).all() for field in fields)
    assert np.array_equal(fit.inliers, fit.residuals <= fit.threshold)
    assert fit.inliers.sum() > model_case.sized.sample_size
    if model_case.name.endswith("fundamental"):
        assert np.linalg.svd(model, compute_uv=False)[2] < 1e-10
        assert abs(np.linalg.norm(model) - 1) < 1e-12
    if model_case.name.startswith(("rigid", "rotation")) or hasattr(model, "R"):
        R = model[:-1, :-1] if model_case.name.startswith("rigid") else getattr(model, "R", model)
        np.testing.assert_allclose(R @ R.T, np.eye(len(R)), atol=1e-9)
        assert np.linalg.det(R) > 0
