"""An editor with an agent beside it, in a scratch folder: python editor_qt.py [agent command]"""

import re
import shutil
import sys
from contextlib import suppress
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from qtpy import QtWidgets as W
from qtpy.QtCore import QFileSystemWatcher, Qt
from qtpy.QtGui import QFontDatabase, QKeySequence, QTextCursor

from silo_state import SessionStore, StdioTransport, changed_files, hosts, list_journals, qt
from silo_state.chat import ChatModel

PROJECT = {
    "README.md": "# Greetings\n\nAsk the agent to fix the greeting.\n",
    "greet.py": 'def greet(name):\n    return "Hello " + name\n',
}
BOM = "\ufeff"
LINE_END = re.compile("\r\n|[\n\r\u2029\ufdd0\ufdd1]")  # Qt makes all of these the same.


class Buffer(W.QPlainTextEdit):
    def __init__(self, path):
        super().__init__()
        self.path = path
        self.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.saved = self.given = path.read_bytes().decode()
        self.setPlainText(self.given.removeprefix(BOM))

    def text(self):
        """What the user sees, with the mark and the line endings of the text that was given."""
        # `toPlainText` would change no-break spaces and U+2028.
        lines = self.document().toRawText().split("\u2029")
        old_lines = LINE_END.split(self.given.removeprefix(BOM))
        old_ends = LINE_END.findall(self.given)
        breaks = [end for end in old_ends if end.isascii()] or ["\n"]
        ends = [max(dict.fromkeys(breaks), key=breaks.count)] * len(lines)
        for _, start, stop, at, until in SequenceMatcher(None, old_lines, lines).get_opcodes():
            kept = old_ends[start:stop][: until - at]
            ends[at : at + len(kept)] = kept
        ends[-1] = ""
        mark = BOM if self.given.startswith(BOM) else ""
        return mark + "".join(line + end for line, end in zip(lines, ends, strict=True))

    def replace_text(self, text):
        self.given = text
        cursor = QTextCursor(self.document())  # Unlike `setPlainText`, this keeps Ctrl+Z.
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text.removeprefix(BOM))

    def load(self, text):
        self.saved = text
        self.replace_text(text)

    def is_behind_the_disk(self):
        return self.path.exists() and self.path.read_bytes() != self.saved.encode()

    def save(self):
        """Write in place, which keeps links, owner and attributes. A copy outlives a failure."""
        text, backup = self.text(), self.path.with_name(f"{self.path.name}.{uuid4().hex[:8]}.old")
        data = text.encode()
        self.path.touch()
        backup.touch(0o600)
        shutil.copyfile(self.path, backup)
        try:
            self.path.write_bytes(data)
        except OSError as error:
            raise OSError(f"{error}. The old text is in {backup.name}.") from error
        backup.unlink()
        self.saved = text

    def keyPressEvent(self, event):
        if event.matches(QKeySequence.StandardKey.InsertLineSeparator):
            self.insertPlainText("\n")  # Qt's Shift+Enter would put U+2028 in the file.
        else:
            super().keyPressEvent(event)


class Editor(W.QMainWindow):
    def __init__(self, command, folder, journals):
        super().__init__(windowTitle="Editor")
        self.command, self.folder, self.journals = command, folder, journals
        self.buffers, self.tabs, self.dock = {}, W.QTabWidget(), W.QDockWidget("Agent")
        self.dock.setFeatures(W.QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self.setCentralWidget(self.tabs)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.watcher = QFileSystemWatcher(self)  # An agent may also write to the disk itself.
        self.watcher.fileChanged.connect(self.reload)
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
            self.watcher.addPath(str(path))
            self.tabs.addTab(self.buffers[path], path.name.replace("&", "&&"))
        self.tabs.setCurrentWidget(self.buffers[path])
        return self.buffers[path]

    def save(self):
        buffer = self.tabs.currentWidget()
        if buffer.is_behind_the_disk():
            answer = W.QMessageBox.question(self, "Save", "The file has changed. Overwrite it?")
            if answer != W.QMessageBox.StandardButton.Yes:
                return
        try:
            buffer.save()
        except OSError as error:
            self.statusBar().showMessage(f"Not saved: {error}")

    def reload(self, name):
        self.watcher.addPath(name)  # A file that is replaced drops out of the watch.
        buffer = self.buffers[Path(name)]
        with suppress(OSError, UnicodeDecodeError):
            if buffer.text() == buffer.saved and buffer.is_behind_the_disk():
                buffer.load(buffer.path.read_bytes().decode())

    def unsaved_text(self, path):
        buffer = self.buffers.get(path)
        return text if buffer and (text := buffer.text()) != buffer.saved else None

    def resolve(self, path):
        return (self.folder / path).resolve()  # An agent's path may be relative.

    # Between the editor and the chat

    def send_selection(self):
        buffer = self.tabs.currentWidget()
        cursor = buffer.textCursor()
        if cursor.hasSelection():
            line = buffer.document().findBlock(cursor.selectionStart()).blockNumber() + 1
            text = cursor.selectedText().replace("\u2029", "\n")
            self.chat.attach_selection(buffer.path, text, line)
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
        before = change.undo(buffer.text()) if change else None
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
            on_write=lambda path, text: self.open_file(path).load(text),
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
