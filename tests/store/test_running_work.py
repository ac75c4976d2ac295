"""What is said to be running, where it runs, and what can be stopped."""

import pytest

from silo_state.testing import FakeAgent


@pytest.fixture
def agent():
    return FakeAgent(protocol_version=2)


@pytest.fixture
def store(agent):
    with agent.connect() as store:
        yield store


def watch_in_background(agent):
    agent.update("state_update", state="running", background=[])
    call = agent.run_tool("Watch", status="in_progress")
    listed = [{"type": "tool_call", "toolCallId": call}]
    agent.update("state_update", state="idle", stopReason="end_turn", background=listed)


def test_call_runs_for_as_long_as_it_is_listed(agent, store):
    watch_in_background(agent)
    assert store.snapshot.transcript[0].running
    agent.update("state_update", state="idle", background=[])
    assert not store.snapshot.transcript[0].running


def test_background_call_stops_with_its_session(agent, store):
    watch_in_background(agent)
    store.close()
    assert not store.snapshot.transcript[0].running


def test_cancel_stops_a_call_at_once_but_its_result_still_counts(agent, store):
    agent.hold("session/cancel")
    store.prompt("Go")
    call = agent.run_tool("make", status="in_progress")
    store.cancel()
    agent.update("tool_call_update", toolCallId=call, title="make all")
    assert not store.snapshot.transcript[-1].running
    agent.update("tool_call_update", toolCallId=call, status="completed")
    assert store.snapshot.transcript[-1].status == "completed"


def test_work_of_an_unknown_type_is_a_task_while_it_is_listed(agent, store):
    agent.update("state_update", state="idle", background=[{"type": "_job"}] * 2)
    agent.update("state_update", state="idle", background=[{"type": "_job"}])
    assert [task.state for task in store.snapshot.background_tasks] == ["running", "ended"]


def test_worker_that_is_out_of_sight_can_be_cancelled(agent, store):
    agent.start_worker("w")
    agent.update("subagent_update", sessionId="w", state={"state": "unknown"})
    store.cancel_delegation("w")
    assert agent.sent[-1]["method"] == "session/cancel"


@pytest.mark.parametrize("state", ["running", "unknown"])
def test_resume_discards_what_was_said_of_a_worker(agent, store, state):
    agent.start_worker("w")
    agent.update("subagent_update", sessionId="w", state={"state": state})
    store.resume_session()
    worker = store.snapshot.delegations["w"]
    assert (worker.state, worker.can_cancel) == ("disconnected", False)


def test_worker_has_its_own_folder_or_else_its_parents(tmp_path):
    agent, own = FakeAgent(), str(tmp_path / "own")
    with agent.connect(cwd=tmp_path, handlers={"_where": lambda request: {"in": request.cwd}}):
        agent.update("subagent_update", sessionId="w", cwd=own)
        agent.update("subagent_update", worker="w", sessionId="child")
        assert agent.answer_to(agent.request("_where", worker="child")) == {"in": own}
        agent.update("subagent_update", sessionId="w", cwd=None)
        assert agent.answer_to(agent.request("_where", worker="child")) == {"in": str(tmp_path)}
