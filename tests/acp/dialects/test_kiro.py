"""Kiro's list of workers, which names no session, and its commands and context."""

from tests.acp.dialects.vendor import notify, states
from tests.support.views import calls, rows


def dispatch(agent, *names):
    given = {"stages": [{"name": name, "prompt_template": "Work"} for name in names]}
    agent.update("tool_call", toolCallId="t", title="Crew", status="in_progress", rawInput=given)


def listed(agent, **workers):
    subagents = [
        {"sessionId": name, "sessionName": name, "initialQuery": "Work", "status": {"type": status}}
        for name, status in workers.items()
    ]
    notify(agent, "_kiro.dev/subagent/list_update", subagents=subagents)


def test_one_call_starts_several_workers(fake_agent, silo_store):
    dispatch(fake_agent, "a", "b")
    listed(fake_agent, a="working", b="working")
    listed(fake_agent, a="terminated", b="working")
    counts = silo_store.snapshot.delegation_counts
    assert (counts.dispatched, counts.outstanding) == (2, 1)
    assert calls(silo_store.snapshot)[0].subagent_id == "a"


def test_stale_list_neither_revives_nor_ends_a_worker(fake_agent, silo_store):
    listed(fake_agent, a="terminated", b="working")
    listed(fake_agent, a="working")
    assert states(silo_store) == {"a": "completed", "b": "started"}


def test_worker_awaiting_instruction_can_resume(fake_agent, silo_store):
    listed(fake_agent, a="awaitingInstruction")
    assert silo_store.snapshot.delegation_counts.outstanding == 0
    listed(fake_agent, a="working")
    assert states(silo_store) == {"a": "started"}


def test_empty_list_ends_the_workers_if_there_are_any(fake_agent, silo_store):
    listed(fake_agent)
    assert silo_store.snapshot.delegation_counts.outstanding is None
    listed(fake_agent, a="working")
    listed(fake_agent)
    assert silo_store.snapshot.delegation_counts.outstanding == 0


def test_worker_that_speaks_before_it_is_listed_is_heard(fake_agent, silo_store):
    fake_agent.say("Early", worker="a")
    listed(fake_agent, a="working")
    fake_agent.ask_permission("ls", worker="a")
    assert rows(silo_store.snapshot.transcript_of("a"))[0] == "agent: Early"
    assert [each.subagent_id for each in silo_store.snapshot.permissions] == ["a"]


def test_two_sessions_each_get_their_own_part_of_the_list(fake_agent, tabs, tmp_path):
    for store, name in zip(tabs, ["ours", "theirs"], strict=True):
        fake_agent.session_id = store.snapshot.session_id
        dispatch(fake_agent, name)
    listed(fake_agent, theirs="working", ours="working")
    listed(fake_agent, theirs="working", ours="terminated")
    tabs[0].pump()
    assert list(map(states, tabs)) == [{"ours": "completed"}, {"theirs": "started"}]
    assert b"theirs" not in (tmp_path / "left.jsonl").read_bytes()


def test_news_before_the_session_opens_is_kept(fake_agent):
    fake_agent.hold("session/new")
    store = fake_agent.connect()
    commands = [{"name": "/help", "meta": {"hint": "topic"}}]
    notify(fake_agent, "_kiro.dev/commands/available", sessionId="session-1", commands=commands)
    notify(fake_agent, "_kiro.dev/metadata", sessionId="session-1", contextUsagePercentage=2.5)
    fake_agent.answer("session/new")
    assert [(each.name, each.hint) for each in store.snapshot.commands] == [("help", "topic")]
    assert (store.snapshot.context_percent, store.snapshot.usage) == (2.5, None)


def test_workers_context_is_not_the_sessions(fake_agent, silo_store):
    listed(fake_agent, a="working")
    notify(fake_agent, "_kiro.dev/metadata", sessionId="a", contextUsagePercentage=50)
    assert silo_store.snapshot.context_percent is None


def test_pipeline_is_counted_by_the_calls_of_its_stages(fake_agent, silo_store):
    stages = [{"name": name, "prompt_template": "Write."} for name in ("draft", "review")]
    meta = {"kiro": {"pipeline": {"groupId": "g"}}}
    fake_agent.update("tool_call", toolCallId="all", rawInput={"stages": stages}, _meta=meta)
    for each in stages:
        fake_agent.update("tool_call", toolCallId=each["name"], title="Sub-agent: inline")
    assert silo_store.snapshot.delegation_counts.dispatched == 2


def marked(agent, update, mark, **fields):
    agent.update(update, _meta={"kiro": mark}, **fields)


def subtask(agent, call, worker, update="tool_call"):
    marked(agent, update, {"kind": "agent-subtask", "agentSubtaskId": worker}, toolCallId=call)


def test_newer_engines_calls_belong_to_the_dispatch_with_their_mark(fake_agent, silo_store):
    subtask(fake_agent, "first", "a")
    subtask(fake_agent, "second", "b")
    marked(fake_agent, "tool_call", {"agentSubtaskId": "b"}, toolCallId="read")
    marked(fake_agent, "tool_call", {"agentSubtaskId": "a"}, toolCallId="grep")
    fake_agent.update("tool_call_update", toolCallId="read", status="completed")
    parents = {each.tool_call_id: each.parent_tool_call_id for each in calls(silo_store.snapshot)}
    assert parents == {"first": None, "second": None, "read": "second", "grep": "first"}
    assert silo_store.snapshot.delegation_counts.dispatched == 2


def test_worker_whose_id_changes_as_it_starts_counts_once(fake_agent, silo_store):
    subtask(fake_agent, "call", "call")
    subtask(fake_agent, "call", "w", "tool_call_update")
    marked(fake_agent, "tool_call", {"agentSubtaskId": "w"}, toolCallId="read")
    assert calls(silo_store.snapshot)[1].parent_tool_call_id == "call"
    assert silo_store.snapshot.delegation_counts.dispatched == 1


def test_newer_engines_worker_speaks_in_its_own_transcript(fake_agent, silo_store):
    subtask(fake_agent, "call", "w")
    text = {"type": "text", "text": "Found it."}
    marked(fake_agent, "agent_message_chunk", {"agentSubtaskId": "w"}, content=text)
    assert rows(silo_store.snapshot.transcript_of("w")) == ["agent: Found it."]
    assert "agent: Found it." not in rows(silo_store.snapshot)


def test_newer_engine_gives_the_sessions_own_context(fake_agent, silo_store):
    for more in (
        {"usagePercentage": 12.5},
        {"usagePercentage": 0},
        {"usagePercentage": "full"},
        {"usagePercentage": 80, "agentSubtaskId": "w"},
    ):
        marked(fake_agent, "session_info_update", {"kind": "context_usage", **more})
    assert silo_store.snapshot.context_percent == 0
