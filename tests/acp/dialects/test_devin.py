"""Devin's workers, which are marked by a mock tool call, and its overwritten messages."""

import pytest

from silo_state import DelegationCounts
from tests.acp.dialects.vendor import states
from tests.support.views import calls, rows


def mark(agent, step, worker, sender="root", **fields):
    meta = {
        f"cognition.ai/subagent_{step}": {"agentId": worker, **fields},
        "cognition.ai/subagent_context": {"parentAgentId": sender},
    }
    agent.update("tool_call_update", toolCallId=worker, _meta=meta)


def test_worker_takes_over_the_count_of_its_dispatch(fake_agent, silo_store):
    fake_agent.update("tool_call", toolCallId="c", title="Audit", name="run_subagent")
    mark(fake_agent, "started", "w", title="Audit")
    assert silo_store.snapshot.delegation_counts == DelegationCounts(dispatched=1, outstanding=1)
    assert [each.subagent_id for each in calls(silo_store.snapshot)] == ["w"]


def test_nested_worker_fails_under_its_parent(fake_agent, silo_store):
    mark(fake_agent, "started", "outer")
    mark(fake_agent, "started", "inner", sender="outer")
    mark(fake_agent, "completed", "inner", sender="inner", success=False)
    assert states(silo_store) == {"outer": "started", "inner": "failed"}
    assert silo_store.snapshot.delegations["inner"].parent_id == "outer"


def test_workers_are_asked_for(fake_agent, silo_store):
    offered = fake_agent.sent[0]["params"]["clientCapabilities"]["_meta"]
    assert offered["cognition.ai/subagentSupport"] is True


def stream(agent, kind, message, text, *, overwrites=False):
    meta = {"cognition.ai/streamingMessageId": message, "cognition.ai/overwrite": overwrites}
    agent.update(f"agent_{kind}_chunk", content={"type": "text", "text": text}, _meta=meta)


def say_as(agent, worker, text):
    meta = {"cognition.ai/subagent_context": {"parentAgentId": worker}}
    agent.update("agent_message_chunk", content={"type": "text", "text": text}, _meta=meta)


def test_whole_message_takes_the_place_of_what_was_streamed(fake_agent, silo_store):
    stream(fake_agent, "thought", "a", "Let me")
    stream(fake_agent, "message", "b", "It is ")
    stream(fake_agent, "message", "b", "don")
    keys = [row.key for row in silo_store.snapshot.transcript]
    stream(fake_agent, "thought", "a", "Let me see.", overwrites=True)
    stream(fake_agent, "message", "b", "It is done.", overwrites=True)
    assert rows(silo_store.snapshot)[1:] == ["thought: Let me see.", "agent: It is done."]
    assert [row.key for row in silo_store.snapshot.transcript] == keys


def test_whole_message_that_was_never_streamed_gets_a_row(fake_agent, silo_store):
    stream(fake_agent, "message", "a", "One.")
    stream(fake_agent, "message", "b", "Two.", overwrites=True)
    assert rows(silo_store.snapshot)[1:] == ["agent: One.", "agent: Two."]


@pytest.mark.parametrize("success", [True, False])
def test_silent_workers_summary_is_its_answer(fake_agent, silo_store, success):
    mark(fake_agent, "started", "w")
    mark(fake_agent, "completed", "w", success=success, summary="No links.")
    mark(fake_agent, "completed", "w", success=success, summary="No links.")
    assert rows(silo_store.snapshot.transcript_of("w")) == ["agent: No links."]


@pytest.mark.parametrize(
    ("said", "shown"),
    [("No links.\n", ["agent: No links.\n"]), ("I look.", ["agent: I look.", "agent: No links."])],
)
def test_summary_is_added_unless_the_worker_ended_with_it(fake_agent, silo_store, said, shown):
    mark(fake_agent, "started", "w")
    say_as(fake_agent, "w", said)
    mark(fake_agent, "completed", "w", summary="No links.")
    assert rows(silo_store.snapshot.transcript_of("w")) == shown


def test_each_run_has_its_summary_though_they_are_alike(fake_agent, silo_store):
    for _ in range(2):
        mark(fake_agent, "started", "w")
        mark(fake_agent, "completed", "w", summary="Done.")
    assert rows(silo_store.snapshot.transcript_of("w")) == ["agent: Done."] * 2
