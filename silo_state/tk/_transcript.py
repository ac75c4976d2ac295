"""`TranscriptView`."""

import tkinter

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._page import Page
from silo_state.tk._widgets import Button, reveal


class TranscriptView(ChatWidget):
    """The conversation, which it follows unless it has been scrolled up.

    Left and Right go through its links and rows, and Enter opens one. While it shows a worker's
    transcript, it has a button that goes back.
    """

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._back = Button(self, Action(""), "flat")
        self._back.grid(row=0, sticky="w", padx=6, pady=(4, 0))
        page = Page(self)
        page.grid(row=1, sticky="nsew")
        self.rowconfigure(1, weight=1)
        self._watch(self._draw_back, "back")
        dispose_with(self, self.model.on_paragraphs_changed.subscribe(page.apply))

    def _draw_back(self, back: Action | None) -> None:
        if back:
            self._back.show(Action(f"← {back.label}", back.run), "flat")
        reveal(self._back, back)
