"""Permissions, questions, sign-in and failures, as cards that never take the focus."""

from collections.abc import Callable
from functools import partial
from math import ceil

from qtpy.QtCore import QPoint, QSizeF, Qt
from qtpy.QtGui import QMouseEvent, QPaintEvent
from qtpy.QtWidgets import QFrame, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state._toolkits.click_guard import ClickGuard
from silo_state.chat import Card, ChatModel, ChatState, Paragraph, Span, Splice
from silo_state.qt._card_list import CardList
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._form import Form
from silo_state.qt._layouts import CappedScrollArea, Flow, column, row
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._look import Look
from silo_state.qt._page import Page
from silo_state.qt._plain import Button, Label, perform
from silo_state.qt._typesetter import CODE


class RequestArea(ChatWidget):
    """Whatever waits for the user: permissions, questions, sign-in, a lost agent or a failure."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        cards = QWidget()
        area = CappedScrollArea(cards, 28, "Requests")
        self._card_list = CardList(column(cards, spacing=6), self._card, area)
        column(self._body, area, margins=(0, 0, 0, 6))
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._card_list.draw(state.requests)
        self._body.setVisible(bool(state.requests))

    @override
    def _restyle(self) -> None:
        for page in self.findChildren(_DetailPage):
            page.restyle(self._look)

    def _card(self, card: Card) -> QWidget:
        frame, inside, buttons = QFrame(), QWidget(), QWidget()
        frame.setObjectName("card")
        frame.setAccessibleName(card.title)
        title = Label(Span(card.title), "title")
        signs = [Label(card.mark)] if card.mark.text else []
        layout = column(frame, row(*signs, title, grows=title), spacing=6, margins=(11, 9, 11, 10))
        content, flow = column(inside), Flow(buttons)
        said = card.detail
        if card.text:
            said = (Paragraph(spans=(Span(card.text),)), *said)
        if said:
            content.addWidget(_DetailPage(self._look, said))
        if card.fields:
            content.addWidget(form := Form(card))
            flow.addWidget(_AnswerButton("Submit", form.submit, "primary"))
        for action in card.actions:
            style = "primary" if action.is_primary else ""
            flow.addWidget(
                _AnswerButton(action.label, partial(perform, action), style, action.hint)
            )
        if content.count():
            layout.addWidget(CappedScrollArea(inside, 20 if card.fields else 13, card.title))
        layout.addWidget(buttons)
        return frame


class _DetailPage(Page):
    """As tall as its text."""

    def __init__(self, look: Look, paragraphs: tuple[Paragraph, ...]) -> None:
        super().__init__(look, "Details", (0, 0, 0, 8 if paragraphs[-1].kind in CODE else 0))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(1)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.apply((Splice(0, 0, paragraphs),))

    def _fit(self, size: QSizeF) -> None:
        self.setFixedHeight(ceil(size.height()))


class _AnswerButton(Button):
    """It ignores a press just after it appears or moves."""

    def __init__(self, label: str, run: Callable[[], object], style: str, hint: str = "") -> None:
        super().__init__(label, run, style, hint)
        self._click_guard = ClickGuard()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        self._note_place()
        super().paintEvent(event)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._note_place()
        if self._click_guard.allows_a_press():
            super().mousePressEvent(event)

    def _note_place(self) -> None:
        place = self.mapTo(self.window(), QPoint())
        self._click_guard.note_place(place.x(), place.y())
