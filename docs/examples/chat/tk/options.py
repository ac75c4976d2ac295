"""One control for each of the agent's options, whatever they are."""

from tkinter import ttk

from chat.tk.form import Tick
from chat.wording import controls, is_on
from silo_state import tk


class Options(ttk.Frame):
    def __init__(self, parent, chat):
        super().__init__(parent)
        self._chat = chat
        self.columnconfigure(1, weight=1)
        tk.dispose_with(self, chat.store.select(controls).subscribe(self._rebuild))

    def _rebuild(self, listed):
        for child in self.winfo_children():
            child.destroy()
        for row, (option_id, name, kind) in enumerate(listed):
            ttk.Label(self, text=name, wraplength=110).grid(row=row, column=0, sticky="w")
            control = self._switch(option_id) if kind == "boolean" else self._combo(option_id)
            control.grid(row=row, column=1, sticky="ew", padx=(8, 0), pady=2)

    def _combo(self, option_id):
        combo = ttk.Combobox(self, width=1)
        tk.bind_option(self._chat.store, option_id, combo, on_error=self._chat.complain)
        return combo

    def _switch(self, option_id):
        store, tick = self._chat.store, Tick(self)

        def write():
            wanted = tick.is_checked()
            tick.set_checked(not wanted)  # The store moves it, if the write goes out.
            self._chat.run(store.set_config_option, option_id, wanted)

        tick.configure(command=write)
        tk.dispose_with(
            tick, store.select(lambda s: is_on(s, option_id)).subscribe(tick.set_checked)
        )
        return tick
