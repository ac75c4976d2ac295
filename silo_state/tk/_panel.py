"""`ChatPanel`: the parts in one column."""

import tkinter
from collections.abc import Callable

from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import Location, SessionStore
from silo_state.chat import ChatModel
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._options import OptionBar
from silo_state.tk._prompt import PromptBox
from silo_state.tk._requests import RequestArea
from silo_state.tk._sections import PlanList, WorkerList
from silo_state.tk._theme import colour_of, font, paint, showable
from silo_state.tk._transcript import TranscriptView
from silo_state.tk._widgets import label, reveal

_WIDEST = 84  # In digits. Longer lines are hard to read.


class ChatPanel(ChatWidget):
    """A whole chat on `store`, which it attaches and never closes. It draws its `model`.

    `on_location` is given each file location that the user clicks.
    """

    def __init__(
        self,
        master: tkinter.Misc,
        store: SessionStore,
        *,
        on_location: Callable[[Location], object] | None = None,
    ) -> None:
        super().__init__(master, ChatModel(store, on_location=on_location))
        model = self.model
        dispose_with(self, Disposable(model.dispose))
        self.configure(width=640, height=720)
        self.pack_propagate(False)  # Or the window would change size with every card.

        header = paint(tkinter.Frame(self, padx=12))
        header.columnconfigure(0, weight=1)
        self._title = label(header, "", "text", "bold")
        self._title.configure(width=1)
        self._title.grid(row=0, column=0, sticky="ew", pady=8)
        self._badge = paint(label(header, "", "link"), background="user")
        self._badge.configure(padx=8, pady=2)
        self._badge.grid(row=0, column=1, padx=(8, 0))
        transcript = TranscriptView(self, model)
        plan, workers, requests = (
            PlanList(self, model),
            WorkerList(self, model),
            RequestArea(self, model),
        )
        self._prompt, options = PromptBox(self, model), OptionBar(self, model)
        footer = paint(tkinter.Frame(self, padx=12))
        self._status, self._usage = label(footer), label(footer, "", "dim")
        self._status.pack(side="left")
        self._usage.pack(side="right")
        for each in (self._status, self._usage, self._badge):
            each.configure(font=font(self, scale=0.9))

        # In a short window, what is packed last gives way first.
        header.pack(fill="x")
        paint(tkinter.Frame(self, height=1), background="border").pack(fill="x")
        footer.pack(side="bottom", fill="x", pady=(2, 8))
        options.pack(side="bottom", fill="x", padx=6)
        self._prompt.pack(side="bottom", fill="x", padx=12, pady=(8, 4))
        for part in (requests, workers, plan):
            part.pack(side="bottom", fill="x")
        transcript.pack(fill="both", expand=True)
        self.bind("<Configure>", self._centre, add=True)
        self._watch(self._draw, "title", "badge", "status", "usage")

    @override
    def focus_set(self) -> None:
        """Put the cursor in the prompt box."""
        self._prompt.focus_set()

    def _centre(self, _: object) -> None:
        widest = _WIDEST * int(self.tk.call("font", "measure", self._title["font"], "0"))
        self.configure(padx=max(0, self.winfo_width() - widest) // 2)

    def _draw(self, _: object) -> None:
        state = self.model.state
        self._title.configure(text=showable(state.title))
        self._badge.configure(text=state.badge)
        reveal(self._badge, state.badge)
        self._status.configure(text=showable(state.status.text))
        paint(self._status, foreground=colour_of(state.status.styles))
        self._usage.configure(text=showable(state.usage))
