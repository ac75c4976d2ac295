"""The file host on a disk that keeps it waiting."""

import os
import threading

import pytest

from silo_state import hosts
from tests.transports.waiting import PATIENCE, pump_until


@pytest.fixture
def disk(monkeypatch):
    """No write finishes until this is set."""
    ready = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: ready.wait(PATIENCE))
    yield ready
    ready.set()


def write(caller, path, content):
    return caller.agent.request("fs/write_text_file", path=str(path), content=content)


def read(caller, path):
    return caller.agent.request("fs/read_text_file", path=str(path))


def answers(caller, asked):
    pump_until(caller.store, lambda _: all(caller.agent.answer_to(n) is not None for n in asked))
    return [caller.agent.answer_to(each) for each in asked]


def test_quick_disk_is_answered_within_the_pump(caller, root, monkeypatch):
    monkeypatch.setattr("silo_state.hosts._files._SECONDS_TO_WAIT", PATIENCE)
    assert caller.agent.answer_to(write(caller, root / "a", "one")) == {}
    assert caller.agent.answer_to(read(caller, root / "a")) == {"content": "one"}


def test_pump_goes_on_and_requests_keep_their_order_and_the_stores_thread(caller_with, root, disk):
    calls, threads = [], set()

    def note(_, text=None):
        threads.add(threading.current_thread())
        calls.extend([text] if text else [])

    caller, path = caller_with(hosts.files(root, read_buffer=note, on_write=note)), root / "a"
    asked = [write(caller, path, "one"), read(caller, path), write(caller, path, "two")]
    caller.agent.update("tool_call", toolCallId="c", title="Meanwhile")
    assert caller.store.snapshot.transcript[0].title == "Meanwhile"
    assert (calls, path.exists()) == ([], False)

    disk.set()

    assert answers(caller, asked) == [{}, {"content": "one"}, {}]
    assert (calls, threads) == (["one", "two"], {threading.current_thread()})
    assert path.read_text() == "two"


def test_late_failures_reach_the_agent_and_the_app_and_hold_nothing_up(caller_with, root, disk):
    errors, handlers = [], hosts.files(root, on_write=lambda _, text: int(text))
    caller = caller_with(handlers, on_subscriber_error=errors.append)
    asked = [write(caller, root / "a", "one"), read(caller, root / "b"), read(caller, root / "a")]

    disk.set()

    written, missing, found = answers(caller, asked)
    assert (written, missing["code"], found) == ({}, -32002, {"content": "one"})
    assert [type(error) for error in errors] == [ValueError]


def test_write_that_is_cancelled_before_it_begins_is_not_made(caller, root, disk):
    caller.store.prompt("Write")
    write(caller, root / "a", "begun")
    write(caller, root / "a", "waiting")

    caller.store.cancel()
    disk.set()

    assert caller.read(root / "a") == {"content": "begun"}


def test_connection_that_closed_in_mid_write_holds_up_no_other(caller_with, root, disk):
    handlers = hosts.files(root)
    one, other = caller_with(handlers), caller_with(handlers)
    (root / "b").write_text("here")
    write(one, root / "a", "one")

    one.store.close()

    assert other.read(root / "b") == {"content": "here"}


def test_text_typed_during_a_write_stays_in_the_buffer(caller_with, root, disk):
    asked_for, buffers = [], {}

    def read_buffer(path):
        asked_for.append(path)
        return buffers.get(path)

    caller = caller_with(hosts.files(root, read_buffer=read_buffer, on_write=buffers.__setitem__))
    asked = write(caller, root / "a", "the agent's")
    pump_until(caller.store, lambda _: asked_for)
    buffers[root / "a"] = "typed"

    disk.set()

    assert (answers(caller, [asked]), buffers) == ([{}], {root / "a": "typed"})
