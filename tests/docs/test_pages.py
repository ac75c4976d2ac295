"""The Python blocks of each page, run in order as one program, and the links between pages."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Its blocks need a display, so the toolkits' tests run them.
NEEDS_A_WINDOW = "gui.md"


def read(page):
    return page.read_text(encoding="utf-8")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if BLOCK.search(read(page)) and page.name != NEEDS_A_WINDOW])
def test_examples_run(page, tmp_path):
    program = "\n".join(BLOCK.findall(read(page)))
    (tmp_path / "example.py").write_text(program, encoding="utf-8")
    runner = (
        ["-m", "pytest", "-p", "no:pytest-qt"]
        if "def test_" in program or "class Test" in program
        else []
    )
    done = subprocess.run(
        [sys.executable, *runner, "example.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read(PAGES[0])] == []
