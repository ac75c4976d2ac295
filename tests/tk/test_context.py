import time

import pytest

from silo_state.chat import ChatModel


@pytest.fixture
def model(silo_store):
    return ChatModel(silo_store, mentions=lambda typed: [f"{typed}1.py", f"{typed}2.py"])


@pytest.fixture
def window(open_window, model):
    window = open_window(model)
    window.focus(window.box)
    return window


@pytest.mark.parametrize("key", ["Return", "Tab"])
def test_mention_is_completed_at_the_cursor_and_attached(window, model, key):
    model.draft = "See !"
    window.keys("Left", "at", "a", "Down", key, "x")
    assert model.draft == "See @a2.py x!"
    assert [each.title for each in model.state.attachments] == ["a2.py"]


def test_nothing_is_completed_once_the_cursor_has_left_the_mention(window, model):
    window.keys("x", "space", "at", "a", "Home", "Tab")
    assert (model.draft, model.state.attachments) == ("x @a", ())


def test_model_outlives_a_panel_that_was_given_it(window, model, fake_agent):
    model.send("Go")
    window.view.destroy()
    fake_agent.ask_permission("Delete")
    assert model.state.requests and model.state.needs_attention


def test_panel_acknowledges_only_while_its_window_has_the_focus(window, model, fake_agent, tk_user):
    fake_agent.ask_permission("One")
    assert not model.state.needs_attention
    window.focus(tk_user.window())
    fake_agent.ask_permission("Two")
    assert model.state.needs_attention
    window.focus(window.box)
    window.wait_until(lambda: not model.state.needs_attention)


def test_hidden_panel_acknowledges_when_it_is_shown(window, model, fake_agent):
    window.view.pack_forget()
    window.focus(window.top)
    fake_agent.ask_permission("One")
    assert model.state.needs_attention
    window.view.pack(fill="both", expand=True)
    window.wait_until(lambda: not model.state.needs_attention)


def test_status_line_counts_while_the_agent_is_silent(open_window, model, monkeypatch):
    line = open_window(model, "StatusLine")
    model.send("Go")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 65)
    line.sees("Working… 1:")
