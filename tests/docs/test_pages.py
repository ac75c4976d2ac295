"""The Python blocks of each page, run in order as one program, and the links between pages."""

import re
import subprocess
import sys

import pytest

from tests.docs.pages import PAGES, blocks, needs_a_toolkit, read


def windowless(page):
    """`tests/examples` runs the other blocks, and the tutorial."""
    return [each for each in blocks(page) if not needs_a_toolkit(each)]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if windowless(page) and page.name != "tutorial.md"])
def test_examples_run(page, tmp_path):
    program = "\n".join(windowless(page))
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


def test_toolkit_examples_are_on_the_pages_whose_windows_are_tested():
    names = {page.name for page in PAGES if any(map(needs_a_toolkit, blocks(page)))}
    assert names == {"README.md", "gui.md", "tutorial.md", "workspace.md"}
