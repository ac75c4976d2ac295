"""Devin's workers, which are marked by a mock tool call."""

from silo_state import DelegationCounts
from tests.acp.dialects.vendor import states
from tests.support.views import calls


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
