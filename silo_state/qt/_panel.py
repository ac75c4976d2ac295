"""`ChatPanel`: all the parts in one column."""

from collections.abc import Callable

from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtGui import QKeyEvent, QPalette, QResizeEvent
from qtpy.QtWidgets import QWidget
from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import Location, SessionStore
from silo_state.chat import ChatModel
from silo_state.chat._panel_model import panel_model, translator_of
from silo_state.qt._change_list import ChangeList
from silo_state.qt._find_bar import FindBar
from silo_state.qt._layouts import column
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._options import OptionBar
from silo_state.qt._prompt import PromptBox
from silo_state.qt._requests import RequestArea
from silo_state.qt._sections import PlanList, WorkerList
from silo_state.qt._status import StatusLine, TitleBar
from silo_state.qt._transcript import TranscriptView

_WIDEST = 62  # In the font's size. Longer lines are hard to read.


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
        model = panel_model(store, on_location)
        self.model: ChatModel = model
        """The model that it draws: the one that it was given, or its own for a store."""
        if model is not store:
            dispose_with(self, Disposable(model.dispose))
        say = translator_of(model)
        self.setAccessibleName(say("Chat"))
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        above = TitleBar(model), FindBar(model, self)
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
        if event.key() == Qt.Key.Key_Escape and not self.hasFocus():
            self.setFocus()
        else:
            super().keyPressEvent(event)

    @override
    def event(self, event: QEvent) -> bool:
        """Acknowledge what happened while it was hidden, or the user was in another window."""
        if event.type() in (QEvent.Type.Show, QEvent.Type.WindowActivate):
            self._acknowledge_if_seen()
        return super().event(event)

    def _acknowledge_if_seen(self) -> None:
        if self.isActiveWindow() and not self.visibleRegion().isEmpty():
            self.model.acknowledge()
