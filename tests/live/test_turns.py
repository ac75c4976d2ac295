"""Options, permissions and cancelling, with the real agents."""

import pytest

from tests.live.mock_model import Answer
from tests.support.views import calls
from tests.transports.waiting import PATIENCE, option_of_kind, pump_until, said

pytestmark = pytest.mark.live


@pytest.fixture
def asking(store, agent, model):
    """A turn that has stopped to ask whether it may make a file."""
    touch = Answer(calls=[agent.run_command("touch made")])
    turn = store.prompt(model.on("<<touch>>", touch, Answer("That is settled.")))
    (request,) = pump_until(store, lambda snapshot: snapshot.permissions)
    assert store.snapshot.status == "waiting"
    return turn, request


def test_prompt_and_answer_each_show_once(store, model):
    turn = store.prompt(model.on("<<greet>>", Answer("Good day."))).result(PATIENCE)

    assert turn.stop_reason == "end_turn"
    assert said(store.snapshot, "user") == ["<<greet>>"]
    assert said(store.snapshot) == ["Good day."]
    assert store.snapshot.status == "idle"


def test_every_option_takes_another_value_and_its_own_again(store):
    options = store.snapshot.config_options
    assert {"mode", "model", "thought_level"} <= {option.category for option in options}
    assert "boolean" in {option.type for option in options}

    for option in options:
        values = [choice.value for choice in option.options] or [True, False]
        other = next(value for value in values if value != option.current_value)
        for value in (other, option.current_value):
            store.set_config_option(option.id, value).result(PATIENCE)
            written = store.snapshot.config_option(option.id)
            assert (written.current_value, written.pending_value) == (value, None)

    assert store.snapshot.hidden_config_options == ()


def test_chosen_effort_reaches_the_model(store, agent, model):
    assert store.snapshot.config_option(agent.effort_id).current_value != "xhigh"

    store.set_config_option(agent.effort_id, "xhigh").result(PATIENCE)
    store.prompt("<<think>>").result(PATIENCE)

    assert agent.effort_in(model.requests["<<think>>"][0]) == "xhigh"


def test_allowed_command_runs(store, asking, project):
    turn, request = asking
    assert not (project / "made").exists()

    assert store.answer_permission(request.key, option_of_kind(request, "allow_once"))

    assert turn.result(PATIENCE).stop_reason == "end_turn"
    assert (project / "made").exists()
    assert [(call.status, call.running) for call in calls(store.snapshot)] == [("completed", False)]


def test_rejected_command_does_not_run(store, asking, project):
    turn, request = asking

    assert store.answer_permission(request.key, option_of_kind(request, "reject_once"))

    turn.result(PATIENCE)
    assert not (project / "made").exists()
    assert [call.running for call in calls(store.snapshot)] == [False]


def test_cancel_answers_an_open_permission(store, asking, project):
    turn, _ = asking

    store.cancel()

    assert store.snapshot.permissions == ()
    assert turn.result(PATIENCE).stop_reason == "cancelled"
    assert not (project / "made").exists()


def test_cancel_stops_an_answer_and_the_session_goes_on(store, model):
    turn = store.prompt(model.on("<<ramble>>", Answer("To begin with,\n", until=model.gate())))
    pump_until(store, said)

    store.cancel()

    assert turn.result(PATIENCE).stop_reason == "cancelled"
    turn = store.prompt(model.on("<<sum_up>>", Answer("In short, yes.")))
    assert turn.result(PATIENCE).stop_reason == "end_turn"
    assert said(store.snapshot)[-1] == "In short, yes."
