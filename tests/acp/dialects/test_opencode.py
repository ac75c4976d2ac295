"""opencode's child sessions."""

import pytest

from tests.acp.dialects.vendor import notify, states
from tests.support.views import calls, rows, text


def child(agent, name, parent=None, **fields):
    family = {"rootSessionId": agent.session_id, "parentSessionId": parent or agent.session_id}
    notify(agent, "opencode/session/child_update", childSessionId=name, **family, **fields)


def chunk(words):
    return {"sessionUpdate": "agent_message_chunk", "content": text(words)}


def test_child_sessions_are_asked_for(fake_agent, silo_store):
    (hello,) = fake_agent.sent_params("initialize")
    assert hello["clientCapabilities"]["_meta"]["opencode/child-session-updates"] is True


@pytest.mark.parametrize(
    ("status", "state"),
    [("completed", "completed"), ("failed", "failed"), ("interrupted", "cancelled")],
)
def test_child_and_its_call_are_one_dispatch(fake_agent, silo_store, status, state):
    fake_agent.run_tool("task", kind="think", status="in_progress")
    child(fake_agent, "a", status="running")
    child(fake_agent, "a", status=status)
    counts = silo_store.snapshot.delegation_counts
    assert (states(silo_store), counts.dispatched, counts.outstanding) == ({"a": state}, 1, 0)
    assert calls(silo_store.snapshot)[0].subagent_id == "a"


def test_nested_children_have_their_own_parents_and_words(fake_agent, silo_store):
    child(fake_agent, "a", update=chunk("Outer"))
    child(fake_agent, "b", "a", update=chunk("Inner"))
    last = silo_store.snapshot
    assert [each.parent_id for each in last.delegations.values()] == [None, "a"]
    assert rows(last) == ["user: Go", "dispatch: a"]
    assert rows(last.transcript_of("a")) == ["agent: Outer", "dispatch: b"]
    assert rows(last.transcript_of("b")) == ["agent: Inner"]


def test_finished_child_can_run_again(fake_agent, silo_store):
    for status in ("running", "completed", "running"):
        child(fake_agent, "a", status=status)
    assert states(silo_store) == {"a": "started"}


def test_permission_asked_in_the_roots_name_is_the_childs(fake_agent, silo_store):
    call = {"toolCallId": "a:t", "title": "ls"}
    child(fake_agent, "a", update={"sessionUpdate": "tool_call", **call})
    fake_agent.request("session/request_permission", toolCall=call, options=[{"optionId": "go"}])
    assert [each.subagent_id for each in silo_store.snapshot.permissions] == ["a"]
    assert calls(silo_store.snapshot) == []


def test_child_goes_to_its_root_among_two_sessions(fake_agent, tabs):
    child(fake_agent, "a", status="running")
    tabs[0].pump()
    assert list(map(states, tabs)) == [{}, {"a": "started"}]
