"""`consensac warmup`."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from consensac.cli.model_table import ANY_MATCHES, ANY_POINTS, MODELS, OBSERVATIONS
from consensac.errors import InputError, MissingExtraError

if TYPE_CHECKING:
    from consensac.cli.request import Request

# Data of the second kind leave a model of the first undetermined, which has kernels of its own.
DEGENERATE_DATA = {"fundamental": "homography", "relative-pose": "rotation"}
ROW_KEYWORDS = "quality", "sampling_weights", "sigma"
DEGREES = {"polynomial": 2}  # Every degree runs the same kernels.


def warmup(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...", help="Models as in `consensac fit`, cameras or shapes; all if none is named."
        ),
    ] = None,
    methods: Annotated[str, typer.Option(metavar="A,B,...", help="The presets that you will use.")] = "default",
) -> None:
    """Compile ahead of time, for containers and clusters."""
    from consensac.api.presets import resolve_method
    from consensac.cli.request import Request
    from consensac.numerics.routines import Routine

    presets = [resolve_method(name) for name in methods.split(",")]
    names = models or [*MODELS, "cameras", "shapes"]
    requests = {name: Request(name, degree=DEGREES.get(name)) for name in names if name not in ("cameras", "shapes")}
    for name in names:
        start = time.perf_counter()
        if name in requests:
            for arrays in _datasets(name):
                _exercise(requests[name], arrays, presets)
        elif name == "cameras":
            _exercise_cameras(presets)
        else:
            _exercise_shapes()
        for package in "engine", "numerics":  # routines that only rare data would reach
            Routine.link_all(f"consensac.{package}")
        print(f"{name:14}{time.perf_counter() - start:5.1f} s", flush=True)


def _exercise_cameras(methods: list[Any]) -> None:
    """Other cameras than a matrix, and priors."""
    from consensac.cli.examples import camera_examples

    for model, arrays in camera_examples():
        _exercise_model(model, arrays, methods)


def _exercise_shapes() -> None:
    """Two pieces of one plane, which are joined, and whose points lie closer than their noise."""
    import numpy as np

    import consensac

    points = np.random.default_rng(0).normal(0, 1, (20_000, 3))
    points[:, :2] = np.random.default_rng(1).uniform(0, 100, (len(points), 2))
    points[points[:, 0] > 50, 0] += 25
    for precision in np.float32, np.float64:
        for fit in consensac.find_shapes(points.astype(precision), max_gap=30).fits:
            _ = fit.covariance


def _datasets(model: str) -> Iterator[dict[str, Any]]:
    """Data for each path through a fit: a kernel is compiled, and kept on disk, when it is first called."""
    from consensac.cli.examples import example

    yield example(model)
    yield example(model, inliers=0)
    yield {key: array.astype("float32") for key, array in example(model).items()}
    if MODELS[model].rows in (ANY_MATCHES, ANY_POINTS, OBSERVATIONS):
        yield example(model, dimensions=3)
    if "distortion" in MODELS[model].options:
        yield example(model) | {"distortion": [0.001, 0, 0, 0]}
    if model in DEGENERATE_DATA:
        yield example(DEGENERATE_DATA[model])


def _exercise(request: "Request", arrays: dict[str, Any], methods: list[Any]) -> None:
    import numpy as np

    import consensac
    from consensac.cli.problem import make_problem
    from consensac.io.arrays import table_of_archive

    table = table_of_archive("example", {key: np.asarray(array) for key, array in arrays.items()})
    if "guided" in request.entry.options:
        with suppress(MissingExtraError):
            make_problem(replace(request, guided=True), table)
    problem = make_problem(request, table)
    _exercise_model(problem.model, problem.arrays, methods)
    consensac.find_multiple(problem.model, *problem.arrays, max_samples=2000)


def _exercise_model(model: Any, arrays: tuple[Any, ...], methods: list[Any]) -> None:
    import numpy as np

    import consensac

    fit = partial(consensac.find, model, *arrays, max_samples=2000)
    ranks, first = np.linspace(1, 0.1, len(arrays[0])), fit()
    threshold = fit(initial=first.model).threshold
    variants: list[dict[str, Any]] = [{}, {"threshold": threshold}, *({name: ranks} for name in ROW_KEYWORDS)]
    for method in methods:
        for keywords in variants:
            with suppress(InputError):  # Not every method takes every keyword.
                _ = fit(method=method, **keywords).covariance
