import pickle

import pytest

from silo_state import Diff, Snapshot, ToolCall, changed_files, from_json, to_json
from silo_state._state.views.diffs import comparison
from tests.state.views.reports import PATH, call, git_patch, patched, texts


def summary(store, turn=None):
    changes = changed_files(store.snapshot, turn)
    return [(each.path, each.operation, each.added, each.removed) for each in changes]


def test_edits_of_one_file_are_summed(fake_agent, silo_store):
    fake_agent.update("tool_call", **call(texts(None, "a\nb\n")))
    fake_agent.update("tool_call", **call(texts("b", "c")))
    assert summary(silo_store) == [(PATH, "add", 3, 1)]


def test_call_of_an_apps_own_subclass_counts():
    class Annotated(ToolCall):
        pass

    edit = Annotated(status="completed", content=[Diff(path=PATH, old_text="a", new_text="b")])
    assert [each.path for each in changed_files(Snapshot(transcript=[edit]))] == [PATH]


@pytest.mark.parametrize("status", ["pending", "in_progress", "failed", "cancelled"])
def test_call_that_has_not_completed_is_left_out(fake_agent, silo_store, status):
    silo_store.prompt("Go")
    fake_agent.update("tool_call", **call(texts("a", "b"), status=status))
    assert summary(silo_store) == []


@pytest.mark.parametrize(("reason", "count"), [("end_turn", 1), ("cancelled", 0)])
def test_unfinished_call_counts_if_its_turn_ends_well(fake_agent, silo_store, reason, count):
    silo_store.prompt("Go")
    fake_agent.update("tool_call", **call(texts("a", "b"), status="pending"))
    fake_agent.end_turn(reason)
    assert len(summary(silo_store)) == count


def test_refused_call_is_left_out_though_it_says_completed(fake_agent, silo_store):
    edit = call(texts("a", "b"), status="pending")
    options = [{"optionId": "no", "name": "No", "kind": "reject_once"}]
    fake_agent.request("session/request_permission", toolCall=edit, options=options)
    silo_store.answer_permission(silo_store.snapshot.permissions[0].key, "no")
    fake_agent.update("tool_call_update", toolCallId=edit["toolCallId"], status="completed")
    assert summary(silo_store) == []


def test_turn_has_the_edits_of_the_runs_that_it_started(fake_agent, silo_store):
    silo_store.prompt("One")
    while_open = silo_store.snapshot.turn
    fake_agent.start_worker("w")
    fake_agent.update("tool_call", **call(texts("a", "b", "/one")), worker="w")
    fake_agent.finish_worker("w")
    fake_agent.end_turn()
    silo_store.prompt("Two")
    fake_agent.resume_worker("w")
    fake_agent.update("tool_call", **call(texts("a", "b", "/two")), worker="w")
    fake_agent.update("tool_call", **call(texts("a", "b", "/own")))

    def paths(turn):
        return [each.path for each in changed_files(silo_store.snapshot, turn)]

    assert paths(0) == paths(while_open) == ["/one"]
    assert paths(-1) == paths(silo_store.snapshot.turn) == ["/two", "/own"]
    assert paths(None) == ["/one", "/two", "/own"]
    stored = from_json(to_json(silo_store.snapshot))
    assert changed_files(stored) == changed_files(silo_store.snapshot)


def test_patch_of_several_files_is_shared_out_and_counted_as_its_row_is(fake_agent, silo_store):
    patch = git_patch("c\n", "d\ne\n", "/x/a.py") + git_patch("a\n", "b\n", "/a.py")
    changes = [{"path": path, "operation": "modify"} for path in ("/a.py", "/x/a.py")]
    fake_agent.update("tool_call", **call(patched(patch, *changes)))
    assert summary(silo_store) == [("/a.py", "modify", 1, 1), ("/x/a.py", "modify", 2, 1)]
    row = comparison(silo_store.snapshot.transcript[0].content[0])
    assert (row.added, row.removed) == (3, 2)


def test_moved_file_takes_its_edits_along(fake_agent, silo_store):
    fake_agent.update("tool_call", **call(texts("a\n", "b\n")))
    move = {"path": "/b.py", "oldPath": PATH, "operation": "move"}
    fake_agent.update("tool_call", **call(patched(git_patch("b\n", "b\n", "/b.py", PATH), move)))
    assert summary(silo_store) == [("/b.py", "move", 1, 1)]


def test_deleted_file_is_told_from_an_emptied_one(fake_agent, silo_store):
    deleted, emptied = texts("a\n", "", "/x", _meta={"kind": "delete"}), texts("a\n", "", "/y")
    fake_agent.update("tool_call", **call(deleted, emptied))
    assert summary(silo_store) == [("/x", "delete", 0, 1), ("/y", "modify", 0, 1)]


@pytest.mark.parametrize(
    "report",
    [
        call(rawInput={"path": PATH, "content": "b"}),
        call(rawInput={"filePath": PATH, "content": "b"}, rawOutput={"metadata": {"exists": True}}),
        call(texts(None, "b"), rawOutput=f"The file {PATH} has been updated successfully."),
        call(locations=[{"path": PATH}]),
    ],
)
def test_file_whose_old_text_is_unknown_is_listed_but_not_undone(fake_agent, silo_store, report):
    fake_agent.update("tool_call", **report)
    [change] = changed_files(silo_store.snapshot)
    assert (change.path, change.operation, change.undo("b")) == (PATH, "modify", None)


def test_change_can_be_stored(fake_agent, silo_store):
    fake_agent.update("tool_call", **call(texts("a", "b")))
    changes = changed_files(silo_store.snapshot)
    assert from_json(to_json(changes)) == pickle.loads(pickle.dumps(changes)) == changes


def test_streaming_does_not_make_the_list_stale(fake_agent, silo_store):
    silo_store.prompt("Go")
    fake_agent.update("tool_call", **call(texts("a", "b")))
    fake_agent.start_worker("w")
    before = silo_store.snapshot
    fake_agent.say("Done")
    fake_agent.say("Reading", worker="w")
    fake_agent.update("tool_call", **call(kind="execute"))
    fake_agent.update("tool_call", **call(kind="read", rawInput={"path": PATH}))
    fake_agent.update("tool_call", **call(texts("c", "d"), status="in_progress"))
    assert changed_files(before) is changed_files(silo_store.snapshot)
    assert changed_files(before, -1) is changed_files(silo_store.snapshot, -1)
    fake_agent.update("tool_call", **call(texts("b", "c")), worker="w")
    assert changed_files(before) != changed_files(silo_store.snapshot)
