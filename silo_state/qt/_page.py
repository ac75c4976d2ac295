"""The transcript: a read-only page, whose actions answer to the mouse and the keyboard."""

from collections.abc import Mapping
from functools import partial

from qtpy import QtGui
from qtpy.QtCore import QByteArray, QEvent, QMimeData, QPoint, QRectF, QSize, Qt, QUrl
from qtpy.QtWidgets import QApplication, QMenu, QTextBrowser, QTextEdit, QToolTip, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel, ChatState, Splice, Translator
from silo_state.qt import _formats as formats
from silo_state.qt._attach import call_later, dispose_with, plain_tooltip
from silo_state.qt._typesetter import Typesetter
from silo_state.qt._widgets import Button, ChatWidget, Look, column, discard, perform, row

_KEEP = QtGui.QTextCursor.MoveMode.KeepAnchor
_WHEEL_NOTCH = 120
_SMALLEST_TEXT, _LARGEST_TEXT = 8, 40
# Tables and images are fitted to the width in steps, since each step draws them again.
_WIDTH_STEP = 20


def _paint_backdrop(
    painter: QtGui.QPainter, block: QtGui.QTextBlock, bottom: int, overflow: int, look: Look
) -> None:
    """From `block` until the document's `bottom` is passed. Code is wider by `overflow`."""
    document = block.document()
    margins = document.rootFrame().frameFormat()
    edge, right = margins.leftMargin(), document.textWidth() - margins.rightMargin()
    boxes: list[list[tuple[str, QRectF]]] = []
    above, quoted = 0.0, 0
    while block.isValid() and above <= bottom:
        shape = block.blockFormat()
        kind, quote = shape.stringProperty(formats.KIND), shape.intProperty(formats.QUOTE)
        line = document.documentLayout().blockBoundingRect(block)
        line.setLeft(edge + shape.intProperty(formats.LEFT))
        line.setRight(right + overflow if kind in formats.CODE else right)
        for depth in range(quote):
            top = above if depth < quoted else line.top()
            bar = QRectF(edge + depth * formats.QUOTE_STEP, top, 3, line.bottom() - top)
            painter.fillRect(bar, look["border"])
        if kind == "rule":
            painter.fillRect(_hairline(line, line.center().y()), look["border"])
        elif kind in formats.PADDING:
            if not (boxes and shape.boolProperty(formats.JOINS)):
                boxes.append([])
            boxes[-1].append((kind, line))
        # A table's cells lie side by side, so one may end above the one before it.
        above, quoted, block = line.bottom() if kind else line.top(), quote, block.next()
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    for lines in boxes:
        kind, padding = lines[0][0], formats.PADDING[lines[0][0]]
        outline = QtGui.QPainterPath()
        box = lines[0][1].united(lines[-1][1]).adjusted(0, -padding, 0, padding)
        outline.addRoundedRect(box, 7, 7)
        painter.fillPath(outline, look["surface" if kind in formats.CODE else kind])
        for kind, line in lines:
            if kind in ("added", "removed"):
                painter.fillRect(line.adjusted(0, -1, 0, 1).toRect(), look[kind])
            elif kind == "code_header" and len(lines) > 1:
                painter.fillRect(_hairline(line, line.bottom() + 5), look["border"])


def _hairline(across: QRectF, y: float) -> QRectF:
    return QRectF(across.left(), round(y), across.width(), 1)


def _copied(selection: QtGui.QTextCursor, actions: Mapping[str, Action]) -> QMimeData:
    # Data that Qt made, unlike Python's, can stay on the clipboard while the interpreter exits.
    editor = QTextEdit()
    editor.setUndoRedoEnabled(False)
    document = editor.document()
    cursor = QtGui.QTextCursor(document)
    cursor.beginEditBlock()
    cursor.insertFragment(selection.selection())
    block = document.lastBlock()
    while block.isValid():  # Backwards, so that an edit moves nothing that is yet to be seen.
        previous = block.previous()
        _clean(block, actions)
        block = previous
    if selection.selectionStart() == 0:  # The page's first block is empty.
        _remove_break(document, 0)
    cursor.endEditBlock()
    cursor.select(QtGui.QTextCursor.SelectionType.Document)
    editor.setTextCursor(cursor)
    return editor.createMimeDataFromSelection()


def _clean(block: QtGui.QTextBlock, actions: Mapping[str, Action]) -> None:
    cursor, runs = QtGui.QTextCursor(block), block.textFormats()
    for run in reversed(runs):
        start, ink = block.position() + run.start, run.format
        cursor.setPosition(start)
        cursor.setPosition(start + run.length, _KEEP)
        if ink.hasProperty(formats.COPIED_AS):
            cursor.insertText(ink.stringProperty(formats.COPIED_AS), QtGui.QTextCharFormat())
        elif (action := actions.get(ink.anchorHref())) and action.address:
            ink.setAnchorHref(action.address)
            cursor.setCharFormat(ink)
        elif ink.isAnchor():
            ink.setAnchor(False)
            ink.clearProperty(QtGui.QTextFormat.Property.AnchorHref)
            cursor.setCharFormat(ink)
    was_only_controls = runs and block.length() == 1
    if was_only_controls or block.blockFormat().boolProperty(formats.CONTINUES):
        _remove_break(block.document(), max(0, block.position() - 1))


def _remove_break(document: QtGui.QTextDocument, position: int) -> None:
    if document.characterAt(position) == "\u2029":
        cursor = QtGui.QTextCursor(document)
        cursor.setPosition(position)
        cursor.deleteChar()


class Page(QTextBrowser):
    def __init__(
        self, look: Look, say: Translator, name: str, margins: tuple[int, int, int, int]
    ) -> None:
        super().__init__()
        self._say = say
        self._look = self._unzoomed = look
        self.zoom = 0.0  # In pixels; a touchpad adds fractions.
        self._jump: Button | None = None
        self._is_renewing = False
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setUndoRedoEnabled(False)
        self.setTabStopDistance(look.size * 2.2)
        root = self.document().rootFrame()
        shape = root.frameFormat()
        shape.setLeftMargin(margins[0])
        shape.setTopMargin(margins[1])
        shape.setRightMargin(margins[2])
        shape.setBottomMargin(margins[3])
        root.setFrameFormat(shape)
        self._typesetter = Typesetter(self.document(), look)
        self.anchorClicked.connect(self._clicked)
        self.highlighted.connect(self._hint)
        # Queued, since a page that follows its text is behind only for a moment.
        for signal in self.verticalScrollBar().valueChanged, self.verticalScrollBar().rangeChanged:
            signal.connect(self._offer_jump, Qt.ConnectionType.QueuedConnection)

    def apply(self, splices: tuple[Splice, ...]) -> None:
        for splice in splices:
            self._typesetter.apply(splice)
        self.viewport().update()  # A box reaches past the lines that changed.

    def restyle(self, look: Look) -> None:
        self._unzoomed, self._look = look, look.zoomed(round(self.zoom))
        self._typesetter.restyle(self._look)
        self._renew()

    def _renew(self) -> None:
        """Draw again what is outdated: now around the view, and the rest over later turns."""

        def go_on() -> None:
            self._is_renewing = False
            self._renew()

        middle = self.cursorForPosition(self.viewport().rect().center()).position()
        if splices := self._typesetter.renewals(middle):
            self.apply(splices)
            if not self._is_renewing:
                self._is_renewing = True
                call_later(self, go_on)

    def zoom_to(self, zoom: float) -> None:
        self.zoom = zoom
        if self._unzoomed.size + round(zoom) != self._look.size:
            self.restyle(self._unzoomed)

    def scroll_to_end(self) -> None:
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    @override
    def createMimeDataFromSelection(self) -> QMimeData:
        selection, actions = self.textCursor(), self._typesetter.actions
        start, end = selection.selectionStart(), selection.selectionEnd()
        if not (middle := self._typesetter.words_between(start, end)):
            return _copied(selection, actions)

        def words(start: int, end: int) -> str:
            selection.setPosition(start)
            selection.setPosition(end, _KEEP)
            return _copied(selection, actions).text()

        data = QTextEdit().createMimeDataFromSelection()
        data.setText(words(start, middle[0]) + middle[1] + words(middle[2], end))
        return data

    @override
    def changeEvent(self, event: QEvent) -> None:
        # All the text has a font of its own, but Qt would lay the whole document out again.
        if event.type() != QEvent.Type.FontChange:
            super().changeEvent(event)

    @override
    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        usual = self._unzoomed.size
        wanted = usual + self.zoom + event.angleDelta().y() / _WHEEL_NOTCH
        self.zoom_to(min(max(wanted, _SMALLEST_TEXT), max(usual, _LARGEST_TEXT)) - usual)
        event.accept()

    @override
    def loadResource(self, type: int, name: QUrl | str) -> QByteArray:
        return QByteArray()  # Given `None`, Qt would look for a file.

    @override
    def focusNextPrevChild(self, forward: bool) -> bool:
        has_moved, cursor = super().focusNextPrevChild(forward), self.textCursor()
        if self.hasFocus():
            cursor.setPosition(cursor.selectionEnd())
            self._hint(QUrl(cursor.charFormat().anchorHref()))
        return has_moved

    @override
    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        top = self.verticalScrollBar().value()
        # From well outside the view, so that a box that is cut there has no corners.
        first = self.cursorForPosition(QPoint(0, max(-top, -40))).block()
        with QtGui.QPainter(self.viewport()) as painter:
            painter.translate(-self.horizontalScrollBar().value(), -top)
            bottom = top + self.viewport().height() + 40
            _paint_backdrop(
                painter, first, bottom, self.horizontalScrollBar().maximum(), self._look
            )
        super().paintEvent(event)

    @override
    def resizeEvent(self, event: QtGui.QResizeEvent) -> None:
        super().resizeEvent(event)
        margins = self.document().rootFrame().frameFormat()
        width = self.viewport().width() - int(margins.leftMargin() + margins.rightMargin())
        self._typesetter.resize(width - width % _WIDTH_STEP)
        self._renew()
        self._offer_jump()

    @override
    def contextMenuEvent(self, event: QtGui.QContextMenuEvent) -> None:
        """Qt's own menu would offer an action's internal name as a link."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(self._say("Copy"), self.copy).setEnabled(self.textCursor().hasSelection())
        action = self._typesetter.actions.get(self.anchorAt(event.pos()))
        if target := action and action.address:
            menu.addAction(self._say("Copy link"), lambda: QApplication.clipboard().setText(target))
        menu.addAction(self._say("Select all"), self.selectAll)
        if self._scrolls():  # What awaits approval is never hidden off to the side.
            wrap = menu.addAction(self._say("Wrap code"), self._toggle_wrapping)
            wrap.setCheckable(True)
            wrap.setChecked(self._typesetter.wraps_code)
        menu.popup(event.globalPos())

    def _scrolls(self) -> bool:
        return self.verticalScrollBarPolicy() != Qt.ScrollBarPolicy.ScrollBarAlwaysOff

    def _toggle_wrapping(self) -> None:
        self._typesetter.wraps_code = not self._typesetter.wraps_code
        self.restyle(self._unzoomed)

    def _offer_jump(self) -> None:
        bar = self.verticalScrollBar()
        is_far = self._scrolls() and bar.maximum() - bar.value() > 2 * self._look.size
        if is_far and not self._jump:
            jump = Action("↓", self.scroll_to_end, self._say("Jump to the end"))
            self._jump = Button(jump, "jump", jump.hint)
            self._jump.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The End key does the same.
            self._jump.setParent(self)
            self._jump.setFixedSize(28, 28)
        if self._jump:
            self._jump.move(self.viewport().geometry().bottomRight() - QPoint(34, 36))
            self._jump.setVisible(is_far)

    def _clicked(self, url: QUrl) -> None:
        if action := self._typesetter.actions.get(url.toString()):
            self._perform(action)
        else:
            splices = self._typesetter.toggle_image(url.toString())
            self._perform(Action("", lambda: self.apply(splices)))

    def _perform(self, action: Action) -> None:
        if action.copies is not None:
            QToolTip.showText(self._hint_place(), self._say("Copied"), self)
        perform(action)

    def _hint(self, url: QUrl) -> None:
        action = self._typesetter.actions.get(url.toString())
        QToolTip.showText(
            self._hint_place(), plain_tooltip(action.hint if action else "") or "", self
        )

    def _hint_place(self) -> QPoint:
        if self.anchorAt(self.viewport().mapFromGlobal(QtGui.QCursor.pos())):
            return QtGui.QCursor.pos()
        return self.viewport().mapToGlobal(self.cursorRect().bottomLeft())


class PageHolder(ChatWidget):
    """A part with pages in it, whose text the style sheet does not reach."""

    @override
    def _restyle(self) -> None:
        for page in self.findChildren(Page):
            page.restyle(self._look)


class TranscriptView(PageHolder):
    """The conversation, as one read-only document. Tab moves among its links and rows.

    While it shows a worker's transcript, it has a button that goes back.
    """

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._back, rest = Button(Action(""), "flat"), QWidget()
        self._way_back = row(self._back, rest, grows=rest, margins=(6, 4, 6, 0))
        self._column = column(self._body, self._way_back)
        # The session's page is only hidden behind a worker's, and so keeps the reader's place.
        self._page = self._session_page = self._add_page(None)
        self._subagent_id: str | None = None
        self._sent_count = 0
        self.setFocusProxy(self._page)
        self._watch(self._draw)

    def _add_page(self, subagent_id: str | None) -> "_FollowingPage":
        page = _FollowingPage(self._look, self._say)
        self._column.addWidget(page)
        splices = self.model.paced_paragraphs(partial(call_later, page), subagent_id)
        dispose_with(page, splices.subscribe(page.apply))
        return page

    def _turn_to(self, subagent_id: str | None) -> None:
        old, self._subagent_id = self._page, subagent_id
        had_focus = old.hasFocus()
        self._page = self._session_page if subagent_id is None else self._add_page(subagent_id)
        self._page.zoom_to(old.zoom)
        self.setFocusProxy(self._page)
        if old is not self._session_page:
            discard(old)
        old.hide()
        self._page.show()
        QWidget.setTabOrder(self._back, self._page)
        if had_focus:
            self._page.setFocus()

    def _draw(self, state: ChatState) -> None:
        if state.subagent_id != self._subagent_id:
            self._turn_to(state.subagent_id)
        if state.sent_count != self._sent_count:
            self._sent_count = state.sent_count
            self._session_page.scroll_to_end()
        if state.back:
            self._back.draw(Action(f"← {state.back.label}", state.back.run), state.back.label)
        self._way_back.setVisible(state.back is not None)


class _FollowingPage(Page):
    def __init__(self, look: Look, say: Translator) -> None:
        super().__init__(look, say, say("Conversation"), (12, 12, 2, 14))
        self._follows = True
        self._last_found = 0
        # Until the reader scrolls, since earlier rows come in over many turns.
        self._kept_place: QtGui.QTextCursor | None = None
        # A bar that came and went would lay out the whole document each time.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._bar = self.verticalScrollBar()
        self._bar.setEnabled(False)
        self._bar.valueChanged.connect(self._scrolled)
        self._bar.valueChanged.connect(self._forget_place)
        self._bar.rangeChanged.connect(self._grown)

    @override
    def sizeHint(self) -> QSize:
        return QSize(360, 120)

    @override
    def apply(self, splices: tuple[Splice, ...]) -> None:
        follows = self._follows
        place = None if follows else self._kept_place or self._place()
        was_at = self._height_of(place) if place else 0
        position = place.position() if place else 0
        for splice in splices:
            start, end = self._typesetter.extent(splice)
            self._splice(splice, start, end)
            if place and start < position <= end:
                place.setPosition(min(position, self.document().characterCount() - 1))
            position = place.position() if place else 0
            follows = follows or self.document().characterCount() == 1  # Another transcript.
        if follows:
            self._bar.setValue(self._bar.maximum())
        elif place:
            self._bar.setValue(self._bar.value() + self._height_of(place) - was_at)
        self._follows, self._kept_place = follows, None if follows else place
        found = max((each.found for splice in splices for each in splice.paragraphs), default=0)
        if found > self._last_found:
            self._last_found = found
            self._show_match()

    def _show_match(self) -> None:
        if (position := self._typesetter.match_position()) is None:
            return
        cursor = QtGui.QTextCursor(self.document())
        cursor.setPosition(position)
        self._height_of(cursor)  # Lays the document out that far.
        line, view = self.cursorRect(cursor), self.viewport().rect()
        if not view.contains(line):
            self._bar.setValue(self._bar.value() + line.top() - view.height() // 3)
            sideways = self.horizontalScrollBar()
            sideways.setValue(sideways.value() + line.left() - view.width() // 2)
        self._follows = False

    def _splice(self, splice: Splice, start: int, end: int) -> None:
        cursor = self.textCursor()
        before = cursor.anchor(), cursor.position()
        super().apply((splice,))
        if before[0] == before[1] or not splice.paragraphs:
            return
        # Text that streams is written again, and mostly as it was.
        after, last = (cursor.anchor(), cursor.position()), self.document().characterCount() - 1
        anchor, position = (
            min(old, last) if start <= old <= end else new
            for old, new in zip(before, after, strict=True)
        )
        if (anchor, position) != after:
            cursor.setPosition(anchor)
            cursor.setPosition(position, QtGui.QTextCursor.MoveMode.KeepAnchor)
            scrolled = self._bar.value()
            self.setTextCursor(cursor)
            self._bar.setValue(scrolled)

    def _place(self) -> QtGui.QTextCursor:
        """The first block in view; but earlier rows arrive below the note that offers them."""
        block = self.cursorForPosition(QPoint(0, 0)).block()
        first = self.document().firstBlock().next()
        if block.blockNumber() <= 1 and first.blockFormat().stringProperty(formats.KIND) == "note":
            block = first.next() if first.next().isValid() else first
        return QtGui.QTextCursor(block)

    def _height_of(self, place: QtGui.QTextCursor) -> int:
        top = self.document().documentLayout().blockBoundingRect(place.block()).top()
        return round(top) - self._bar.value()

    @override
    def _perform(self, action: Action) -> None:
        self._forget_place()
        self._follows = False  # A row that opens stays under the pointer.
        super()._perform(action)
        self._scrolled()

    def _forget_place(self) -> None:
        self._kept_place = None

    def _scrolled(self) -> None:
        self._follows = self._bar.value() >= self._bar.maximum() - 4

    def _grown(self) -> None:
        self._bar.setEnabled(self._bar.maximum() > 0)
        if self._follows:
            self._bar.setValue(self._bar.maximum())
