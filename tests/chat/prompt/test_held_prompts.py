"""Prompts that were still queued when the session ended."""

import pytest

from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
from tests.chat.user import labels, press


def waiting(model):
    return [(each.title, each.status.text) for each in model.state.queued]


def prompts(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


@pytest.fixture
def restarted(agent, tmp_path):
    with FakeAgent().connect(journal=tmp_path / "journal") as store:
        for text in ("One", "Two", "Three"):
            store.prompt(text)
    return ChatModel(agent.connect(journal=tmp_path / "journal"))


def test_lost_agent_leaves_the_prompt_shown_once_until_it_can_be_sent(agent, model):
    model.send("One")
    model.send("Two")
    agent.crash()
    assert (waiting(model), model.draft) == ([("Two", "not sent")], "")
    assert labels(model.state.queued[0]) == ["Edit", "Remove"]
    model.store.reconnect(agent).result(5)
    assert labels(model.state.queued[0]) == ["Send", "Edit", "Remove"]
    assert prompts(agent) == ["One"]


def test_send_sends_it_once(agent, restarted):
    card = restarted.state.queued[1]
    press(card, "Send")
    press(card, "Send")
    assert (prompts(agent), waiting(restarted)) == (["Three"], [("Two", "not sent")])


def test_send_just_after_the_agent_is_lost_keeps_it(agent, restarted):
    card = restarted.state.queued[0]
    agent.crash()
    press(card, "Send")
    assert waiting(restarted) == [("Two", "not sent"), ("Three", "not sent")]


def test_edited_text_is_sent_in_its_place(agent, restarted):
    press(restarted.state.queued[0], "Edit")
    restarted.draft += ", please"
    restarted.send(restarted.draft)
    assert (prompts(agent), waiting(restarted)) == (["Two, please"], [("Three", "not sent")])


def test_remove_drops_it_and_stop_leaves_the_rest(agent, restarted):
    press(restarted.state.queued[0], "Remove")
    restarted.send("Four")
    restarted.send("Five")
    restarted.cancel()
    assert (waiting(restarted), restarted.draft) == ([("Three", "not sent")], "Five")
