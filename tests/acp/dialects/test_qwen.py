"""Qwen Code's workers, which are named after their calls."""

import pytest

from tests.acp.dialects.vendor import notify, states
from tests.support.views import calls, rows, text

AGENT = {"toolName": "agent"}


def dispatch(agent, call):
    given = {"description": "Scan", "prompt": f"Scan {call}"}
    agent.update(
        "tool_call",
        toolCallId=call,
        title="Agent",
        status="in_progress",
        rawInput=given,
        _meta=AGENT,
    )


def returns(agent, call, status, **more):
    outcome = {"status": status, **more}
    agent.update(
        "tool_call_update", toolCallId=call, status="completed", rawOutput=outcome, _meta=AGENT
    )


def say(agent, words, **meta):
    agent.update("agent_message_chunk", content=text(words), _meta=meta)


def test_parallel_workers_keep_their_words_apart(fake_agent, silo_store):
    for call in "ab":
        dispatch(fake_agent, call)
    for call in "abab":
        say(fake_agent, call, parentToolCallId=call)
    returns(fake_agent, "b", "completed")
    last = silo_store.snapshot
    assert states(silo_store) == {"a": "started", "b": "completed"}
    assert [rows(last.transcript_of(call)) for call in "ab"] == [["agent: aa"], ["agent: bb"]]
    assert not any(row.startswith("agent:") for row in rows(last))
    assert (last.delegation_counts.dispatched, last.delegation_counts.outstanding) == (2, 1)


def test_failed_worker_has_its_reason(fake_agent, silo_store):
    dispatch(fake_agent, "a")
    returns(fake_agent, "a", "failed", terminateReason="MAX_TURNS")
    worker = silo_store.snapshot.delegations["a"]
    assert (worker.state, worker.error.message) == ("failed", "MAX_TURNS")


@pytest.mark.parametrize("end", ["completed", "failed", "cancelled"])
def test_background_worker_ends_with_its_notice(fake_agent, silo_store, end):
    dispatch(fake_agent, "a")
    returns(fake_agent, "a", "background")
    fake_agent.say("Started.")
    fake_agent.end_turn()
    assert states(silo_store) == {"a": "started"}
    assert calls(silo_store.snapshot)[0].handed_off
    say(fake_agent, "Over.", backgroundTask={"toolUseId": "a", "status": end})
    fake_agent.say("Noted.")
    assert states(silo_store) == {"a": end}
    assert rows(silo_store.snapshot)[-3:] == ["agent: Started.", "agent: Over.", "agent: Noted."]


def test_message_resumes_a_finished_worker(fake_agent, silo_store):
    dispatch(fake_agent, "call-1")
    returns(fake_agent, "call-1", "completed")
    fake_agent.update(
        "tool_call",
        toolCallId="m",
        status="completed",
        content=[{"type": "content", "content": text('Resumed task "general-purpose-call-1".')}],
        rawOutput="Resumed Scan",
        _meta={"toolName": "send_message"},
    )
    assert states(silo_store) == {"call-1": "started"}
    assert silo_store.snapshot.delegation_counts.outstanding == 1


def test_call_id_reused_in_the_next_turn_is_another_worker(fake_agent, silo_store):
    for end in ("failed", "completed"):
        dispatch(fake_agent, "a")
        say(fake_agent, end, parentToolCallId="a")
        returns(fake_agent, "a", end)
        fake_agent.end_turn()
        silo_store.prompt("Again")
    last = silo_store.snapshot
    workers = [call.subagent_id for call in calls(last)]
    assert [last.delegations[each].state for each in workers] == ["failed", "completed"]
    assert [rows(last.transcript_of(each)) for each in workers] == [
        ["agent: failed"],
        ["agent: completed"],
    ]
    assert (last.delegation_counts.dispatched, last.delegation_counts.outstanding) == (2, 0)


def test_permission_for_a_workers_call_is_the_workers(fake_agent, silo_store):
    dispatch(fake_agent, "a")
    fake_agent.update("tool_call", toolCallId="t", title="Shell", _meta={"parentToolCallId": "a"})
    call = {"toolCallId": "t", "title": "ls", "rawInput": {"command": "ls"}}
    fake_agent.request("session/request_permission", toolCall=call, options=[{"optionId": "go"}])
    last = silo_store.snapshot
    assert [each.subagent_id for each in last.permissions] == ["a"]
    assert last.delegations["a"].needs_input
    assert ([row.title for row in last.transcript_of("a")], len(calls(last))) == (["ls"], 1)


def test_turn_that_the_agent_starts_opens_and_ends(fake_agent, silo_store):
    fake_agent.end_turn()
    notify(fake_agent, "_qwencode/start_turn", sessionId=fake_agent.session_id)
    assert silo_store.snapshot.turn.open
    notify(fake_agent, "_qwencode/end_turn", sessionId=fake_agent.session_id, reason="end_turn")
    assert (silo_store.snapshot.status, silo_store.snapshot.turn.open) == ("idle", False)
