import pytest


@pytest.fixture
def box(show, silo_store):
    window = show("PromptBox", silo_store)
    window.widget.setFocus()
    return window


def sent(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


def compose(app, box, text):
    from qtpy.QtGui import QInputMethodEvent

    app.sendEvent(box["Prompt"], QInputMethodEvent(text, []))


def test_box_and_model_share_the_draft(box):
    model = box.widget.model
    model.draft = "ac"
    box.press("Left")
    box.type("bb")
    assert model.draft == box["Prompt"].toPlainText() == "abbc"
    model.draft = "New"
    box.type("er")
    assert model.draft == "Newer"


def test_click_on_the_frame_puts_the_cursor_in_the_box(box, qtbot):
    from qtpy.QtCore import QPoint, Qt

    editor = box["Prompt"]
    editor.clearFocus()
    corner = editor.parentWidget().mapTo(box.widget, QPoint(3, 10))
    qtbot.mouseClick(box.widget.childAt(corner), Qt.MouseButton.LeftButton, pos=QPoint(3, 10))
    assert box.widget.focusWidget() is editor
    assert editor.focusPolicy() & Qt.FocusPolicy.TabFocus


def test_stop_gives_back_a_queued_prompt_and_leaves_the_cursor(box):
    for text in ("One", "Two"):
        box.type(text)
        box.press("Return")
    box.type("ac")
    box.press("Left")
    box.click("Stop")
    box.type("b")
    assert box["Prompt"].toPlainText() == "Two\n\nabc"


@pytest.mark.parametrize("typed", ["", "안"])
def test_send_takes_what_is_being_composed(app, box, fake_agent, typed):
    box["Prompt"].insertPlainText(typed)
    compose(app, box, "녕")
    box.click("Send")
    assert sent(fake_agent) == [f"{typed}녕"]
    assert box["Prompt"].toPlainText() == ""


def test_draft_holds_what_is_being_composed_where_it_is_shown(app, box):
    box.widget.model.draft = "😀\nac"
    box.press("Left")
    compose(app, box, "녕")
    assert box.widget.model.draft == "😀\na녕c"
    compose(app, box, "")
    assert box.widget.model.draft == "😀\nac"


def test_stop_gives_back_a_prompt_and_keeps_what_is_being_composed(app, box):
    model = box.widget.model
    model.send("One")
    model.send("Two")
    compose(app, box, "녕")
    model.cancel()
    assert model.draft == box["Prompt"].toPlainText() == "Two\n\n녕"


def test_unusual_spaces_are_sent_as_they_were_pasted(app, box, fake_agent):
    text = "a\xa0b\u202fc\u2028d\te\n😀\xa0"
    app.clipboard().setText(text)
    box["Prompt"].paste()
    box.press("Return")
    assert sent(fake_agent) == [text]


def test_prompt_that_a_lost_agent_left_is_marked_and_can_be_edited(box, fake_agent):
    box.widget.model.send("One")
    box.widget.model.send("Two")
    fake_agent.crash()
    assert "not sent" in box.labels
    box.click("Edit")
    assert box["Prompt"].toPlainText() == "Two"
