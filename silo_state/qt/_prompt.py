"""The prompt box, with what is queued and what is attached."""

from functools import partial

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QMouseEvent, QPalette, QPixmap
from qtpy.QtWidgets import QFileDialog, QFrame, QLabel, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state._phrases import Translator
from silo_state.chat import Card, ChatModel, ChatState, Span
from silo_state.qt._card_list import CardList
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._editor import Editor
from silo_state.qt._layouts import CappedScrollArea, Flow, column, row
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._pictures import decoded
from silo_state.qt._plain import Button, Label, mark, perform

_THUMBNAIL = QSize(64, 36)


class PromptBox(ChatWidget):
    """Enter sends, Shift+Enter breaks the line, and `/` offers the agent's commands.

    `@` offers the model's `mentions`. Escape stops the agent, and Up recalls earlier prompts.
    Files and images can be picked, pasted or dropped. Queued prompts are listed above it.
    """

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        box, queued, self._chips, gap = _Box(), QWidget(), QWidget(), QWidget()
        box.setObjectName("box")
        self._queue = CappedScrollArea(queued, 6, self._say("Queued prompts"))
        self._editor = editor = Editor(self.model)
        box.setFocusProxy(editor)
        editor.focused.connect(partial(mark, box, "focused"))
        attach = Button(
            "+ " + self._say("Attach"),
            self._choose_files,
            "flat",
            self._say("Attach files or images"),
        )
        attach.setAccessibleName(self._say("Attach"))
        self._stop = Button(self._say("Stop"), self.model.cancel)
        self._send = Button(
            self._say("Send"),
            editor.send,
            "primary",
            self._say("Enter sends; Shift+Enter breaks a line"),
        )
        buttons = row(attach, gap, self._stop, self._send, grows=gap)
        column(box, self._chips, editor.offers, editor, buttons, spacing=2, margins=(7, 6, 7, 7))
        column(self._body, self._queue, box, spacing=6)
        chip = partial(_chip, say=self._say)
        self._queued = CardList(column(queued, spacing=3), chip, self._queue)
        self._attached = CardList(Flow(self._chips, spacing=4), chip, editor)
        self.setFocusProxy(editor)
        self._restyle()
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._queued.draw(state.queued)
        self._queue.setVisible(bool(state.queued))
        self._attached.draw(state.attachments)
        self._chips.setVisible(bool(state.attachments))
        self._editor.setPlaceholderText(state.placeholder)
        self._editor.follow_draft()
        self._send.setEnabled(state.can_send and bool(state.draft or state.attachments))
        if self._stop.hasFocus() and not state.can_stop:
            self.setFocus()
        self._stop.setVisible(state.can_stop)

    @override
    def _restyle(self) -> None:
        palette = self._editor.palette()
        palette.setColor(QPalette.ColorRole.PlaceholderText, self._look["dim"])
        self._editor.setPalette(palette)

    def _choose_files(self) -> None:
        # Not the static function, whose own event loop could outlive this widget.
        dialog = QFileDialog(self, self._say("Attach"))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self._attach)
        dialog.open()

    def _attach(self, paths: list[str]) -> None:
        for path in paths:
            self.model.attach_file(path)


class _Box(QFrame):
    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()


def _thumbnails(card: Card, say: Translator) -> list[QLabel]:
    labels = []
    for each in card.detail:
        if picture := decoded(each.image, _THUMBNAIL, density=2):
            label = QLabel()
            label.setAccessibleName(say("Thumbnail"))
            label.setPixmap(QPixmap.fromImage(picture[0]))
            label.setScaledContents(True)
            label.setFixedSize(picture[1])
            labels.append(label)
    return labels


def _chip(card: Card, say: Translator) -> QWidget:
    title = Label(Span(card.title), "small")
    status = [Label(card.status, "small")] if card.status.text else []
    buttons = [Button(each.label, partial(perform, each), "flat") for each in card.actions]
    for button in buttons:
        button.setAccessibleDescription(card.title)
    for label in status:
        label.setMinimumWidth(label.sizeHint().width())
    chip = row(*_thumbnails(card, say), *status, title, *buttons, grows=title, margins=(9, 2, 3, 2))
    chip.setObjectName("chip")
    return chip
