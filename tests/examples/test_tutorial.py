"""The tutorial's two files, put together and run as it tells the reader to, with no pauses."""

import os
import subprocess
import sys

from tests.docs.pages import DOCS, blocks

HELLO, *PARTS = (
    each.replace("demo_agent.transport()", "demo_agent.transport(fast=True)")
    for each in blocks(DOCS / "tutorial.md")
)
APP = "\n\n".join(PARTS)


def run(folder, *arguments):
    no_display = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    options = {"cwd": folder, "env": no_display, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, *arguments], timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_script_prints_the_statuses_and_the_answer(tmp_path):
    output = run(tmp_path, "-c", HELLO)
    assert output.startswith("connecting\n")
    assert "\nwaiting\n" in output
    assert output.endswith("so is the job.\nclosed\n")


def test_window_streams_text_switches_mode_and_counts_workers(qt_user, monkeypatch):
    user, modes = qt_user, []

    def act(window):
        (box,) = user.combos(window)
        user.wait_until(lambda: user.picked(box) == "Ask")
        user.pick(box, "Code")
        user.send(window, "Fix the greeting")
        user.press(window, "Allow: Edit greet.py")
        user.wait_until(lambda: "of 2 workers running" in user.read(window))
        user.wait_until(lambda: "so is the job." in user.read(window))
        assert "0 of 2 workers running" in user.read(window)
        assert "Allow" not in user.read(window)
        modes.append(user.picked(box))

    user.replace_main_loop(monkeypatch, act)
    exec(APP, {"__name__": "__main__"})
    assert modes == ["Code"]


def test_its_tests_pass_with_no_display(qt_user, tmp_path):
    (tmp_path / "app.py").write_text(APP, encoding="utf-8")
    assert "2 passed" in run(tmp_path, "-m", "pytest", "app.py")
