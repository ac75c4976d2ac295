"""What only Windows does. It is collected nowhere else."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from silo_state import StdioTransport
from silo_state._transports.processes import Process, find_program
from tests.transports.far_ends import TINY_AGENT, surroundings, tiny_agent_at
from tests.transports.leftovers import has_ended
from tests.transports.waiting import PATIENCE, failure_to_open, pump_until, said


@pytest.fixture
def shim(tmp_path):
    return tiny_agent_at(tmp_path / "R&D (x86)" / "my agent")


def test_arguments_pass_through_a_shim_as_they_are(store_on, shim, tmp_path):
    words = ["x&echo>made.txt", r"C:\R&D", "pkg@^1.2", "a b", "", "a b\\", "!OS!", "a|b", "k=v,é"]

    store = store_on(StdioTransport([shim, *words], cwd=tmp_path))

    assert surroundings(store)["arguments"] == words
    assert not (tmp_path / "made.txt").exists()


@pytest.mark.parametrize("word", ["%OS%", 'a"b', "a\nb"])
def test_argument_that_a_shim_would_misread_is_refused(store_on, shim, word):
    assert "cmd.exe would misread" in failure_to_open(store_on(StdioTransport([shim, word])))


@pytest.mark.parametrize("option", ["env", "extra_env"])
def test_path_is_read_in_any_case(store_on, shim, option):
    store = store_on(StdioTransport([shim.name], **{option: {"Path": str(shim.parent)}}))

    assert surroundings(store)["env"]["PATH"] == str(shim.parent)


def test_bare_name_finds_the_shim_and_never_the_apps_own_folder(shim, monkeypatch):
    monkeypatch.chdir(shim.parent)

    assert find_program(shim.name, {"PATH": f'"{shim.parent}"'}) == f"{shim}.cmd"
    assert find_program(shim.name, {"PATH": os.environ["SYSTEMROOT"] + ";"}) is None


def test_string_is_a_line_for_the_shell():
    with Process("echo a&& exit 3", os.environ, None, stdin=subprocess.DEVNULL) as process:
        assert (process.stdout.read(), process.wait()) == (b"a\r\n", 3)


def test_ctrl_c_interrupts_waiting_for_a_reply(store_on):
    store = store_on(StdioTransport(TINY_AGENT))
    turn = store.prompt("stall")
    pump_until(store, said)

    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        turn.result()


APP = """
import os, sys
from silo_state import SessionStore, StdioTransport
store = SessionStore(StdioTransport(sys.argv[1:]))
store.prompt("start_child group").result(60)
print(store.snapshot.transcript[-1].text, flush=True)
os._exit(0)
"""


def test_agents_children_end_with_an_app_that_crashes():
    printed = subprocess.check_output([sys.executable, "-c", APP, *TINY_AGENT], timeout=PATIENCE)

    assert has_ended(int(printed))
