"""Run the to-do example that is named, until its agent has added a task through a tool."""

import runpy
import sys
import time

from qtpy.QtWidgets import QApplication, QSplitter


def ask_for_a_task(app):
    (window,) = [each for each in app.topLevelWidgets() if isinstance(each, QSplitter)]
    tasks, panel = window.widget(0), window.widget(1)
    panel.model.send("Buy milk")
    deadline = time.monotonic() + 60
    while tasks.read_tasks()[-1]["text"] != "Buy milk":
        assert time.monotonic() < deadline, "The agent added no task."
        app.processEvents()
        time.sleep(0.01)
    print("The agent added a task.")


QApplication.exec = ask_for_a_task
runpy.run_path(sys.argv.pop(), run_name="__main__")
