"""The bar that Ctrl+F opens."""

import tkinter
from functools import partial

from silo_state.chat import ChatModel, _find_bar
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._events import listen_in_window
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._loop import call_later
from silo_state.tk._theme import paint
from silo_state.tk._widgets import Button, label, reveal


class FindBar(ChatWidget):
    """It is hidden until the keys are pressed anywhere in `panel`."""

    def __init__(self, panel: tkinter.Misc, model: ChatModel) -> None:
        super().__init__(panel, model)
        self._sought = ""
        self._line = line = paint(tkinter.Frame(self, padx=12, pady=4))
        line.grid(row=0, sticky="ew")
        label(line, self._say("Find"), "dim").pack(side="left")
        self._box = box = tkinter.Entry(line, width=1, bd=3, relief="flat", highlightthickness=1)
        paint(box, foreground="text", insertbackground="text", highlightbackground="border")
        paint(box, highlightcolor="accent", selectbackground="link", selectforeground="background")
        box.pack(side="left", fill="x", expand=True, padx=6)
        self._matches = label(line, "", "dim")
        self._matches.pack(side="left", padx=(0, 4))
        for action in _find_bar.buttons(self._step, self._close, self._say):
            Button(line, action, "flat").pack(side="left")
        box.bind("<Return>", lambda _: self._step())
        box.bind("<KP_Enter>", lambda _: self._step())
        box.bind("<Shift-Return>", lambda _: self._step(backwards=True))
        box.bind("<Escape>", lambda _: self._close())
        box.configure(validate="key", validatecommand=(self.register(self._edited), "%P"))
        reveal(line, False)
        self._watch(self._draw, "matches")
        is_mac = self.tk.call("tk", "windowingsystem") == "aqua"
        keys = "<Command-f>" if is_mac else "<Control-f>"
        dispose_with(self, listen_in_window(self, keys, self._open))

    def _draw(self, matches: str) -> None:
        self._matches.configure(text=matches)

    def _open(self) -> None:
        if not f"{self.tk.call('focus')}.".startswith(f"{self.master}."):
            return
        reveal(self._line, True)
        self._box.focus_set()
        self._box.selection_range(0, "end")
        self._step()

    def _edited(self, text: str) -> bool:
        self._sought = text
        self._step()
        return True

    def _step(self, backwards: bool = False) -> str:
        self.model.paced_find(self._sought, partial(call_later, self), backwards=backwards)
        return "break"

    def _close(self) -> str:
        self.master.focus_set()
        reveal(self._line, False)
        self.model.find("")
        return "break"
