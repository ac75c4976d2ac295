import pytest

from silo_state.chat import ChatModel, PromptKeys


class Box:
    """A prompt box with no toolkit, whose cursor is always at the end."""

    def __init__(self, model):
        self.model, self.lines, self.chosen = model, (), 0
        self.keys = PromptKeys(model, self._draw, self.write)
        self.press = self.keys.press

    def write(self, text):
        self.model.draft = text
        self.keys.edited(text)

    def _draw(self, name, lines, chosen):
        self.lines, self.chosen = lines, chosen


@pytest.fixture
def box(agent, silo_store):
    commands = [{"name": name, "description": ""} for name in ("review", "reset")]
    agent.update("available_commands_update", availableCommands=commands)
    return Box(ChatModel(silo_store, mentions=lambda _: ["notes.md"]))


def sent(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


def test_arrows_go_round_the_list_and_tab_completes(box):
    box.write("/re")
    assert box.lines == ("/review", "/reset")
    assert box.press("up") and box.chosen == 1
    assert box.press("tab")
    assert (box.model.draft, box.lines) == ("/reset ", ())


def test_enter_completes_a_command_unless_it_is_typed_out(box, agent):
    box.write("/rev")
    box.press("enter")
    assert (box.model.draft, sent(agent)) == ("/review ", [])
    box.write("/reset")
    box.press("enter")
    assert sent(agent) == ["/reset"]


def test_escape_hides_the_list_then_stops_the_agent(box, agent):
    box.model.send("Go")
    box.write("/re")
    assert box.press("escape") and box.lines == ()
    assert agent.sent_params("session/cancel") == []
    assert box.press("escape")
    assert len(agent.sent_params("session/cancel")) == 1


@pytest.mark.parametrize("key", ["escape", "tab", "up", "down", "f1"])
def test_key_with_nothing_to_do_is_left_to_the_toolkit(box, key):
    assert not box.keys.uses(key)
    assert not box.press(key, is_at_edge=True)


def test_up_recalls_only_from_the_edge_and_a_recalled_command_offers_nothing(box):
    box.model.send("/reset")
    assert not box.press("up")
    assert box.press("up", is_at_edge=True)
    box.keys.edited("/reset")
    assert (box.model.draft, box.lines) == ("/reset", ())
    box.write("/rese")
    assert box.lines == ("/reset",)


def test_paths_go_when_the_cursor_leaves_the_mention(box):
    box.write("See @no")
    assert box.lines == ("notes.md",)
    box.keys.moved("See")
    assert not box.press("tab")
