import pytest

from silo_state.chat import ChatModel
from tests.chat.user import press


def test_each_different_draft_is_published(model):
    drafts = []
    model.on_state_changed.subscribe(lambda state: drafts.append(state.draft))
    for text in ("a", "a", "ab"):
        model.draft = text
    assert drafts == ["", "a", "ab"]


def test_sending_empties_the_draft_only_if_it_was_what_was_sent(model):
    model.draft = "Mine"
    model.send("The app's")
    assert model.state.draft == "Mine"
    model.send("Mine")
    assert model.state.draft == ""


def test_draft_that_cannot_be_sent_is_kept(agent, model):
    model.draft = "Mine"
    agent.crash()
    assert not model.send(model.draft)
    assert model.draft == "Mine"


def test_stop_brings_queued_prompts_back_in_order_before_what_is_typed(model):
    for text in ("One", "Two", "Three"):
        model.send(text)
    model.draft = "Four"
    model.cancel()
    assert model.state.draft == "Two\n\nThree\n\nFour"
    model.cancel()
    model.store.close()
    assert (model.draft, model.state.queued) == ("Two\n\nThree\n\nFour", ())


def test_withdrawn_prompt_comes_back_once_with_its_attachments(agent, model, tmp_path):
    model.send("One")
    for name, data in ("a.gif", b"GIF89a"), ("b.txt", b"Hello"):
        (tmp_path / name).write_bytes(data)
        model.attach_file(tmp_path / name)
    model.send("Two")
    model.send("Three")
    card = model.state.queued[0]
    press(card, "Withdraw")
    press(card, "Withdraw")
    assert model.draft == "Two"
    assert [each.title for each in model.state.attachments] == ["a.gif", "b.txt"]
    assert [each.title for each in model.state.queued] == ["Three"]


def test_queued_prompt_that_was_sent_does_not_come_back(agent, model):
    model.send("One")
    model.send("Two")
    card = model.state.queued[0]
    agent.end_turn()
    press(card, "Withdraw")
    agent.crash()
    assert model.draft == ""


@pytest.mark.parametrize("held", ["session/prompt", "initialize"])
def test_relative_attachment_is_in_the_sessions_folder_even_while_connecting(agent, tmp_path, held):
    (tmp_path / "notes.txt").write_text("Hello")
    agent.hold(held)
    model = ChatModel(agent.connect(cwd=tmp_path))
    model.attach_file("notes.txt")
    assert [each.title for each in model.state.attachments] == ["notes.txt"]
