"""What is public stays for good. Add lines to `pinned.txt`; change one only compatibly."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

from tests.api import surface

HERE = Path(__file__).parent
PINNED = (HERE / "pinned.txt").read_text(encoding="utf-8").split("\n\n")
REFERENCE = (HERE.parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")


@pytest.fixture(params=surface.MODULES)
def module(request):
    return pytest.importorskip(request.param, exc_type=ImportError)


def test_names_and_signatures_are_as_pinned(module):
    assert surface.lines(module) == PINNED[surface.MODULES.index(module.__name__)].splitlines()


def test_every_name_has_a_docstring(module):
    for name, value in surface.public(module):
        if inspect.isclass(value) or inspect.isfunction(value) or isinstance(value, property):
            assert value.__doc__ or name.endswith("__"), name


def test_every_name_and_field_is_in_the_reference(module):
    words = set(re.findall(r"\w+", " ".join(re.findall("`[^`]+`", REFERENCE))))
    for name, value in surface.public(module):
        names = [name.rpartition(".")[2]]
        if inspect.isclass(value) and attrs.has(value):
            names += [field.alias for field in attrs.fields(value) if field.init]
        assert {each for each in names if not each.endswith("__")} <= words, name


def test_importing_loads_no_toolkit_and_no_extra():
    script = "from silo_state import *; import silo_state.testing, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "reactivex" in loaded
    assert not loaded & {"tkinter", "qtpy", "PySide6", "websockets", "pytest"}
