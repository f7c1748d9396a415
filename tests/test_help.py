"""What `help()` shows of the public functions, and what they say of a misspelt keyword."""

import inspect
import pickle
import pydoc
import re
from functools import partial
from typing import Unpack

import numpy as np
import pytest

import consensac as cs
from consensac.compat.colmap import verify_database

MEMBERS = [
    getattr(module, name) for module in (cs, cs.hough, cs.vision, cs.experiments, cs.learned) for name in module.__all__
]
FUNCTIONS = [*filter(inspect.isfunction, MEMBERS), verify_database, cs.learned.Scene.locate]
FITS = [each for each in FUNCTIONS if "Unpack[Keywords]" in inspect.getsource(each)]
X1 = np.random.default_rng(0).uniform(0, 500, (50, 2))


def name(function):
    return function.__qualname__


@pytest.mark.parametrize("function", FUNCTIONS, ids=name)
def test_signatures_are_short(function):
    assert ":" not in str(inspect.signature(function))
    assert inspect.get_annotations(function)


def test_no_model_expands_array_like():
    assert [name for name in cs.models.__all__ if "_array_like" in pydoc.render_doc(getattr(cs.models, name))] == []


@pytest.mark.parametrize("function", FITS, ids=name)
def test_help_lists_and_describes_every_keyword(function):
    text = pydoc.plain(pydoc.render_doc(function))
    assert "threshold=None, quality=None" in text
    for keyword in cs.Keywords.__annotations__:
        assert f" {keyword}=" in text
        assert re.search(rf"^ +{keyword}\n +[A-Z]", text, re.MULTILINE)


@pytest.mark.parametrize("function", [each for each in FUNCTIONS if each is not cs.find_batch], ids=name)
def test_a_misspelt_keyword_names_the_function_and_the_nearest(function):
    meant = [each.name for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_POSITIONAL]
    hint = f"Did you mean '{meant[-1]}'" if meant else ""
    typed = meant[-1] + "e" if meant else "folder"
    with pytest.raises(TypeError, match=rf"^{name(function)}\(\) got an unexpected keyword argument '{typed}'. {hint}"):
        function(**{typed: 1})


def test_the_nearest_keyword_may_differ_in_case():
    with pytest.raises(TypeError, match="Did you mean 'K2'"):
        cs.find_relative_pose(X1, X1, np.eye(3), k2=np.eye(3))


def test_with_no_near_keyword_all_are_listed():
    with pytest.raises(TypeError, match=r"'tol'\. It takes accept, .*threshold"):
        cs.find_line(X1, tol=1)


def own_function(x1, x2, **keywords: Unpack[cs.Keywords]):
    return cs.find_homography(x1, x2, **keywords)


@pytest.mark.parametrize("function", [cs.find_homography, partial(cs.find_transform, kind="rigid"), own_function])
@pytest.mark.parametrize(("typed", "meant"), [("treshold", "threshold"), ("njobs", "n_jobs")])
def test_a_batch_knows_its_own_keywords_and_its_functions(function, typed, meant):
    with pytest.raises(TypeError, match=rf"^find_batch\(\) .* Did you mean '{meant}'"):
        cs.find_batch(function, [], **{typed: 1})


def test_a_problems_misspelt_keyword_is_its_reason():
    (fit,) = cs.find_batch(cs.find_homography, [(X1, X1, {"treshold": 1})])
    assert fit.status == "invalid"
    assert re.search(r"find_homography\(\) .* Did you mean 'threshold'", fit.reason)


@pytest.mark.parametrize("function", FUNCTIONS, ids=name)
def test_functions_pickle_by_name(function):
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    ("part", "published"),
    [("Marginal", "MAGSAC++"), ("Progressive", "PROSAC"), ("TruncatedQuadratic", "MSAC"), ("Completion", "QDEGSAC")],
)
def test_a_part_opens_with_its_published_name(part, published):
    assert getattr(cs.parts, part).__doc__.startswith(published)
