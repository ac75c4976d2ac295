"""One request. Its body scrolls and gives up room, so that its buttons stay in sight."""

from collections.abc import Callable
from functools import partial
from math import ceil

from qtpy.QtCore import QPoint
from qtpy.QtGui import QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QFrame, QSizePolicy, QStyle, QStyleOptionButton, QWidget
from typing_extensions import override

from silo_state._phrases import Translator
from silo_state._toolkits import labels
from silo_state._toolkits.click_guard import ClickGuard
from silo_state.chat import Card, Span
from silo_state.qt._card_detail import CardDetail
from silo_state.qt._form import Form
from silo_state.qt._layouts import CappedScrollArea, Flow, column, row
from silo_state.qt._look import Look
from silo_state.qt._plain import Button, Label, perform, wrapped

_SIDE = 11
_BUTTON_PADDING = 12


class RequestCard(QFrame):
    def __init__(self, card: Card, look: Look, say: Translator) -> None:
        super().__init__()
        self._say = say
        self.setObjectName("card")
        self.setAccessibleName(card.title)
        title = Label(Span(card.title), "title")
        signs = [Label(card.mark)] if card.mark.text else []
        self._heading, self._buttons = row(*signs, title, grows=title), QWidget()
        self._inside = QWidget()
        content, flow = column(self._inside), Flow(self._buttons)
        self._body = CappedScrollArea(self._inside, 20 if card.fields else 13, card.title, least=4)
        self._page = CardDetail(look, card, self._body, say) if card.text or card.detail else None
        if self._page:
            content.addWidget(self._page)
        if card.fields:
            content.addWidget(form := Form(card, say))
            flow.addWidget(_AnswerButton(say("Submit"), form.submit, "primary"))
        for action in card.actions:
            style = "primary" if action.is_primary else ""
            flow.addWidget(
                _AnswerButton(action.label, partial(perform, action), style, action.hint)
            )
        self._notice = Label(style="small")
        parts = self._heading, self._body, self._notice, self._buttons
        self._layout = column(self, *parts, spacing=6, margins=(_SIDE, 9, _SIDE, 10))
        self._notice.hide()
        bar = self._body.verticalScrollBar()
        bar.valueChanged.connect(self._announce)
        bar.rangeChanged.connect(self._announce)

    def heights(self, width: int) -> tuple[int, int]:
        """The least with which its buttons show, and what it would like."""
        margins, border = self._layout.contentsMargins(), 2 * self.frameWidth()
        parts = [
            self._heading.sizeHint().height(),
            self._buttons.heightForWidth(width - 2 * _SIDE - border),
        ]
        if not self._notice.isHidden():
            parts.append(self._notice.sizeHint().height())
        fixed = sum(parts) + len(parts) * self._layout.spacing()
        fixed += margins.top() + margins.bottom() + border
        return fixed + self._body.minimumSizeHint().height(), fixed + self._body.sizeHint().height()

    def _announce(self, *_: int) -> None:
        bar, page = self._body.verticalScrollBar(), self._page
        top, bottom = bar.value(), bar.value() + self._body.viewport().height()
        above, below = page.lines_outside(top, bottom) if page and bar.maximum() else (0, 0)
        # A form has no lines to count, so it is measured in them.
        form_top, line = page.height() if page else 0, self.fontMetrics().height()
        above += ceil(max(0, top - form_top) / line)
        if bar.value() < bar.maximum():
            below += ceil(max(0, self._inside.height() - max(bottom, form_top)) / line)
        self._notice.draw(Span(labels.lines_out_of_view(above, below, self._say), ("yellow",)))
        self._notice.setVisible(bar.maximum() > 0)


class _AnswerButton(Button):
    """Its label wraps, and it ignores a press just after it appears or moves."""

    def __init__(self, label: str, run: Callable[[], object], style: str, hint: str = "") -> None:
        super().__init__(label, run, style, hint)
        self._label, self._click_guard = label, ClickGuard()
        self.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Preferred)

    @override
    def hasHeightForWidth(self) -> bool:
        return True

    @override
    def heightForWidth(self, width: int) -> int:
        height = self.sizeHint().height()
        if width < self.sizeHint().width():
            text_height = wrapped(self, self._label, width - 2 * _BUTTON_PADDING)[1]
            height += text_height - self.fontMetrics().height()
        return height

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        self._note_place()
        if self.width() >= self.sizeHint().width():
            super().paintEvent(event)
            return
        option = QStyleOptionButton()
        self.initStyleOption(option)
        option.text = ""
        padding = (self.sizeHint().height() - self.fontMetrics().height()) // 2
        area = self.rect().adjusted(_BUTTON_PADDING, padding, -_BUTTON_PADDING, 0)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButton, option, painter, self)
            painter.drawText(area, wrapped(self, self._label, area.width())[0], self._label)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._note_place()
        if self._click_guard.allows_a_press():
            super().mousePressEvent(event)

    def _note_place(self) -> None:
        place = self.mapTo(self.window(), QPoint())
        self._click_guard.note_place(place.x(), place.y())
