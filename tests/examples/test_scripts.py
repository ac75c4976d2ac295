"""The scripts as a user starts them, on a real agent process."""

import gc
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def collect_on_this_thread():
    """A Tk variable that a script leaves behind calls Tcl from whichever thread frees it."""
    yield
    gc.collect()


@pytest.fixture
def run(user, examples, monkeypatch):
    def run(script, act):
        """`act` stands in for the main loop, and what it gives is the result."""
        results = []
        command = [sys.executable, "-m", "silo_state.demo_agent", "--fast"]
        monkeypatch.setattr(sys, "argv", [script, *command])
        user.replace_main_loop(monkeypatch, lambda window: results.append(act(window)))
        runpy.run_path(str(examples / f"{script}_{user.name}.py"), run_name="__main__")
        return results[0]

    return run


@pytest.mark.parametrize(
    ("script", "allow", "workers"),
    [("small", "Allow: Edit greet.py", "2 workers"), ("panel", "Allow", "2 completed")],
)
def test_panel_sees_the_demo_through(user, run, script, allow, workers):
    def act(window):
        user.wait_until(lambda: [*map(user.picked, user.combos(window))][:1] == ["Ask"])
        user.pick(user.combos(window)[0], "Code")
        user.send(window, "Fix the greeting")
        user.press(window, allow)
        user.wait_until(lambda: "so is the job." in user.read(window))
        return user.read(window), user.picked(user.combos(window)[0])

    text, mode = run(script, act)
    assert "The edit is made." in text
    assert workers in text
    assert mode == "Code"


@pytest.mark.parametrize("toolkit", ["qt", "tk"])
def test_small_panel_is_small(examples, toolkit):
    assert len((examples / f"small_{toolkit}.py").read_text().splitlines()) <= 40


@pytest.mark.parametrize("store", ["closed", "left open"])
def test_closing_in_mid_stream_exits_cleanly_and_leaves_no_process(user, examples, tmp_path, store):
    pid_file = tmp_path / "pid"
    agent = [sys.executable, HERE / "endless_agent.py", pid_file]
    script = examples / f"panel_{user.name}.py"
    ended = subprocess.run(
        [sys.executable, HERE / "close_in_mid_stream.py", store, script, *agent],
        capture_output=True,
        text=True,
        timeout=30,
    )
    assert (ended.returncode, ended.stdout) == (0, "closing\n")
    assert "Traceback" not in ended.stderr
    assert "invalid command" not in ended.stderr
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)
