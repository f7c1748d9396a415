"""Every Python example in the README and the manual runs, top to bottom, in an empty folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from consensac.cli import COMMANDS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)")
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


def script_of(text):
    """A page's examples, each on the lines that it has in the page, so that tracebacks point there."""
    script = ""
    for block in PYTHON_BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page.read_text("utf-8"))], ids=name)
def test_examples_run(page, tmp_path):
    script, folder = tmp_path / f"{page.stem}_page.py", tmp_path / "empty"
    script.write_text(script_of(page.read_text("utf-8")), "utf-8")
    folder.mkdir()
    run = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stderr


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
