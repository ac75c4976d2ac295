import re

import pytest

from silo_state import Diff
from silo_state.testing import Playback
from tests.support.reference import required_folder

MARKDOWN = """\
# Title

Some **bold** and `code`, with 🙂.

| a | b |
| - | - |
| 1 | 2 |

> - quoted
>   1. nested

---

```python
x = 1

y = 2
```

| c |
| - |
| 3 |
"""


@pytest.fixture
def opened(monkeypatch):
    urls = []
    monkeypatch.setattr("webbrowser.open", urls.append)
    return urls


def test_streaming_draws_the_same_as_drawing_at_once(show, panel, fake_agent, silo_store):
    call = fake_agent.run_tool("Build", status="in_progress")
    for character in MARKDOWN:
        fake_agent.say(character)
    fake_agent.finish_tool(call)
    streamed, whole = panel["Conversation"], show("TranscriptView", silo_store)["Conversation"]
    first, second = (re.sub('href="n[0-9]+"', "", each.toHtml()) for each in (streamed, whole))
    assert first == second


def test_hostile_markdown_is_shown_and_loads_nothing(panel, fake_agent, tmp_path, opened):
    secret = tmp_path / "secret.png"
    panel.widget.grab().save(str(secret))
    url = secret.as_uri()
    fake_agent.say(f'<img src="{url}"> ![picture]({url}) [click me]({url}) <b>bold</b>\ufdd0')
    panel.click_text("click me")
    assert "<img src=" in panel.text and "<b>bold</b>" in panel.text
    assert not any(each.isImageFormat() for each in panel["Conversation"].document().allFormats())
    assert not opened


def test_link_shows_its_target_on_focus_and_opens_on_enter(panel, fake_agent, opened):
    from qtpy.QtWidgets import QToolTip

    pytest.importorskip("markdown_it")
    fake_agent.say("See [the docs](https://example.org/a).")
    panel["Conversation"].setFocus()
    panel.press("Tab")
    assert "https://example.org/a" in QToolTip.text() and not opened
    panel.press("Return")
    assert opened == ["https://example.org/a"]
    QToolTip.hideText()


def test_row_opens_and_folds_from_the_keyboard(panel, fake_agent):
    fake_agent.run_tool("Build", output="All good")
    panel["Conversation"].setFocus()
    panel.press("Tab")
    panel.press("Return")
    assert "All good" in panel.text
    panel.press("Return")
    assert "All good" not in panel.text
    panel.press("Escape")
    assert panel["Prompt"].hasFocus()


def test_click_on_a_location_is_handed_to_the_app(show, fake_agent, silo_store):
    places = []
    panel = show("ChatPanel", silo_store, on_location=places.append)
    diff = Diff(path="/a/greet.py", old_text="a\n", new_text="b\n")
    fake_agent.run_tool("Edit greet.py", diff=diff)
    panel.click_text("Edit")
    panel.click_text("/a/greet.py")
    assert [each.path for each in places] == ["/a/greet.py"]


def test_code_is_copied(panel, fake_agent, app):
    pytest.importorskip("markdown_it")
    fake_agent.say("```\nx = 1\n```\n")
    panel.click_text("Copy")
    assert app.clipboard().text().strip() == "x = 1"


def test_view_follows_the_stream_unless_scrolled_up(panel, fake_agent):
    bar = panel["Conversation"].verticalScrollBar()
    fake_agent.say("A line.\n\n" * 80)
    panel.until(lambda: bar.value() == bar.maximum() > 0)
    panel["Conversation"].setFocus()
    panel.press("PageUp")
    place = bar.value()
    fake_agent.say("More.\n\n" * 20)
    assert bar.value() == place < bar.maximum()
    bar.setValue(bar.maximum())
    fake_agent.say("More.\n\n" * 20)
    panel.until(lambda: bar.value() == bar.maximum())


def test_earlier_rows_arrive_above_the_readers_place(show, fake_agent, silo_store):
    for number in range(100):
        fake_agent.run_tool(f"Step {number}.")
    panel = show("ChatPanel", silo_store)
    bar = panel["Conversation"].verticalScrollBar()
    panel.until(lambda: "Step 99." in panel.text and bar.value() > 0)
    bar.setValue(0)
    place = panel.place_of("Step 41.")
    panel.click_text("Show earlier")
    panel.until(lambda: "Step 39." in panel.text)
    assert "Step 0." in panel.text
    assert panel.place_of("Step 41.") == place


@pytest.mark.parametrize("word", ["First", "last", "words"])
def test_selection_survives_streaming(panel, fake_agent, word):
    fake_agent.say("First.\n\nThe last words")
    panel["Conversation"].setTextCursor(panel.find(word))
    for chunk in " go", " **on**", ".\n\nAnd on.":
        fake_agent.say(chunk)
        assert panel["Conversation"].textCursor().selectedText() == word


@pytest.mark.parametrize("variable", ["SILO_STATE_RECORDINGS", "SILO_STATE_MORE_RECORDINGS"])
def test_every_recording_is_drawn(qt_user, variable):
    from qtpy.QtCore import QEvent, QTimer
    from qtpy.QtWidgets import QApplication, QTextBrowser

    for path in sorted(required_folder(variable).rglob("*.jsonl")):
        playback = Playback(path)
        with playback.connect() as store:
            panel = qt_user.shell.ChatPanel(store)
            playback.play()
            panel.grab()
            page = panel.findChild(qt_user.shell.TranscriptView).findChild(QTextBrowser)
            while page.findChild(QTimer):  # More is to be drawn.
                QApplication.processEvents()
                QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            shown = set(page.toPlainText().split())
            for paragraph in panel.model.paragraphs:
                assert paragraph.image or set(paragraph.text.split()) <= shown, path
            panel.deleteLater()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
