"""The lines above and below a chat, which say what it is and how it stands."""

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from silo_state import SessionStore
from silo_state.chat import ChatModel, ChatState, Span
from silo_state.chat._attention import time_so_far
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import column, row
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._plain import Label

_TICK_MS = 500


class TitleBar(ChatWidget):
    """The title of the session, or of the worker that is shown, and the count of workers."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._title, self._badge = Label(style="title"), Label(style="badge")
        line = row(self._title, self._badge, grows=self._title, margins=(12, 7, 12, 8))
        line.setObjectName("header")
        self._title.setMinimumHeight(self._look.size + 10)  # As tall with a badge as without.
        column(self._body, line)
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._title.draw(Span(state.title))
        self._badge.draw(Span(state.badge))
        self._badge.setMinimumWidth(self._badge.sizeHint().width())
        self._badge.setVisible(bool(state.badge))


class StatusLine(ChatWidget):
    """What the agent is doing and for how long, how full its context is, and the cost."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._status, self._usage = Label(style="small"), Label(style="small")
        column(self._body, row(self._status, self._usage, grows=self._status, margins=(8, 2, 8, 0)))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._draw_status)
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._draw_status()
        self._usage.draw(Span(state.usage, ("dim",)))
        if state.working_since is None:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start(_TICK_MS)

    def _draw_status(self) -> None:
        state = self.model.state
        text = f"{state.status.text} {time_so_far(state.working_since)}".rstrip()
        self._status.draw(Span(text, state.status.styles))
