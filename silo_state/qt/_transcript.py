"""The transcript: a page that follows the stream, and keeps a reader's place and selection."""

from functools import partial

from qtpy.QtCore import QPoint, QSize, Qt
from qtpy.QtGui import QTextCursor
from qtpy.QtWidgets import QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel, ChatState, Splice, Translator
from silo_state.qt._attach import call_later, dispose_with
from silo_state.qt._formats import KIND
from silo_state.qt._page import Page, PageHolder
from silo_state.qt._widgets import Button, Look, column, discard, row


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
        self._kept_place: QTextCursor | None = None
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
        cursor = QTextCursor(self.document())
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
            cursor.setPosition(position, QTextCursor.MoveMode.KeepAnchor)
            scrolled = self._bar.value()
            self.setTextCursor(cursor)
            self._bar.setValue(scrolled)

    def _place(self) -> QTextCursor:
        """The first block in view; but earlier rows arrive below the note that offers them."""
        block = self.cursorForPosition(QPoint(0, 0)).block()
        first = self.document().firstBlock().next()
        if block.blockNumber() <= 1 and first.blockFormat().stringProperty(KIND) == "note":
            block = first.next() if first.next().isValid() else first
        return QTextCursor(block)

    def _height_of(self, place: QTextCursor) -> int:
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
