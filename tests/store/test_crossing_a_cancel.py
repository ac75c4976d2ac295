"""The agent may send a request before our cancel has reached it."""

import pytest

from silo_state import SessionStore, replay
from silo_state.testing import FakeAgent

CANCELLED = {"outcome": {"outcome": "cancelled"}}


@pytest.fixture
def agent(fake_agent):
    fake_agent.hold("session/cancel")
    return fake_agent


def test_requests_are_cancelled_until_the_turn_ends(agent, silo_store):
    silo_store.prompt("Go")
    silo_store.cancel()
    shown = []
    silo_store.on_permissions_changed.subscribe(shown.extend)
    assert agent.answer_to(agent.ask_permission("Delete")) == CANCELLED
    assert agent.answer_to(agent.ask_question("Which?", {})) == {"action": "cancel"}
    assert shown == []
    agent.end_turn("cancelled")
    silo_store.prompt("Again")
    agent.ask_permission("Delete")
    assert len(shown) == 1


def test_handler_is_not_asked_to_approve(agent):
    asked = []
    with agent.connect(handlers={"session/request_permission": asked.append}) as store:
        store.prompt("Go")
        store.cancel()
        assert (agent.answer_to(agent.ask_permission("Delete")), asked) == (CANCELLED, [])


def test_background_workers_request_stays_open(agent, silo_store):
    silo_store.prompt("Go")
    agent.start_worker("w1")
    silo_store.cancel()
    agent.ask_permission("Delete", worker="w1")
    assert silo_store.snapshot.delegations["w1"].needs_input


@pytest.mark.parametrize(("status", "still_open"), [("in_progress", 0), ("completed", 1)])
def test_worker_is_cancelled_only_if_its_dispatch_waits(agent, silo_store, status, still_open):
    silo_store.prompt("Go")
    meta = {"claudeCode": {"toolName": "Agent"}}
    agent.update("tool_call", toolCallId="a", title="Survey", status=status, _meta=meta)
    silo_store.cancel()
    call = {"toolCallId": "b", "_meta": {"claudeCode": {"parentToolUseId": "a"}}}
    agent.request("session/request_permission", toolCall=call, options=[{"optionId": "go"}])
    assert len(silo_store.snapshot.permissions) == still_open


def test_cancelled_workers_request_is_cancelled_until_it_is_resumed(agent, silo_store):
    agent.start_worker("w1")
    agent.start_worker("w2")
    silo_store.cancel_delegation("w1")
    assert agent.answer_to(agent.ask_permission("Delete", worker="w1")) == CANCELLED
    agent.finish_worker("w1", "cancelled")
    agent.resume_worker("w1")
    agent.ask_permission("Delete", worker="w1")
    agent.ask_permission("Delete", worker="w2")
    assert len(silo_store.snapshot.permissions) == 2


def test_journal_replays_to_the_same_state(agent, tmp_path):
    with agent.connect(journal=tmp_path / "journal") as store:
        store.prompt("Go")
        store.cancel()
        agent.ask_permission("Delete")
        agent.end_turn("cancelled")
        assert store.snapshot in list(replay(tmp_path / "journal"))


def test_fed_store_leaves_the_answer_to_the_client_that_it_watches():
    session = {"sessionId": "s"}
    asked = session | {"toolCall": {"toolCallId": "a"}, "options": [{"optionId": "go"}]}
    with SessionStore() as store:
        store.feed("client", {"id": 1, "method": "session/prompt", "params": session})
        store.feed("client", {"method": "session/cancel", "params": session})
        store.feed("agent", {"id": 1, "method": "session/request_permission", "params": asked})
        assert store.snapshot.turn.cancel_requested and store.snapshot.permissions


def test_version_2_says_which_workers_are_in_the_background():
    agent = FakeAgent(protocol_version=2)
    agent.hold("session/cancel")
    with agent.connect() as store:
        store.prompt("Go")
        agent.start_worker("w1")
        agent.start_worker("w2")
        background = [{"type": "subagent", "sessionId": "w2"}]
        agent.update("state_update", state="running", background=background)
        store.cancel()
        agent.ask_permission("Delete", worker="w1")
        agent.ask_permission("Delete", worker="w2")
        assert [each.subagent_id for each in store.snapshot.permissions] == ["w2"]
