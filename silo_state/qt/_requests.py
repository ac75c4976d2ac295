"""`RequestArea`: permissions, questions, sign-in and failures. No card takes the focus."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial
from math import ceil

from qtpy.QtCore import QEvent, QObject, QPoint, QRectF, QSize, QSizeF, Qt
from qtpy.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QButtonGroup,
    QCheckBox,
    QFrame,
    QLineEdit,
    QRadioButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QWidget,
)
from typing_extensions import override

from silo_state import QuestionField, SessionStore
from silo_state.chat import Action, Card, ChatModel, ChatState, ClickGuard, Span, Translator
from silo_state.qt import _widgets as widgets
from silo_state.qt._attach import call_later, dispose_with
from silo_state.qt._formats import CODE
from silo_state.qt._page import Page, PageHolder

_QUEUED = Qt.ConnectionType.QueuedConnection
_SIDE = 11
_BUTTON_PADDING = 12
_MOST_LINES = 28
_GAP = 6


class _CardDetail(QWidget):
    """As tall as its text. Its page covers only the part in view, and moves as `area` scrolls.

    A page as tall as the text would lay out and paint all of it at every change.
    """

    def __init__(self, look: widgets.Look, card: Card, area: QScrollArea, model: ChatModel) -> None:
        super().__init__()
        say = model.say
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
        dispose_with(self, model.paced_body(card, partial(call_later, self)).subscribe(page.apply))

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


class _Form(QWidget):
    def __init__(self, card: Card, say: Translator) -> None:
        super().__init__()
        self._say = say
        self._card = card
        self._layout = widgets.column(self, spacing=4)
        self._readers = {each.name: self._add(each) for each in card.fields}

    def submit(self) -> None:
        self._card.submit({name: read() for name, read in self._readers.items()})

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """A line's own signal would let Enter go on to a dialog's default button."""
        if event.key() in widgets.ENTER and isinstance(self.focusWidget(), QLineEdit):
            self.submit()
        else:
            super().keyPressEvent(event)

    def _add(self, field: QuestionField) -> Callable[[], object]:
        title = Card.label_of(field)
        self._layout.addSpacing(4)
        if field.type == "boolean":
            flag = QCheckBox()
            self._layout.addWidget(_labelled(flag, title, is_checked=field.default is True))
            self._describe(field)
            return flag.isChecked
        self._layout.addWidget(widgets.Label(Span(title), "title", wraps=True))
        self._describe(field)
        defaults = Card.defaults_of(field)
        if field.options:
            return self._choices(field, defaults)
        entry = QLineEdit(", ".join(defaults))
        entry.setAccessibleName(field.title or field.name)
        if field.type == "array":
            entry.setPlaceholderText(self._say("Separate with commas"))
        if field.secret:
            entry.setEchoMode(QLineEdit.EchoMode.Password)
        self._layout.addWidget(entry)
        return entry.text

    def _describe(self, field: QuestionField) -> None:
        if field.description:
            self._layout.addWidget(
                widgets.Label(Span(field.description, ("dim",)), "small", wraps=True)
            )

    def _choices(self, field: QuestionField, defaults: list[str]) -> Callable[[], object]:
        group, takes_many = QWidget(), field.type == "array"
        layout, buttons = widgets.column(group, spacing=3), {}
        together = QButtonGroup(group)
        together.setExclusive(not takes_many)
        for choice in field.options:
            buttons[choice.value] = button = QCheckBox() if takes_many else QRadioButton()
            is_checked = choice.value in defaults
            layout.addWidget(_labelled(button, choice.name or choice.value, is_checked=is_checked))
            together.addButton(button)
            if choice.description:
                text = widgets.Label(Span(choice.description, ("dim",)), "small", wraps=True)
                text.setContentsMargins(20, 0, 0, 0)
                layout.addWidget(text)
        self._layout.addWidget(group)

        def read() -> object:
            picked = [value for value, button in buttons.items() if button.isChecked()]
            return picked if takes_many else next(iter(picked), None)

        return read


def _labelled(button: QAbstractButton, label: str, *, is_checked: bool) -> QWidget:
    button.setAccessibleName(label)
    button.setChecked(is_checked)
    caption = _Caption(label, button)
    return widgets.row(button, caption, grows=caption)


class _Caption(widgets.Label):
    """A button's own text cannot wrap."""

    def __init__(self, text: str, button: QAbstractButton) -> None:
        super().__init__(Span(text), wraps=True)
        self._button = button

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._button.click()


class _RequestCard(QFrame):
    def __init__(self, card: Card, look: widgets.Look, model: ChatModel) -> None:
        super().__init__()
        self._model, say = model, model.say
        self.setObjectName("card")
        self.setAccessibleName(card.title)
        title = widgets.Label(Span(card.title), "title")
        signs = [widgets.Label(card.mark)] if card.mark.text else []
        self._heading, self._buttons = widgets.row(*signs, title, grows=title), QWidget()
        self._inside = QWidget()
        content, flow = widgets.column(self._inside), widgets.Flow(self._buttons)
        self._body = widgets.CappedScrollArea(
            self._inside, 20 if card.fields else 13, card.title, least=4
        )
        self._page = (
            _CardDetail(look, card, self._body, model) if card.text or card.detail else None
        )
        if self._page:
            content.addWidget(self._page)
        if card.fields:
            content.addWidget(form := _Form(card, say))
            flow.addWidget(_AnswerButton(Action(say("Submit"), form.submit, is_primary=True)))
        for action in card.actions:
            flow.addWidget(_AnswerButton(action))
        self._notice = widgets.Label(style="small")
        parts = self._heading, self._body, self._notice, self._buttons
        self._layout = widgets.column(self, *parts, spacing=6, margins=(_SIDE, 9, _SIDE, 10))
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
        self._notice.draw(Span(self._model.out_of_view("lines", above, below), ("yellow",)))
        self._notice.setVisible(bar.maximum() > 0)


class _AnswerButton(widgets.Button):
    """Its label wraps, and it ignores a press just after it appears or moves."""

    def __init__(self, action: Action) -> None:
        super().__init__(action, "primary" if action.is_primary else "")
        self._label, self._click_guard = action.label, ClickGuard()
        self.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Preferred)

    @override
    def hasHeightForWidth(self) -> bool:
        return True

    @override
    def heightForWidth(self, width: int) -> int:
        height = self.sizeHint().height()
        if width < self.sizeHint().width():
            text_height = widgets.wrapped(self, self._label, width - 2 * _BUTTON_PADDING)[1]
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
            painter.drawText(area, widgets.wrapped(self, self._label, area.width())[0], self._label)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._note_place()
        if self._click_guard.allows_a_press():
            super().mousePressEvent(event)

    def _note_place(self) -> None:
        place = self.mapTo(self.window(), QPoint())
        self._click_guard.note_place(place.x(), place.y())


class RequestArea(PageHolder):
    """Whatever waits for the user: permissions, questions, sign-in, a lost agent or a failure."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        stack = _CardStack(self.model)
        self._card_list = widgets.CardList(
            stack.cards, lambda card: _RequestCard(card, self._look, self.model), stack
        )
        widgets.column(self._body, stack, stack.notice, margins=(0, 0, 0, 6))
        self._watch(self._draw)

    def _draw(self, state: ChatState) -> None:
        self._card_list.draw(state.requests)
        self._body.setVisible(bool(state.requests))


class _CardStack(widgets.CappedScrollArea):
    """No card is taller than the view, unless its buttons alone are."""

    def __init__(self, model: ChatModel) -> None:
        inner = QWidget()
        self.cards = widgets.column(inner, spacing=_GAP)
        super().__init__(inner, _MOST_LINES, model.say("Requests"))
        self._model = model
        self.notice = widgets.Label(style="small")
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

    def _shown(self) -> list[_RequestCard]:
        items = map(self.cards.itemAt, range(self.cards.count()))
        return [card for item in items if item and isinstance(card := item.widget(), _RequestCard)]

    def _fit(self) -> None:
        for card in self._shown():
            least, wanted = card.heights(self.viewport().width())
            card.setFixedHeight(max(least, min(wanted, self.viewport().height())))

    def _announce(self, *_: int) -> None:
        bar, cards = self.verticalScrollBar(), self._shown()
        above = sum(card.y() < bar.value() for card in cards)
        bottom = bar.value() + self.viewport().height()
        below = sum(card.geometry().bottom() >= bottom for card in cards)
        self.notice.draw(Span(self._model.out_of_view("requests", above, below), ("yellow",)))
        self.notice.setVisible(bar.maximum() > 0 and len(cards) > 1)
