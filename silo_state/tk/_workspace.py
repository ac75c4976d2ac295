"""`WorkspacePanel`: the list of a workspace's conversations, beside the open one."""

import tkinter
from bisect import bisect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tkinter import filedialog

from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state.chat import Action, Card, ChatModel, Sidebar, Span, Workspace
from silo_state.tk import _widgets as widgets
from silo_state.tk._attach import attach, call_later, dispose_with
from silo_state.tk._panel import ChatPanel

_MINUTE_MS = 60_000
_WIDTH = 17  # In the height of a line.


class WorkspacePanel(tkinter.Frame):
    """A workspace's conversations, with New, search, Export and Delete, beside the open chat.

    It attaches the workspace until it is destroyed, and never closes it.
    """

    def __init__(self, master: tkinter.Misc, workspace: Workspace) -> None:
        super().__init__(master, width=1040, height=780)
        self.workspace: Workspace = workspace
        """The workspace that it draws."""
        attach(workspace, self)
        widgets.paint(self).pack_propagate(False)
        self._side = _Side(self, workspace)
        self._side.pack(side="left", fill="y")
        widgets.paint(tkinter.Frame(self, width=1), background="border").pack(side="left", fill="y")
        self._shown: tkinter.Frame | None = None
        dispose_with(self, workspace.on_current_changed.subscribe(self._show))

    @override
    def focus_set(self) -> None:
        """Put the cursor in the prompt box."""
        if self._shown:
            self._shown.focus_set()

    def _show(self, model: ChatModel | None) -> None:
        had_focus = widgets.has_focus(self._shown)
        if old := self._shown:
            # A click in it may be what brought us here, and Tk has yet to finish with that.
            old.pack_forget()
            call_later(old, old.destroy)
        self._shown = (
            ChatPanel(self, model) if model else _welcome(self, self._side.sidebar.welcome)
        )
        self._shown.pack(side="left", fill="both", expand=True)
        if had_focus:
            self.focus_set()


def _welcome(master: tkinter.Misc, card: Card) -> tkinter.Frame:
    page = widgets.paint(tkinter.Frame(master))
    middle = widgets.paint(tkinter.Frame(page))
    middle.place(relx=0.5, rely=0.42, anchor="center")
    widgets.label(middle, card.title, "text", "bold").pack()
    widgets.label(middle, card.text, "dim").pack(pady=(4, 12))
    for action in card.actions:
        widgets.Button(middle, action).pack(fill="x", pady=4)
    return page


def _on_surface(widget: widgets.W) -> widgets.W:
    return widgets.paint(widget, background="surface")


class _Side(tkinter.Frame):
    def __init__(self, panel: WorkspacePanel, workspace: Workspace) -> None:
        super().__init__(panel, width=_WIDTH * widgets.line_height(panel))
        say = workspace.say
        self.sidebar = sidebar = Sidebar(workspace, partial(call_later, self), self._draw)
        dispose_with(self, Disposable(sidebar.dispose))
        _on_surface(self).grid_propagate(False)
        self.columnconfigure(0, weight=1)
        self.rowconfigure(2, weight=1)
        tkinter.Frame(self, name=widgets.PANEL_KEYS).bind("<Escape>", self._escape)

        top = _on_surface(tkinter.Frame(self))
        top.grid(row=0, sticky="ew", padx=8, pady=(8, 6))
        self._box = box = widgets.entry(top)
        box.configure(width=1, validate="key", validatecommand=(self.register(self._edited), "%P"))
        box.pack(side="left", fill="both", expand=True, padx=(0, 6))
        box.bind("<Return>", lambda _: self._open(None))
        box.bind("<KP_Enter>", lambda _: self._open(None))
        box.bind("<Down>", self._go_to_list)
        self._placeholder = widgets.label(box, say("Search"), "dim")
        self._placeholder.configure(cursor="xterm")
        self._placeholder.bind("<Button-1>", lambda _: box.focus_set())
        self._new = widgets.Button(top, Action(say("New"), self._offer_agents), "primary")
        self._new.pack(side="left", fill="y")
        self._menu = tkinter.Menu(self, tearoff=False)

        self._note = _on_surface(widgets.label(self, "", "dim", scale=0.9))
        self._note.grid(row=1, sticky="ew", padx=16, pady=(2, 4))
        self._list = _List(self, sidebar, self._open)
        self._list.grid(row=2, sticky="nsew")
        self._card: Card | None = None
        self._card_frame: tkinter.Frame | None = None
        self._foot = _on_surface(tkinter.Frame(self))
        self._foot.grid(row=4, sticky="ew")
        widgets.paint(tkinter.Frame(self._foot, height=1), background="border").pack(fill="x")
        export = Action(say("Export…"), partial(sidebar.export, self._ask))
        delete = Action(say("Delete…"), sidebar.ask_to_delete)
        widgets.Button(self._foot, export, "sunk").pack(side="left", padx=5, pady=4)
        widgets.Button(self._foot, delete, "sunk").pack(side="right", padx=5, pady=4)
        self._edited("")

    def _edited(self, text: str) -> bool:
        if text:
            self._placeholder.place_forget()
        else:
            self._placeholder.place(x=3, rely=0.5, anchor="w")
        self.sidebar.search(text)
        return True

    def _go_to_list(self, _: object) -> None:
        self._list.focus_set()
        self.sidebar.move(1)

    def _open(self, index: int | None) -> str:
        if self.sidebar.open(index) and not self._box.get():
            self.master.focus_set()
        return "break"

    def _escape(self, _: object) -> str:
        if self.sidebar.card:
            self.sidebar.dismiss()
        elif self._box.get():
            self._box.delete(0, "end")
        else:
            self.master.focus_set()
        return "break"

    def _offer_agents(self) -> None:
        ways, new = self.sidebar.ways_to_begin(), self._new
        if len(ways) == 1:
            self._begin(ways[0])
            return
        self._menu.delete(0, "end")
        for way in ways:
            label = widgets.showable(way.label)
            self._menu.add_command(label=label, command=partial(self._begin, way))
        self._menu.tk_popup(new.winfo_rootx(), new.winfo_rooty() + new.winfo_height())

    def _begin(self, way: Action) -> None:
        self._box.delete(0, "end")
        way.run()
        self.master.focus_set()

    def _ask(self, suggestion: Path) -> str:
        with suppress(tkinter.TclError):  # The window was closed under the dialog.
            file = filedialog.asksaveasfilename(
                parent=self, initialdir=suggestion.parent, initialfile=suggestion.name
            )
            return file or ""
        return ""

    def _draw(self, wanted: int | None) -> None:
        sidebar = self.sidebar
        self._note.configure(text=sidebar.note)
        widgets.reveal(self._note, sidebar.note)
        widgets.reveal(self._foot, sidebar.count)
        self._list.draw(wanted)
        if sidebar.card is not self._card:
            self._draw_card(sidebar.card)

    def _draw_card(self, card: Card | None) -> None:
        if widgets.has_focus(self._card_frame):
            self._list.focus_set()
        if self._card_frame:
            self._card_frame.destroy()
        self._card, self._card_frame = card, None
        if card:
            self._card_frame = frame = tkinter.Frame(self, padx=10, pady=8, highlightthickness=1)
            widgets.paint(frame, highlightbackground="border", highlightcolor="border")
            frame.grid(row=3, sticky="ew", padx=8, pady=(4, 8))
            frame.lower(self._foot)  # Tab goes by the stacking order.
            widgets.wrapping(widgets.label(frame, card.title, "text", "bold")).pack(fill="x")
            widgets.wrapping(widgets.label(frame, card.text, "dim")).pack(fill="x", pady=(2, 8))
            buttons = [widgets.Button(frame, each) for each in card.actions]
            for button in reversed(buttons):
                button.pack(side="right", padx=(6, 0))
            buttons[-1].focus_set()


class _List(tkinter.Canvas):
    """Only the rows in sight are on it."""

    def __init__(
        self, master: tkinter.Misc, sidebar: Sidebar, open_row: Callable[[int | None], str]
    ) -> None:
        super().__init__(master, width=1, height=1, highlightthickness=0, takefocus=True)
        self._sidebar, self._top = sidebar, 0
        self._height = 2 * widgets.line_height(self) + 16
        self._thumb = widgets.Thumb(self, lambda at: self._scroll(round(at * self._whole())))
        self._hint = widgets.Hint(self)
        widgets.keep_keys(_on_surface(self))
        for sequence in ("<Configure>", "<FocusIn>", "<FocusOut>", "<<ThemeChanged>>"):
            self.bind(sequence, lambda _: self.draw(), add=True)
        for sequence in ("<MouseWheel>", "<Button-4>", "<Button-5>"):
            self.bind(sequence, self._wheeled)
        if tkinter.TkVersion >= 9:
            self.bind("<TouchpadScroll>", lambda e: self._scroll(self._top - widgets.swiped_up(e)))
        for sequence in ("<Return>", "<KP_Enter>", "<space>"):
            self.bind(sequence, lambda _: open_row(None))
        for key in ("Up", "Down", "Prior", "Next", "Home", "End"):
            self.bind(f"<{key}>", self._move)
        self.bind("<Delete>", lambda _: sidebar.ask_to_delete())
        self.bind("<Button-1>", lambda event: open_row((self._top + event.y) // self._height))
        self.bind("<Motion>", self._hover)
        self._tick()

    def draw(self, wanted: int | None = None) -> None:
        top = self._top
        if wanted is not None and self.winfo_height() > 1:
            start = wanted * self._height
            top = min(start, max(top, start + self._height - self.winfo_height()))
        self._scroll(top)

    def _tick(self) -> None:
        call_later(self, self._tick, _MINUTE_MS)
        self.draw()

    def _whole(self) -> int:
        return max(1, self._sidebar.count * self._height)

    def _move(self, event: "tkinter.Event[tkinter.Canvas]") -> str:
        page, count = self.winfo_height() // self._height, self._sidebar.count
        steps = {"Up": -1, "Down": 1, "Prior": -page, "Next": page, "Home": -count, "End": count}
        self._sidebar.move(steps[event.keysym])
        return "break"

    def _wheeled(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        self._scroll(self._top + (-self._height if widgets.is_wheel_up(event) else self._height))

    def _hover(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        index = (self._top + event.y) // self._height
        hint = self._sidebar.row(index).hint if 0 <= index < self._sidebar.count else ""
        self._hint.show(hint, self.winfo_width() + 4, index * self._height - self._top)

    def _scroll(self, top: int) -> None:
        whole, seen, height = self._whole(), self.winfo_height(), self._height
        self._top = top = max(0, min(top, whole - seen))
        self._thumb.set(top / whole, min(1, (top + seen) / whole))
        self.delete("all")
        colours, right = widgets.palette(self), self.winfo_width() - 18
        plain, bold = widgets.font(self), widgets.font(self, "bold")
        small, has_focus = widgets.font(self, scale=0.9), widgets.has_focus(self)
        for index in range(top // height, min((top + seen) // height + 1, self._sidebar.count)):
            shown, y = self._sidebar.row(index), index * height - top
            outline = colours["border"] if shown.is_open else ""
            self.create_rectangle(
                (8, y + 1, right + 8, y + height - 2),
                fill=colours["background"] if shown.is_open else "",
                outline=colours["accent"] if shown.has_cursor and has_focus else outline,
            )
            title = bold if shown.needs_attention else plain
            for middle, start, font, ink, end in (
                (y + 0.31 * height, shown.title, title, "text", Span(shown.age, ("dim",))),
                (y + 0.68 * height, shown.detail, small, "dim", shown.status),
            ):
                fill = colours[widgets.colour_of(end.styles)]
                self.create_text(right, middle, text=end.text, font=small, fill=fill, anchor="e")
                text = self._elided(start, font, right - 24 - self._width_of(end.text, small))
                self.create_text(16, middle, text=text, font=font, fill=colours[ink], anchor="w")

    def _elided(self, text: str, font: tuple[str, int, str], room: int) -> str:
        text = widgets.showable(text)
        if self._width_of(text, font) <= room:
            return text
        fitting = bisect(
            range(1, len(text)), room, key=lambda n: self._width_of(f"{text[:n]}…", font)
        )
        return f"{text[:fitting].rstrip()}…"

    def _width_of(self, text: str, font: tuple[str, int, str]) -> int:
        return int(self.tk.call("font", "measure", font, text))
