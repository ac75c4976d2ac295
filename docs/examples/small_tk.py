"""The smallest useful Tk panel: python small_tk.py [agent command]"""

import sys
from functools import partial
from tkinter import StringVar, Text, Tk, ttk

from silo_state import RowAdded, SessionStore, StdioTransport, TextAppended, tk


def draw(changes):
    for change in changes:
        if isinstance(change, RowAdded):
            log.insert("end", "\n" + getattr(change.row, "title", getattr(change.row, "text", "")))
        elif isinstance(change, TextAppended):
            log.insert("end", change.text)
    log.see("end")


def ask(requests):
    for button in buttons.winfo_children():
        button.destroy()
    for option in requests[0].options if requests else ():
        answer = partial(store.answer_permission, requests[0].key, option.option_id)
        ttk.Button(buttons, text=f"{option.name}: {requests[0].title}", command=answer).pack()


root, command = Tk(), sys.argv[1:] or [sys.executable, "-m", "silo_state.demo_agent"]
mode, log = ttk.Combobox(root), Text(root, wrap="word")
buttons, workers, entry = ttk.Frame(root), StringVar(root), ttk.Entry(root)
for part in (mode, log, buttons, ttk.Label(root, textvariable=workers), entry):
    part.pack(fill="both", expand=part is log)

with SessionStore(StdioTransport(command)) as store:
    tk.attach(store, root)
    tk.bind_option(store, "mode", mode)
    store.on_transcript_changed.subscribe(draw)
    store.on_permissions_changed.subscribe(ask)
    store.select(lambda s: f"{s.delegation_counts.dispatched} workers").subscribe(workers.set)
    entry.bind("<Return>", lambda _: (store.prompt(entry.get()), entry.delete(0, "end")))
    root.mainloop()
