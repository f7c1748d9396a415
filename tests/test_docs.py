"""Every example in the README and the manual runs, top to bottom, in an empty folder, and draws its page's pictures.

Examples are the `python` blocks, and the commands of `console` blocks. With `--redraw`, their pictures are stored.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from consensac.cli import COMMANDS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PICTURES = ROOT / "docs" / "pictures"
EXAMPLE = re.compile(r"^```(?:python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (consensac .*)", re.MULTILINE)
PICTURE = re.compile(r"\]\(pictures/([^)]+)\)")
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)")
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


def as_python(command):
    return f"import subprocess; subprocess.run({[sys.executable, '-m', *shlex.split(command[1])]}, check=True)"


def script_of(text):
    """A page's examples, each on the lines that it has in the page, so that tracebacks point there."""
    script = ""
    for block in EXAMPLE.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return COMMAND.sub(as_python, script)


def ink(path):
    """How dark each colour is in each small square, which another version of Matplotlib hardly changes."""
    with Image.open(path) as picture:
        return 255.0 - np.asarray(picture.convert("RGB").reduce(20))


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page.read_text("utf-8"))], ids=name)
def test_examples_run(page, tmp_path, pytestconfig):
    script, folder = tmp_path / f"{page.stem}_page.py", tmp_path / "empty"
    script.write_text(script_of(page.read_text("utf-8")), "utf-8")
    folder.mkdir()
    run = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stderr
    for picture in PICTURE.findall(page.read_text("utf-8")):
        if pytestconfig.getoption("redraw"):
            with Image.open(folder / picture) as drawn:
                drawn.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(PICTURES / picture, optimize=True)
        drawn, stored = ink(folder / picture), ink(PICTURES / picture)
        assert abs(drawn - stored).sum() < 0.25 * stored.sum(), f"{picture} has changed: run `make pictures`"


def test_every_picture_belongs_to_a_page_with_examples():
    texts = [page.read_text("utf-8") for page in PAGES]
    shown = {picture for text in texts if script_of(text) for picture in PICTURE.findall(text)}
    assert shown == {path.name for path in PICTURES.iterdir()}


def leads_somewhere(target, anchor):
    if not (target.exists() and anchor):
        return target.exists()
    headings = HEADING.findall(target.read_text("utf-8"))
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files_and_headings(page):
    links = LOCAL_LINK.findall(re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8")))
    assert [link for link in links if not leads_somewhere(page.parent / link[0] if link[0] else page, link[1])] == []


def test_the_manual_lists_every_command():
    page = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert [command for command in COMMANDS if f"[`{command}`](" not in page] == []
