"""What the parts of a panel share: a model, a lifetime and a look."""

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QWidget
from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import ChatModel
from silo_state.chat._panel_model import translator_of
from silo_state.qt._layouts import column
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._look import Look
from silo_state.qt._loop import attach


class ChatWidget(QWidget):
    """Only `_body` has the style sheet, since a styled widget no longer inherits a palette."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.model: ChatModel = source if isinstance(source, ChatModel) else ChatModel(source)
        """The model that it draws: `source`, or its own if that is a store."""
        self._say = translator_of(self.model)
        if self.model is not source:
            dispose_with(self, Disposable(self.model.dispose))
        dispose_with(self, attach(self.model.store))
        self._look = Look(self)
        self._body = QWidget()
        self._body.setStyleSheet(self._look.sheet)
        column(self, self._body)

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Follow the palette and the font."""
        super().changeEvent(event)
        is_look = event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange)
        if is_look and self.layout() and (look := Look(self)).sheet != self._look.sheet:
            self._look = look
            self._body.setStyleSheet(look.sheet)
            self._restyle()

    def _restyle(self) -> None:
        """Draw again whatever the style sheet does not reach."""
