"""The lists around a transcript: the plan, the workers, the options and the changed files."""

from collections.abc import Callable
from functools import partial
from heapq import nlargest
from math import ceil

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QPainter, QPaintEvent, QShowEvent, QTextCursor, QWheelEvent
from qtpy.QtWidgets import QComboBox, QSizePolicy, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import Action, Card, ChatModel, ChatState, Control, Section, Span, Translator
from silo_state.qt._attach import call_later, dispose_with, plain_tooltip
from silo_state.qt._page import Page, PageHolder
from silo_state.qt._widgets import (
    Button,
    CappedScrollArea,
    CardList,
    ChatWidget,
    Flow,
    Label,
    Look,
    buttons_of,
    column,
    discard,
    order_tabs,
    row,
)

_MOST_LINES = 14


class _FoldingList(PageHolder):
    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None) -> None:
        super().__init__(source, parent)
        self._switch, section = Button(Action(""), "toggle"), QWidget()
        section.setObjectName("section")
        section.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._inside = column(section, self._switch)
        self._column = column(self._body, section, margins=(0, 0, 0, 6))

    def _list(self, name: str, field: str, *, is_open: bool) -> None:
        def draw_section(heading: Action, cards: tuple[Card, ...]) -> None:
            self._switch.draw(heading, heading.hint)
            card_list.draw(cards)
            area.setVisible(bool(cards))

        def draw(state: ChatState) -> None:
            section.show(getattr(state, field))
            self._body.setVisible(bool(getattr(state, field)))

        area = CappedScrollArea(lines := QWidget(), 8, name, least=0)
        self._inside.addWidget(area)
        card_list = CardList(column(lines, spacing=3, margins=(9, 0, 4, 6)), _line, area)
        section = Section(name, self._say, draw_section, is_open=is_open)
        self._watch(draw)


def _line(card: Card) -> QWidget:
    sign = Label(card.mark)
    metrics = sign.fontMetrics()
    sign.setFixedWidth(max(metrics.height(), sign.sizeHint().width()))
    indent = metrics.horizontalAdvance(card.mark.text[: card.depth])
    title = Label(Span(card.title), wraps=not card.actions)
    # Beside buttons there is room for one line; a step's mark says enough of its status.
    status = Label(card.brief_status if card.actions else Span(""), "small")
    title.setAccessibleDescription(card.status.text)
    buttons = buttons_of(card)
    status.setMinimumWidth(status.sizeHint().width())
    whole = QWidget()
    layout = column(whole, row(sign, title, status, *buttons, grows=status if buttons else title))
    layout.setContentsMargins(indent, 0, 0, 0)
    if card.text:
        text = Label(Span(card.text, ("dim",)), "small", wraps=True)
        layout.addWidget(row(text, grows=text, margins=(sign.width() + 6, 0, 0, 0)))
    return whole


class WorkerList(_FoldingList):
    """The workers and background commands, with their buttons. With none, it takes no room."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._list(self._say("Workers"), "workers", is_open=True)


class PlanList(_FoldingList):
    """The agent's plan, folded to one line at first. With no plan, it takes no room."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._list(self._say("Plan"), "plan", is_open=False)


class OptionBar(ChatWidget):
    """A control for each of the session's config options."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._flow = Flow(self._body, spacing=0)
        self._shape: list[object] = []
        self._widgets: list[Button | _ChoiceBox] = []
        self._watch(self._draw)

    def _draw(self, state: ChatState) -> None:
        shape: list[object] = [(each.key, each.is_switch) for each in state.controls]
        if shape != self._shape:
            for widget in self._widgets:
                self._flow.removeWidget(widget)
                discard(widget)
            self._shape = shape
            self._widgets = [self._make(*each) for each in enumerate(state.controls)]
            order_tabs(self._widgets)
        for at, (widget, control) in enumerate(zip(self._widgets, state.controls, strict=True)):
            widget.setEnabled(control.is_enabled)
            widget.setToolTip(plain_tooltip(control.hint) or "")
            if isinstance(widget, _ChoiceBox):
                widget.draw(control)
            else:
                is_on = control.selected == 1
                label = f"{'✓' if is_on else '○'} {control.name}"
                widget.draw(Action(label, partial(self._pick, at, int(not is_on))), control.name)
                widget.setChecked(is_on)

    def _make(self, position: int, control: Control) -> "Button | _ChoiceBox":
        widget: Button | _ChoiceBox
        if control.is_switch:
            widget = Button(Action(""), "flat")
            widget.setCheckable(True)
        else:
            widget = _ChoiceBox(lambda: self._look)
            widget.activated.connect(partial(self._pick, position))
        self._flow.addWidget(widget)
        return widget

    def _pick(self, position: int, index: int) -> None:
        self.model.state.controls[position].pick(index)
        self._draw(self.model.state)  # A pick that fails at once may leave the state as it was.


class _ChoiceBox(QComboBox):
    """Its name, dim, and then its value; as wide as those."""

    def __init__(self, look: Callable[[], Look]) -> None:
        super().__init__()
        self._look = look
        self._choices: tuple[str, ...] = ()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        # Or Qt would measure each of what may be thousands of choices.
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.view().setProperty("uniformItemSizes", True)

    def draw(self, control: Control) -> None:
        if control.choices != self._choices:  # Refilling would disturb a list that is open.
            self._choices = control.choices
            self.clear()
            self.addItems(control.choices)
            longest = nlargest(20, control.choices, key=len)  # Thousands take long to measure.
            width = max(map(self.fontMetrics().horizontalAdvance, longest), default=0)
            self.view().setMinimumWidth(min(480, width + 40))
        self.setAccessibleName(control.name)
        self.setCurrentIndex(control.selected)
        self.updateGeometry()

    @override
    def sizeHint(self) -> QSize:
        metrics, text = self.fontMetrics(), f"{self.accessibleName()} {self.currentText()} ▾"
        return QSize(metrics.horizontalAdvance(text) + 14, metrics.height() + 6)

    @override
    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past must not change the agent's mode.

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        look, metrics, area = self._look(), self.fontMetrics(), self.rect().adjusted(7, 0, 0, 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus() or self.underMouse():
                painter.setPen(look["accent" if self.hasFocus() else "surface"])
                painter.setBrush(look["surface"])
                painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 5, 5)
            value = self.currentText(), "text" if self.isEnabled() else "dim"
            for text, ink in (f"{self.accessibleName()} ", "dim"), value, (" ▾", "dim"):
                shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
                painter.setPen(look[ink])
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)
                area.setLeft(area.left() + metrics.horizontalAdvance(shown))


class ChangeList(_FoldingList):
    """A line that sums up the changed files, and opens to their diffs. With none, it is hidden."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._page: Page | None = None
        self._watch(self._draw)

    def _draw(self, state: ChatState) -> None:
        heading = f"{'▾' if self._page else '▸'}  {state.changes}"
        self._switch.draw(Action(heading, self._toggle), state.changes)
        self._body.setVisible(bool(state.changes))

    def _toggle(self) -> None:
        if self._page:
            discard(self._page)
            self._page = None
        else:
            self._page = page = _FittedPage(self._look, self._say, self.model.state.changes)
            self._column.addWidget(page)
            QWidget.setTabOrder(self._switch, page)
            splices = self.model.paced_changes(partial(call_later, page))
            dispose_with(page, splices.subscribe(page.apply))
        self._draw(self.model.state)


class _FittedPage(Page):
    def __init__(self, look: Look, say: Translator, name: str) -> None:
        super().__init__(look, say, name, (0, 4, 0, 8))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)

    @override
    def showEvent(self, event: QShowEvent) -> None:
        # Qt would scroll to the cursor, which the text has pushed to the end.
        self.moveCursor(QTextCursor.MoveOperation.Start)
        super().showEvent(event)

    @override
    def sizeHint(self) -> QSize:
        most = _MOST_LINES * self.fontMetrics().height()
        return QSize(0, min(ceil(self.document().size().height()), most))

    @override
    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)
