"""No public name changes unnoticed, and each is documented."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from docs import conf
from silo_state._state.value import public_fields
from tests.api import surface

HERE = Path(__file__).parent
PINNED = (HERE / "pinned.txt").read_text(encoding="utf-8").split("\n\n")
LISTED = conf.ITEM.findall((conf.ROOT / "docs" / "reference.md").read_text(encoding="utf-8"))


@pytest.fixture(params=surface.MODULES)
def module(request):
    return pytest.importorskip(request.param, exc_type=ImportError)


def test_names_and_signatures_are_as_pinned(module):
    assert surface.lines(module) == PINNED[surface.MODULES.index(module.__name__)].splitlines()


def test_every_name_is_in_the_reference_once(module):
    prefix = f"{module.__name__}.".removeprefix("silo_state.")
    assert [name for name in module.__all__ if LISTED.count(prefix + name) != 1] == []


def test_every_name_and_field_has_a_docstring(module):
    names = set()
    for name, value in surface.public(module):
        names.add(name)
        if inspect.isclass(value) and attrs.has(value):
            names |= {f"{name}.{field.alias}" for field in public_fields(value)}
    docs = {}
    for name in module.__all__:
        home, node, docs[f"{module.__name__}.{name}"] = conf.find(module.__name__, name)
        members = conf.members(home, node) if isinstance(node, ast.ClassDef) else {}
        for member, (_, _, doc) in members.items():
            if not member.startswith(("_", "test_")):
                docs[f"{module.__name__}.{name}.{member}"] = doc
    names = {name for name in names | set(docs) if not name.endswith("__")}
    assert sorted(name for name in names if not docs.get(name)) == []


def test_every_fixture_is_in_the_reference_with_a_docstring():
    fixtures = {
        name: doc
        for name, node, doc in conf.definitions(conf.statements(conf.FIXTURES))
        if any("fixture" in mark for mark in conf.marks(node))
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
