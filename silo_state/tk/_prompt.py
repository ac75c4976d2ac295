"""`PromptBox`: the text of a prompt, with what is queued and what is attached."""

import tkinter
from functools import partial
from tkinter import filedialog

from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import Action, Card, ChatModel, PromptKeys
from silo_state.tk import _widgets as widgets
from silo_state.tk._attach import call_later
from silo_state.tk._lists import lines_of
from silo_state.tk._page import Page
from silo_state.tk._typesetter import picture

_MOST_LINES = 8
_MOST_OFFERS = 6
_MOST_UNDONE = 50
_THUMBNAIL = 64, 36
_KEYS = {"Return": "enter", "KP_Enter": "enter", "Escape": "escape", "Up": "up", "Down": "down"}


class PromptBox(widgets.ChatWidget):
    """Where the user writes, under the queued prompts and the attachments.

    Enter sends and Shift+Enter breaks the line. While commands or paths are offered, Up and Down
    choose one, Enter or Tab takes it, and Escape hides them. Otherwise Escape stops the agent, and
    Up recalls earlier prompts.
    """

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._draft = ""  # As the model and this box last agreed on it.
        self._keys = PromptKeys(self.model, self._draw_offers, self._complete)
        # By a card's key. Tk drops a picture that nothing holds.
        self._attached: dict[str, tuple[widgets.Button, tkinter.PhotoImage | None]] = {}
        self._is_adding_chips = False
        self._queued = Page(self, self._say, most_lines=4, margin=10)
        self._queued.grid(row=0, sticky="ew")
        self._chips = widgets.Flow(self, gap=4)
        self._chips.grid(row=1, sticky="ew", pady=(0, 6))
        self._list = widgets.listbox(self)
        self._list.grid(row=2, sticky="ew", pady=(0, 4))
        self._list.grid_remove()
        self._list.bind("<ButtonRelease-1>", self._take)

        box = tkinter.Frame(self, highlightthickness=1, padx=4, pady=4)
        widgets.paint(box, highlightbackground="border", highlightcolor="link").grid(
            row=3, sticky="ew"
        )
        box.columnconfigure(1, weight=1)
        self._text = text = tkinter.Text(box, font="TkDefaultFont", wrap="word", undo=True)
        text.configure(width=1, height=1, bd=0, highlightthickness=0, padx=4, pady=4)
        text.configure(maxundo=_MOST_UNDONE)
        widgets.paint(text, foreground="text", insertbackground="text")
        widgets.paint(text, selectforeground="background", selectbackground="link")
        text.grid(row=0, column=1, sticky="ew")
        self._placeholder = widgets.label(text, "", "dim")
        self._placeholder.configure(cursor="xterm", pady=0)
        for each in (box, self._chips, self._placeholder):
            each.bind("<Button-1>", lambda _: text.focus_set())
        self._stop = widgets.Button(box, Action(self._say("Stop"), self.model.cancel))
        self._stop.grid(row=0, column=2, sticky="s", padx=(0, 4))
        self._send = widgets.Button(box, Action(self._say("Send"), self._submit))
        self._send.grid(row=0, column=3, sticky="s")
        attach = widgets.Button(
            box, Action("+", self._choose_files, self._say("Attach files")), "flat"
        )
        attach.grid(row=0, column=0, sticky="s")

        widgets.keep_keys(text)
        for sequence in ("<<Modified>>", "<KeyRelease>", "<ButtonRelease>"):
            text.bind(sequence, self._report)
        text.bind("<Configure>", self._fit)
        for name, key in _KEYS.items():
            text.bind(f"<{name}>", partial(self._press, key))
            # A binding that does nothing leaves the key to the class's.
            text.bind(f"<Shift-{name}>", self._break_line if key == "enter" else lambda _: None)
        text.bind("<Tab>", lambda event: self._press("tab", event) or widgets.traverse(text, True))
        text.bind("<Shift-Tab>", partial(widgets.traverse, text, False))
        self._watch(self._draw_queue, "queued")
        self._watch(self._draw_chips, "attachments")
        self._watch(self._draw_box, "placeholder", "can_send", "can_stop", "attachments")
        self._watch(self._follow_draft, "draft")

    @override
    def focus_set(self) -> None:
        """Put the cursor in the box."""
        self._text.focus_set()

    def _typed(self) -> str:
        return self._text.get("1.0", "end-1c")

    def _draw_queue(self, cards: tuple[Card, ...]) -> None:
        self._queued.show([each for card in cards for each in lines_of(card)])
        widgets.reveal(self._queued, cards)
        if widgets.has_focus(self._queued):  # After a click on Edit.
            self._text.focus_set()

    def _draw_chips(self, _: object) -> None:
        if not self._is_adding_chips:
            self._add_chip()

    def _add_chip(self) -> None:
        """One in each turn of the event loop, since many files may be picked at once."""
        cards = self.model.state.attachments
        for key in self._attached.keys() - {card.key for card in cards}:
            self._attached.pop(key)[0].destroy()
        new = next((card for card in cards if card.key not in self._attached), None)
        self._is_adding_chips = new is not None
        if new:
            self._attached[new.key] = self._chip(new)
            call_later(self, self._add_chip)
        self._chips.arrange()
        widgets.reveal(self._chips, cards)

    def _chip(self, card: Card) -> tuple[widgets.Button, tkinter.PhotoImage | None]:
        (remove,) = card.actions
        chip = widgets.Button(self._chips, Action(f"{card.title}  ✕", remove.run, remove.label))
        image = picture(self, card.detail[0].image, _THUMBNAIL) if card.detail else None
        chip.configure(image=image or "", compound="left")
        return chip, image

    def _draw_box(self, _: object) -> None:
        widgets.reveal(self._stop, self.model.state.can_stop)
        self._fit()

    def _follow_draft(self, _: object) -> None:
        """Text that is put in front leaves the cursor, and keys not yet reported, as they are."""
        old, new = self._draft, self.model.draft
        if new == old:
            return
        self._draft = new
        self._text.edit_separator()  # Or all would be one step to undo, which is never dropped.
        if new.endswith(old):
            self._text.insert("1.0", widgets.showable(new.removesuffix(old)))
        else:
            self._text.replace("1.0", "end", widgets.showable(new))
            self._text.mark_set("insert", "end")
        self._text.see("insert")

    def _report(self, *_: object) -> None:
        """Tk tells of an edit only later, so a key or a button calls this first."""
        before_cursor = self._text.get("1.0", "insert")
        if self._text.edit_modified():
            self._text.edit_modified(False)
            self._draft = self.model.draft = self._typed()
            self._keys.edited(before_cursor)
            self._fit()
        self._keys.moved(before_cursor)

    def _fit(self, *_: object) -> None:
        text, state, typed = self._text, self.model.state, self._typed()
        look = "primary" if typed or state.attachments else "plain"
        self._send.show(
            Action(self._say("Send"), self._submit), look if state.can_send else "disabled"
        )
        if typed:
            self._placeholder.place_forget()
        else:
            self._placeholder.configure(text=state.placeholder)
            if self._placeholder.winfo_reqwidth() > text.winfo_width() - 10:
                self._placeholder.configure(text=self._say("Message the agent"))
            self._placeholder.place(x=2, y=0, relwidth=1, relheight=1, width=-2)
        lines = int(text.tk.call(text, "count", "-update", "-displaylines", "1.0", "end"))
        text.configure(height=min(lines, _MOST_LINES))

    def _draw_offers(self, name: str, offers: tuple[str, ...], chosen: int) -> None:
        lines = tuple(widgets.showable(f"  {each}") for each in offers)
        if lines != self._list.get(0, "end"):
            self._list.delete(0, "end")
            self._list.insert("end", *lines)
        self._list.configure(height=min(len(lines), _MOST_OFFERS))
        self._list.selection_clear(0, "end")
        self._list.selection_set(chosen)
        self._list.see(chosen)
        widgets.reveal(self._list, lines)

    def _press(self, key: str, _: object) -> str | None:
        self._report()
        edge = "1.0" if key == "up" else "end-1c"
        is_at_edge = self._text.compare(
            "insert display linestart", "==", f"{edge} display linestart"
        )
        return "break" if self._keys.press(key, is_at_edge=is_at_edge) else None

    def _break_line(self, _: object) -> str:
        self.tk.call("tk::TextInsert", self._text, "\n")
        return "break"

    def _take(self, event: "tkinter.Event[tkinter.Listbox]") -> None:
        self._report()
        self._keys.take(self._list.index(f"@0,{event.y}"))

    def _complete(self, text: str) -> None:
        self._text.replace("1.0", "insert", widgets.showable(text))
        self._text.focus_set()

    def _submit(self) -> None:
        self._report()
        self.model.send(self._draft)

    def _choose_files(self) -> None:
        for path in filedialog.askopenfilenames(parent=self):
            self.model.attach_file(path)
