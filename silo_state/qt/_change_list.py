"""`ChangeList`."""

from functools import partial
from math import ceil

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QShowEvent, QTextCursor
from qtpy.QtWidgets import QSizePolicy, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state._phrases import Translator
from silo_state.chat import ChatModel, ChatState
from silo_state.qt._card_list import discard
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import column
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._look import Look
from silo_state.qt._loop import call_later
from silo_state.qt._page import Page
from silo_state.qt._plain import Button

_MOST_LINES = 14


class ChangeList(ChatWidget):
    """A line that sums up the changed files, and opens to their diffs. With none, it is hidden."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._page: Page | None = None
        self._switch, section = Button("", self._toggle, "toggle"), QWidget()
        section.setObjectName("section")
        section.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        column(section, self._switch)
        self._column = column(self._body, section, margins=(0, 0, 0, 6))
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._switch.relabel(f"{'▾' if self._page else '▸'}  {state.changes}")
        self._switch.setAccessibleName(state.changes)
        self._body.setVisible(bool(state.changes))

    def _toggle(self) -> None:
        if self._page:
            discard(self._page)
            self._page = None
        else:
            self._page = page = _FittedPage(self._look, self._say, self.model.state.changes)
            self._column.addWidget(page)
            QWidget.setTabOrder(self._switch, page)
            splices = self.model.paced_changes(partial(call_later, page))
            dispose_with(page, splices.subscribe(page.apply))
        self._draw(self.model.state)

    @override
    def _restyle(self) -> None:
        if self._page:
            self._page.restyle(self._look)


class _FittedPage(Page):
    def __init__(self, look: Look, say: Translator, name: str) -> None:
        super().__init__(look, say, name, (0, 4, 0, 8))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        # Qt would scroll to the cursor, which the text has pushed to the end.
        self.moveCursor(QTextCursor.MoveOperation.Start)
        super().showEvent(event)

    @override
    def sizeHint(self) -> QSize:
        most = _MOST_LINES * self.fontMetrics().height()
        return QSize(0, min(ceil(self.document().size().height()), most))

    @override
    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)
