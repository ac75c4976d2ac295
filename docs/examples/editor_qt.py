"""An editor with an agent beside it, in a scratch folder: python editor_qt.py [agent command]"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from qtpy import QtWidgets as W
from qtpy.QtCore import Qt
from qtpy.QtGui import QFontDatabase, QTextCursor

from silo_state import SessionStore, StdioTransport, changed_files, hosts, list_journals, qt
from silo_state.chat import ChatModel

PROJECT = {
    "README.md": "# Greetings\n\nAsk the agent to fix the greeting.\n",
    "greet.py": 'def greet(name):\n    return "Hello " + name\n',
}


class Buffer(W.QPlainTextEdit):
    def __init__(self, path):
        super().__init__()
        self.path = path
        self.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.setPlainText(path.read_text(encoding="utf-8"))

    def replace_text(self, text):
        cursor = QTextCursor(self.document())  # Unlike `setPlainText`, this keeps Ctrl+Z.
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)


class Editor(W.QMainWindow):
    def __init__(self, command, folder, journals):
        super().__init__(windowTitle="Editor")
        self.command, self.folder, self.journals = command, folder, journals
        self.buffers, self.tabs, self.dock = {}, W.QTabWidget(), W.QDockWidget("Agent")
        self.dock.setFeatures(W.QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self.setCentralWidget(self.tabs)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        for path in sorted(folder.iterdir()):
            self.open_file(path)

        menus = self.menuBar()
        menus.addAction("Save", self.save).setShortcut("Ctrl+S")
        menus.addAction("Send selection", self.send_selection).setShortcut("Ctrl+L")
        menus.addAction("Undo the agent's edit", self.undo_edit)
        self.history = menus.addMenu("Conversations")
        self.history.aboutToShow.connect(self.list_conversations)
        self.start_chat(self.new_journal())

    # Files

    def open_file(self, path):
        if path not in self.buffers:
            self.buffers[path] = Buffer(path)
            self.tabs.addTab(self.buffers[path], path.name.replace("&", "&&"))
        self.tabs.setCurrentWidget(self.buffers[path])
        return self.buffers[path]

    def save(self):
        buffer = self.tabs.currentWidget()
        buffer.path.write_text(buffer.toPlainText(), encoding="utf-8")

    def unsaved_text(self, path):
        return self.buffers[path].toPlainText() if path in self.buffers else None

    def resolve(self, path):
        return (self.folder / path).resolve()  # An agent's path may be relative.

    # Between the editor and the chat

    def send_selection(self):
        buffer = self.tabs.currentWidget()
        cursor = buffer.textCursor()
        if cursor.hasSelection():
            line = buffer.document().findBlock(cursor.selectionStart()).blockNumber() + 1
            self.chat.attach_selection(buffer.path, cursor.selection().toPlainText(), line)
            self.dock.widget().setFocus()

    def paths_like(self, typed):
        paths = [path.relative_to(self.folder).as_posix() for path in self.buffers]
        return [path for path in paths if typed.lower() in path.lower()]

    def open_location(self, location):
        path = self.resolve(location.path)
        if not (path.is_relative_to(self.folder) and path.is_file()):
            self.statusBar().showMessage(f"{location.path} is not a file of this project.", 5000)
            return
        buffer = self.open_file(path)
        line = buffer.document().findBlockByNumber((location.line or 1) - 1)
        if line.isValid():
            buffer.setTextCursor(QTextCursor(line))
        buffer.setFocus()

    def latest_change(self, path):
        snapshot = self.chat.store.snapshot
        for turn in reversed(snapshot.turns):
            for change in changed_files(snapshot, turn):
                if self.resolve(change.path) == path:
                    return change
        return None

    def undo_edit(self):
        buffer = self.tabs.currentWidget()
        change = self.latest_change(buffer.path)
        before = change.undo(buffer.toPlainText()) if change else None
        if before is None:
            self.statusBar().showMessage("There is no edit that can be undone for certain.", 5000)
        else:
            buffer.replace_text(before)

    # Conversations

    def new_journal(self):
        return self.journals / f"{uuid4()}.jsonl"

    def start_chat(self, journal):
        files = hosts.files(
            self.folder,
            read_buffer=self.unsaved_text,
            on_write=lambda path, text: self.open_file(path).replace_text(text),
        )
        agent = StdioTransport(self.command)
        store = SessionStore(agent, cwd=self.folder, journal=journal, handlers=files)
        self.chat = ChatModel(store, on_location=self.open_location, mentions=self.paths_like)
        self.dock.setWidget(qt.ChatPanel(self.chat))

    def switch_chat(self, journal):
        self.chat.store.close()  # First, since a journal has only one writer.
        self.chat.dispose()
        self.dock.widget().deleteLater()
        self.start_chat(journal)

    def list_conversations(self):
        self.history.clear()
        self.history.addAction("New conversation", partial(self.switch_chat, self.new_journal()))
        for each in list_journals(self.journals):
            if each.title:
                title = each.title[:60].replace("&", "&&")
                self.history.addAction(title, partial(self.switch_chat, each.path))

    def closeEvent(self, event):
        self.chat.store.close()


if __name__ == "__main__":
    app = W.QApplication([])
    command = sys.argv[1:] or [sys.executable, "-m", "silo_state.demo_agent"]
    with TemporaryDirectory() as folder, TemporaryDirectory() as journals:
        for name, text in PROJECT.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        editor = Editor(command, Path(folder).resolve(), Path(journals))
        editor.resize(1100, 720)
        editor.show()
        app.exec()
