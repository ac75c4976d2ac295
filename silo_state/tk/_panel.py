"""`ChatPanel`: all the parts in one column, with the lines around them and the find bar."""

import tkinter
from collections.abc import Callable
from functools import partial

from reactivex.disposable import Disposable, SerialDisposable
from typing_extensions import override

from silo_state import Location, SessionStore
from silo_state.chat import Action, ChatModel
from silo_state.tk import _widgets as widgets
from silo_state.tk._attach import call_later, dispose_with, listen
from silo_state.tk._lists import ChangeList, OptionBar, PlanList, WorkerList
from silo_state.tk._page import TranscriptView
from silo_state.tk._prompt import PromptBox
from silo_state.tk._requests import RequestArea

_TICK_MS = 500
_WIDEST = 84  # In digits. Longer lines are hard to read.


class TitleBar(widgets.ChatWidget):
    """The title of the session, or of the worker that is shown, and the count of workers."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self.configure(padx=12)
        self._title = widgets.label(self, "", "text", "bold")
        self._title.configure(width=1)
        self._title.grid(row=0, column=0, sticky="ew", pady=8)
        self._badge = widgets.paint(widgets.label(self, "", "link", scale=0.9), background="user")
        self._badge.configure(padx=8, pady=2)
        self._badge.grid(row=0, column=1, padx=(8, 0))
        self._watch(self._draw, "title", "badge")

    def _draw(self, _: object) -> None:
        state = self.model.state
        self._title.configure(text=widgets.showable(state.title))
        self._badge.configure(text=state.badge)
        widgets.reveal(self._badge, state.badge)


class StatusLine(widgets.ChatWidget):
    """What the agent is doing and for how long, how full its context is, and the cost."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self.configure(padx=12)
        self._status = widgets.label(self, scale=0.9)
        self._usage = widgets.label(self, "", "dim", scale=0.9)
        self._status.pack(side="left")
        self._usage.pack(side="right")
        self._tick = SerialDisposable()
        self._watch(self._draw, "status", "usage", "working_since")

    def _draw(self, *_: object) -> None:
        state = self.model.state
        self._status.configure(text=widgets.showable(state.timed_status().text))
        widgets.paint(self._status, foreground=widgets.colour_of(state.status.styles))
        self._usage.configure(text=widgets.showable(state.usage))
        if state.working_since is not None:
            self._tick.disposable = call_later(self, self._draw, _TICK_MS)


class _FindBar(widgets.ChatWidget):
    """It is hidden until the keys are pressed anywhere in `panel`."""

    def __init__(self, panel: tkinter.Misc, model: ChatModel) -> None:
        super().__init__(panel, model)
        self._sought = ""
        tkinter.Frame(panel, name=widgets.PANEL_KEYS).bind(
            f"<{widgets.command_key(self)}-f>", self._open
        )
        widgets.keep_keys(panel)
        self._line = line = widgets.paint(tkinter.Frame(self, padx=12, pady=4))
        line.grid(row=0, sticky="ew")
        widgets.label(line, self._say("Find"), "dim").pack(side="left")
        self._box = box = widgets.entry(line)
        box.configure(width=1)
        box.pack(side="left", fill="x", expand=True, padx=6)
        self._matches = widgets.label(line, "", "dim")
        self._matches.pack(side="left", padx=(0, 4))
        for action in (
            Action("↑", partial(self._step, True), self._say("Previous match")),
            Action("↓", self._step, self._say("Next match")),
            Action("✕", self._close, self._say("Stop finding")),
        ):
            widgets.Button(line, action, "flat").pack(side="left")
        box.bind("<Return>", lambda _: self._step())
        box.bind("<KP_Enter>", lambda _: self._step())
        box.bind("<Shift-Return>", lambda _: self._step(backwards=True))
        box.bind("<Escape>", lambda _: self._close())
        box.configure(validate="key", validatecommand=(self.register(self._edited), "%P"))
        widgets.reveal(line, False)
        self._watch(lambda matches: self._matches.configure(text=matches), "matches")

    def _open(self, _: object) -> str:
        widgets.reveal(self._line, True)
        self._box.focus_set()
        self._box.selection_range(0, "end")
        return self._step()

    def _edited(self, text: str) -> bool:
        self._sought = text
        self._step()
        return True

    def _step(self, backwards: bool = False) -> str:
        self.model.paced_find(self._sought, partial(call_later, self), backwards=backwards)
        return "break"

    def _close(self) -> str:
        self.master.focus_set()
        widgets.reveal(self._line, False)
        self.model.find("")
        return "break"


class ChatPanel(widgets.ChatWidget):
    """A whole chat on a store, which it attaches and never closes, or on a `ChatModel`.

    `on_location` is given each file location that the user clicks. While the panel shows in the
    window that has the focus, it calls `model.acknowledge`.
    """

    def __init__(
        self,
        master: tkinter.Misc,
        store: ChatModel | SessionStore,
        *,
        on_location: Callable[[Location], object] | None = None,
    ) -> None:
        super().__init__(master, ChatModel.of(store, on_location))
        model = self.model
        if model is not store:
            dispose_with(self, Disposable(model.dispose))
        self.configure(width=640, height=720)
        self.pack_propagate(False)  # Or the window would change size with every card.

        header = TitleBar(self, model)
        find_bar = _FindBar(self, model)
        transcript = TranscriptView(self, model)
        plan, workers, changes, requests = (
            PlanList(self, model),
            WorkerList(self, model),
            ChangeList(self, model),
            RequestArea(self, model),
        )
        self._prompt, options = PromptBox(self, model), OptionBar(self, model)
        footer = StatusLine(self, model)

        # In a short window, what is packed last gives way first.
        header.pack(fill="x")
        widgets.paint(tkinter.Frame(self, height=1), background="border").pack(fill="x")
        footer.pack(side="bottom", fill="x", pady=(2, 8))
        options.pack(side="bottom", fill="x", padx=6)
        self._prompt.pack(side="bottom", fill="x", padx=12, pady=(8, 4))
        for part in (requests, changes, workers, plan):
            part.pack(side="bottom", fill="x")
        find_bar.pack(fill="x")
        transcript.pack(fill="both", expand=True)
        self.bind("<Configure>", self._centre, add=True)
        self._watch(self._acknowledge_if_seen, "needs_attention")
        dispose_with(self, listen(self, "<Visibility>", self._acknowledge_if_seen))
        dispose_with(self, listen(self.winfo_toplevel(), "<FocusIn>", self._acknowledge_if_seen))

    @override
    def focus_set(self) -> None:
        """Put the cursor in the prompt box."""
        self._prompt.focus_set()

    def _centre(self, _: object) -> None:
        widest = _WIDEST * int(self.tk.call("font", "measure", widgets.font(self, "bold"), "0"))
        self.configure(padx=max(0, self.winfo_width() - widest) // 2)

    def _acknowledge_if_seen(self, *_: object) -> None:
        focus = str(self.tk.call("focus"))  # `focus_get` raises for a widget that Tk made itself.
        window = str(self.tk.call("winfo", "toplevel", focus)) if focus else None
        if window == str(self.winfo_toplevel()) and self.winfo_viewable():
            self.model.acknowledge()
