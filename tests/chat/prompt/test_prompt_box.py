import pytest

from silo_state import ConfigChoice, ConfigOption, PlanEntry
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
from tests.chat.user import press
from tests.support.views import select

PNG = b"\x89PNG\r\n\x1a\n"


def test_picking_a_choice_writes_the_option(agent, model):
    agent.offer_options(select("model", "small", "large"))
    model.state.controls[0].pick(1)
    model.store.pump()
    assert model.state.controls[0].selected == 1
    agent.crash()
    assert not any(each.is_enabled for each in model.state.controls)


def test_refused_option_goes_away_with_the_reason(agent, model):
    agent.offer_options(select("effort", "low", "high"))
    agent.refuse(message="Not on this plan")
    model.state.controls[0].pick(1)
    model.store.pump()
    (problem,) = model.state.requests
    assert model.state.controls == () and "Not on this plan" in problem.text
    press(problem, "Dismiss")
    assert model.state.requests == ()


def test_plan_and_usage_are_in_words(agent, model):
    agent.plan(PlanEntry(content="Read", status="completed"), "Write")
    agent.report_usage(50, 200, cost=0.5)
    steps = [(each.mark.text, each.title) for each in model.state.plan]
    assert steps == [("✓", "Read"), ("○", "Write")]
    assert model.state.usage == "25% of context · 0.50 USD"


def test_commands_that_begin_with_what_is_typed_come_first(agent, model):
    names = ["preview", "review", "init"]
    agent.update("available_commands_update", availableCommands=[{"name": n} for n in names])
    assert [each.name for each in model.commands_for("/Re")] == ["review", "preview"]
    assert model.commands_for("/review ") == model.commands_for("re") == ()


def test_blank_prompt_is_not_sent(agent, model):
    assert not model.send(" \n")
    assert not model.state.can_stop


def test_prompt_keeps_the_indent_of_its_first_line(agent, model):
    model.send("\n  a\n  b\n")
    assert agent.sent_params("session/prompt")[0]["prompt"][0]["text"] == "  a\n  b"
    assert model.paragraphs[0].text == "  a\n  b"


def test_prompt_sent_during_a_turn_is_queued_and_can_be_withdrawn(agent, model):
    assert model.send("One") and model.send("Two") and model.state.can_stop
    press(model.state.queued[0], "Withdraw")
    agent.end_turn()
    assert (model.state.queued, model.state.requests) == ((), ())
    assert len(agent.sent_params("session/prompt")) == 1


def test_attachments_go_with_one_prompt_unless_removed(agent, model, tmp_path):
    for name in ("a.png", "b.txt", "c.txt"):
        (tmp_path / name).write_bytes(PNG if name == "a.png" else b"data")
        model.attach_file(tmp_path / name)
    press(model.state.attachments[2], "Remove")
    assert model.send("")
    (sent,) = agent.sent_params("session/prompt")
    assert [each["type"] for each in sent["prompt"]] == ["image", "resource_link"]
    assert model.state.attachments == ()


def test_what_cannot_be_attached_is_explained(tmp_path):
    with FakeAgent(capabilities={}).connect() as store:
        model = ChatModel(store)
        model.attach_image(b"data")
        assert model.state.requests[0].text == "This agent does not take images."
        model.attach_file(tmp_path / "missing")
        assert model.state.requests[0].title == "missing was not attached"
        assert model.state.attachments == ()


def test_disposed_model_leaves_the_store_open(agent, model):
    model.dispose()
    agent.say("Hello")
    assert model.paragraphs == () and model.store.snapshot.transcript


def test_view_is_given_a_new_control_when_only_the_values_change(agent, model):
    states = []
    model.on_state_changed.subscribe(states.append)
    for newest in ("v1", "v2"):
        choices = (ConfigChoice(value="old"), ConfigChoice(value=newest, name="Newest"))
        agent.offer_options(ConfigOption(id="model", current_value="old", options=choices))
    states[-1].controls[0].pick(1)
    assert agent.sent_params("session/set_config_option")[0]["value"] == "v2"


@pytest.mark.parametrize(
    ("name", "data", "sent"),
    [
        ("photo.png", b"\xff\xd8\xff\xe0", ("image", "image/jpeg")),
        ("screenshot", PNG, ("image", "image/png")),
        ("a.txt", b"GIF89a", ("image", "image/gif")),
        ("a.jpg", b"RIFF\n\0\0\0WEBP", ("image", "image/webp")),
        ("empty.png", b"", ("resource_link", None)),
        ("a.txt.gz", b"\x1f\x8b\x08", ("resource_link", None)),
        ("a.txt", b"Hello", ("resource_link", "text/plain")),
    ],
)
def test_file_is_an_image_only_by_its_bytes(agent, model, tmp_path, name, data, sent):
    (tmp_path / name).write_bytes(data)
    model.attach_file(tmp_path / name)
    model.send("")
    (block,) = agent.sent_params("session/prompt")[0]["prompt"]
    assert (block["type"], block.get("mimeType")) == sent


def test_pasted_image_has_the_type_of_its_bytes(agent, model):
    model.attach_image(b"\xff\xd8\xff\xe0")
    model.send("")
    assert agent.sent_params("session/prompt")[0]["prompt"][0]["mimeType"] == "image/jpeg"
