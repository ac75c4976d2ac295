"""The window: where each part goes, and what it follows."""

from functools import partial
from tkinter import Text, Toplevel, ttk

from chat import cards, transcript, wording
from chat.spans import STYLES
from chat.tk.options import Options
from chat.tk.stack import CardStack
from chat.tk.text import Label, TextView
from silo_state import tk


class Composer(ttk.Frame):
    def __init__(self, parent, chat):
        super().__init__(parent)
        self._chat = chat
        self._text = Text(self, width=1, height=3, wrap="word", font="TkDefaultFont", undo=True)
        self._text.configure(relief="flat", padx=6, pady=4)
        self._text.pack(side="left", fill="both", expand=True, padx=(0, 6))
        self._text.bind("<Return>", self._send)
        self._text.bind("<Shift-Return>", lambda _: None)  # Leaves it to Tk: a new line.
        self._text.focus_set()
        ttk.Button(self, text="Send", command=self._send).pack()
        self._stop = ttk.Button(self, text="Stop", command=chat.stop)
        self._stop.pack(side="bottom")

    def allow_stop(self, is_allowed):
        self._stop.state(["!disabled" if is_allowed else "disabled"])

    def _send(self, *_):
        if self._chat.send(self._text.get("1.0", "end")):
            self._text.delete("1.0", "end")
        return "break"


class Window(ttk.Frame):
    def __init__(self, top, chat):
        super().__init__(top, padding=8)
        self._store = store = chat.store
        if self.tk.call("tk", "windowingsystem") == "x11":
            ttk.Style(self).theme_use("clam")
        top.geometry("920x660")
        self.pack(fill="both", expand=True)

        side = ttk.Frame(self, width=280)
        side.pack_propagate(False)
        side.pack(side="right", fill="y", padx=(8, 0))
        Options(side, chat).pack(fill="x")
        progress = CardStack(side)
        progress.pack(fill="both", expand=True)

        log, requests = TextView(self), CardStack(self, max_height=380)
        note, composer, status = Label(self), Composer(self, chat), Label(self)
        note.configure(foreground=STYLES["error"].colour)
        status.pack(side="bottom", fill="x", pady=(6, 0))
        for part in (composer, note, requests):
            part.pack(side="bottom", fill="x")
        log.pack(fill="both", expand=True)

        for subscription in (
            tk.attach(store, self),
            transcript.follow(store, log),
            store.select(wording.title).subscribe(top.title),
            store.select(wording.status_line).subscribe(status.set_text),
            store.select(wording.can_stop).subscribe(composer.allow_stop),
            store.select(partial(cards.requests, chat)).subscribe(requests.show_cards),
            store.select(partial(cards.progress, chat, self._open)).subscribe(progress.show_cards),
            chat.note.subscribe(note.set_text),
        ):
            tk.dispose_with(self, subscription)

    def _open(self, subagent_id):
        top = Toplevel(self)
        top.title(wording.worker_name(self._store.snapshot, subagent_id))
        top.geometry("560x440")
        view = TextView(top)
        view.pack(fill="both", expand=True)
        tk.dispose_with(view, transcript.follow(self._store, view, subagent_id))
