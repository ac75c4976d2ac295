"""The transcript: a read-only page, whose actions answer to the mouse and the keyboard."""

import tkinter
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel, Paragraph, Splice, Translator
from silo_state.tk import _widgets as widgets
from silo_state.tk._attach import call_later, dispose_with
from silo_state.tk._formats import Looks
from silo_state.tk._typesetter import Contents
from silo_state.tk._widgets import Button, ChatWidget, reveal

_ZOOMS = (0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0)
# A Tcl variable, by name: a `BooleanVar` would call Tk from whichever thread collected it.
_WRAPS = "silo_state_wraps_code"


class _ActionKeys:
    def __init__(self, text: tkinter.Text, action_at: Callable[[str], Action | None]) -> None:
        self._text, self._action_at = text, action_at
        self._pressed: Action | None = None
        self._hint = widgets.Hint(text)
        text.bind("<Motion>", self._moved)
        text.bind("<Button-1>", self._press)
        text.bind("<ButtonRelease-1>", self._release)
        text.bind("<FocusOut>", lambda _: text.tag_remove("chosen", "1.0", "end"), add=True)
        text.bind("<<TraverseIn>>", partial(self._step, False))
        text.bind("<Shift-Tab>", partial(widgets.traverse, text, False))
        text.bind("<Left>", partial(self._step, False))
        text.bind("<Right>", partial(self._step, True))
        text.bind("<Return>", self._activate)
        text.bind("<space>", self._activate)
        text.bind("<Up>", partial(self._scroll, -1))
        text.bind("<Down>", partial(self._scroll, 1))

    def _under(self, event: "tkinter.Event[tkinter.Text]") -> Action | None:
        return self._action_at(f"@{event.x},{event.y}")

    def _moved(self, event: "tkinter.Event[tkinter.Text]") -> None:
        action = self._under(event)
        self._text.configure(cursor="hand2" if action else "xterm")
        self._hint.show(action.hint if action else "", event.x, event.y + 14)

    def _press(self, event: "tkinter.Event[tkinter.Text]") -> None:
        self._pressed = self._under(event)
        self._text.tag_remove("chosen", "1.0", "end")
        self._text.focus_set()  # Or, on some platforms, a selection could not be copied.

    def _release(self, event: "tkinter.Event[tkinter.Text]") -> None:
        """Not after a drag, nor if something else has streamed in under the pointer."""
        action, self._pressed = self._pressed, None
        if action and action == self._under(event) and not self._text.tag_ranges("sel"):
            self._hint.show("")
            widgets.perform(self._text, action)

    def _step(self, is_forward: bool, _: object) -> str:
        text = self._text
        chosen = text.tag_ranges("chosen")
        if is_forward:
            found = text.tag_nextrange("action", chosen[-1] if chosen else "@0,0")
        else:
            bottom = f"@0,{text.winfo_height()} lineend"
            found = text.tag_prevrange("action", chosen[0] if chosen else bottom)
        if found:
            self._choose(*found)
        return "break"

    def _choose(self, start: str, end: str) -> None:
        text = self._text
        text.tag_remove("chosen", "1.0", "end")
        text.tag_add("chosen", start, end)
        text.see(start)
        x, y, _, height = text.bbox(start) or (0, 0, 0, 0)
        action = self._action_at(start)
        self._hint.show(action.hint if action else "", x, y + height)

    def _activate(self, _: object) -> str | None:
        text = self._text
        chosen = text.tag_nextrange("chosen", "1.0")
        if not (chosen and (action := self._action_at(chosen[0]))):
            return None
        widgets.perform(text, action)
        # A row that opens is set again, and should still be the one that Enter folds.
        if text.winfo_exists() and (again := text.tag_nextrange("action", *chosen)):
            self._choose(*again)
        return "break"

    def _scroll(self, lines: int, _: object) -> str:
        self._text.yview_scroll(2 * lines, "units")
        return "break"


def _copy_selection(text: tkinter.Text, *_: object) -> str | None:
    if not (selection := text.tag_ranges("sel")):
        return None
    text.clipboard_clear()
    text.clipboard_append(_words(text, str(selection[0]), str(selection[-1])))
    return "break"


def _words(text: tkinter.Text, start: str, end: str) -> str:
    """All but what is `aside`. Tk is asked only once for it, as a page has thousands of those."""
    first, last, asides = _place(start), _place(end), text.tag_ranges("aside")
    before, stop = bisect_right(asides, first, key=_place), bisect_left(asides, last, key=_place)
    # Each pair is the two ends of a piece. The first is empty if the selection begins in an aside.
    edges: list[object] = [start, start] if before % 2 else [start]
    edges += asides[before:stop]
    if len(edges) % 2:
        edges.append(end)
    for joint in map(_place, text.tag_ranges("joint")[::2]):
        aside = bisect_right(edges, joint, key=_place) - 1
        line, column = _place(edges[aside])
        if first <= joint < last and column == 0 and _place(edges[aside - 1]) < (line, 0):
            edges[aside] = text.index(f"{line}.0 - 1c")  # The break before it is left out too.
    pieces = text.tk.call(text, "get", *edges)
    return "".join(map(str, pieces)) if isinstance(pieces, tuple) else str(pieces)


def _place(index: object) -> tuple[int, int]:
    line, column = str(index).split(".")
    return int(line), int(column)


class Page(tkinter.Frame):
    """With `most_lines` it is as tall as its text, up to that. Without, it follows its end."""

    def __init__(
        self, master: tkinter.Misc, say: Translator, most_lines: float = 0, margin: int = 12
    ) -> None:
        super().__init__(master, width=320, height=1 if most_lines else 240)
        self._say = say
        self._most_lines = most_lines
        self._is_following = not most_lines
        self._last_found = 0
        self.on_scrolled: Callable[[], object] = lambda: None
        self._text = text = tkinter.Text(widgets.paint(self), wrap="word", tabstyle="wordprocessor")
        text.configure(state="disabled", takefocus=True, bd=0, highlightthickness=0)
        text.configure(padx=margin - 7, pady=0, yscrollcommand=self._scrolled)
        widgets.paint(
            text, foreground="text", selectforeground="background", selectbackground="link"
        )
        widgets.paint(text, inactiveselectbackground="dim")
        # Clear of the thumb, or each move of that would have every line drawn again.
        text.place(x=7, width=-14, relwidth=1, relheight=1)
        self._thumb = widgets.Thumb(self, text.yview_moveto)
        text.configure(xscrollcommand=widgets.Thumb(self, text.xview_moveto, is_sideways=True).set)
        self._jump = widgets.Button(
            self, Action("↓", self.scroll_to_end, hint=self._say("Jump to the end"))
        )
        self.looks = Looks(text)
        self._contents = Contents(text, self.looks, self._edit, say)
        self._menu: tkinter.Menu | None = None
        widgets.keep_keys(text)
        _ActionKeys(text, self._contents.action_at)
        text.bind("<Configure>", self._resized)
        text.bind("<<ThemeChanged>>", lambda _: self._restyle(), add=True)
        text.bind("<<Copy>>", partial(_copy_selection, text))
        text.bind("<<Cut>>", partial(_copy_selection, text))
        text.bind("<<ContextMenu>>", self._offer_menu)
        for sequence in ("<Control-MouseWheel>", "<Control-Button-4>", "<Control-Button-5>"):
            text.bind(
                sequence, lambda event: self._zoom_by(1 if widgets.is_wheel_up(event) else -1)
            )

    def show(self, paragraphs: Sequence[Paragraph]) -> None:
        old = [each.paragraph for each in self._contents.drawn]
        if list(paragraphs) != old:
            self.apply([Splice(0, len(old), tuple(paragraphs))])

    def apply(self, splices: Sequence[Splice]) -> None:
        self._note_following()
        self._edit(splices)
        found = max((each.found for splice in splices for each in splice.paragraphs), default=0)
        if found > self._last_found and (index := self.looks.match_index()):
            self._last_found = found
            self._follow(False)
            self._text.see(index)

    @override
    def focus_set(self) -> None:
        self._text.focus_set()

    def scroll_to_end(self) -> None:
        """Go to the end, and follow it from now on."""
        self._follow(not self._most_lines)
        self._show_end()

    def lines_outside(self) -> tuple[int, int]:
        """How many paragraphs begin above the view, and how many end below it."""
        text, height = self._text, self._text.winfo_height()
        if not self._has_width():
            return 0, 0
        top, bottom = text.index("@0,0"), text.index(f"@0,{height}")
        first, last = (int(index.split(".")[0]) for index in (top, bottom))
        opening, closing = text.dlineinfo(f"{first}.0"), text.dlineinfo(f"{last}.end")
        if not opening or opening[1] < 0:
            first += 1
        if not closing or closing[1] + closing[3] > height:
            last -= 1
        firsts = self._contents.first_lines()
        return bisect_left(firsts[:-1], first), len(firsts) - bisect_right(firsts, last + 1, lo=1)

    def _edit(self, splices: Iterable[Splice]) -> None:
        text, contents = self._text, self._contents
        top = place = text.index("@0,0")
        had_place = bool(contents.drawn)
        if had_place and contents.drawn[0].paragraph.kind == "note" and top == "1.0":
            place = f"{contents.line_of(1)}.0"  # Earlier rows come in under the offer of them.
        text.mark_set("place", place)
        for splice in splices:
            contents.splice(splice)
            if not contents.drawn:
                self._follow(not self._most_lines)
        if self._most_lines and self._has_width():
            self._fit_height()
        if self._is_following:
            self._show_end()
        elif had_place and text.index("place") != (text.index("@0,0") if top == place else place):
            text.yview("place")

    def _has_width(self) -> bool:
        """Until it does, Tk would lay the text out a letter to a line."""
        return self._text.winfo_width() > 1

    def _fit_height(self) -> None:
        """Only the lines that can be in view are measured."""
        text, most = self._text, round(self._most_lines * widgets.line_height(self))
        height, line = 0, 1
        while height < most and text.compare(f"{line}.0", "<", "end"):
            span = f"{line}.0", f"{line + 1}.0"
            height += int(text.tk.call(text, "count", "-update", "-ypixels", *span))
            line += 1
        self.configure(height=min(height, most))

    def _show_end(self) -> None:
        if self._has_width():
            self._text.yview("-pickplace", "end-1c")  # `see` would undo a scroll sideways.

    def _note_following(self) -> None:
        if not self._most_lines and self._text.winfo_viewable() and self._text.winfo_height() > 8:
            self._follow(self._text.dlineinfo("end-1c") is not None)

    def _follow(self, is_following: bool) -> None:
        if is_following == self._is_following:
            return
        self._is_following = is_following
        if is_following:
            self._jump.place_forget()
        else:
            self._jump.place(relx=1, rely=1, x=-16, y=-12, anchor="se")

    def _scrolled(self, first: float, last: float) -> None:
        self._thumb.set(first, last)
        self.on_scrolled()
        self._note_following()

    def _resized(self, event: "tkinter.Event[tkinter.Text]") -> None:
        self._edit(self._contents.fit_to(event.width - 2 * self.winfo_pixels(self._text["padx"])))

    def _restyle(self) -> None:
        self.looks.restyle()
        self._edit(self._contents.tables())

    def _zoom_by(self, steps: int) -> str:
        at = _ZOOMS.index(self.looks.zoom) + steps
        if 0 <= at < len(_ZOOMS):
            self.zoom_to(_ZOOMS[at])
        return "break"

    def zoom_to(self, zoom: float) -> None:
        if zoom != self.looks.zoom:
            self.looks.zoom = zoom
            self._restyle()

    def _toggle_wrapping(self) -> None:
        self.looks.wraps_code = not self.looks.wraps_code
        self._restyle()

    def _offer_menu(self, event: "tkinter.Event[tkinter.Text]") -> str:
        text = self._text
        if self._menu:
            self._menu.destroy()
        self._menu = menu = tkinter.Menu(self, tearoff=False, font="TkDefaultFont", relief="flat")
        widgets.paint(menu, background="surface", foreground="text", disabledforeground="dim")
        widgets.paint(
            menu, activebackground="link", activeforeground="background", selectcolor="text"
        )
        menu.add_command(label=self._say("Copy"), command=partial(_copy_selection, text))
        if not text.tag_ranges("sel"):
            menu.entryconfigure("end", state="disabled")
        action = self._contents.action_at(f"@{event.x},{event.y}")
        if action and action.address:
            copy = Action(self._say("Copy link"), copies=action.address)
            menu.add_command(label=copy.label, command=partial(widgets.perform, text, copy))
        menu.add_command(
            label=self._say("Select all"), command=partial(text.tag_add, "sel", "1.0", "end-1c")
        )
        menu.add_separator()
        menu.add_checkbutton(label=self._say("Wrap code"), command=self._toggle_wrapping)
        menu.entryconfigure("end", variable=_WRAPS)
        menu.setvar(_WRAPS, "1" if self.looks.wraps_code else "0")
        menu.add_command(label=self._say("Larger text"), command=partial(self._zoom_by, 1))
        menu.add_command(label=self._say("Smaller text"), command=partial(self._zoom_by, -1))
        menu.add_command(label=self._say("Normal text size"), command=partial(self.zoom_to, 1))
        menu.tk_popup(event.x_root, event.y_root)
        return "break"


class TranscriptView(ChatWidget):
    """The conversation, which it follows unless it has been scrolled up.

    Left and Right go through its links and rows, and Enter opens one. While it shows a worker's
    transcript, it has a button that goes back.
    """

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._back = Button(self, Action(""), "flat")
        self._back.grid(row=0, sticky="w", padx=6, pady=(4, 0))
        # The session's page is only hidden behind a worker's, and so keeps the reader's place.
        self._session_page = self._add_page(None)
        self._worker_page: Page | None = None
        self.rowconfigure(1, weight=1)
        self._watch(self._draw_back, "back")
        self._watch(self._turn_to, "subagent_id")
        self._watch(lambda _: self._session_page.scroll_to_end(), "sent_count")

    def _add_page(self, subagent_id: str | None) -> Page:
        page = Page(self, self._say)
        page.grid(row=1, sticky="nsew")
        splices = self.model.paced_paragraphs(partial(call_later, page), subagent_id)
        dispose_with(page, splices.subscribe(page.apply))
        return page

    def _turn_to(self, subagent_id: str | None) -> None:
        had_focus = widgets.has_focus(self)
        zoom = (self._worker_page or self._session_page).looks.zoom
        if self._worker_page:
            # A click in it may be what brought us here, and Tk has yet to finish with that.
            self._worker_page.grid_remove()
            call_later(self._worker_page, self._worker_page.destroy)
        self._worker_page = None if subagent_id is None else self._add_page(subagent_id)
        reveal(self._session_page, subagent_id is None)
        page = self._worker_page or self._session_page
        page.zoom_to(zoom)
        if had_focus:  # Or the keys would go on to a page that is hidden.
            page.focus_set()

    def _draw_back(self, back: Action | None) -> None:
        if back:
            self._back.show(Action(f"← {back.label}", back.run), "flat")
        reveal(self._back, back)
