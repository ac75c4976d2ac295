"""The window: where each part goes, and what it follows."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QPlainTextEdit, QPushButton, QVBoxLayout, QWidget

from chat import cards, transcript, wording
from chat.qt.options import Options
from chat.qt.stack import CardStack
from chat.qt.text import Label, TextView
from chat.spans import STYLES
from silo_state import qt


class Composer(QPlainTextEdit):
    def __init__(self, chat):
        super().__init__(placeholderText="Enter sends. Shift+Enter starts a new line.")
        self._chat = chat
        self.setTabChangesFocus(True)
        self.setFixedHeight(self.fontMetrics().lineSpacing() * 3 + 16)

    def send(self):
        if self._chat.send(self.toPlainText()):
            self.clear()

    def keyPressEvent(self, event):
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.send()
        else:
            super().keyPressEvent(event)


class Window(QWidget):
    def __init__(self, chat):
        super().__init__()
        self._store = store = chat.store
        log, requests, progress = TextView(), CardStack(max_height=380), CardStack()
        composer, send, stop = Composer(chat), QPushButton("Send"), QPushButton("Stop")
        note, status = Label(), Label()
        note.setStyleSheet(f"color: {STYLES['error'].colour}")
        send.clicked.connect(lambda: composer.send())
        stop.clicked.connect(lambda: chat.stop())
        self._arrange(
            [log, requests, note, _row(composer, _column(send, stop)), status],
            [Options(chat), progress],
        )
        composer.setFocus()

        for subscription in (
            qt.attach(store),
            transcript.follow(store, log),
            store.select(wording.title).subscribe(self.setWindowTitle),
            store.select(wording.status_line).subscribe(status.setText),
            store.select(wording.can_stop).subscribe(stop.setEnabled),
            store.select(partial(cards.requests, chat)).subscribe(requests.show_cards),
            store.select(partial(cards.progress, chat, self._open)).subscribe(progress.show_cards),
            chat.note.subscribe(lambda text: (note.setText(text), note.setVisible(bool(text)))),
        ):
            qt.dispose_with(self, subscription)

    def _arrange(self, main, side):
        sidebar = _column(*side)
        sidebar.setFixedWidth(280)
        layout = QHBoxLayout(self)
        layout.addWidget(_column(*main))
        layout.addWidget(sidebar)
        self.resize(920, 660)

    def _open(self, subagent_id):
        view = TextView()
        view.setParent(self, Qt.WindowType.Window)
        view.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        view.setWindowTitle(wording.worker_name(self._store.snapshot, subagent_id))
        qt.dispose_with(view, transcript.follow(self._store, view, subagent_id))
        view.resize(560, 440)
        view.show()


def _box(layout_type, *widgets):
    box = QWidget()
    layout = layout_type(box)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, isinstance(widget, TextView))
    return box


_row, _column = partial(_box, QHBoxLayout), partial(_box, QVBoxLayout)
