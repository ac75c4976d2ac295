"""`PromptBox`: the text of a prompt, with what is queued and what is attached."""

from functools import partial
from math import ceil

from qtpy import QtGui
from qtpy.QtCore import QBuffer, QMimeData, QSize, Qt, Signal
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
from silo_state.chat import Action, Card, ChatModel, ChatState, PromptKeys, Span, Translator
from silo_state.qt import _widgets as widgets
from silo_state.qt._attach import call_later
from silo_state.qt._typesetter import decoded

_KEYS: dict[int, str] = {
    **dict.fromkeys(widgets.ENTER, "enter"),
    Qt.Key.Key_Escape: "escape",
    Qt.Key.Key_Up: "up",
    Qt.Key.Key_Down: "down",
}
_MOST_LINES = 10
_THUMBNAIL = QSize(64, 36)


class _Editor(QTextEdit):
    """Its owner places `offers`, the list of commands or paths, which never has the focus."""

    focused = Signal(bool)

    def __init__(self, model: ChatModel) -> None:
        super().__init__()
        self._model = model
        self._draft = ""  # As the model and this box last agreed on it.
        self._composition = ""
        self._offered: tuple[str, ...] = ()
        self.keys = PromptKeys(model, self._draw_offers, self._complete)
        self.setAccessibleName(model.say("Prompt"))
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        # A bar that came with a long paste would have it laid out twice.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setEnabled(False)
        self.verticalScrollBar().rangeChanged.connect(self._offer_scrolling)
        self.offers = QListWidget(self)
        self.offers.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.offers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.offers.hide()
        self.offers.clicked.connect(self._take)
        self.textChanged.connect(self._report)
        self.cursorPositionChanged.connect(self._moved)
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
        cursor = QtGui.QTextCursor(self.document())
        if new.endswith(old):
            cursor.insertText(new.removesuffix(old))
        else:
            cursor.select(QtGui.QTextCursor.SelectionType.Document)
            cursor.insertText(new)
            self.setTextCursor(cursor)
            self._report()  # What is offered depends on the cursor.

    @override
    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        key, move = _KEYS.get(event.key(), ""), QtGui.QTextCursor.MoveOperation
        is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        is_at_edge = not self.textCursor().movePosition(move.Up if key == "up" else move.Down)
        if self._composition and key in ("enter", "escape"):
            return  # It belongs to the input method.
        if is_shifted and key == "enter":
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif is_shifted or not self.keys.press(key, is_at_edge=is_at_edge):
            super().keyPressEvent(event)

    @override
    def focusNextPrevChild(self, forward: bool) -> bool:
        return (forward and self.keys.press("tab")) or super().focusNextPrevChild(forward)

    @override
    def inputMethodEvent(self, event: QtGui.QInputMethodEvent) -> None:
        self._composition = event.preeditString()
        super().inputMethodEvent(event)
        self._report()

    @override
    def focusInEvent(self, event: QtGui.QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit(True)

    @override
    def focusOutEvent(self, event: QtGui.QFocusEvent) -> None:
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
            QtGui.QImage(source.imageData()).save(file, "PNG")  # type: ignore[call-overload]
            self._model.attach_image(bytes(file.data().data()))
        super().insertFromMimeData(source)  # A spreadsheet's cells come as an image and as text.

    def _report(self) -> None:
        """What is being composed is in view, and so is part of the draft."""
        text = self.document().toRawText()  # `toPlainText` would change a no-break space.
        if self._composition:
            at = len(self._before_cursor().selectedText())  # Qt counts an emoji as two.
            text = text[:at] + self._composition + text[at:]
        self._draft = self._model.draft = text.replace("\N{PARAGRAPH SEPARATOR}", "\n")
        self.keys.edited(self._typed_before_cursor())

    def _before_cursor(self) -> QtGui.QTextCursor:
        before = self.textCursor()
        before.clearSelection()
        before.setPosition(0, QtGui.QTextCursor.MoveMode.KeepAnchor)
        return before

    def _typed_before_cursor(self) -> str:
        return self._before_cursor().selectedText().replace("\N{PARAGRAPH SEPARATOR}", "\n")

    def _moved(self) -> None:
        if self._offered:
            self.keys.moved(self._typed_before_cursor())

    def _finish_composing(self) -> None:
        if self._composition and self.hasFocus():
            QApplication.inputMethod().commit()
        if self._composition:  # Not every input method commits when it is asked to.
            event = QtGui.QInputMethodEvent()
            event.setCommitString(self._composition)
            if self.hasFocus():
                QApplication.inputMethod().reset()
            if self._composition:  # And some do so when they are reset.
                self.inputMethodEvent(event)

    def _fit(self) -> None:
        document, line = self.document(), self.fontMetrics().lineSpacing()
        height = most = _MOST_LINES * line
        if document.blockCount() < _MOST_LINES:  # Asking for its size lays all of it out.
            height = max(ceil(document.size().height()), line + 8)
        self.setFixedHeight(min(height, most))

    def _offer_scrolling(self, _: int, most: int) -> None:
        self.verticalScrollBar().setEnabled(most > 0)

    def _draw_offers(self, name: str, lines: tuple[str, ...], chosen: int) -> None:
        offers = self.offers
        if lines != self._offered:
            self._offered = lines
            offers.clear()
            offers.addItems(lines)
        offers.setAccessibleName(name)
        offers.setCurrentRow(chosen)
        offers.setFixedHeight(min(len(lines), 6) * max(0, offers.sizeHintForRow(0)) + 2)
        offers.setVisible(bool(lines))

    def _take(self) -> None:
        self.keys.take(self.offers.currentRow())

    def _complete(self, text: str) -> None:
        cursor = self._before_cursor()
        cursor.insertText(text)
        self.setTextCursor(cursor)


class PromptBox(widgets.ChatWidget):
    """Enter sends, Shift+Enter breaks the line, and `/` offers the agent's commands.

    `@` offers the model's `mentions`. Escape stops the agent, and Up recalls earlier prompts.
    Files and images can be picked, pasted or dropped. Queued prompts are listed above it.
    """

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        box, queued, self._chips, gap = QFrame(), QWidget(), QWidget(), QWidget()
        box.setObjectName("box")
        self._queue = widgets.CappedScrollArea(queued, 6, self._say("Queued prompts"))
        self._editor = editor = _Editor(self.model)
        box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # First, or the editor would get it too.
        box.setFocusProxy(editor)
        editor.focused.connect(partial(widgets.mark, box, "focused"))
        say = self._say
        choose = Action(f"+ {say('Attach')}", self._choose_files, say("Attach files or images"))
        attach = widgets.Button(choose, "flat", say("Attach"))
        self._stop = widgets.Button(Action(say("Stop"), self.model.cancel))
        send = Action(say("Send"), editor.send, say("Enter sends; Shift+Enter breaks a line"))
        self._send = widgets.Button(send, "primary")
        buttons = widgets.row(attach, gap, self._stop, self._send, grows=gap)
        widgets.column(
            box, self._chips, editor.offers, editor, buttons, spacing=2, margins=(7, 6, 7, 7)
        )
        widgets.column(self._body, self._queue, box, spacing=6)
        chip = partial(_chip, say=self._say)
        self._queued = widgets.CardList(widgets.column(queued, spacing=3), chip, self._queue)
        self._attached = widgets.CardList(widgets.Flow(self._chips, spacing=4), chip, editor)
        self._is_adding_chips = False
        self.setFocusProxy(editor)
        self._restyle()
        self._watch(self._draw)

    def _draw(self, state: ChatState) -> None:
        self._queued.draw(state.queued)
        self._queue.setVisible(bool(state.queued))
        if not self._is_adding_chips:
            self._add_chip()
        self._editor.setPlaceholderText(state.placeholder)
        self._editor.follow_draft()
        self._send.setEnabled(state.can_send and bool(state.draft or state.attachments))
        if self._stop.hasFocus() and not state.can_stop:
            self.setFocus()
        self._stop.setVisible(state.can_stop)

    def _add_chip(self) -> None:
        """One in each turn of the event loop, since many files may be picked at once."""
        cards, drawn = self.model.state.attachments, {card.key for card in self._attached.cards}
        known = sum(card.key in drawn for card in cards)
        self._is_adding_chips = known < len(cards)
        if self._is_adding_chips:
            call_later(self, self._add_chip)
        self._attached.draw(cards[: known + 1])
        self._chips.setVisible(bool(cards))

    @override
    def _uses(self, event: QtGui.QKeyEvent) -> bool:
        is_the_editors = self._editor.keys.uses(_KEYS.get(event.key(), ""))
        return (self._editor.hasFocus() and is_the_editors) or super()._uses(event)

    @override
    def _restyle(self) -> None:
        palette = self._editor.palette()
        palette.setColor(QtGui.QPalette.ColorRole.PlaceholderText, self._look["dim"])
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


def _thumbnails(card: Card, say: Translator) -> list[QLabel]:
    labels = []
    for each in card.detail:
        if picture := decoded(each.image, _THUMBNAIL, density=2):
            label = QLabel()
            label.setAccessibleName(say("Thumbnail"))
            label.setPixmap(QtGui.QPixmap.fromImage(picture[0]))
            label.setScaledContents(True)
            label.setFixedSize(picture[1])
            labels.append(label)
    return labels


def _chip(card: Card, say: Translator) -> QWidget:
    title = widgets.Label(Span(card.title), "small")
    status = [widgets.Label(card.status, "small")] if card.status.text else []
    buttons = widgets.buttons_of(card)
    for label in status:
        label.setMinimumWidth(label.sizeHint().width())
    chip = widgets.row(
        *_thumbnails(card, say), *status, title, *buttons, grows=title, margins=(9, 2, 3, 2)
    )
    chip.setObjectName("chip")
    return chip
