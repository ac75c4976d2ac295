"""The lists around a transcript: the plan, the workers, the options and the changed files."""

import tkinter
from collections.abc import Iterator
from functools import partial

from silo_state import SessionStore
from silo_state._state.views.phrases import Translator
from silo_state.chat import Action, Card, ChatModel, Control, Paragraph, Span, _words
from silo_state.chat._cards.lists import CardPages, indent_of, status_beside
from silo_state.tk._attach import call_later, dispose_with
from silo_state.tk._page import Page
from silo_state.tk._widgets import Button, ChatWidget, Flow, font, paint, reveal, showable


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
        title = _words.section_title(self._name, (card.status.text for card in cards), self._say)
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


_MENU_ROWS = 24


class OptionBar(ChatWidget):
    """A menu or a switch for each config option, in as many lines as they need."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._flow = Flow(self, gap=0)
        self._flow.grid(sticky="ew")
        self._buttons: dict[str, Button] = {}
        self._menu = tkinter.Menu(self, tearoff=False, relief="solid", bd=1, activeborderwidth=0)
        paint(self._menu, foreground="text", activeforeground="text", activebackground="user")
        self._watch(self._draw, "controls")

    def _draw(self, controls: tuple[Control, ...]) -> None:
        for key in self._buttons.keys() - {each.key for each in controls}:
            self._buttons.pop(key).destroy()
        for control in controls:
            if control.is_switch:
                text = f"{'☑' if control.selected == 1 else '☐'} {control.name}"
                action = Action(
                    text, partial(control.pick, int(control.selected != 1)), control.hint
                )
            else:
                value = control.choices[control.selected] if control.selected >= 0 else "none"
                text = f"{control.name}: {value} ▾"
                action = Action(text, partial(self._offer, control), control.hint)
            if control.key not in self._buttons:
                self._buttons[control.key] = Button(self._flow, action, "flat")
                self._buttons[control.key].configure(font=font(self, scale=0.9), pady=2)
            self._buttons[control.key].show(action, "flat" if control.is_enabled else "disabled")
            self._buttons[control.key].lift()  # The stacking order is that of layout and of Tab.
        self._flow.arrange()

    def _offer(self, control: Control) -> None:
        menu, button = self._menu, self._buttons[control.key]
        menu.delete(0, "end")
        for index, choice in enumerate(control.choices):
            menu.add_command(
                label=showable(choice),
                accelerator="✓" if index == control.selected else "",
                command=partial(control.pick, index),
                columnbreak=index % _MENU_ROWS == 0,
            )
        menu.tk_popup(button.winfo_rootx(), button.winfo_rooty() + button.winfo_height())


_MOST_LINES = 14


class ChangeList(ChatWidget):
    """A line that sums up the changed files, and opens to their diffs. With none, it is hidden."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._page: Page | None = None
        self._section = section = paint(tkinter.Frame(self))
        section.columnconfigure(0, weight=1)
        section.grid(row=0, sticky="ew")
        paint(tkinter.Frame(section, height=1), background="border").grid(sticky="ew")
        self._switch = Button(section, Action(""), "flat")
        self._switch.configure(anchor="w", padx=11, width=1)
        self._switch.grid(sticky="ew")
        self._watch(self._draw, "changes")

    def _draw(self, summary: str) -> None:
        self._switch.show(Action(f"{'▾' if self._page else '▸'}  {summary}", self._toggle), "flat")
        reveal(self._section, summary)

    def _toggle(self) -> None:
        if self._page:
            self._page.destroy()
            self._page = None
        else:
            self._page = page = Page(self._section, self._say, most_lines=_MOST_LINES)
            page.grid(sticky="ew")
            splices = self.model.paced_changes(partial(call_later, page))
            dispose_with(page, splices.subscribe(page.apply))
        self._draw(self.model.state.changes)
