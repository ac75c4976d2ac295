"""How the agent's process ends, by its own doing or by ours."""

import gc
import os
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from silo_state import DisconnectedError, SessionStore, StdioTransport
from silo_state._transports import stdio
from tests.transports.far_ends import TINY_AGENT
from tests.transports.leftovers import has_ended, nothing_left_behind
from tests.transports.waiting import PATIENCE, pump_until, said


@pytest.fixture
def store():
    with nothing_left_behind(), SessionStore(StdioTransport(TINY_AGENT)) as store:
        yield store


@pytest.fixture
def grace(monkeypatch):
    """Sets how many seconds an agent has to `LEAVE`, or to `TERMINATE`."""
    return lambda step, seconds: monkeypatch.setattr(stdio, f"_SECONDS_TO_{step}", seconds)


def pid_from(store, prompt):
    store.prompt(prompt).result(PATIENCE)
    return int(said(store.snapshot)[-1])


def until_said(store, prompt, text):
    turn = store.prompt(prompt)
    pump_until(store, lambda snapshot: text in said(snapshot))
    return turn


def test_exit_in_mid_turn_fails_replies_drops_requests_and_disconnects_workers(store):
    turn = store.prompt("leave_in_the_thick_of_it")
    pump_until(store, lambda snapshot: snapshot.permissions)

    replies = [turn, store.prompt("Queued"), store.connection.request("_last")]

    for reply in replies:
        with pytest.raises(DisconnectedError, match="exited with code 7"):
            reply.result(PATIENCE)
    snapshot = store.snapshot
    assert (snapshot.status, snapshot.permissions) == ("disconnected", ())
    assert snapshot.delegations["w"].state == "disconnected"
    assert said(snapshot) == ["unfinished"]


def test_agent_that_closes_its_output_is_ended(store, grace):
    grace("TERMINATE", 0.05)

    error = store.prompt("close_output").exception(PATIENCE)

    assert "closed its output and was ended by signal" in str(error)


def test_agent_that_closes_its_input_is_ended(store, grace):
    grace("TERMINATE", 0.05)
    turn = until_said(store, "close_input", "stalled")

    store.cancel()

    assert "closed its input" in str(turn.exception(PATIENCE))


def test_agent_that_leaves_when_its_input_ends_gets_no_signal(store, tmp_path, grace):
    grace("LEAVE", PATIENCE)
    store.prompt(f"note_sigterm {tmp_path / 'signalled'}").result(PATIENCE)
    pid = pid_from(store, "say_pid")

    store.close()

    assert has_ended(pid)
    assert not (tmp_path / "signalled").exists()


def test_agent_that_stays_gets_sigterm_before_sigkill(store, tmp_path, grace):
    grace("TERMINATE", PATIENCE)
    store.prompt(f"note_sigterm {tmp_path / 'signalled'}")
    until_said(store, "stall", "stalled")

    store.close()

    assert (tmp_path / "signalled").exists()


def test_close_kills_an_agent_that_ignores_sigterm_and_has_stopped_reading(store):
    pid = pid_from(store, "say_pid")
    store.prompt("ignore_sigterm")
    until_said(store, "stall", "stalled")
    store.connection.notify("_fill", {"padding": "x" * 2**20})

    store.close()

    assert has_ended(pid)


def test_close_ends_an_agent_that_floods_stderr(store):
    pid = pid_from(store, "say_pid")
    until_said(store, "flood_errors_for_ever", "flooding")

    store.close()

    assert has_ended(pid)


def test_close_ends_the_whole_process_group(store):
    store.prompt("ignore_sigterm")
    child = pid_from(store, "start_child group")

    store.close()

    assert has_ended(child)


def test_exit_is_noticed_and_ends_a_grandchild_that_holds_the_pipes(store):
    child = pid_from(store, "start_child group")

    assert "exited with code 2" in str(store.prompt("leave 2").exception(PATIENCE))
    assert has_ended(child)


def test_grandchild_outside_the_group_keeps_nothing_open(stack):
    with nothing_left_behind(), SessionStore(StdioTransport(TINY_AGENT)) as store:
        stack.callback(os.kill, pid_from(store, "start_child session"), signal.SIGKILL)

    assert store.snapshot.status == "closed"


APP = """
import os, sys
from silo_state import SessionStore, StdioTransport
store = SessionStore(StdioTransport(sys.argv[1:]))
store.ready.result(60)
if os.fork() == 0:
    sys.exit()
os.wait()
store.prompt("start_child group").result(60)
print(store.snapshot.transcript[-1].text)
"""


def test_agent_ends_with_an_app_that_forgot_to_close_but_not_with_a_fork_of_it():
    printed = subprocess.check_output([sys.executable, "-c", APP, *TINY_AGENT], timeout=PATIENCE)

    assert has_ended(int(printed))


posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Needs groups and signals")


@posix_only
def test_close_ends_a_child_in_a_group_of_its_own(store):
    child = pid_from(store, "start_child own_group")

    store.close()

    assert has_ended(child)


KILLED_APP = """
import os, signal, sys
from silo_state import SessionStore, StdioTransport
from tests.transports.waiting import pump_until, said
store = SessionStore(StdioTransport(sys.argv[2:]))
for prompt in f"note_sigterm {sys.argv[1]}", "say_pid", "start_child own_group", "stall":
    store.prompt(prompt)
pump_until(store, lambda snapshot: "stalled" in said(snapshot))
print(*said(store.snapshot)[:2], flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@posix_only
def test_agent_of_a_killed_app_gets_sigterm_and_leaves_no_child(tmp_path):
    command = [sys.executable, "-c", KILLED_APP, tmp_path / "signalled", *TINY_AGENT]

    app = subprocess.run(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, timeout=PATIENCE
    )

    agent, child = map(int, app.stdout.split())
    assert has_ended(agent) and has_ended(child)
    assert (tmp_path / "signalled").exists()


def test_200_cycles_leave_no_thread_descriptor_process_or_store():
    def cycle():
        transport = StdioTransport(TINY_AGENT)
        with SessionStore(transport) as store:
            store.on_snapshot_changed.subscribe(lambda snapshot: store)
            return pid_from(store, "say_pid"), weakref.ref(store), weakref.ref(transport)

    with nothing_left_behind():
        pids, stores, transports = zip(*(cycle() for _ in range(200)), strict=True)

    gc.collect()
    assert not any(reference() for reference in stores + transports)
    assert not any(os.path.exists(f"/proc/{pid}") for pid in pids)
