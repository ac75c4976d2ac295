"""The plan and the workers: lists that fold to a line of counts."""

import tkinter
from collections.abc import Iterator

from silo_state import SessionStore
from silo_state._phrases import Translator
from silo_state._toolkits import labels
from silo_state.chat import Action, Card, ChatModel, Paragraph, Span
from silo_state.chat._card_pages import CardPages
from silo_state.chat._worker_cards import indent_of, status_beside
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._page import Page
from silo_state.tk._theme import paint
from silo_state.tk._widgets import Button, reveal


class _Section(tkinter.Frame):
    """It takes the first cell of its master's grid while it has cards."""

    def __init__(self, master: tkinter.Misc, name: str, say: Translator, *, is_open: bool) -> None:
        super().__init__(master)
        self._say = say
        self._name, self._is_open = name, is_open
        self._cards: tuple[Card, ...] = ()
        paint(self).columnconfigure(0, weight=1)
        paint(tkinter.Frame(self, height=1), background="border").grid(sticky="ew")
        self._header = Button(self, Action(name), "flat")
        self._header.configure(anchor="w", padx=11, width=1)
        self._header.grid(sticky="ew")
        self._page = Page(self, say, most_lines=6)
        self._page.grid(sticky="ew")
        self._pages = CardPages(self._draw_page, say)
        self.grid(row=0, sticky="ew")

    def show(self, cards: tuple[Card, ...]) -> None:
        self._cards = cards
        title = labels.section_title(self._name, (card.status.text for card in cards), self._say)
        heading = f"{'▾' if self._is_open else '▸'}  {title}"
        self._header.show(Action(heading, self._toggle), "flat")
        self._pages.show(cards)
        reveal(self._page, self._is_open)
        reveal(self, cards)

    def _draw_page(self, cards: tuple[Card, ...]) -> None:
        self._page.show([each for card in cards for each in lines_of(card)])

    def _toggle(self) -> None:
        self._is_open = not self._is_open
        self.show(self._cards)


def lines_of(card: Card) -> Iterator[Paragraph]:
    mark, depth = card.mark.text.lstrip(), len(indent_of(card))
    spans = [Span(f"{mark}  " if mark else "", card.mark.styles)]
    spans += [Span(f"{card.title}  "), status_beside(card)]
    for action in card.actions:
        spans += [Span("   "), Span(action.label, ("link",), action)]
    yield Paragraph(spans=tuple(spans), indent=depth)
    if card.text:
        yield Paragraph("note", (Span(card.text),), indent=1 + depth)


class WorkerList(ChatWidget):
    """Each worker and background command, with its state and what can be done about it."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._watch(_Section(self, self._say("Workers"), self._say, is_open=True).show, "workers")


class PlanList(ChatWidget):
    """The agent's plan, folded to one line at first."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._watch(_Section(self, self._say("Plan"), self._say, is_open=False).show, "plan")
