"""`PromptBox`: the text of a prompt, with what is queued and what is attached."""

from functools import partial
from math import ceil

from qtpy.QtCore import QBuffer, QMimeData, QSize, Qt, Signal
from qtpy.QtGui import (
    QFocusEvent,
    QImage,
    QInputMethodEvent,
    QKeyEvent,
    QMouseEvent,
    QPalette,
    QPixmap,
    QTextCursor,
)
from qtpy.QtWidgets import (
    QApplication,
    QFileDialog,
    QFrame,
    QLabel,
    QListWidget,
    QTextEdit,
    QWidget,
)
from typing_extensions import override

from silo_state import SessionStore
from silo_state._state.views.phrases import Translator
from silo_state.chat import Card, ChatModel, ChatState, Span
from silo_state.chat._model import translator_of
from silo_state.chat._prompt.keys import Offer, offers_for
from silo_state.qt._attach import dispose_with
from silo_state.qt._lists import CardList
from silo_state.qt._typesetter import decoded
from silo_state.qt._widgets import (
    Button,
    CappedScrollArea,
    ChatWidget,
    Flow,
    Label,
    column,
    mark,
    perform,
    row,
)

_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
# How far back each arrow goes among earlier prompts, once the cursor can go no further that way.
_ARROWS: dict[int, tuple[int, QTextCursor.MoveOperation]] = {
    Qt.Key.Key_Up: (1, QTextCursor.MoveOperation.Up),
    Qt.Key.Key_Down: (-1, QTextCursor.MoveOperation.Down),
}


class Editor(QTextEdit):
    """Its owner places `offers`, the list of commands or paths, which never has the focus."""

    focused = Signal(bool)

    def __init__(self, model: ChatModel) -> None:
        super().__init__()
        self._model = model
        self._say = translator_of(model)
        self._draft = ""  # As the model and this box last agreed on it.
        self._composition = ""
        self._offered: tuple[Offer, ...] = ()
        self._offered_for = ""  # What was before the cursor then.
        self.setAccessibleName(self._say("Prompt"))
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        self.offers = QListWidget(self)
        self.offers.setAccessibleName(self._say("Commands"))
        self.offers.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.offers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.offers.hide()
        self.offers.clicked.connect(self._complete)
        self.textChanged.connect(self._report)
        self.cursorPositionChanged.connect(self._drop_stale_offers)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def send(self) -> None:
        self._finish_composing()
        self._model.send(self._draft)

    def follow_draft(self) -> None:
        """Text that is put in front leaves the user's cursor and selection where they are."""
        old, new = self._draft, self._model.draft
        if new == old:
            return
        self._finish_composing()
        cursor = QTextCursor(self.document())
        if new.endswith(old):
            cursor.insertText(new.removesuffix(old))
        else:
            cursor.select(QTextCursor.SelectionType.Document)
            cursor.insertText(new)
            self.setTextCursor(cursor)
            self._report()  # What is offered depends on the cursor.

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, offers = event.key(), self.offers
        if self._composition and key in _ENTER:
            return  # It belongs to the input method.
        if key in _ENTER and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif key in _ENTER and self._offered and not self._chosen().is_typed_out:
            self._complete()
        elif key in _ENTER:
            self.send()
        elif self._offered and key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            step = 1 if key == Qt.Key.Key_Down else -1
            offers.setCurrentRow((offers.currentRow() + step) % offers.count())
        elif self._offered and key == Qt.Key.Key_Escape:
            self._offer(())
        elif key == Qt.Key.Key_Escape and self._model.state.can_stop and not self._composition:
            self._model.cancel()
        elif not self._recall(event):
            super().keyPressEvent(event)

    @override
    def focusNextPrevChild(self, forward: bool) -> bool:
        if forward and self._offered:
            self._complete()
            return True
        return super().focusNextPrevChild(forward)

    @override
    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composition = event.preeditString()
        super().inputMethodEvent(event)
        self._report()

    @override
    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit(True)

    @override
    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.focused.emit(False)

    @override
    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or source.hasUrls() or source.hasText()

    @override
    def insertFromMimeData(self, source: QMimeData) -> None:
        if files := [url.toLocalFile() for url in source.urls() if url.isLocalFile()]:
            for path in files:
                self._model.attach_file(path)
            return
        if source.hasImage():
            file = QBuffer()
            QImage(source.imageData()).save(file, "PNG")  # type: ignore[call-overload]
            self._model.attach_image(bytes(file.data().data()))
        super().insertFromMimeData(source)  # A spreadsheet's cells come as an image and as text.

    def _recall(self, event: QKeyEvent) -> bool:
        if event.key() not in _ARROWS or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            return False
        steps, move = _ARROWS[event.key()]
        if self.textCursor().movePosition(move) or not self._model.recall(steps):
            return False
        self._offer(())  # Or a recalled command would take the arrows for its list.
        return True

    def _report(self) -> None:
        """What is being composed is in view, and so is part of the draft."""
        text = self.document().toRawText()  # `toPlainText` would change a no-break space.
        if self._composition:
            at = len(self._before_cursor().selectedText())  # Qt counts an emoji as two.
            text = text[:at] + self._composition + text[at:]
        self._draft = self._model.draft = text.replace("\N{PARAGRAPH SEPARATOR}", "\n")
        self._offered_for = self._typed_before_cursor()
        self._offer(offers_for(self._model, self._offered_for))

    def _before_cursor(self) -> QTextCursor:
        before = self.textCursor()
        before.clearSelection()
        before.movePosition(QTextCursor.MoveOperation.Start, QTextCursor.MoveMode.KeepAnchor)
        return before

    def _typed_before_cursor(self) -> str:
        return self._before_cursor().selectedText().replace("\N{PARAGRAPH SEPARATOR}", "\n")

    def _drop_stale_offers(self) -> None:
        if self._offered and self._typed_before_cursor() != self._offered_for:
            self._offer(())

    def _finish_composing(self) -> None:
        if self._composition and self.hasFocus():
            QApplication.inputMethod().commit()
        if self._composition:  # Not every input method commits when it is asked to.
            event = QInputMethodEvent()
            event.setCommitString(self._composition)
            if self.hasFocus():
                QApplication.inputMethod().reset()
            if self._composition:  # And some do so when they are reset.
                self.inputMethodEvent(event)

    def _fit(self) -> None:
        line = self.fontMetrics().lineSpacing()
        self.setFixedHeight(min(max(ceil(self.document().size().height()), line + 8), 10 * line))

    def _offer(self, offered: tuple[Offer, ...]) -> None:
        self._offered, offers = offered, self.offers
        if offered:
            offers.setAccessibleName(
                self._say("Commands") if offered[0].is_command else self._say("Paths")
            )
        offers.clear()
        offers.addItems([each.label for each in offered])
        offers.setCurrentRow(0)
        offers.setFixedHeight(min(len(offered), 6) * max(0, offers.sizeHintForRow(0)) + 2)
        offers.setVisible(bool(offered))

    def _chosen(self) -> Offer:
        return self._offered[self.offers.currentRow()]

    def _complete(self) -> None:
        text = self._chosen().take()
        cursor = self._before_cursor()
        cursor.insertText(text)
        self.setTextCursor(cursor)
        self._offer(())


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
