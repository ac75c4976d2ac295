"""The window of `silo-state chat`, in Qt."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from qtpy import QtCore, QtWidgets

from silo_state import qt
from silo_state._cli.conversations import Conversations, Item, titles
from silo_state._cli.terminal import one_line
from silo_state.chat import ChatModel

_Answer = QtWidgets.QMessageBox.StandardButton


class QtWindow:
    def __init__(self) -> None:
        said: list[str] = []

        def hear(kind: QtCore.QtMsgType, context: object, text: str) -> None:
            said.append(text)
            if kind == QtCore.QtMsgType.QtFatalMsg:  # Qt aborts when this returns.
                cause = one_line(said[0].strip())
                print(f"silo-state: Qt cannot open a window: {cause}", file=sys.stderr, flush=True)
                os._exit(1)

        before = QtCore.qInstallMessageHandler(hear)
        self._app = QtWidgets.QApplication(["silo-state"])
        QtCore.qInstallMessageHandler(before)
        self._window = QtWidgets.QWidget()
        self._layout = QtWidgets.QVBoxLayout(self._window)
        self._panel: qt.ChatPanel | None = None

    def run(self, conversations: Conversations, is_over: Callable[[], bool]) -> None:
        window, layout = self._window, self._layout
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(_bar(conversations.buttons))
        note = QtWidgets.QLabel()
        note.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        note.setWordWrap(True)
        note.setMargin(8)
        note.setMinimumWidth(1)  # Or a long path would widen the window.
        layout.addWidget(note)

        def show_note(text: str) -> None:
            note.setText(text)
            note.setVisible(bool(text))

        qt.dispose_with(window, conversations.on_note.subscribe(show_note))
        qt.dispose_with(window, conversations.on_model.subscribe(self._show))
        timer = QtCore.QTimer(window)
        timer.timeout.connect(lambda: is_over() and QtWidgets.QApplication.closeAllWindows())
        timer.start(200)
        window.resize(760, 820)
        window.show()
        self._app.exec()

    def tell(self, text: str) -> None:
        self._ask(text, _Answer.Ok)

    def confirm(self, question: str) -> bool:
        return self._ask(question, _Answer.No, _Answer.Yes) == _Answer.Yes

    def ask_where_to_save(self, suggestion: Path) -> Path | None:
        file, _ = QtWidgets.QFileDialog.getSaveFileName(self._window, "", str(suggestion))
        return Path(file) if file else None

    def _ask(self, text: str, default: _Answer, *others: _Answer) -> _Answer:
        box = QtWidgets.QMessageBox(self._window)
        box.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        box.setText(text)
        for answer in (default, *others):
            box.addButton(answer)
        box.setDefaultButton(default)
        box.exec()
        box.deleteLater()
        return box.standardButton(box.clickedButton())

    def _show(self, model: ChatModel) -> None:
        if self._panel:
            self._panel.hide()
            self._panel.deleteLater()
        self._panel = panel = qt.ChatPanel(model, self._window)
        self._layout.addWidget(panel, 1)
        qt.dispose_with(panel, titles(model).subscribe(self._window.setWindowTitle))
        panel.setFocus()


def _bar(items: Sequence[Item]) -> QtWidgets.QHBoxLayout:
    bar = QtWidgets.QHBoxLayout()
    bar.setContentsMargins(8, 6, 8, 6)
    bar.setSpacing(6)
    for item in items:
        bar.addWidget(_button(item))
    bar.addStretch()
    return bar


def _button(item: Item) -> QtWidgets.QPushButton:
    button = QtWidgets.QPushButton(item.label)
    button.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
    if item.menu:
        button.setMenu(_menu(button, item.menu))
    elif run := item.run:
        button.clicked.connect(lambda: run())
    return button


def _menu(parent: QtWidgets.QWidget, items: Callable[[], Sequence[Item]]) -> QtWidgets.QMenu:
    menu = QtWidgets.QMenu(parent)

    def fill() -> None:
        menu.clear()
        for submenu in menu.findChildren(QtWidgets.QMenu):
            submenu.deleteLater()
        for item in items():
            _add(menu, item)

    menu.aboutToShow.connect(fill)
    return menu


def _add(menu: QtWidgets.QMenu, item: Item) -> None:
    action = menu.addMenu(_menu(menu, item.menu)) if item.menu else menu.addAction("")
    action.setText(item.label.replace("&", "&&"))  # One alone would mark a shortcut.
    action.setEnabled(bool(item.run or item.menu))
    action.setCheckable(item.is_ticked)
    action.setChecked(item.is_ticked)
    if run := item.run:
        action.triggered.connect(lambda: run())
