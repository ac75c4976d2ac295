"""Workers of agents that have no dialect."""

import json
from pathlib import Path

import pytest

from silo_state import DelegationCounts
from tests.support.views import calls, end_state, rows, text

CASES = Path(__file__).parents[1] / "store" / "journal" / "cases"
BRIEF = {"description": "Links", "prompt": "Check the links."}
TYPED = BRIEF | {"subagent_type": "explore"}


@pytest.fixture
def counts(fake_agent, silo_store):
    """Send reports on one call, and give the counts after them."""
    silo_store.prompt("Go")

    def report(*reports):
        for each in reports:
            fake_agent.update("tool_call_update", toolCallId="t", **each)
        return silo_store.snapshot.delegation_counts

    return report


@pytest.mark.parametrize(
    ("name", "dispatched"), [("new-vendor", 1), ("copilot-task", 1), ("look-alikes", 0)]
)
def test_case_counts_its_dispatches_and_no_lives(name, dispatched):
    last = end_state(CASES / f"{name}.jsonl")
    assert last.delegation_counts == DelegationCounts(dispatched=dispatched, outstanding=None)


@pytest.mark.parametrize(
    "call",
    [
        {"name": "spawn_agent", "rawInput": {"message": "Check the links."}},
        {"name": "Agent", "rawInput": {"description": "Links"}},
        {"title": "Task"},
        {"title": "runSubagent", "rawInput": BRIEF},
        {"title": "Task: Links", "rawInput": BRIEF},
        {
            "title": "Task: Links",
            "content": [{"type": "content", "content": text('{"task": "A"}')}],
        },
        {"title": "delegate: Check the links", "kind": "execute"},
        {"title": "Running start_subagent"},
        {"title": "Links", "rawInput": BRIEF, "_meta": {"example.com/tool_name": "task"}},
        {"title": "Links", "_meta": {"example": {"toolCall": {"toolName": "delegate"}}}},
        {"title": "Links", "_meta": {"example.com/tool": {"name": "spawn_subagent"}}},
        {"title": "Links", "_meta": {"example.com/inferenceToolName": "run_subagent"}},
        {"name": "subagent", "rawInput": {"request": {"action": "run", "task": "Check."}}},
        {"title": "list-links", "rawInput": TYPED},
        {"title": "List the links", "rawInput": TYPED},
        {"title": "Links", "rawInput": TYPED | {"resume": None, "command": "/check"}},
        {"title": "Links", "rawInput": json.dumps({"task": "Check.", "agent": "explore"})},
    ],
    ids=str,
)
def test_dispatch_is_known_by_its_name_or_its_input(counts, call):
    assert counts(call) == DelegationCounts(dispatched=1)


@pytest.mark.parametrize(
    "call",
    [
        {"title": "task", "kind": "execute"},
        {"title": "task", "rawInput": {"command": "task"}},
        {"title": "subagent", "kind": "search"},
        {"title": "subagent.py"},
        {"title": "Task: Fix the links"},
        {"name": "task", "rawInput": {"action": "add", "task": "Fix the links"}},
        {"name": "task", "rawInput": {"tasks": [{"task": "Fix the links", "status": "pending"}]}},
        {"name": "task", "rawInput": {"tasks": ["Fix the links"]}},
        {"title": "task", "_meta": {"toolName": "task"}, "rawInput": {"description": "Links"}},
        {"name": "Bash", "title": "Agent"},
        {"name": "mcp__crew__spawn_agent", "rawInput": TYPED},
        {"title": "task (crew MCP Server)", "rawInput": TYPED},
        {"title": "send_message", "rawInput": {"agent": "explore", "prompt": "Go on."}},
        {"title": "Running start_subagent", "_meta": {"is_mcp_tool_call": True}},
        {"title": "Running: @crew/spawn", "rawInput": TYPED},
        {"name": "crew__spawn", "rawInput": TYPED},
        {"title": "crew_ask", "rawInput": {"agent": "explore", "prompt": "Go on."}},
        {"name": "subagent", "rawInput": {"request": {"action": "message", "agent": "a"}}},
        {"title": "Save", "rawInput": {"text": json.dumps(TYPED)}},
        {"name": "wait_agent"},
        {"name": "subagent", "rawInput": {"action": "list"}},
        {"name": "Agent", "rawInput": TYPED | {"resume": "a1"}},
        {"title": "Nightly", "rawInput": TYPED | {"cron": "0 0 * * *"}},
        {"title": "Fetch", "rawInput": {"url": "a.test", "agent": "curl", "prompt": "Sum up."}},
        {"title": "Odd", "rawInput": '{"prompt": ' + "[" * 100_000},
        {"title": "Odd", "rawInput": {"tasks": [1], "action": {}}, "_meta": {"tool": {"name": 1}}},
    ],
    ids=lambda call: str(call)[:80],
)
def test_look_alike_is_not_counted(counts, call):
    assert counts(call | {"status": "completed"}) == DelegationCounts()


def test_name_and_input_may_come_in_different_reports(counts):
    assert counts({"title": "Task: Links"}).dispatched == 0
    assert counts({"rawInput": BRIEF}, {"title": "Links"}, {"status": "completed"}).dispatched == 1


def test_count_is_taken_back_when_the_input_shows_another_job(counts, silo_store):
    assert counts({"name": "subagent"}).dispatched == 1
    assert counts({"rawInput": {"action": "list"}}) == DelegationCounts()
    assert silo_store.snapshot.turn.dispatched == 0


@pytest.mark.parametrize(
    "call",
    [
        {"title": "delegate batch (2 tasks)", "kind": "execute"},
        {
            "title": "AgentSwarm",
            "rawInput": {"prompt_template": "Read {{it}}", "items": ["a", "b"]},
        },
    ],
    ids=str,
)
def test_batch_says_how_many_workers_it_starts(counts, call):
    assert counts(call) == DelegationCounts(dispatched=2)


def test_each_listed_task_is_a_worker(counts):
    batch = {"tasks": [{"goal": "Links"}, {"goal": "Spelling"}], "background": True}
    call = {"name": "delegate_task", "rawInput": batch, "status": "completed"}
    assert counts(call) == DelegationCounts(dispatched=2, handed_off=2)


@pytest.mark.parametrize(
    "sign",
    [
        {"rawInput": TYPED | {"run_in_background": True}},
        {"rawInput": TYPED | {"mode": "background"}},
        {"rawOutput": {"isBackground": True}},
        {"rawOutput": '{"status": "running"}', "status": "completed"},
        {
            "content": [{"type": "content", "content": text('{"status": "dispatched"}')}],
            "status": "completed",
        },
        {"_meta": {"example.com/isBackground": True}},
    ],
    ids=str,
)
def test_dispatch_to_the_background_is_handed_off(counts, silo_store, sign):
    last = counts({"rawInput": TYPED}, sign, {"status": "completed"})
    assert last == DelegationCounts(dispatched=1, handed_off=1)
    assert calls(silo_store.snapshot)[0].handed_off


def test_progress_of_a_foreground_worker_is_no_hand_off(counts):
    running = {"rawInput": TYPED, "status": "in_progress", "rawOutput": {"status": "running"}}
    assert counts(running, {"status": "completed"}) == DelegationCounts(dispatched=1)


def test_progress_as_text_is_not_taken_for_the_input(counts):
    progress = [{"type": "content", "content": text('{"status": "running", "task": "Links"}')}]
    reports = {"name": "task", "rawInput": BRIEF}, {"name": "task", "content": progress}
    assert counts(*reports) == DelegationCounts(dispatched=1)


def test_command_in_the_background_is_not_handed_off(counts, silo_store):
    counts({"rawInput": {"command": "make", "background": True}, "status": "completed"})
    assert not calls(silo_store.snapshot)[0].handed_off


@pytest.mark.parametrize(
    "meta",
    [
        {"parentToolCallId": "t"},
        {"a.test/parentToolUseId": "t"},
        {"a": {"parent_tool_call_id": "t"}},
    ],
    ids=str,
)
def test_parent_call_is_read_from_any_namespace(counts, fake_agent, silo_store, meta):
    counts({"rawInput": TYPED})
    fake_agent.update("tool_call", toolCallId="read", title="Read", _meta=meta)
    fake_agent.update("agent_message_chunk", content=text("Two."), _meta=meta)
    last = silo_store.snapshot
    assert [call.parent_tool_call_id for call in calls(last)] == [None, "t"]
    assert (rows(last.transcript_of("t")), last.turn.text) == (["agent: Two."], "")


def test_workers_unmarked_text_is_a_message_of_its_own():
    last = end_state(CASES / "copilot-task.jsonl")
    assert rows(last)[-2:] == ["agent: Two packages.", "agent: Finished."]


@pytest.mark.parametrize(
    ("first_input", "said"),
    [(TYPED, ["agent: Two.", "agent: Done."]), ({}, ["agent: Two.Done."])],
)
def test_end_of_a_wait_parts_the_text_only_if_there_is_a_worker(
    counts, fake_agent, silo_store, first_input, said
):
    counts({"rawInput": first_input, "status": "completed"})
    fake_agent.update("tool_call", toolCallId="wait", title="Wait")
    fake_agent.update("agent_message_chunk", content=text("Two."))
    fake_agent.update("tool_call_update", toolCallId="wait", status="completed")
    fake_agent.update("agent_message_chunk", content=text("Done."))
    assert rows(silo_store.snapshot)[3:] == said
