"""Agents that have no dialect, each playing the same scenes, so that each scene has one end."""

from pathlib import PurePosixPath

import pytest

from silo_state import changed_files, from_json, to_json
from silo_state._state.reading import outcome_of, use_of
from tests.support.reference import folder
from tests.support.views import calls, end_state

if not (STORIES := folder("SILO_STATE_STORIES")):
    pytest.skip("SILO_STATE_STORIES is not set", allow_module_level=True)

GREET, NOTES = {"greet.py": (1, 1)}, {"NOTES.md": (1, 0)}
WORKERS = {"sub-parallel": 2, "sub-refused": 0}
# The lines added and removed. Only some agents show what a worker wrote, or what was overwritten.
FILES = {
    "coding-turn": GREET | NOTES,
    "session-load": GREET | NOTES,
    "sub-edits": GREET | NOTES,
    "replace-all": {"greet.py": (2, 2)},
    "overwrite": {"README.md": (1, 0)},
    "vibe/overwrite": {"README.md": (1, 3)},
    "deepagents/sub-one": NOTES,
}


def stories(*patterns):
    paths = sorted(path for each in patterns for path in STORIES.glob(f"*/{each}.jsonl"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


def scene(path):
    return path.name.partition(".")[0]


def files(snapshot):
    return {PurePosixPath(each.path).name: each for each in changed_files(snapshot)}


@stories("*")
def test_only_a_worker_that_started_is_counted(path):
    expected = WORKERS.get(scene(path), 1 if scene(path).startswith("sub-") else 0)
    assert end_state(path).delegation_counts.dispatched == expected


@stories("*")
def test_changed_files_are_those_of_the_scene(path):
    names = (f"{path.parent.name}/{scene(path)}", scene(path))
    expected = next((FILES[name] for name in names if name in FILES), {})
    last = end_state(path)
    for snapshot in (last, from_json(to_json(last))):
        assert {name: (f.added, f.removed) for name, f in files(snapshot).items()} == expected


@stories("coding-turn.*")
def test_command_has_one_row_which_shows_its_refusal(path):
    commands = [(use_of(each).command, outcome_of(each)) for each in calls(end_state(path))]
    assert [outcome for command, outcome in commands if command == "rm NOTES.md"] == ["refused"]
    assert ("touch checked; echo one; echo two", "completed") in commands


@stories("coding-turn.*", "session-load.*")
def test_command_that_exits_with_3_fails_if_the_agent_tells(path):
    [call] = (each for each in calls(end_state(path)) if use_of(each).command.endswith("exit 3"))
    # Vibe reports it just as it does a command that succeeds.
    assert outcome_of(call) == ("completed" if path.parent.name == "vibe" else "failed")


@stories("coding-turn.*", "session-load.*")
def test_read_of_a_missing_file_fails(path):
    assert outcome_of(calls(end_state(path))[1]) == "failed"


@stories("overwrite.*")
def test_undoing_an_overwrite_never_empties_the_file(path):
    change = files(end_state(path))["README.md"]
    assert change.operation == "modify"
    assert change.undo("# Greeter\n") in (
        None,
        "# Demo\n\nA small demo project that greets people.\n",
    )
