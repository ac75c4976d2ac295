"""No public name changes unnoticed, and each is documented."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from docs import reference
from silo_state._state.value import public_fields
from tests.api import surface

HERE = Path(__file__).parent
PINNED = (HERE / "pinned.txt").read_text(encoding="utf-8").split("\n\n")
PAGE = reference.PAGE.read_text(encoding="utf-8")
LISTED = reference.ENTRY.findall(PAGE)


@pytest.fixture(params=surface.MODULES)
def module(request):
    return pytest.importorskip(request.param, exc_type=ImportError)


def test_names_and_signatures_are_as_pinned(module):
    assert surface.lines(module) == PINNED[surface.MODULES.index(module.__name__)].splitlines()


def test_every_name_is_in_the_reference_once(module):
    prefix = f"{module.__name__}.".removeprefix("silo_state.")
    assert [name for name in module.__all__ if LISTED.count(prefix + name) != 1] == []


def test_reference_is_up_to_date():
    assert reference.filled(PAGE) == PAGE, "Run: python -m docs.reference"


def test_reference_shows_no_private_name():
    signatures = re.findall(r"^```py\n(?s:.*?)^```|^ *- \*\*`.*", PAGE, re.MULTILINE)
    assert len(signatures) > len(LISTED)
    assert [each for each in signatures if re.search(r"(?<![\w'])_\w", each)] == []


def test_every_name_and_field_has_a_docstring(module):
    names = set()
    for name, value in surface.public(module):
        names.add(name)
        if inspect.isclass(value) and attrs.has(value):
            names |= {f"{name}.{field.alias}" for field in public_fields(value)}
    docs = {}
    for name in module.__all__:
        home, node, docs[f"{module.__name__}.{name}"] = reference.find(module.__name__, name)
        members = reference.members(home, node) if isinstance(node, ast.ClassDef) else {}
        for member, (_, _, doc) in members.items():
            if not member.startswith(("_", "test_")):
                docs[f"{module.__name__}.{name}.{member}"] = doc
    names = {name for name in names | set(docs) if not name.endswith("__")}
    assert sorted(name for name in names if not docs.get(name)) == []


def test_every_fixture_is_in_the_reference_with_a_docstring():
    fixtures = {
        name: doc
        for name, node, doc in reference.definitions(reference.statements(reference.FIXTURES))
        if any("fixture" in mark for mark in reference.marks(node))
    }
    assert "fake_agent" in fixtures
    assert [name for name, doc in fixtures.items() if name not in LISTED or not doc] == []


def test_importing_loads_no_toolkit_and_no_extra():
    script = "from silo_state import *; import silo_state.testing, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "reactivex" in loaded
    assert not loaded & {"tkinter", "qtpy", "PySide6", "websockets", "pytest"}


def test_chat_model_needs_no_extra():
    script = """
import sys
sys.modules.update(markdown_it=None, pygments=None)
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
agent = FakeAgent()
model = ChatModel(agent.connect())
agent.say("**Hi**")
print(model.paragraphs[0].text)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "**Hi**"
