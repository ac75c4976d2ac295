from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
from tests.chat.user import labels, press
from tests.support.views import select

PNG = b"\x89PNG\r\n\x1a\n"


def sent(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


def connecting(**options):
    agent = FakeAgent(**options)
    agent.hold("initialize")
    return agent, ChatModel(agent.connect())


def test_image_attached_while_connecting_is_sent():
    agent, model = connecting()
    with model.store:
        model.attach_image(PNG)
        assert model.state.attachments[0].detail[0].image == PNG
        agent.answer("initialize")
        model.send("")
        assert agent.sent_params("session/prompt")[0]["prompt"][0]["type"] == "image"


def test_early_images_become_links_or_go_if_the_agent_takes_none(tmp_path):
    agent, model = connecting(capabilities={})
    with model.store:
        (tmp_path / "a.png").write_bytes(PNG)
        model.attach_image(PNG)
        model.attach_file(tmp_path / "a.png")
        agent.answer("initialize")
        assert model.state.requests[0].text == "This agent does not take images."
        model.send("")
        (block,) = agent.sent_params("session/prompt")[0]["prompt"]
        assert block["type"] == "resource_link"


def test_early_prompt_comes_back_if_the_agent_takes_no_images():
    agent, model = connecting(capabilities={})
    with model.store:
        model.attach_image(PNG)
        model.send("Look")
        agent.answer("initialize")
        assert model.state.requests[0].title == "The prompt was not sent"
        assert (model.state.draft, model.state.attachments[0].title) == ("Look", "Image")


def test_recall_goes_back_and_forth_and_spares_what_was_typed(agent, model):
    for text in ("One", "Two", "Two"):
        model.send(text)
        agent.end_turn()
    drafts = [model.recall(steps) and model.draft for steps in (1, 1, 1, -1, -1, -1)]
    assert drafts == ["Two", "One", False, "Two", "", False]
    model.draft = "Typed"
    assert not model.recall(1) and model.draft == "Typed"


def test_edited_prompt_keeps_its_place_in_the_queue(agent, model):
    for text in ("One", "Tow", "Three"):
        model.send(text)
    press(model.state.queued[0], "Edit")
    assert (model.draft, model.state.queued[0].status.text) == ("Tow", "editing")
    model.draft = "Two"
    model.send(model.draft)
    agent.end_turn()
    agent.end_turn()
    assert (sent(agent), model.draft) == (["One", "Two", "Three"], "")


def test_edit_of_a_prompt_that_has_gone_is_sent_as_a_new_one(agent, model):
    model.send("One")
    model.send("Tow")
    press(model.state.queued[0], "Edit")
    model.draft = "Two"
    agent.end_turn()
    model.send(model.draft)
    agent.end_turn()
    assert sent(agent) == ["One", "Tow", "Two"]


def test_stop_does_not_double_the_prompt_being_edited(model):
    model.send("One")
    model.send("Two")
    press(model.state.queued[0], "Edit")
    model.cancel()
    assert model.draft == "Two"


def test_refused_control_can_be_brought_back_even_after_a_prompt(agent, model):
    agent.offer_options(select("model", "small", "large"))
    agent.refuse(message="Timed out")
    for _ in range(2):
        model.state.controls[0].pick(1)
        model.store.pump()
        model.send("Hello")
        assert model.state.controls == ()
        assert labels(model.state.requests[0]) == ["Dismiss", "Bring the control back"]
        press(model.state.requests[0], "Bring the control back")
        assert model.state.requests == ()
    agent.allow()
    model.state.controls[0].pick(1)
    model.store.pump()
    assert [each.selected for each in model.state.controls] == [1]
    assert model.store.snapshot.hidden_config_options == ()


def test_badge_of_unreported_workers_goes_with_their_turn(agent, model):
    model.send("Look")
    task = {"subagent_type": "scout", "description": "Look", "prompt": "Look"}
    agent.update("tool_call", toolCallId="t", title="Task", status="in_progress", rawInput=task)
    assert model.state.badge == "1 dispatched"
    agent.update("tool_call_update", toolCallId="t", status="completed")
    agent.end_turn()
    assert model.state.badge == ""
    model.send("Thanks")
    assert model.state.badge == ""
