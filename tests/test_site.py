"""The site builds, and its reference holds every public name."""

import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr
    return folder


@pytest.mark.parametrize("page", ["consensac", "models", "parts", "hough", "vision", "experiments", "learned"])
def test_the_reference_holds_every_public_name(site, page):
    module = importlib.import_module("consensac" if page == "consensac" else f"consensac.{page}")
    html = (site / "reference" / f"{page}.html").read_text("utf-8")
    names = [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
    assert [name for name in names if f'id="{module.__name__}.{name}"' not in html] == []


def test_the_reference_shows_the_model_protocol(site):
    html = (site / "reference" / "models.html").read_text("utf-8")
    for member in "Model.load", "Model.export", "Model.restore", "Model.difference":
        assert f'id="consensac.models.{member}"' in html
    for term in "sides", "residual(parameters", "submodels", "span", "MATCHES":
        assert f"<dt><code>{term}" in html


def test_definitions_and_examples_keep_their_form(site):
    html = (site / "reference" / "consensac.html").read_text("utf-8")
    assert re.search(r"<dt><code>threshold</code></dt>\s*<dd>", html)
    assert "<dt><code>solutions(*sample)" in html
    assert "<blockquote>" not in html  # what Markdown makes of a bare `>>>`


def test_the_front_page_is_the_readme(site):
    assert 'href="fitting.html"' in (site / "index.html").read_text("utf-8")
