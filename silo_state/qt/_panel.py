"""`ChatPanel`: all the parts in one column."""

from collections.abc import Callable

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QKeyEvent, QPalette, QResizeEvent
from qtpy.QtWidgets import QWidget
from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import Location, SessionStore
from silo_state.chat import ChatModel, ChatState, Span
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import column, row
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._options import OptionBar
from silo_state.qt._plain import Label
from silo_state.qt._prompt import PromptBox
from silo_state.qt._requests import RequestArea
from silo_state.qt._sections import PlanList, WorkerList
from silo_state.qt._transcript import TranscriptView

_WIDEST = 62  # In the font's size. Longer lines are hard to read.


class ChatPanel(QWidget):
    """A whole chat with an agent, drawn from its `model`, a `ChatModel`.

    It attaches the store until it is destroyed, and never closes it. `on_location` is given each
    file location that the user clicks. Escape goes back to the prompt box, and there it stops the
    agent.
    """

    def __init__(
        self,
        store: SessionStore,
        parent: QWidget | None = None,
        *,
        on_location: Callable[[Location], object] | None = None,
    ) -> None:
        super().__init__(parent)
        model = ChatModel(store, on_location=on_location)
        self.model: ChatModel = model
        """The model that it draws."""
        dispose_with(self, Disposable(model.dispose))
        self.setAccessibleName("Chat")
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        transcript, prompt, below = TranscriptView(model), PromptBox(model), QWidget()
        lists = PlanList(model), WorkerList(model), RequestArea(model)
        options, status = OptionBar(model), _StatusLine(model)
        transcript.setMinimumHeight(1)  # A request needs the room more.
        options.setContentsMargins(1, 4, 0, 0)
        column(below, *lists, prompt, options, status, margins=(12, 4, 12, 6))
        column(self, _Header(model), transcript, below).setStretchFactor(transcript, 1)
        self.setFocusProxy(prompt)
        if parent is None:
            self.resize(self.sizeHint())  # Or Qt would open it only as tall as its parts ask.
            self.setFocus()

    @override
    def sizeHint(self) -> QSize:
        """`QWidget.sizeHint`."""
        return QSize(640, 760)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keep the column in the middle when there is more room than it needs."""
        spare = max(0, self.width() - _WIDEST * self.fontInfo().pixelSize()) // 2
        self.setContentsMargins(spare, 0, spare, 0)

    @override
    def minimumSizeHint(self) -> QSize:
        """`QWidget.minimumSizeHint`."""
        return QSize(280, super().minimumSizeHint().height())

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Take Escape back to the prompt box."""
        if event.key() == Qt.Key.Key_Escape and not self.hasFocus():
            self.setFocus()
        else:
            super().keyPressEvent(event)


class _Header(ChatWidget):
    def __init__(self, model: ChatModel) -> None:
        super().__init__(model)
        self._title, self._badge = Label(style="title"), Label(style="badge")
        line = row(self._title, self._badge, grows=self._title, margins=(12, 7, 12, 8))
        line.setObjectName("header")
        self._title.setMinimumHeight(self._look.size + 10)  # As tall with a badge as without.
        column(self._body, line)
        dispose_with(self, model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._title.draw(Span(state.title))
        self._badge.draw(Span(state.badge))
        self._badge.setMinimumWidth(self._badge.sizeHint().width())
        self._badge.setVisible(bool(state.badge))


class _StatusLine(ChatWidget):
    def __init__(self, model: ChatModel) -> None:
        super().__init__(model)
        self._status, self._usage = Label(style="small"), Label(style="small")
        column(self._body, row(self._status, self._usage, grows=self._status, margins=(8, 2, 8, 0)))
        dispose_with(self, model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._status.draw(state.status)
        self._usage.draw(Span(state.usage, ("dim",)))
