"""Permissions, questions, sign-in and failures, as cards that never take the focus."""

from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state._phrases import Translator
from silo_state._toolkits import labels
from silo_state.chat import ChatModel, ChatState, Span
from silo_state.qt._card_list import CardList
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import CappedScrollArea, column
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._page import Page
from silo_state.qt._plain import Label
from silo_state.qt._request_card import RequestCard

_MOST_LINES = 28
_GAP = 6


class RequestArea(ChatWidget):
    """Whatever waits for the user: permissions, questions, sign-in, a lost agent or a failure."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        stack = _CardStack(self._say)
        self._card_list = CardList(
            stack.cards, lambda card: RequestCard(card, self._look, self._say), stack
        )
        column(self._body, stack, stack.notice, margins=(0, 0, 0, 6))
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._card_list.draw(state.requests)
        self._body.setVisible(bool(state.requests))

    @override
    def _restyle(self) -> None:
        for page in self.findChildren(Page):
            page.restyle(self._look)


class _CardStack(CappedScrollArea):
    """No card is taller than the view, unless its buttons alone are."""

    def __init__(self, say: Translator) -> None:
        inner = QWidget()
        self.cards = column(inner, spacing=_GAP)
        super().__init__(inner, _MOST_LINES, say("Requests"))
        self._say = say
        self.notice = Label(style="small")
        self.notice.hide()
        self.verticalScrollBar().valueChanged.connect(self._announce)
        self.verticalScrollBar().rangeChanged.connect(self._announce)

    @override
    def sizeHint(self) -> QSize:
        wanted = sum(card.heights(self.viewport().width())[1] + _GAP for card in self._shown())
        return QSize(0, min(wanted - _GAP, _MOST_LINES * self.fontMetrics().height()))

    @override
    def minimumSizeHint(self) -> QSize:
        first = self._shown()[:1]
        least = first[0].heights(self.viewport().width())[0] if first else 0
        return QSize(0, min(least, self.sizeHint().height()))

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._fit()
        return super().eventFilter(watched, event)

    def _shown(self) -> list[RequestCard]:
        items = map(self.cards.itemAt, range(self.cards.count()))
        return [card for item in items if item and isinstance(card := item.widget(), RequestCard)]

    def _fit(self) -> None:
        for card in self._shown():
            least, wanted = card.heights(self.viewport().width())
            card.setFixedHeight(max(least, min(wanted, self.viewport().height())))

    def _announce(self, *_: int) -> None:
        bar, cards = self.verticalScrollBar(), self._shown()
        above = sum(card.y() < bar.value() for card in cards)
        bottom = bar.value() + self.viewport().height()
        below = sum(card.geometry().bottom() >= bottom for card in cards)
        self.notice.draw(Span(labels.requests_out_of_view(above, below, self._say), ("yellow",)))
        self.notice.setVisible(bar.maximum() > 0 and len(cards) > 1)
