"""The lists around a transcript: the plan, the workers, the options and the changed files."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import ceil

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QPainter, QPaintEvent, QShowEvent, QTextCursor, QWheelEvent
from qtpy.QtWidgets import QComboBox, QLayout, QSizePolicy, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state._state.views.phrases import Translator, phrase
from silo_state.chat import Card, ChatModel, ChatState, Control, Span, _words
from silo_state.chat._cards.lists import CardPages, indent_of, status_beside
from silo_state.qt._attach import call_later, dispose_with, plain_tooltip
from silo_state.qt._page import Page
from silo_state.qt._widgets import (
    Button,
    CappedScrollArea,
    ChatWidget,
    Flow,
    Label,
    Look,
    column,
    perform,
    row,
)


class CardList:
    """The Tab key reaches its widgets just after `lead`."""

    def __init__(self, layout: QLayout, make: Callable[[Card], QWidget], lead: QWidget) -> None:
        self._layout, self._make, self._lead = layout, make, lead
        self._cards: Sequence[Card] = ()
        self._widgets: list[QWidget] = []

    def draw(self, cards: Sequence[Card]) -> None:
        if cards == self._cards:
            return
        old = {c.key: (c, w) for c, w in zip(self._cards, self._widgets, strict=True)}
        widgets = [
            old.pop(card.key)[1] if old.get(card.key, [None])[0] == card else self._make(card)
            for card in cards
        ]
        for widget in self._widgets:
            self._layout.removeWidget(widget)
            if widget not in widgets:
                discard(widget)
        self._cards, self._widgets = cards, widgets
        for widget in widgets:
            self._layout.addWidget(widget)
            widget.show()
        order_tabs([self._lead, *(each for w in widgets for each in w.findChildren(QWidget))])


def order_tabs(widgets: Sequence[QWidget]) -> None:
    tab = Qt.FocusPolicy.TabFocus, Qt.FocusPolicy.StrongFocus, Qt.FocusPolicy.WheelFocus
    stops = [each for each in widgets if each.focusPolicy() in tab and not each.focusProxy()]
    for first, second in pairwise(stops):
        if first.window() is second.window():
            QWidget.setTabOrder(first, second)


def discard(widget: QWidget) -> None:
    """Qt would pass its focus to the next button, where a keystroke could approve something."""
    focused = widget.window().focusWidget()
    if focused and widget.isAncestorOf(focused):
        focused.clearFocus()
        owner = widget.parentWidget()
        while owner and not ((proxy := owner.focusProxy()) and owner.isAncestorOf(proxy)):
            owner = owner.parentWidget()
        if owner:
            owner.setFocus()
    widget.hide()
    widget.deleteLater()


class _Section(QWidget):
    def __init__(self, name: str, say: Translator, *, is_open: bool) -> None:
        super().__init__()
        self._say = say
        self._name, self._title, self._is_open = name, name, is_open
        self.setObjectName("section")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._switch = Button(name, self._toggle, "toggle")
        lines = QWidget()
        self._area = CappedScrollArea(lines, 8, name, least=0)
        card_list = CardList(column(lines, spacing=3, margins=(9, 0, 4, 6)), _line, self._area)
        self._pages = CardPages(card_list.draw, say)
        column(self, self._switch, self._area)

    def draw(self, cards: tuple[Card, ...]) -> None:
        self._title = _words.section_title(
            self._name, (card.status.text for card in cards), self._say
        )
        self._pages.show(cards)
        self._fold()

    def _toggle(self) -> None:
        self._is_open = not self._is_open
        self._fold()

    def _fold(self) -> None:
        self._switch.relabel(f"{'▾' if self._is_open else '▸'}  {self._title}")
        name = phrase("Fold {section}") if self._is_open else phrase("Open {section}")
        self._switch.setAccessibleName(self._say(name, section=self._title))
        self._area.setVisible(self._is_open)


def _line(card: Card) -> QWidget:
    sign = Label(card.mark)
    metrics = sign.fontMetrics()
    sign.setFixedWidth(max(metrics.height(), sign.sizeHint().width()))
    indent = metrics.horizontalAdvance(indent_of(card))
    title = Label(Span(card.title), wraps=not card.actions)
    # Beside buttons there is room for one line; a step's mark says enough of its status.
    status = Label(status_beside(card) if card.actions else Span(""), "small")
    title.setAccessibleDescription(card.status.text)
    buttons = [Button(each.label, partial(perform, each), "flat") for each in card.actions]
    for button in buttons:
        button.setAccessibleDescription(card.title)
    status.setMinimumWidth(status.sizeHint().width())
    whole = QWidget()
    layout = column(whole, row(sign, title, status, *buttons, grows=status if buttons else title))
    layout.setContentsMargins(indent, 0, 0, 0)
    if card.text:
        text = Label(Span(card.text, ("dim",)), "small", wraps=True)
        layout.addWidget(row(text, grows=text, margins=(sign.width() + 6, 0, 0, 0)))
    return whole


class _SectionWidget(ChatWidget):
    def _show_section(
        self, section: _Section, read: Callable[[ChatState], tuple[Card, ...]]
    ) -> None:
        def draw(state: ChatState) -> None:
            section.draw(read(state))
            self._body.setVisible(bool(read(state)))

        column(self._body, section, margins=(0, 0, 0, 6))
        dispose_with(self, self.model.on_state_changed.subscribe(draw))


class WorkerList(_SectionWidget):
    """The workers and background commands, with their buttons. With none, it takes no room."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._show_section(
            _Section(self._say("Workers"), self._say, is_open=True), lambda state: state.workers
        )


class PlanList(_SectionWidget):
    """The agent's plan, folded to one line at first. With no plan, it takes no room."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._show_section(
            _Section(self._say("Plan"), self._say, is_open=False), lambda state: state.plan
        )


class OptionBar(ChatWidget):
    """A control for each of the session's config options."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._flow = Flow(self._body, spacing=0)
        self._shape: list[object] = []
        self._widgets: list[Button | _ChoiceBox] = []
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        shape: list[object] = [(each.key, each.is_switch) for each in state.controls]
        if shape != self._shape:
            for widget in self._widgets:
                self._flow.removeWidget(widget)
                discard(widget)
            self._shape = shape
            self._widgets = [self._make(*each) for each in enumerate(state.controls)]
            order_tabs(self._widgets)
        for widget, control in zip(self._widgets, state.controls, strict=True):
            widget.setEnabled(control.is_enabled)
            widget.setToolTip(plain_tooltip(control.hint) or "")
            if isinstance(widget, _ChoiceBox):
                widget.draw(control)
            else:
                widget.relabel(f"{'✓' if control.selected == 1 else '○'} {control.name}")
                widget.setAccessibleName(control.name)
                widget.setChecked(control.selected == 1)

    def _make(self, position: int, control: Control) -> "Button | _ChoiceBox":
        widget: Button | _ChoiceBox
        if control.is_switch:
            widget = Button("", lambda: self._pick(position, self._other_state(position)), "flat")
            widget.setCheckable(True)
        else:
            widget = _ChoiceBox(lambda: self._look)
            widget.activated.connect(partial(self._pick, position))
        self._flow.addWidget(widget)
        return widget

    def _other_state(self, position: int) -> int:
        return int(self.model.state.controls[position].selected != 1)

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

    def draw(self, control: Control) -> None:
        if control.choices != self._choices:  # Refilling would disturb a list that is open.
            self._choices = control.choices
            self.clear()
            self.addItems(control.choices)
            self.view().setMinimumWidth(min(480, self.view().sizeHintForColumn(0) + 32))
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


_MOST_LINES = 14


class ChangeList(ChatWidget):
    """A line that sums up the changed files, and opens to their diffs. With none, it is hidden."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._page: Page | None = None
        self._switch, section = Button("", self._toggle, "toggle"), QWidget()
        section.setObjectName("section")
        section.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        column(section, self._switch)
        self._column = column(self._body, section, margins=(0, 0, 0, 6))
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        self._switch.relabel(f"{'▾' if self._page else '▸'}  {state.changes}")
        self._switch.setAccessibleName(state.changes)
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

    @override
    def _restyle(self) -> None:
        if self._page:
            self._page.restyle(self._look)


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
