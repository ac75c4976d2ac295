"""What a reply's Markdown needs from the session around it."""

import pytest

from silo_state.chat import ChatModel


def texts(model):
    return [each.text for each in model.paragraphs]


def test_link_to_a_file_goes_to_on_location(agent, silo_store):
    places = []
    model = ChatModel(silo_store, on_location=places.append)
    agent.say("[a](/a.py:42)")
    model.paragraphs[0].spans[0].action.run()
    assert [(each.path, each.line) for each in places] == [("/a.py", 42)]


@pytest.mark.parametrize(
    "end",
    [
        lambda agent: agent.end_turn(),
        lambda agent: agent.fail_turn("No"),
        lambda agent: agent.crash(),
        lambda agent: agent.think("Next"),
        lambda agent: agent.update("agent_message_chunk", content={"type": "audio", "data": ""}),
    ],
)
def test_last_line_is_held_back_only_until_the_text_ends(agent, model, end):
    model.send("Which sign?")
    agent.say("This:\n\n~")
    assert "~" not in texts(model)
    end(agent)
    assert "~" in texts(model)
    assert "~" in texts(ChatModel(model.store))


def test_finished_worker_shows_its_last_line(agent, model):
    worker = "scout"
    agent.start_worker(worker)
    agent.say("This:\n\n~", worker=worker)
    model.show_worker(worker)
    assert "~" not in texts(model)
    agent.finish_worker(worker)
    assert "~" in texts(model)
