import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from silo_state import Connection, SessionStore, UsageError
from silo_state.testing import FakeAgent


@pytest.fixture(params=["qt", "tk", "polling_tk"])
def user(request):
    return request.getfixturevalue(f"{request.param}_user")


@pytest.fixture
def agent():
    """Not connected by `connect`, so only the event loop pumps."""
    return FakeAgent()


@pytest.fixture
def store(agent):
    with SessionStore(agent) as store:
        store.ready.result(timeout=5)
        yield store


@pytest.fixture
def pumps(store, monkeypatch):
    calls, pump = [], store.connection.pump
    monkeypatch.setattr(store.connection, "pump", lambda budget: calls.append(pump(budget)))
    return calls


def said(store):
    return "".join(row.text for row in store.snapshot.transcript)


def test_input_from_before_the_main_loop_is_not_lost(user, agent, store):
    agent.say("before attaching, ")
    user.attach(store)
    agent.say("before the loop")
    assert said(store) == ""
    user.wait_until(lambda: said(store) == "before attaching, before the loop")


def test_20000_updates_from_a_thread_all_arrive_in_order_on_the_gui_thread(user, agent, store):
    seen, threads = [], set()
    store.on_update.subscribe(lambda update: seen.append(update.raw["content"]["text"]))
    store.on_snapshot_changed.subscribe(lambda _: threads.add(threading.current_thread()))
    user.attach(store)
    words = [f"{number} " for number in range(20_000)]
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: [agent.say(word) for word in words])
        user.wait_until(lambda: len(seen) == len(words))
    assert seen == words
    assert threads == {threading.main_thread()}


def test_idle_store_is_not_pumped(user, agent, store, pumps):
    user.attach(store)
    agent.say("Hello")
    user.wait_until(lambda: said(store))
    user.let_frames_pass(4)
    assert pumps == [False]


def test_modal_dialog_in_a_subscriber_neither_spins_nor_reopens_nor_loses_input(
    user, agent, store, pumps
):
    dialogs = []

    def ask(requests):
        if requests:
            for _ in range(3):
                agent.say("meanwhile ")
                user.let_frames_pass(2)
            dialogs.append((len(pumps), said(store)))
            store.answer_permission(requests[0].key, "allow")

    store.on_permissions_changed.subscribe(ask)
    user.attach(store)
    request = agent.ask_permission("Edit")
    user.wait_until(lambda: said(store) == "meanwhile " * 3)
    [(pumps_in_dialog, shown_in_dialog)] = dialogs
    assert pumps_in_dialog <= 1
    assert shown_in_dialog == ""
    assert agent.answer_to(request)["outcome"]["optionId"] == "allow"


def test_input_during_a_dialog_that_a_command_opened_is_not_lost(user, agent, store):
    def dialog(status):
        if status == "working":
            agent.say(" and hello")
            user.let_frames_pass(2)

    user.attach(store)
    store.on_status_changed.subscribe(dialog)
    store.prompt("Hello")
    user.wait_until(lambda: said(store) == "Hello and hello")


@pytest.mark.parametrize("leaver", [0, 1])
def test_pumping_goes_on_until_the_last_attachment_ends(user, agent, store, leaver):
    attachments = [user.attach(store), user.attach(store)]
    agent.say("one")
    attachments[leaver].dispose()
    attachments.pop(leaver).dispose()
    user.wait_until(lambda: said(store) == "one")
    agent.say(" two")
    attachments[0].dispose()
    user.let_frames_pass(2)
    assert said(store) == "one"
    user.attach(store)
    user.wait_until(lambda: said(store) == "one two")


def test_closing_the_attached_store_leaves_its_sibling_working(user, agent):
    with Connection(agent) as connection:
        left, right = SessionStore(connection), SessionStore(connection)
        user.attach(left)
        user.wait_until(right.ready.done)
        left.close()
        agent.say("Hello")
        user.wait_until(lambda: said(right) == "Hello")


def test_attachment_outlives_a_reconnection(user, agent, store):
    user.attach(store)
    agent.crash()
    user.wait_until(lambda: store.snapshot.status == "disconnected")
    store.reconnect(FakeAgent())
    user.wait_until(lambda: store.snapshot.status == "idle")


def test_store_can_be_attached_again_after_its_wakeup_was_replaced(user, agent, store):
    replaced = user.attach(store)
    store.set_wakeup(None)
    user.attach(store)
    replaced.dispose()
    agent.say("Hello")
    user.wait_until(lambda: said(store) == "Hello")


def test_store_can_be_attached_again_while_a_replaced_transport_is_still_held(user, agent, store):
    replaced, second = user.attach(store), FakeAgent()
    store.reconnect(second)
    store.set_wakeup(None)
    assert replaced.is_disposed
    user.attach(store)
    user.wait_until(lambda: store.snapshot.status == "idle")
    second.say("Hello")
    user.wait_until(lambda: said(store) == "Hello")


def test_subscriber_can_close_the_store(user, agent, store):
    user.attach(store)
    store.on_update.subscribe(lambda _: store.close())
    agent.say("Goodbye")
    user.wait_until(lambda: store.snapshot.status == "closed")
    user.let_frames_pass(2)
    assert agent.is_closed


@pytest.mark.parametrize("ending", ["dispose", "close"])
def test_nothing_is_left_referenced(user, ending):
    store = SessionStore(FakeAgent())
    attachment = user.attach(store)
    user.wait_until(store.ready.done)
    attachment.dispose() if ending == "dispose" else store.close()
    references = [weakref.ref(each) for each in (store, store.connection, attachment)]
    del store, attachment
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_attaching_from_another_thread_is_refused(qt_user, store):
    with ThreadPoolExecutor() as pool, pytest.raises(UsageError, match="thread"):
        pool.submit(qt_user.attach, store).result()


def test_importing_the_library_loads_no_toolkit():
    code = "import sys; from silo_state import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "reactivex" in modules
    assert not {"qtpy", "PySide6", "PyQt6", "tkinter"} & set(modules)


def test_connection_can_be_attached_before_it_has_a_store(user, agent):
    with Connection(agent) as connection:
        user.attach(connection)
        user.wait_until(SessionStore(connection).ready.done)
