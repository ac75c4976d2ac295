"""`ChatPanel`: all the parts in one column, with the lines around them and the find bar."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QEvent, QObject, QSize, Qt, QTimer
from qtpy.QtGui import QKeyEvent, QKeySequence, QPalette, QResizeEvent
from qtpy.QtWidgets import QLineEdit, QWidget
from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import Location, SessionStore
from silo_state.chat import Action, ChatModel, ChatState, Span
from silo_state.qt._attach import call_later, dispose_with
from silo_state.qt._lists import ChangeList, OptionBar, PlanList, WorkerList
from silo_state.qt._page import TranscriptView
from silo_state.qt._prompt import PromptBox
from silo_state.qt._requests import RequestArea
from silo_state.qt._widgets import ENTER, Button, ChatWidget, Label, column, row

_TICK_MS = 500
_WIDEST = 62  # In the font's size. Longer lines are hard to read.


class TitleBar(ChatWidget):
    """The title of the session, or of the worker that is shown, and the count of workers."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._title, self._badge = Label(style="title"), Label(style="badge")
        line = row(self._title, self._badge, grows=self._title, margins=(12, 7, 12, 8))
        line.setObjectName("header")
        self._title.setMinimumHeight(self._look.size + 10)  # As tall with a badge as without.
        column(self._body, line)
        self._watch(self._draw)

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
        self._watch(self._draw)

    def _draw(self, state: ChatState) -> None:
        self._draw_status()
        self._usage.draw(Span(state.usage, ("dim",)))
        if state.working_since is None:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start(_TICK_MS)

    def _draw_status(self) -> None:
        self._status.draw(self.model.state.timed_status())


class _FindBar(ChatWidget):
    """It is hidden until the keys are pressed anywhere in `panel`."""

    def __init__(self, model: ChatModel, panel: QWidget) -> None:
        super().__init__(model, panel)
        self._panel = panel
        self._box, self._matches = QLineEdit(), Label(style="small")
        self._box.setPlaceholderText(self._say("Find"))
        self._box.setAccessibleName(self._say("Find"))
        self._box.textEdited.connect(lambda _: self._step())
        actions = (
            Action("↑", partial(self._step, True), self._say("Previous match")),
            Action("↓", self._step, self._say("Next match")),
            Action("✕", self._close, self._say("Stop finding")),
        )
        buttons = [Button(each, "flat", each.hint) for each in actions]
        line = row(self._box, self._matches, *buttons, grows=self._box, margins=(12, 6, 8, 2))
        column(self._body, line)
        panel.installEventFilter(self)
        self.hide()
        self._watch(self._draw)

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
        if event.key() in ENTER:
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


class ChatPanel(QWidget):
    """A whole chat with an agent, drawn from its `model`, a `ChatModel`.

    It attaches the store until it is destroyed, and never closes it. `on_location` is given each
    file location that the user clicks. Escape goes back to the prompt box, and there it stops the
    agent. While it shows in the active window, it calls `model.acknowledge`.
    """

    def __init__(
        self,
        store: ChatModel | SessionStore,
        parent: QWidget | None = None,
        *,
        on_location: Callable[[Location], object] | None = None,
    ) -> None:
        super().__init__(parent)
        model = ChatModel.of(store, on_location)
        self.model: ChatModel = model
        """The model that it draws: the one that it was given, or its own for a store."""
        if model is not store:
            dispose_with(self, Disposable(model.dispose))
        self.setAccessibleName(model.say("Chat"))
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        above = TitleBar(model), _FindBar(model, self)
        transcript, prompt, below = TranscriptView(model), PromptBox(model), QWidget()
        lists = PlanList(model), WorkerList(model), ChangeList(model), RequestArea(model)
        options, status = OptionBar(model), StatusLine(model)
        transcript.setMinimumHeight(1)  # A request needs the room more.
        options.setContentsMargins(1, 4, 0, 0)
        column(below, *lists, prompt, options, status, margins=(12, 4, 12, 6))
        column(self, *above, transcript, below).setStretchFactor(transcript, 1)
        self.setFocusProxy(prompt)
        if parent is None:
            self.resize(self.sizeHint())  # Or Qt would open it only as tall as its parts ask.
            self.setFocus()
        dispose_with(self, model.on_state_changed.subscribe(lambda _: self._acknowledge_if_seen()))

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
        if self._is_way_back(event):
            self.setFocus()
        else:
            super().keyPressEvent(event)

    @override
    def event(self, event: QEvent) -> bool:
        """Acknowledge what happened while it was hidden, or the user was in another window."""
        if event.type() == QEvent.Type.ShortcutOverride and self._is_way_back(event):
            event.accept()
            return True
        if event.type() in (QEvent.Type.Show, QEvent.Type.WindowActivate):
            self._acknowledge_if_seen()
        return super().event(event)

    def _is_way_back(self, event: QEvent) -> bool:
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        return is_escape and not self.hasFocus()

    def _acknowledge_if_seen(self) -> None:
        if self.isActiveWindow() and not self.visibleRegion().isEmpty():
            self.model.acknowledge()
