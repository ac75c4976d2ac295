import pytest
from reactivex.disposable import Disposable

from silo_state import SessionStore
from silo_state.testing import FakeAgent


def timers(user):
    return user.root.tk.splitlist(user.root.tk.call("after", "info"))


def commands(user):
    return {name for name in user.root.tk.eval("info commands").split() if name[0].isdigit()}


def test_no_timer_runs_while_idle(tk_user):
    tk_user.let_frames_pass(1)
    before = timers(tk_user)
    with SessionStore(FakeAgent()) as store:
        tk_user.attach(store)
        tk_user.wait_until(store.ready.done)
        tk_user.wait_until(lambda: set(timers(tk_user)) <= set(before))
        tk_user.let_frames_pass(2)
        assert set(timers(tk_user)) <= set(before)


@pytest.mark.parametrize("polls", [False, True])
def test_destroying_the_window_leaves_no_timer_or_command_and_stops_the_pumping(tk_user, polls):
    tk_user.lacks_file_handlers = polls
    before = {*timers(tk_user), *commands(tk_user)}
    agent, window = FakeAgent(), tk_user.window()
    with SessionStore(agent) as store:
        tk_user.attach(store, window)
        tk_user.wait_until(store.ready.done)
        store.on_update.subscribe(lambda _: (window.destroy(), agent.say(" too late")))
        agent.say("Goodbye")
        tk_user.wait_until(lambda: store.snapshot.transcript)
        tk_user.let_frames_pass(2)
        assert store.snapshot.transcript[0].text == "Goodbye"
        assert {*timers(tk_user), *commands(tk_user)} <= before


def test_window_outlives_its_children_and_the_apps_own_bindings(tk_user):
    from tkinter import ttk

    window, subscription = tk_user.window(), Disposable()
    tk_user.shell.dispose_with(window, subscription)
    window.bind("<Destroy>", lambda _: "break")
    ttk.Label(window).destroy()
    assert not subscription.is_disposed
    window.destroy()
    assert subscription.is_disposed


def test_attachment_can_also_be_disposed_of_with_its_own_widget(tk_user, silo_store):
    window = tk_user.window()
    attachment = tk_user.attach(silo_store, window)
    tk_user.shell.dispose_with(window, attachment)
    window.destroy()
    assert attachment.is_disposed
