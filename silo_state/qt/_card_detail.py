"""A request's text, of any length, inside the card's scroll area."""

from bisect import bisect_left, bisect_right
from functools import partial
from math import ceil

from qtpy.QtCore import QRectF, QSizeF, Qt
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QScrollArea, QWidget
from typing_extensions import override

from silo_state._phrases import Translator
from silo_state.chat import Card
from silo_state.chat._card_body import feed_body
from silo_state.qt._formats import CODE
from silo_state.qt._look import Look
from silo_state.qt._loop import call_later
from silo_state.qt._page import Page

_QUEUED = Qt.ConnectionType.QueuedConnection


class CardDetail(QWidget):
    """As tall as its text. Its page covers only the part in view, and moves as `area` scrolls.

    A page as tall as the text would lay out and paint all of it at every change.
    """

    def __init__(self, look: Look, card: Card, area: QScrollArea, say: Translator) -> None:
        super().__init__()
        self._area, self._bar = area, area.verticalScrollBar()
        self._is_placing = False
        ends_in_code = card.detail and card.detail[-1].kind in CODE
        self._page = page = Page(look, say, say("Details"), (0, 0, 0, 8 if ends_in_code else 0))
        page.setParent(self)
        page.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        page.document().documentLayout().documentSizeChanged.connect(self._fit)
        page.verticalScrollBar().valueChanged.connect(self._page_scrolled)
        page.verticalScrollBar().rangeChanged.connect(self._place_page, _QUEUED)
        self._bar.valueChanged.connect(self._place_page)
        self._bar.rangeChanged.connect(self._place_page)
        feed_body(card, page.apply, partial(call_later, self))

    def lines_outside(self, top: int, bottom: int) -> tuple[int, int]:
        """How many paragraphs begin above `top`, and how many end below `bottom`."""
        document = self._page.document()
        numbers = range(1, document.blockCount())  # The first block is empty.

        def area(number: int) -> QRectF:
            return document.documentLayout().blockBoundingRect(document.findBlockByNumber(number))

        above = bisect_left(numbers, float(top), key=lambda number: area(number).top())
        ended = bisect_right(numbers, float(bottom), key=lambda number: area(number).bottom())
        return above, len(numbers) - ended

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_page()

    def _fit(self, size: QSizeF) -> None:
        self.setFixedHeight(ceil(size.height()))

    def _place_page(self, *_: int) -> None:
        height = self.height()
        if self._bar.maximum():
            height = min(height, self._area.viewport().height())
        top = min(self._bar.value(), self.height() - height)
        was_placing, self._is_placing = self._is_placing, True
        self._page.setGeometry(0, top, self.width(), height)
        self._page.verticalScrollBar().setValue(top)
        self._is_placing = was_placing

    def _page_scrolled(self, top: int) -> None:
        """The wheel, a key or a selection has moved the text, and the area must follow."""
        if not self._is_placing:
            self._bar.setValue(top)
