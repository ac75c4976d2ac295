"""Other people's captures of Kiro's newer engine, and of Devin's cloud and background workers."""

from pathlib import PurePosixPath

import pytest

from silo_state import Message, changed_files
from tests.support.reference import folder
from tests.support.views import calls, end_state, rows

CAPTURES = folder("SILO_STATE_MORE_CAPTURES")
if CAPTURES is None:
    pytest.skip("SILO_STATE_MORE_CAPTURES is not set", allow_module_level=True)


def test_kiro_lists_its_files_and_says_how_full_the_context_is():
    last = end_state(CAPTURES / "kiro/edit-add-delete.jsonl")
    folders = {str(PurePosixPath(each.path).parent) for each in changed_files(last)}
    assert folders == {"/workspace/project"}
    assert 0 < last.context_percent < 100


def test_kiros_worker_owns_its_calls():
    last = end_state(CAPTURES / "kiro/subagent-calls.jsonl")
    (dispatch,) = (each for each in calls(last) if each.subagent_id)
    parents = [each.parent_tool_call_id for each in calls(last) if each.parent_tool_call_id]
    assert parents == [dispatch.tool_call_id] * 7
    assert last.delegation_counts.dispatched == 1


def test_devin_says_each_thing_once():
    last = end_state(CAPTURES / "devin/cloud-text-overwritten.jsonl")
    said = [row for row in last.transcript if isinstance(row, Message) and row.role != "user"]
    assert [row.role for row in said] == ["thought", "agent", "agent"]
    assert [row.text.count(row.text[:8]) for row in said] == [1, 1, 1]
    assert [each.text for each in last.turns] == [row.text for row in said[1:]]


def test_devins_background_workers_have_their_results():
    last = end_state(CAPTURES / "devin/subagent-background.jsonl")
    ends = [(each.state, rows(last.transcript_of(id))) for id, each in last.delegations.items()]
    assert ends == [("completed", ["agent: 143"]), ("completed", ["agent: 168"])]
    assert last.delegation_counts.dispatched == 2
