"""The lines above and below a chat, which say what it is and how it stands."""

import tkinter

from reactivex.disposable import Disposable

from silo_state import SessionStore
from silo_state.chat import ChatModel
from silo_state.chat._attention import time_so_far
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._theme import colour_of, font, paint, showable
from silo_state.tk._widgets import label, reveal

_TICK_MS = 500


class TitleBar(ChatWidget):
    """The title of the session, or of the worker that is shown, and the count of workers."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self.configure(padx=12)
        self._title = label(self, "", "text", "bold")
        self._title.configure(width=1)
        self._title.grid(row=0, column=0, sticky="ew", pady=8)
        self._badge = paint(label(self, "", "link"), background="user")
        self._badge.configure(padx=8, pady=2, font=font(self, scale=0.9))
        self._badge.grid(row=0, column=1, padx=(8, 0))
        self._watch(self._draw, "title", "badge")

    def _draw(self, _: object) -> None:
        state = self.model.state
        self._title.configure(text=showable(state.title))
        self._badge.configure(text=state.badge)
        reveal(self._badge, state.badge)


class StatusLine(ChatWidget):
    """What the agent is doing and for how long, how full its context is, and the cost."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self.configure(padx=12)
        self._status, self._usage = label(self), label(self, "", "dim")
        self._status.pack(side="left")
        self._usage.pack(side="right")
        for each in (self._status, self._usage):
            each.configure(font=font(self, scale=0.9))
        self._timer: str | None = None
        dispose_with(self, Disposable(self._stop_timer))
        self._watch(self._draw, "status", "usage", "working_since")

    def _draw(self, *_: object) -> None:
        state = self.model.state
        text = f"{state.status.text} {time_so_far(state.working_since)}".rstrip()
        self._status.configure(text=showable(text))
        paint(self._status, foreground=colour_of(state.status.styles))
        self._usage.configure(text=showable(state.usage))
        self._stop_timer()
        if state.working_since is not None:
            self._timer = self.after(_TICK_MS, self._draw)

    def _stop_timer(self) -> None:
        if self._timer:
            self.after_cancel(self._timer)
            self._timer = None
