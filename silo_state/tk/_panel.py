"""`ChatPanel`: the parts in one column."""

import tkinter
from collections.abc import Callable

from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import Location, SessionStore
from silo_state.chat import ChatModel
from silo_state.chat._panel_model import panel_model
from silo_state.tk._change_list import ChangeList
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._events import listen
from silo_state.tk._find_bar import FindBar
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._options import OptionBar
from silo_state.tk._prompt import PromptBox
from silo_state.tk._requests import RequestArea
from silo_state.tk._sections import PlanList, WorkerList
from silo_state.tk._status import StatusLine, TitleBar
from silo_state.tk._theme import font, paint
from silo_state.tk._transcript import TranscriptView

_WIDEST = 84  # In digits. Longer lines are hard to read.


class ChatPanel(ChatWidget):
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
        super().__init__(master, panel_model(store, on_location))
        model = self.model
        if model is not store:
            dispose_with(self, Disposable(model.dispose))
        self.configure(width=640, height=720)
        self.pack_propagate(False)  # Or the window would change size with every card.

        header = TitleBar(self, model)
        find_bar = FindBar(self, model)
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
        paint(tkinter.Frame(self, height=1), background="border").pack(fill="x")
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
        widest = _WIDEST * int(self.tk.call("font", "measure", font(self, "bold"), "0"))
        self.configure(padx=max(0, self.winfo_width() - widest) // 2)

    def _acknowledge_if_seen(self, *_: object) -> None:
        focus = str(self.tk.call("focus"))  # `focus_get` raises for a widget that Tk made itself.
        window = str(self.tk.call("winfo", "toplevel", focus)) if focus else None
        if window == str(self.winfo_toplevel()) and self.winfo_viewable():
            self.model.acknowledge()
