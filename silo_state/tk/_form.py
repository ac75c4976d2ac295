"""The inputs of a question."""

import tkinter
from collections.abc import Callable
from functools import partial

from silo_state import QuestionField
from silo_state._toolkits import labels
from silo_state.chat import Action
from silo_state.tk._scrolling import Scroller
from silo_state.tk._theme import paint, showable
from silo_state.tk._widgets import Button, label, wrapping


class Form(Scroller):
    def __init__(self, master: tkinter.Misc, fields: tuple[QuestionField, ...]) -> None:
        super().__init__(master, lines=12)
        self._readers = {field.name: self._add(field) for field in fields}
        self.adopt(self.inner)

    def entries(self) -> dict[str, object]:
        return {name: read() for name, read in self._readers.items()}

    def _add(self, field: QuestionField) -> Callable[[], object]:
        title, defaults = labels.field_title(field), labels.field_defaults(field)
        if field.type == "boolean":
            ticked = self._choices({"on": title}, {"on"} if field.default else set(), "☐☑")
            self._describe(field.description)
            return lambda: bool(ticked)
        wrapping(label(self.inner, title)).pack(fill="x", padx=10, pady=(4, 0))
        self._describe(field.description)
        if field.options:
            names = {
                each.value: " — ".join(filter(None, [each.name or each.value, each.description]))
                for each in field.options
            }
            is_many = field.type == "array"
            picked = self._choices(
                names, {each for each in names if each in defaults}, "☐☑" if is_many else "○◉"
            )
            if is_many:
                return lambda: [each for each in names if each in picked]
            return lambda: next(iter(picked), "")
        entry = tkinter.Entry(self.inner, show="•" if field.secret else "", font="TkDefaultFont")
        entry.configure(relief="flat", bd=4, highlightthickness=1, exportselection=not field.secret)
        paint(entry, foreground="text", insertbackground="text")
        paint(entry, highlightbackground="border", highlightcolor="link")
        entry.insert(0, showable(", ".join(defaults)))
        entry.pack(fill="x", padx=10, pady=(2, 6))
        return entry.get

    def _describe(self, text: str | None) -> None:
        if text:
            wrapping(label(self.inner, text, "dim")).pack(fill="x", padx=10)

    def _choices(self, names: dict[str, str], picked: set[str], signs: str) -> set[str]:
        """Gives `picked`, which the buttons keep up to date. Round ones exclude each other."""

        def action(value: str) -> Action:
            return Action(f"{signs[value in picked]}  {names[value]}", partial(toggle, value))

        def toggle(value: str) -> None:
            if "○" in signs:
                picked.intersection_update({value})
            picked.symmetric_difference_update({value})
            for each, button in buttons.items():
                button.show(action(each), "choice")

        buttons = {value: Button(self.inner, action(value), "choice") for value in names}
        for button in buttons.values():
            button.configure(anchor="w", pady=2)
            wrapping(button).pack(fill="x", padx=(4, 10))
        return picked
