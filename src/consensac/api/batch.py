"""`find_batch`: one fitting function over a stream of problems."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from consensac.api.deferred import DEFERRING, Deferred
from consensac.api.fit import Fit
from consensac.api.options import Keywords, Options, spelt_out
from consensac.api.presets import resolve_method
from consensac.api.streaming import backend_chosen, count_workers, map_in_order
from consensac.api.threads import finish_on_threads
from consensac.engine.verdict import Status
from consensac.errors import InputError
from consensac.public import check_keywords, keyword_names, public

M = TypeVar("M")
Call = tuple[tuple[Any, ...], dict[str, Any]]


@public
def find_batch(
    find_function: Callable[..., Fit[M]],
    problems: Iterable[Any],
    *,
    n_jobs: int | None = None,
    progress: bool = False,
    **keywords: Any,
) -> Iterator[Fit[M]]:
    """`find_function(*problem, **keywords)` for each problem, in order, and the same for any number of workers.

    `keywords` are any that `find_function` takes, such as `threshold`.
    A problem is a tuple of arguments. It may end with a dict of its own keywords, such as `quality`.
    One that is a wrong call gives an "invalid" `Fit` with the reason; wrong `keywords` raise at once.
    The problems are read as the fits are consumed, with a bounded look-ahead.

    `n_jobs` is as in joblib: -1 uses every core, and None is one unless `joblib.parallel_config` says otherwise,
    which can also select a Dask or Ray cluster. Built-in models run on threads; others need the `batch` extra.
    `progress` shows a bar on standard error.
    A `numpy.random.Generator` as the seed gives each problem one draw, in order.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> [str(fit.status) for fit in cs.find_batch(cs.find_homography, [(x1, 2 * x1), (x1, x1[:9])], n_jobs=1)]
    ['ok', 'invalid']
    """
    if not callable(find_function):
        raise InputError(f"find_function must be a function such as find_homography, not {find_function!r}")
    _check_shared(find_function, keywords)
    calls = map(partial(_as_call, keywords.get("seed")), problems)
    fits = _fits(find_function, keywords, calls, n_jobs)
    if not progress:
        return fits
    from tqdm import tqdm

    return iter(tqdm(fits, total=len(problems) if isinstance(problems, Sized) else None, unit="fit"))


def _fits(
    function: Callable[..., Fit[M]], shared: dict[str, Any], calls: Iterator[Call], n_jobs: int | None
) -> Iterator[Fit[M]]:
    """On threads where the first problem's fit is compiled throughout, and else on joblib's workers."""
    workers, fit = count_workers(n_jobs), partial(_fit, function, shared)
    name = f"{getattr(function, '__module__', '')}.{getattr(function, '__name__', '')}"
    if workers == 1 or backend_chosen() or not (name.startswith("consensac.api.") and ".find" in name):
        return map_in_order(fit, calls, n_jobs)

    def stream() -> Iterator[Fit[M]]:
        for first in map(partial(_deferred, fit), calls):
            if type(first) is Deferred:
                yield from finish_on_threads(chain([first], map(partial(_deferred, fit), calls)), workers)
            else:
                valid = getattr(first, "status", None) is not Status.INVALID
                yield first
                yield from map_in_order(fit, calls, n_jobs) if valid else ()

    return stream()


def _deferred(fit: Callable[[Call], Fit[M]], call: Call) -> Fit[M]:
    token = DEFERRING.set(True)
    try:
        return fit(call)
    finally:
        DEFERRING.reset(token)


def _as_call(shared_seed: Any, problem: Any) -> Call:
    arguments, own = tuple(problem) if isinstance(problem, tuple | list) else (problem,), {}
    if arguments and isinstance(arguments[-1], Mapping):
        arguments, own = arguments[:-1], dict(arguments[-1])
    seed = own.get("seed", shared_seed)
    if isinstance(seed, np.random.Generator):  # each worker's copy of it would repeat the same draws
        own["seed"] = Options(seed=seed).key()
    return arguments, own


def _fit(function: Callable[..., Fit[M]], shared: dict[str, Any], call: Call) -> Fit[M]:
    arguments, keywords = call[0], shared | call[1]
    try:
        return function(*arguments, **keywords)
    except InputError as error:
        return Fit.failure(Status.INVALID, str(error))
    except TypeError:
        signature = spelt_out(function)
        try:
            if names := keyword_names(signature):
                check_keywords(getattr(function, "__name__", "find_function"), keywords, names)
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            return Fit.failure(Status.INVALID, f"the problem does not suit the function: {error}")
        raise  # a fault in the caller's own code


def _check_shared(function: Callable[..., Any], keywords: dict[str, Any]) -> None:
    """Raise now what would make every problem invalid."""
    signature = spelt_out(function)
    if (names := keyword_names(signature)) is not None:
        check_keywords("find_batch", keywords, names | {"n_jobs", "progress"})
    usual = {name: value for name, value in keywords.items() if name in Keywords.__optional_keys__}
    options = Options(**usual)
    resolve_method(options.method)
    if not isinstance(options.seed, np.random.Generator):
        options.key()
    special = {name: value for name, value in keywords.items() if name not in usual}
    if special and Keywords.__optional_keys__ <= signature.parameters.keys():
        # Only the function can judge `kind` or `K`. Try it on no rows, and heed what it says of those keywords.
        empty = {
            name: []
            for name, parameter in signature.parameters.items()
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.default is parameter.empty
        }  # type: ignore[var-annotated]
        try:
            function(**empty | special)
        except InputError as error:
            if str(error).partition(" ")[0] in special:
                raise
