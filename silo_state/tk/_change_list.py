"""`ChangeList`."""

import tkinter
from functools import partial

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._loop import call_later
from silo_state.tk._page import Page
from silo_state.tk._theme import paint
from silo_state.tk._widgets import Button, reveal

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
