import pytest
from attrs import evolve

from silo_state import SessionStore
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent


@pytest.mark.parametrize(
    "happen",
    [
        FakeAgent.end_turn,
        FakeAgent.crash,
        lambda agent: agent.fail_turn("No"),
        lambda agent: agent.ask_permission("Delete"),
        lambda agent: agent.ask_question("Which?", {"name": {"type": "string"}}),
    ],
)
def test_attention_is_needed_until_it_is_acknowledged(agent, model, happen):
    model.send("Go")
    agent.say("Going")
    assert not model.state.needs_attention
    happen(agent)
    assert model.state.needs_attention
    model.acknowledge()
    model.show_worker(None)
    assert not model.state.needs_attention


def test_second_request_is_news_but_an_answer_is_not(agent, model):
    agent.ask_permission("One")
    model.acknowledge()
    agent.ask_permission("Two")
    assert model.state.needs_attention
    model.acknowledge()
    model.state.requests[0].actions[0].run()
    assert not model.state.needs_attention


def test_closing_in_a_turn_is_no_news(model):
    model.send("Go")
    model.store.close()
    assert (model.state.needs_attention, model.state.working_since) == (False, None)


def test_reopened_journal_is_no_news(tmp_path):
    agent = FakeAgent()
    with agent.connect(journal=tmp_path / "chat.jsonl") as store:
        store.prompt("One")
        agent.end_turn()
        store.prompt("Two")
    agent = FakeAgent()
    with SessionStore(agent, journal=tmp_path / "chat.jsonl") as store:
        model = ChatModel(store)
        agent.drive(store)
        assert len(store.snapshot.turns) == 2
        assert (model.state.needs_attention, model.state.working_since) == (False, None)


def test_replayed_history_is_no_news(agent, model):
    model.send("One")
    agent.end_turn()
    model.acknowledge()
    agent.hold("session/load")
    model.store.load_session()
    agent.update("user_message_chunk", content={"type": "text", "text": "One"})
    agent.say("Done")
    agent.answer("session/load", {})
    assert model.paragraphs[1].text == "Done"
    assert not model.state.needs_attention


def test_each_turn_is_timed_from_its_own_start(agent, model, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 100)
    model.send("One")
    model.send("Two")
    monkeypatch.setattr("time.time", lambda: 165)
    agent.say("Going")
    assert model.state.working_since == 100
    timed = [evolve(model.state, working_since=each).timed_status() for each in (100, -3600, None)]
    assert [each.text for each in timed] == ["Working… 1:05", "Working… 1:02:45", "Working…"]
    agent.end_turn()
    assert model.state.working_since == 165
    agent.end_turn()
    assert model.state.working_since is None


def test_turn_that_version_2_replays_is_no_news():
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        model = ChatModel(store)
        agent.hold("session/resume")
        store.load_session()
        agent.update("state_update", state="running")
        agent.say("Done")
        agent.update("state_update", state="idle", stopReason="end_turn")
        agent.answer("session/resume", {})
        assert len(store.snapshot.turns) == 1
        assert not model.state.needs_attention
