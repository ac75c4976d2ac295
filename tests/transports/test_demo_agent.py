"""The demo agent on a thread, as a frozen app runs it."""

import threading

import pytest

from silo_state import Connection, SessionStore, changed_files, demo_agent, hosts
from tests.transports.leftovers import nothing_left_behind
from tests.transports.waiting import PATIENCE, failure_to_open, pump_until

OLD = '# Mine\ndef greet(name):\n    return "Hello " + name\n'
NEW = '# Mine\ndef greet(name):\n    return f"Hello, {name}!"\n'


def reports_an_edit(folder, handlers, answer="allow"):
    with SessionStore(demo_agent.transport(fast=True), cwd=folder, handlers=handlers) as store:
        turn = store.prompt("Go")
        (request,) = pump_until(store, lambda snapshot: snapshot.permissions)
        store.answer_permission(request.key, answer)
        assert turn.result(PATIENCE).stop_reason == "end_turn"
        return bool(changed_files(store.snapshot))


def test_two_agents_each_finish_their_own_turn_and_leave_nothing():
    with (
        nothing_left_behind(),
        SessionStore(demo_agent.transport(fast=True)) as first,
        SessionStore(demo_agent.transport(fast=True)) as second,
    ):
        turns = {store: store.prompt("Go") for store in (first, second)}
        for store, turn in turns.items():
            (request,) = pump_until(store, lambda snapshot: snapshot.permissions)
            store.answer_permission(request.key, "allow")
            assert turn.result(PATIENCE).stop_reason == "end_turn"


def test_thread_has_ended_when_the_store_has_closed():
    before = set(threading.enumerate())
    with SessionStore(demo_agent.transport()) as store:
        store.prompt("Go")
        pump_until(store, lambda snapshot: snapshot.plan)

    assert set(threading.enumerate()) <= before


def test_cancel_ends_only_its_own_sessions_turn():
    with Connection(demo_agent.transport(fast=True)) as connection:
        first, second = SessionStore(connection), SessionStore(connection)
        cancelled, finished = first.prompt("Go"), second.prompt("Go")
        pump_until(first, lambda snapshot: snapshot.permissions)
        (request,) = pump_until(second, lambda snapshot: snapshot.permissions)
        first.cancel()
        assert cancelled.result(PATIENCE).stop_reason == "cancelled"
        second.answer_permission(request.key, "allow")
        assert finished.result(PATIENCE).stop_reason == "end_turn"


def test_second_use_is_refused(store_on):
    transport = demo_agent.transport()
    store_on(transport)

    assert "used once" in failure_to_open(store_on(transport))


@pytest.mark.parametrize(
    ("before", "answer", "after"),
    [(OLD, "allow", NEW), (OLD, "reject", OLD), ("# Mine\n", "allow", "# Mine\n")],
)
def test_app_writes_only_an_edit_that_is_allowed_and_fits(tmp_path, before, answer, after):
    (tmp_path / "greet.py").write_bytes(before.encode())

    assert reports_an_edit(tmp_path, hosts.files(tmp_path), answer) == (after != before)
    assert (tmp_path / "greet.py").read_text() == after


def test_edit_fails_if_the_app_will_not_write_it(tmp_path):
    (tmp_path / "greet.py").write_bytes(OLD.encode())

    assert not reports_an_edit(tmp_path, hosts.files(tmp_path, max_bytes=len(OLD)))


def test_edit_is_make_believe_if_the_app_serves_no_files(tmp_path):
    (tmp_path / "greet.py").write_bytes(OLD.encode())

    assert reports_an_edit(tmp_path, {})
    assert (tmp_path / "greet.py").read_text() == OLD


def test_edit_makes_no_file(tmp_path):
    assert reports_an_edit(tmp_path, hosts.files(tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_edit_that_does_not_fit_says_why(tmp_path):
    (tmp_path / "greet.py").write_bytes(NEW.encode())
    files = hosts.files(tmp_path)
    with SessionStore(demo_agent.transport(fast=True), cwd=tmp_path, handlers=files) as store:
        turn = store.prompt("Go")
        (request,) = pump_until(store, lambda snapshot: snapshot.permissions)
        store.answer_permission(request.key, "allow")
        turn.result(PATIENCE)
    (edit,) = [row for row in store.snapshot.transcript if getattr(row, "kind", "") == "edit"]
    assert (edit.status, "exactly once" in edit.raw_output) == ("failed", True)
