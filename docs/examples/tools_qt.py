"""A to-do list that the agent can read and change: python tools_qt.py [agent command]"""

import sys

from qtpy import QtWidgets as W
from qtpy.QtCore import Qt

from silo_state import SessionStore, StdioTransport, qt
from silo_state.chat import ChatModel


class Tasks(W.QListWidget):
    def read_tasks(self) -> list[dict]:
        """List the tasks on screen, and whether each is done."""
        items = [self.item(row) for row in range(self.count())]
        return [
            {"number": n, "text": item.text(), "done": item.checkState() == Qt.CheckState.Checked}
            for n, item in enumerate(items, 1)
        ]

    def add_task(self, text: str) -> str:
        """Add a task at the end of the list."""
        W.QListWidgetItem(text, self).setCheckState(Qt.CheckState.Unchecked)
        return f"It is task {self.count()}."

    def tick_task(self, number: int) -> str:
        """Mark a task as done. The first is number 1."""
        if not 1 <= number <= self.count():
            raise ValueError(f"The list has {self.count()} tasks.")  # The agent is told.
        self.item(number - 1).setCheckState(Qt.CheckState.Checked)
        return "It is ticked."

    def selection(self):
        return [f"The user has selected this task: {item.text()}" for item in self.selectedItems()]


def allow_our_tools(request):
    """The user is asked about anything else, such as a command or an edit."""
    call = request.tool_call
    is_ours = call and call.mcp_server == "app" and call.name in [tool.__name__ for tool in tools]
    return "allow_once" if is_ours else None


app = W.QApplication([])
tasks = Tasks()
for text in ("Water the plants", "Book the train"):
    tasks.add_task(text)

command = sys.argv[1:] or [sys.executable, "-m", "silo_state.demo_agent"]
tools = [tasks.read_tasks, tasks.add_task, tasks.tick_task]
with SessionStore(StdioTransport(command), tools=tools, permission_policy=allow_our_tools) as store:
    window = W.QSplitter(windowTitle="To do")
    window.addWidget(tasks)
    window.addWidget(qt.ChatPanel(ChatModel(store, context=tasks.selection)))
    window.resize(900, 560)
    window.setSizes([260, 640])
    window.show()
    app.exec()
