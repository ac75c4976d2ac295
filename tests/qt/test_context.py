import time

import pytest

from silo_state import UsageError
from silo_state.chat import ChatModel


@pytest.fixture
def model(silo_store):
    return ChatModel(silo_store, mentions=lambda typed: [f"{typed}1.py", f"{typed}2.py"])


@pytest.mark.parametrize("key", ["Return", "Tab"])
def test_mention_is_completed_at_the_cursor_and_attached(show, model, key):
    panel = show("ChatPanel", model)
    model.draft = "😀 !"
    panel.press("Left")
    panel.type("@a")
    panel.press("Down")
    panel.press(key)
    panel.type("x")
    assert model.draft == "😀 @a2.py x!"
    assert [each.title for each in model.state.attachments] == ["a2.py"]


def test_paths_go_when_the_cursor_leaves_the_mention(show, model):
    panel = show("ChatPanel", model)
    panel.type("See @a")
    assert panel.all("Paths")
    panel.press("Home")
    assert not panel.all("Paths")


def test_model_outlives_a_panel_that_was_given_it(show, model, fake_agent):
    show("ChatPanel", model).destroy()
    fake_agent.ask_permission("Delete")
    assert model.state.requests


def test_on_location_belongs_to_a_model_that_is_given(app, show, model):
    with pytest.raises(UsageError, match="on_location"):
        show("ChatPanel", model, on_location=print)


def test_panel_acknowledges_only_while_it_is_seen(show, model, fake_agent):
    panel = show("ChatPanel", model)
    panel.until(panel.widget.isActiveWindow)
    fake_agent.ask_permission("One")
    assert not model.state.needs_attention
    other = show("TitleBar", model)
    other.until(other.widget.isActiveWindow)
    fake_agent.ask_permission("Two")
    assert model.state.needs_attention
    panel.widget.activateWindow()
    panel.until(lambda: not model.state.needs_attention)


def test_panel_in_a_tab_acknowledges_when_the_tab_is_chosen(qt_user, qtbot, model, fake_agent):
    from qtpy.QtWidgets import QTabWidget, QWidget

    tabs = QTabWidget()
    qtbot.addWidget(tabs)
    tabs.addTab(QWidget(), "Code")
    tabs.addTab(qt_user.shell.ChatPanel(model), "Chat")
    tabs.show()
    tabs.activateWindow()
    qtbot.waitUntil(tabs.isActiveWindow)
    fake_agent.ask_permission("One")
    assert model.state.needs_attention
    tabs.setCurrentIndex(1)
    qtbot.waitUntil(lambda: not model.state.needs_attention)


def test_status_line_counts_while_the_agent_is_silent(show, model, monkeypatch):
    line = show("StatusLine", model)
    model.send("Go")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 65)
    line.until(lambda: any("Working… 1:" in each for each in line.labels))
