"""The plan and the workers, each under a line that folds it."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from silo_state import SessionStore
from silo_state._phrases import Translator, phrase
from silo_state._toolkits import labels
from silo_state.chat import Card, ChatModel, ChatState, Span
from silo_state.chat._card_pages import CardPages
from silo_state.chat._worker_cards import indent_of, status_beside
from silo_state.qt._card_list import CardList
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import CappedScrollArea, column, row
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._plain import Button, Label, perform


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
        self._title = labels.section_title(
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
