import pytest


@pytest.fixture
def panel(show, silo_store):
    window = show("ChatPanel", silo_store)
    window.widget.setFocus()
    return window


def send(panel, text):
    panel.type(text)
    panel.press("Return")


def test_escape_stops(panel, fake_agent):
    send(panel, "One")
    panel.press("Escape")
    assert fake_agent.sent_params("session/cancel")


def test_arrows_recall_once_the_cursor_is_at_the_edge(panel):
    for text in ("One", "Two\nlines"):
        panel.widget.model.send(text)
    seen = []
    for key in ("Up", "Up", "Up", "Down", "Down"):
        panel.press(key)
        seen.append(panel["Prompt"].toPlainText())
    assert seen == ["Two\nlines", "Two\nlines", "One", "Two\nlines", ""]


def test_queued_prompt_is_edited_in_the_box(panel, silo_store):
    send(panel, "One")
    send(panel, "Two")
    panel.click("Edit")
    send(panel, "!")
    assert [each.text for each in silo_store.snapshot.queued_prompts] == ["Two!"]


def test_sending_scrolls_to_the_end(panel, fake_agent):
    fake_agent.say("A paragraph.\n\n" * 60 + "End")
    panel.until(lambda: "End" in panel.text)
    bar = panel["Conversation"].verticalScrollBar()
    bar.setValue(0)
    send(panel, "Next")
    panel.until(lambda: bar.value() == bar.maximum() > 0)


def test_workers_page_shares_the_zoom(panel, fake_agent):
    fake_agent.start_worker("scan")
    panel["Conversation"].zoom = 5
    panel.click("Transcript")
    assert panel["Conversation"].zoom == 5


def test_pasted_image_has_a_thumbnail_and_a_click_on_it_focuses_the_box(panel):
    from qtpy.QtCore import QMimeData
    from qtpy.QtGui import QImage

    pasted = QMimeData()
    pasted.setImageData(QImage(360, 360, QImage.Format.Format_RGB32))
    panel["Prompt"].insertFromMimeData(pasted)
    assert panel["Thumbnail"].height() == 36
    panel["Conversation"].setFocus()
    panel.click("Thumbnail")
    assert panel["Prompt"].hasFocus()
