import pytest

from silo_state import SessionStore, list_journals
from silo_state.chat import ChatModel
from tests.chat.user import press


def states_from_now(model):
    states = []
    model.on_state_changed.subscribe(states.append)
    states.clear()
    return states


def test_sending_gives_one_state_that_shows_all_of_it(model):
    model.attach_selection("a.py", "x = 1")
    model.draft = "Go"
    states = states_from_now(model)
    model.send("Go")
    [state] = states
    assert (state.status.text, state.draft, state.attachments) == ("Working…", "", ())
    assert (state.title, state.sent_count, state.working_since is None) == ("Go", 1, False)


def test_request_comes_in_one_state_with_its_status_and_its_mark(agent, model):
    model.send("Go")
    states = states_from_now(model)
    agent.ask_permission("Delete build/")
    [state] = states
    assert (len(state.requests), state.needs_attention) == (1, True)
    assert state.status.text == "Waiting for you"


def test_withdrawn_prompt_is_never_shown_in_both_places_or_in_neither(model):
    model.send("First")
    model.send("Second")
    states = states_from_now(model)
    press(model.state.queued[0], "Withdraw")
    assert [(each.queued, each.draft) for each in states] == [((), "Second")]


def test_streamed_text_makes_no_state(agent, model):
    model.send("Go")
    agent.say("One")
    before = model.state
    agent.say(" two")
    assert model.state is before


def test_part_is_made_again_only_if_its_sources_change(agent, model):
    fast = {"id": "fast", "name": "Fast", "type": "boolean", "currentValue": True}
    agent.update("config_option_update", configOptions=[fast])
    agent.ask_permission("First")
    before = model.state
    agent.ask_permission("Second")
    agent.report_usage(1, 10)
    model.draft = "a"
    assert model.state.requests[0] is before.requests[0]
    assert model.state.controls is before.controls != ()


def test_view_that_acts_while_it_draws_keeps_every_view_in_order(agent, model):
    model.on_state_changed.subscribe(lambda state: model.acknowledge())
    states = states_from_now(model)
    agent.ask_permission("Delete build/")
    assert [each.needs_attention for each in states] == [True, False]


def test_fault_in_a_selector_is_reported_and_the_panel_goes_on(agent, monkeypatch):
    errors = []
    with agent.connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store)
        with monkeypatch.context() as patches:
            patches.setattr("silo_state.chat._words.usage", lambda *_: 1 / 0)
            agent.report_usage(1, 10)
        agent.report_usage(2, 10)
        assert (model.state.usage, len(errors)) == ("20% of context", 1)


@pytest.mark.parametrize(
    ("given", "title"), [(None, "Fix  " + "it " * 40 + "now"), ("Build\nand more", "Build")]
)
def test_panel_and_listing_give_the_same_title(agent, tmp_path, given, title):
    with agent.connect(journal=tmp_path / "talk.jsonl") as store:
        model = ChatModel(store)
        model.send("\nFix  " + "it " * 40 + "now\nThanks")
        agent.update("session_info_update", title=given)
    assert model.state.title == list_journals(tmp_path)[0].title == title


def test_replayed_prompt_gives_the_title(agent, model):
    for text in ("Fix", " it"):
        agent.update("user_message_chunk", content={"type": "text", "text": text})
    assert model.state.title == "Fix it"


def test_cost_stays_when_an_update_has_none(agent, model):
    agent.update("usage_update", used=1, size=10, cost={"amount": 0.02, "currency": "USD"})
    agent.update("usage_update", used=2, size=10)
    agent.update("usage_update", used=3, size=10, cost=None)
    assert model.state.usage == "30% of context · 0.02 USD"


def test_store_with_no_agent_offers_no_way_to_send(agent, tmp_path):
    with agent.connect(journal=tmp_path / "talk.jsonl") as store:
        store.prompt("Hi")
        agent.fail_turn("Overloaded")
    with SessionStore(journal=tmp_path / "talk.jsonl") as store:
        model = ChatModel(store)
        assert not model.send("More")
        state = model.state
        assert (state.status.text, state.can_send, state.requests) == ("Read only", False, ())


def test_status_says_that_a_call_runs_between_turns(agent, model):
    model.send("Go")
    agent.end_turn()
    call = agent.run_tool("git reset", status="in_progress")
    assert model.state.status.text == "Working…"
    agent.finish_tool(call)
    assert model.state.status.text == "Ready"
