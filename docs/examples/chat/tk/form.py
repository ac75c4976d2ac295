"""A question's fields as inputs."""

from tkinter import ttk

from chat import forms
from chat.tk.text import Label


class Tick(ttk.Checkbutton):
    """It keeps its own state, and needs no Tcl variable."""

    def __init__(self, parent, text="", is_checked=False):
        super().__init__(parent, text=text)
        self.set_checked(is_checked)

    def is_checked(self):
        return self.instate(["selected"])

    def set_checked(self, is_checked):
        self.state(["!alternate", "selected" if is_checked else "!selected"])


class Form(ttk.Frame):
    def __init__(self, parent, fields):
        super().__init__(parent)
        self._readers = {field.name: self._add(field) for field in fields}
        for child in self.winfo_children():
            child.pack(fill="x", pady=1)

    def entries(self):
        return {name: read() for name, read in self._readers.items()}

    def _add(self, field):
        if field.type == "boolean":
            return Tick(self, forms.label_of(field), field.default is True).is_checked
        Label(self, forms.label_of(field))
        if field.options and field.type == "array":
            ticks = {
                choice.value: Tick(self, forms.name_of(choice), forms.is_default(field, choice))
                for choice in field.options
            }
            return lambda: [value for value, tick in ticks.items() if tick.is_checked()]
        if field.options:
            values = ["", *(choice.value for choice in field.options)]
            names = ["", *map(forms.name_of, field.options)]
            combo = ttk.Combobox(self, state="readonly", values=names)
            combo.current(values.index(field.default) if field.default in values else 0)
            return lambda: values[combo.current()]
        entry = ttk.Entry(self, show="•" if field.secret else "")
        entry.insert(0, forms.default_text(field))
        return entry.get
