from threading import Event

import pytest

from silo_state import DisconnectedError, SessionStore, UsageError
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
from tests.chat.user import labels, press


@pytest.fixture(params=[1, 2])
def agent(request):
    return FakeAgent(protocol_version=request.param)


@pytest.fixture
def model(agent):
    with agent.connect() as store:
        yield ChatModel(store)


def prompts(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


def take_way(agent, model, label):
    press(model.state.requests[0], label)
    agent.drive(model.store)


@pytest.mark.parametrize("way", ["Restart the agent", "New session"])
def test_second_stop_offers_ways_past_an_agent_that_ignores_it(agent, model, way):
    agent.hold("session/cancel")
    reply = model.store.prompt("One")
    agent.say("Done.")
    model.cancel()
    assert model.state.requests == ()
    model.cancel()
    take_way(agent, model, way)
    assert isinstance(reply.exception(0), DisconnectedError)
    assert model.state.requests == ()
    model.send("Two")
    assert prompts(agent) == ["One", "Two"]
    assert [each.text for each in model.store.snapshot.transcript] == ["One", "Done.", "Two"]


def test_wait_that_lasts_wakes_the_app_and_its_card_goes_with_the_answer(agent, model, monkeypatch):
    monkeypatch.setattr("silo_state.chat._cards.obstacles._PATIENCE", 0.01)
    agent.hold("session/resume")
    woken = Event()
    model.store.set_wakeup(woken.set)
    model.store.resume_session()
    assert woken.wait(5)
    model.store.pump()
    assert labels(model.state.requests[0]) == ["Restart the agent", "New session"]
    assert model.state.needs_attention
    agent.answer("session/resume")
    assert model.state.requests == ()


def test_late_answer_to_a_reopening_that_was_left_changes_nothing(agent):
    agent.hold("session/load")
    agent.hold("session/resume")
    agent.hold("session/new")
    with agent.connect(session_id="old") as store:
        reopening = agent.sent[-1]["method"]
        ready = store.new_session()
        agent.answer(reopening)
        assert not ready.done()
        agent.answer("session/new")
        assert (ready.result(0), store.snapshot.session_id) == (None, "session-1")


@pytest.mark.parametrize("way", ["Reopen", "New session", "Restart the agent"])
def test_forgotten_session_can_be_opened_again(agent, model, way):
    model.send("One")
    agent.fail_turn("Session not found")
    opened = model.store.ready
    take_way(agent, model, way)
    assert model.store.ready is not opened
    take_way(agent, model, "Retry")
    assert prompts(agent) == ["One", "One"]


def test_second_failure_in_a_row_offers_more_than_retry(agent, model):
    model.send("One")
    agent.fail_turn("Oops")
    assert labels(model.state.requests[0]) == ["Retry", "Dismiss"]
    take_way(agent, model, "Retry")
    agent.fail_turn("Oops")
    assert "Reopen" in labels(model.state.requests[0])


def test_closed_session_can_be_reopened_until_the_store_closes(agent, model):
    model.store.close_session().result()
    assert labels(model.state.requests[0]) == ["Reopen", "New session"]
    model.store.close()
    assert model.state.requests == ()


@pytest.mark.parametrize(
    "fail", [lambda agent: agent.fail_turn("No"), lambda agent: agent.end_turn("refusal")]
)
def test_prompts_behind_a_failed_turn_wait_for_the_user(agent, model, fail):
    model.store.prompt("Copy")
    later = model.store.prompt("Drop")
    fail(agent)
    assert (prompts(agent), later.result(0).stop_reason) == (["Copy"], "cancelled")
    press(model.state.queued[0], "Send")
    assert (prompts(agent), model.state.queued) == (["Copy", "Drop"], ())


def test_work_between_turns_asks_for_attention_and_can_be_stopped(fake_agent, silo_store):
    model = ChatModel(silo_store)
    model.send("Build")
    fake_agent.end_turn()
    model.acknowledge()
    call = fake_agent.run_tool("git reset", status="in_progress")
    assert (model.state.can_stop, model.state.needs_attention) == (True, True)
    model.cancel()
    assert fake_agent.sent_params("session/cancel")
    fake_agent.finish_tool(call)
    assert not model.state.can_stop


def test_store_with_no_transport_offers_no_way_that_needs_one():
    with SessionStore() as store:
        store.feed("client", {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}})
        store.feed("agent", {"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "No"}})
        (card,) = ChatModel(store).state.requests
        assert (card.text, card.actions) == ("No", ())


def test_session_that_is_already_gone_closes_and_is_deleted(agent, model):
    for method in ("session/close", "session/delete"):
        agent.refuse(method, "Resource not found", -32002)
    model.store.close_session().result()
    model.store.connection.delete_session("old").result()
    assert model.store.snapshot.status == "closed"


def test_version_2_agent_is_asked_for_no_session_or_sign_in_that_it_does_not_advertise():
    agent = FakeAgent(protocol_version=2)
    agent.hold("initialize")
    with agent.connect() as store:
        agent.answer("initialize", {"protocolVersion": 2, "capabilities": {}})
        assert isinstance(store.ready.exception(0), UsageError)
        assert isinstance(store.authenticate("any").exception(0), UsageError)
        assert [each["method"] for each in agent.sent] == ["initialize"]
