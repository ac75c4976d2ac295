import pytest

from silo_state import PlanEntry
from silo_state.chat import ChatModel, Section
from silo_state.testing import FakeAgent
from tests.chat.user import press


def test_every_worker_is_on_some_page(agent, model):
    for number in range(45):
        agent.start_worker(f"w{number}")
    pages = []
    section = Section("Workers", model.say, lambda _, cards: pages.append(cards), is_open=True)
    section.show(model.state.workers)
    press(pages[-1][0], "Next")
    press(pages[-1][0], "Next")
    assert pages[-1][0].title == "41 to 45 of 45"
    assert tuple(card for page in pages for card in page[1:]) == model.state.workers


def test_step_looks_live_only_while_something_runs(agent, model):
    model.send("Go")
    agent.plan(PlanEntry(content="Test", status="in_progress"))
    assert model.state.plan[0].status.text == "in progress"
    agent.end_turn()
    assert model.state.plan[0].status.text == "unfinished"


@pytest.mark.parametrize("is_queued", [False, True])
def test_step_that_one_turn_left_is_not_live_in_the_next(agent, model, is_queued):
    step = PlanEntry(content="Test", status="in_progress")
    model.send("Go")
    agent.plan(step)
    if is_queued:
        model.send("Something else")
    agent.end_turn()
    if not is_queued:
        model.send("Something else")
    agent.start_worker("w")
    assert model.state.plan[0].status.text == "unfinished"
    agent.plan(step, "Ship")
    assert model.state.plan[0].status.text == "in progress"


def test_step_stays_live_while_a_worker_outlasts_the_turn(agent, model):
    model.send("Go")
    agent.plan(PlanEntry(content="Test", status="in_progress"))
    agent.start_worker("w")
    agent.end_turn()
    assert model.state.plan[0].status.text == "in progress"
    agent.finish_worker("w")
    assert model.state.plan[0].status.text == "unfinished"


def test_paused_background_call_is_shown_as_paused():
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        model = ChatModel(store)
        call = agent.run_tool("Watch", status="in_progress")
        listed = [{"type": "tool_call", "toolCallId": call}]
        agent.update("state_update", state="idle", background=listed)
        assert model.state.status.text == "Ready"
        agent.update("tool_call_update", toolCallId=call, status="paused")
        assert [card.status.text for card in model.state.workers] == ["paused"]
        assert "paused" in model.paragraphs[0].text
