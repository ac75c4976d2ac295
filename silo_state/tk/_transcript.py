"""The transcript: the session's page, or a worker's with the way back."""

import tkinter
from functools import partial

from silo_state import SessionStore
from silo_state.chat import (
    Action,
    ChatModel,
)
from silo_state.tk._attach import call_later, dispose_with
from silo_state.tk._page import Page
from silo_state.tk._widgets import Button, ChatWidget, reveal


class TranscriptView(ChatWidget):
    """The conversation, which it follows unless it has been scrolled up.

    Left and Right go through its links and rows, and Enter opens one. While it shows a worker's
    transcript, it has a button that goes back.
    """

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._back = Button(self, Action(""), "flat")
        self._back.grid(row=0, sticky="w", padx=6, pady=(4, 0))
        # The session's page is only hidden behind a worker's, and so keeps the reader's place.
        self._session_page = self._add_page(None)
        self._worker_page: Page | None = None
        self.rowconfigure(1, weight=1)
        self._watch(self._draw_back, "back")
        self._watch(self._turn_to, "subagent_id")
        self._watch(lambda _: self._session_page.scroll_to_end(), "sent_count")

    def _add_page(self, subagent_id: str | None) -> Page:
        page = Page(self, self._say)
        page.grid(row=1, sticky="nsew")
        splices = self.model.paced_paragraphs(partial(call_later, page), subagent_id)
        dispose_with(page, splices.subscribe(page.apply))
        return page

    def _turn_to(self, subagent_id: str | None) -> None:
        had_focus = str(self.tk.call("focus")).startswith(f"{self}.")
        zoom = (self._worker_page or self._session_page).looks.zoom
        if self._worker_page:
            # A click in it may be what brought us here, and Tk has yet to finish with that.
            self._worker_page.grid_remove()
            call_later(self._worker_page, self._worker_page.destroy)
        self._worker_page = None if subagent_id is None else self._add_page(subagent_id)
        reveal(self._session_page, subagent_id is None)
        page = self._worker_page or self._session_page
        page.zoom_to(zoom)
        if had_focus:  # Or the keys would go on to a page that is hidden.
            page.focus_set()

    def _draw_back(self, back: Action | None) -> None:
        if back:
            self._back.show(Action(f"← {back.label}", back.run), "flat")
        reveal(self._back, back)
