"""Real agents, each making the same edit."""

import pytest
from attrs import evolve

from silo_state import changed_files, replay
from tests.support.reference import folder
from tests.support.views import end_state

FOLDERS = [folder("SILO_STATE_RECORDINGS"), folder("SILO_STATE_MORE_RECORDINGS")]
if not any(FOLDERS):
    pytest.skip("SILO_STATE_RECORDINGS is not set", allow_module_level=True)

BEFORE = 'def greet(name):\n    return "Hello " + name\n'
AFTER = 'def greet(name):\n    return f"Hello, {name}!"\n'


def recordings(pattern):
    paths = sorted(path for each in FOLDERS if each for path in each.rglob(pattern))
    return [pytest.param(path, id=f"{path.parent.name}/{path.stem}") for path in paths]


@pytest.mark.parametrize("path", recordings("coding-turn.*.jsonl"))
def test_every_agent_gives_the_same_change(path):
    snapshot = end_state(path)
    changes = {each.path: each for each in changed_files(snapshot)}
    greet = changes["/home/user/project/greet.py"]
    assert (greet.operation, greet.added, greet.removed) == ("modify", 1, 1)
    assert greet.undo(AFTER) == BEFORE
    assert changed_files(snapshot, 0) == changed_files(snapshot)


@pytest.mark.parametrize("path", recordings("session-load.*.jsonl"))
def test_loaded_session_gives_its_earlier_edit(path):
    greets = [each for each in changed_files(end_state(path)) if each.path.endswith("greet.py")]
    assert [(each.path, each.undo(AFTER)) for each in greets] == [
        ("/home/user/project/greet.py", BEFORE)
    ]


@pytest.mark.parametrize("path", recordings("opencode/coding-turn.*.jsonl"))
def test_new_file_with_no_diff_is_an_addition(path):
    notes = changed_files(end_state(path))[1]
    assert (notes.operation, notes.added, notes.removed) == ("add", 1, 0)
    assert notes.undo("The greeting has a comma.\n") == ""


@pytest.mark.parametrize("path", recordings("coding-turn.*.jsonl"))
def test_no_change_to_the_list_goes_unnoticed(path):
    for snapshot in replay(path):
        assert changed_files(snapshot) == changed_files(evolve(snapshot))
