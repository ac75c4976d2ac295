"""The bar that Ctrl+F opens."""

from functools import partial

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QLineEdit, QWidget
from typing_extensions import override

from silo_state.chat import ChatModel, ChatState, Span, _find_bar
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import column, row
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._loop import call_later
from silo_state.qt._plain import Button, Label


class FindBar(ChatWidget):
    """It is hidden until the keys are pressed anywhere in `panel`."""

    def __init__(self, model: ChatModel, panel: QWidget) -> None:
        super().__init__(model, panel)
        self._panel = panel
        self._box, self._matches = QLineEdit(), Label(style="small")
        self._box.setPlaceholderText(self._say("Find"))
        self._box.setAccessibleName(self._say("Find"))
        self._box.textEdited.connect(lambda _: self._step())
        buttons = []
        for action in _find_bar.buttons(self._step, self._close, self._say):
            buttons.append(Button(action.label, action.run, "flat", action.hint))
            buttons[-1].setAccessibleName(action.hint)
        line = row(self._box, self._matches, *buttons, grows=self._box, margins=(12, 6, 8, 2))
        column(self._body, line)
        panel.installEventFilter(self)
        self.hide()
        dispose_with(self, model.on_state_changed.subscribe(self._draw))

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A `QShortcut` would clash with the Find of an editor around the panel."""
        if not (isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Find)):
            return False
        if event.type() == QEvent.Type.KeyPress:
            self._open()
        event.accept()
        return True

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._step(bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)

    def _open(self) -> None:
        self.show()
        self._box.setFocus()
        self._box.selectAll()
        self._step()

    def _step(self, backwards: bool = False) -> None:
        self.model.paced_find(self._box.text(), partial(call_later, self), backwards=backwards)

    def _close(self) -> None:
        self._panel.setFocus()
        self.hide()
        self.model.find("")

    def _draw(self, state: ChatState) -> None:
        self._matches.draw(Span(state.matches, ("dim",)))
        self._matches.setMinimumWidth(self._matches.sizeHint().width())
