"""The to-do list, started as a script, with the demo agent in a process of its own."""

import runpy
import sys


def test_agent_reads_and_changes_the_list_on_screen(qt_user, examples, monkeypatch):
    seen = []

    def act(window):
        tasks = window.widget(0)
        tasks.setCurrentRow(1)
        qt_user.wait_until(lambda: "Ready" in qt_user.read(window))
        qt_user.send(window.widget(1), "Buy milk")
        qt_user.wait_until(lambda: "A real agent would choose." in qt_user.read(window))
        seen.extend([tasks.read_tasks(), qt_user.read(window)])

    command = [sys.executable, "-m", "silo_state.demo_agent", "--fast"]
    monkeypatch.setattr(sys, "argv", ["tools_qt.py", *command])
    qt_user.replace_main_loop(monkeypatch, act)
    script = runpy.run_path(str(examples / "tools_qt.py"), run_name="__main__")

    tasks, text = seen
    assert [(each["text"], each["done"]) for each in tasks] == [
        ("Water the plants", True),
        ("Book the train", False),
        ("Buy milk", False),
    ]
    assert "Book the train" in script["store"].snapshot.transcript[1].text
    assert text.count("allowed by a rule") == 3
    assert "has selected" not in text
