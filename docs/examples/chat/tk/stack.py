"""A scrolling column of cards. One that did not change keeps its widgets, and what was typed."""

from tkinter import Canvas, ttk

from chat.cards import Button, are_wide, height_in_lines
from chat.tk.form import Form
from chat.tk.text import Label, TextView


class CardStack(ttk.Frame):
    def __init__(self, parent, max_height=None):
        """With `max_height`, it is only as tall as its cards."""
        super().__init__(parent)
        self._max_height = max_height
        self._frames = {}
        background = ttk.Style(self).lookup("TFrame", "background")
        self._canvas = Canvas(self, width=1, height=1, highlightthickness=0, background=background)
        self._bar = ttk.Scrollbar(self, command=self._canvas.yview)
        self._column = ttk.Frame(self._canvas)
        self._item = self._canvas.create_window(0, 0, window=self._column, anchor="nw")
        self._canvas.configure(yscrollcommand=self._bar.set)
        self._canvas.pack(side="left", fill="both", expand=True)
        ttk.Frame(self._column).pack()  # An empty frame would keep its last size.
        for widget in (self._canvas, self._column):
            widget.bind("<Configure>", self._fit)
        for wheel in ("<MouseWheel>", "<Button-4>", "<Button-5>"):
            self.winfo_toplevel().bind(wheel, self._scroll, add=True)

    def show_cards(self, cards):
        old, self._frames = self._frames, {}
        for card in dict.fromkeys(cards):
            self._frames[card] = frame = old.pop(card, None) or _frame(self._column, card)
            frame.pack(fill="x", pady=(6, 0), after=self._column.pack_slaves()[-1])
        for frame in old.values():
            frame.destroy()

    def _fit(self, _):
        needed = self._column.winfo_reqheight()
        room = self._max_height or self._canvas.winfo_height()
        self._canvas.itemconfigure(self._item, width=self._canvas.winfo_width())
        self._canvas.configure(scrollregion=(0, 0, 0, needed))
        if self._max_height:
            self._canvas.configure(height=min(needed, room))
        if needed > room:
            self._bar.pack(side="right", fill="y", before=self._canvas)
        else:
            self._bar.pack_forget()
            self._canvas.yview_moveto(0)

    def _scroll(self, event):
        if str(event.widget).startswith(str(self._canvas)) and self._bar.winfo_ismapped():
            self._canvas.yview_scroll(-1 if event.num == 4 or event.delta > 0 else 1, "units")


def _frame(parent, card):
    frame = ttk.Frame(parent, padding=8, relief="groove")
    Label(frame, card.title, is_bold=True)
    if card.text:
        Label(frame, card.text)
    if card.spans:
        detail = TextView(frame, height_in_lines(card), follows=False)
        with detail.editing():
            detail.write(card.spans)
    buttons = card.buttons
    if card.submit:
        form = Form(frame, card.fields)
        buttons = (Button("Submit", lambda: card.submit(form.entries())), *buttons)
    row = ttk.Frame(frame)
    for button in buttons:
        widget = ttk.Button(row, text=button.label, command=button.press)
        widget.pack(side="top" if are_wide(buttons) else "left", fill="x", padx=(0, 6), pady=1)
    for child in frame.winfo_children():
        child.pack(fill="x", pady=2)
    return frame
