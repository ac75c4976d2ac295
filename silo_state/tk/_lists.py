"""The lists around a transcript: the plan, the workers, the options and the changed files."""

import tkinter
from collections.abc import Iterator
from functools import partial

from silo_state import SessionStore
from silo_state.chat import Action, Card, ChatModel, Control, Paragraph, Section, Span
from silo_state.tk import _widgets as widgets
from silo_state.tk._attach import call_later, dispose_with
from silo_state.tk._page import Page

_MOST_CHOICES = 16
_MOST_LINES = 14


class _FoldingList(widgets.ChatWidget):
    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._section = section = widgets.paint(tkinter.Frame(self))
        section.columnconfigure(0, weight=1)
        section.grid(row=0, sticky="ew")
        widgets.paint(tkinter.Frame(section, height=1), background="border").grid(sticky="ew")
        self._switch = widgets.Button(section, Action(""), "flat")
        self._switch.configure(anchor="w", padx=11, width=1)
        self._switch.grid(sticky="ew")

    def _list(self, name: str, field: str, *, is_open: bool) -> None:
        def draw_section(heading: Action, cards: tuple[Card, ...]) -> None:
            self._switch.show(Action(heading.label, heading.run), "flat")
            page.show([each for card in cards for each in lines_of(card)])
            widgets.reveal(page, cards)

        page = Page(self._section, self._say, most_lines=6)
        page.grid(sticky="ew")
        self._watch(Section(name, self._say, draw_section, is_open=is_open).show, field)
        self._watch(partial(widgets.reveal, self._section), field)


def lines_of(card: Card) -> Iterator[Paragraph]:
    mark, depth = card.mark.text.lstrip(), card.depth
    spans = [Span(f"{mark}  " if mark else "", card.mark.styles)]
    spans += [Span(f"{card.title}  "), card.brief_status]
    for action in card.actions:
        spans += [Span("   "), Span(action.label, ("link",), action)]
    yield Paragraph(spans=tuple(spans), indent=depth)
    if card.text:
        yield Paragraph("note", (Span(card.text),), indent=1 + depth)


class WorkerList(_FoldingList):
    """Each worker and background command, with its state and what can be done about it."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._list(self._say("Workers"), "workers", is_open=True)


class PlanList(_FoldingList):
    """The agent's plan, folded to one line at first."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._list(self._say("Plan"), "plan", is_open=False)


class OptionBar(widgets.ChatWidget):
    """A list or a switch for each config option, in as many lines as they need."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._flow = widgets.Flow(self, gap=0)
        self._flow.grid(sticky="ew")
        self._buttons: dict[str, widgets.Button] = {}
        self._watch(self._draw, "controls")

    def _draw(self, controls: tuple[Control, ...]) -> None:
        for key in self._buttons.keys() - {each.key for each in controls}:
            self._buttons.pop(key).destroy()
        for control in controls:
            if control.is_switch:
                text = f"{'☑' if control.selected == 1 else '☐'} {control.name}"
                action = Action(
                    text, partial(control.pick, int(control.selected != 1)), control.hint
                )
            else:
                value = (
                    control.choices[control.selected]
                    if control.selected >= 0
                    else self._say("none")
                )
                text = f"{control.name}: {value} ▾"
                action = Action(text, partial(self._offer, control), control.hint)
            if control.key not in self._buttons:
                self._buttons[control.key] = widgets.Button(self._flow, action, "flat")
                self._buttons[control.key].configure(font=widgets.font(self, scale=0.9), pady=2)
            self._buttons[control.key].show(action, "flat" if control.is_enabled else "disabled")
            self._buttons[control.key].lift()  # The stacking order is that of layout and of Tab.
        self._flow.arrange()

    def _offer(self, control: Control) -> None:
        _ChoiceList(self._buttons[control.key], control)


class _ChoiceList(tkinter.Toplevel):
    """It drops from `button`, and stays on the screen. A Tk menu would not scroll."""

    def __init__(self, button: widgets.Button, control: Control) -> None:
        super().__init__(button)
        self._control = control
        self.overrideredirect(True)
        self._list = lines = widgets.listbox(self)
        widgets.keep_keys(lines)
        labels = [f"  {widgets.showable(choice)}  " for choice in control.choices]
        if control.selected >= 0:
            labels[control.selected] += "✓"
        lines.insert("end", *labels)
        lines.configure(width=0, height=min(lines.size(), _MOST_CHOICES))
        lines.configure(yscrollcommand=widgets.Thumb(self, lines.yview_moveto).set)
        lines.pack(fill="both", expand=True)
        self._choose(max(control.selected, 0))
        lines.see("active")
        width = min(lines.winfo_reqwidth() + 12, self.winfo_screenwidth())
        height = min(lines.winfo_reqheight(), self.winfo_screenheight())
        x, y = button.winfo_rootx(), button.winfo_rooty() + button.winfo_height()
        if y + height > self.winfo_vrootheight():
            y = max(0, button.winfo_rooty() - height)
        self.geometry(f"{width}x{height}+{min(x, self.winfo_vrootwidth() - width)}+{y}")
        lines.bind("<Map>", self._grab)
        lines.bind("<Motion>", lambda event: self._choose(lines.index(f"@0,{event.y}")))
        for sequence in ("<ButtonRelease-1>", "<Return>", "<KP_Enter>", "<space>"):
            lines.bind(sequence, self._pick)
        for sequence in ("<Escape>", "<Tab>"):
            lines.bind(sequence, self._close)
        # Under the grab, a press anywhere else comes to the window itself.
        self.bind("<Button>", lambda event: self._close() if event.widget is self else None)

    def _grab(self, _: object) -> None:
        self.tk.call("ttk::globalGrab", self)
        self._list.focus_force()

    def _choose(self, index: int) -> None:
        self._list.selection_clear(0, "end")
        self._list.selection_set(index)
        self._list.activate(index)

    def _pick(self, _: object) -> str:
        chosen = self.tk.splitlist(self.tk.call(self._list, "curselection"))
        self._close()
        for index in chosen:
            self._control.pick(int(index))
        return "break"

    def _close(self, *_: object) -> str:
        self.tk.call("ttk::releaseGrab", self)  # It gives back the app's own grab and focus.
        self.destroy()
        return "break"


class ChangeList(_FoldingList):
    """A line that sums up the changed files, and opens to their diffs. With none, it is hidden."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._page: Page | None = None
        self._watch(self._draw, "changes")

    def _draw(self, summary: str) -> None:
        self._switch.show(Action(f"{'▾' if self._page else '▸'}  {summary}", self._toggle), "flat")
        widgets.reveal(self._section, summary)

    def _toggle(self) -> None:
        if self._page:
            self._page.destroy()
            self._page = None
        else:
            self._page = page = Page(self._section, self._say, most_lines=_MOST_LINES)
            page.grid(sticky="ew")
            splices = self.model.paced_changes(partial(call_later, page))
            dispose_with(page, splices.subscribe(page.apply))
        self._draw(self.model.state.changes)
