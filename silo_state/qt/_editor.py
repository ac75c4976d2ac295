"""The text of a prompt: its keys, its completions, and what is pasted or dropped on it."""

from math import ceil

from qtpy.QtCore import QBuffer, QMimeData, Qt, Signal
from qtpy.QtGui import QFocusEvent, QImage, QInputMethodEvent, QKeyEvent, QTextCursor
from qtpy.QtWidgets import QApplication, QListWidget, QTextEdit
from typing_extensions import override

from silo_state.chat import ChatModel
from silo_state.chat._offers import Offer, offers_for
from silo_state.chat._panel_model import translator_of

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
