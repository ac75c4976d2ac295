"""`silo-state chat` in real windows, on real agent processes."""

import gc
import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from silo_state._cli.chat import _titles
from silo_state._cli.main import main
from silo_state.chat import ChatModel, Workspace
from silo_state.testing import FakeAgent
from tests.transports.machine import DEMO

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("freeze", "unfreeze"):  # The command would thaw what the test run has frozen.
        monkeypatch.setattr(gc, name, lambda: None)
    yield tmp_path / "state"
    gc.collect()  # A Tk variable calls Tcl from whichever thread frees it.


@pytest.fixture
def chat(user, monkeypatch):
    def chat(*arguments, sees=(), act=lambda window: None):
        """Open the window, act in it, and give what it shows once that has all of `sees`."""
        shown = []

        def use(window):
            act(window)
            user.wait_until(lambda: all(each in user.read(window) for each in sees or ["Ready"]))
            shown.append(f"title: {user.title(window)}\n{user.read(window)}")
            user.destroy(window)

        with monkeypatch.context() as patch:
            user.replace_main_loop(patch, use)
            assert main(["chat", "--toolkit", user.name, *arguments]) == 0
        return shown[0]

    return chat


def saved_conversation(state, command, cwd=".", prompt="Remember me"):
    """A store with a conversation in it, on a journal named as every release names it."""
    name = hashlib.sha256(ascii([os.path.realpath(cwd), command]).encode()).hexdigest()[:16]
    folder, agent = state / "silo-state-panel" / name, FakeAgent()
    folder.mkdir(parents=True)
    store = agent.connect(journal=folder / "1.jsonl", cwd=os.path.realpath(cwd))
    store.prompt(prompt)
    agent.end_turn()
    return store


def run(*arguments, without=()):
    hide = f"import runpy, sys; sys.modules.update(dict.fromkeys({without}))"
    code = f"{hide}; runpy.run_module('silo_state', run_name='__main__')"
    command = [sys.executable, "-c", code, "chat", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def assert_has_ended(pid_file):
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


def test_conversation_is_back_after_a_restart_unless_a_new_one_is_asked_for(user, chat):
    def talk(window):
        user.send(window, "Remember me")
        user.press(window, "Allow")

    chat("--", *DEMO, act=talk, sees=["so is the job."])
    chat("--", *DEMO, sees=["Remember me", "so is the job.", "Ready"])
    assert "so is the job." not in chat("--new", "--", *DEMO)


def test_conversations_that_were_never_used_go_when_the_next_window_opens(chat, state):
    folder, agents = state / "silo-state-panel", {"Other": FakeAgent}
    with Workspace(folder, agents) as earlier:
        _, drafted, attached, damaged = (earlier.new() for _ in range(4))
        drafted.draft = "Later"
        attached.attach_selection("a.py", "x")
        kept = [earlier.path_of(each) for each in (drafted, attached, damaged)]
    with kept[-1].open("a") as file:
        file.write("What was said is unreadable.\n" * 2)
    with Workspace(folder, agents) as other_window:
        kept.append(other_window.path_of(other_window.new()))
        chat("--new", "--", *DEMO)
    *earlier, _its_own = sorted(folder.glob("*.jsonl"))
    assert earlier == kept


def test_with_no_agent_the_window_is_the_demos_and_has_its_title(chat):
    assert chat().startswith("title: Demo agent\n")


def test_id_finds_the_conversation_of_its_command_in_the_given_folder(chat, machine, state):
    machine.install("claude-agent-acp")
    saved_conversation(state, ["claude-agent-acp"], machine.home).close()
    chat("--cwd", str(machine.home), "claude", sees=["Remember me"])


def test_second_window_starts_a_new_conversation(chat, state):
    with saved_conversation(state, DEMO):
        assert chat("--", *DEMO).startswith("title: Demo agent\n")


def test_window_with_nowhere_to_save_says_so(chat, state):
    state.touch()
    chat("--", *DEMO, sees=["This conversation is not saved"])


def test_commands_of_one_program_do_not_share_a_conversation(user, chat, state):
    def talk(window):
        user.send(window, "Remember me")
        user.press(window, "Allow")

    chat("--", *DEMO, act=talk, sees=["so is the job."])
    assert "so is the job." not in chat("--", *DEMO, "--fast")


def test_conversation_whose_folder_is_gone_says_so(user, chat, tmp_path):
    (folder := tmp_path / "project").mkdir()

    def remove_and_talk(window):
        user.wait_until(lambda: "Ready" in user.read(window))
        folder.rmdir()
        user.send(window, "Hello")
        user.press(window, "Allow")

    chat("--cwd", str(folder), "--", *DEMO, act=remove_and_talk, sees=["is gone"])


def test_secret_in_the_agents_title_is_not_in_the_windows(fake_agent, silo_store):
    shown = []
    _titles(ChatModel(silo_store)).subscribe(shown.append)
    silo_store.prompt("Sign me in")
    secret = {"type": "string", "_meta": {"codex": {"isSecret": True}}}
    fake_agent.ask_question("Token?", {"token": secret})
    (question,) = silo_store.snapshot.questions
    silo_store.answer_question(question.key, {"token": "hunter2hunter2"})
    fake_agent.update("session_info_update", title="Use hunter2hunter2")
    assert shown[-1] == "Use [key]"


@pytest.mark.parametrize("store", ["closed", "left open"])
def test_closing_in_mid_stream_exits_cleanly_and_leaves_no_process(user, tmp_path, store):
    agent = [sys.executable, HERE / "endless_agent.py", tmp_path / "pid"]
    ended = subprocess.run(
        [sys.executable, HERE / "close_in_mid_stream.py", store, user.name, *agent],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (ended.returncode, ended.stdout) == (0, "closing\n")
    assert "Traceback" not in ended.stderr
    assert "invalid command" not in ended.stderr
    assert_has_ended(tmp_path / "pid")


def test_ctrl_c_ends_the_window_and_the_agent(user, tmp_path, state):
    agent = [sys.executable, HERE / "endless_agent.py", tmp_path / "pid"]
    command = [sys.executable, "-m", "silo_state", "chat", "--toolkit", user.name, *agent]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            user.wait_until(
                lambda: any(b"and on" in f.read_bytes() for f in state.rglob("*.jsonl"))
            )
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert_has_ended(tmp_path / "pid")


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere there is always a display")
@pytest.mark.parametrize(
    ("arguments", "without", "cause"),
    [
        ([], [], "Qt cannot open a window"),
        ([], ["qtpy"], "Tk cannot open a window"),
        (["--toolkit", "tk"], [], "Tk cannot open a window"),
        (["--toolkit", "qt"], ["qtpy"], "silo-state[qt]"),
        ([], ["qtpy", "tkinter"], "silo-state[qt]"),
        (["--cwd", "missing"], [], "no folder"),
        (["claude"], [], "not installed"),
    ],
)
def test_window_that_cannot_open_is_one_line(monkeypatch, state, arguments, without, cause):
    if "cannot open" in cause:
        pytest.importorskip("qtpy.QtWidgets" if "Qt" in cause else "tkinter", exc_type=ImportError)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    done = run(*arguments, without=without)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line, state.exists()) == (1, True, False)
