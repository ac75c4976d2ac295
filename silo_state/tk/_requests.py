"""`RequestArea`."""

import tkinter

from attrs import evolve
from typing_extensions import override

from silo_state import SessionStore
from silo_state._toolkits.click_guard import ClickGuard
from silo_state.chat import Action, Card, ChatModel, Paragraph, Span
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._events import listen
from silo_state.tk._form import Form
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._page import Page
from silo_state.tk._scrolling import Scroller
from silo_state.tk._theme import colour_of, paint
from silo_state.tk._widgets import Button, Flow, label, reveal, wrapping


class RequestArea(ChatWidget):
    """Permissions, questions, sign-in and failures, as cards. None takes the focus by itself."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._scroller = Scroller(self, lines=24)
        self._scroller.grid(sticky="nsew")
        self.rowconfigure(0, weight=1)
        self._shown: dict[str, _CardView] = {}
        self._watch(self._draw, "requests")

    def _draw(self, cards: tuple[Card, ...]) -> None:
        for key, view in list(self._shown.items()):
            if view.card not in cards:
                self._shown.pop(key).destroy()
        for card in cards:
            if card.key not in self._shown:
                self._shown[card.key] = _CardView(self._scroller.inner, card)
                self._scroller.adopt(self._shown[card.key])
        for row, card in enumerate(cards):
            self._shown[card.key].grid(row=row, sticky="ew", padx=12, pady=(6, 0))
        self._scroller.inner.columnconfigure(0, weight=1)
        reveal(self._scroller, cards)


class _CardView(tkinter.Frame):
    def __init__(self, master: tkinter.Misc, card: Card) -> None:
        super().__init__(master, highlightthickness=1, pady=8)
        self.card = card
        outline = colour_of(card.mark.styles, "border")
        paint(self, highlightbackground=outline, highlightcolor=outline)
        heading = paint(tkinter.Frame(self))
        heading.pack(fill="x", padx=10, pady=(0, 4))
        if card.mark.text:
            label(heading, card.mark.text, outline).pack(side="left", anchor="n", padx=(0, 6))
        wrapping(label(heading, card.title, "text", "bold")).pack(fill="x")
        said = [Paragraph(spans=(Span(card.text),))] if card.text else []
        if said or card.detail:
            page = Page(self, most_lines=5 if card.fields else 11, margin=10)
            page.pack(fill="x")
            first = [evolve(each, gap=bool(said)) for each in card.detail[:1]]
            page.show([*said, *first, *card.detail[1:]])
        form = Form(self, card.fields) if card.fields else None
        buttons = Flow(self)
        if form:
            form.pack(fill="x")
            _AnswerButton(
                buttons, Action("Submit", lambda: card.submit(form.entries()), is_primary=True)
            )
        for action in card.actions:
            _AnswerButton(buttons, action)
        if form or card.actions:
            buttons.pack(fill="x", padx=10, pady=(4, 2))
            buttons.arrange()


class _AnswerButton(Button):
    """It ignores a press just after it appears or moves."""

    def __init__(self, master: tkinter.Misc, action: Action) -> None:
        super().__init__(master, action)
        self._click_guard, self._is_aimed_at = ClickGuard(), False
        self.bind("<Expose>", self._note_place)
        self.bind("<Button-1>", self._pressed)
        # Tk tells a widget nothing when one that holds it moves.
        holder: tkinter.Misc | None = self
        while holder and holder is not self.winfo_toplevel():
            dispose_with(self, listen(holder, "<Configure>", self._note_place))
            holder = holder.master

    def _note_place(self, *_: object) -> None:
        if self.winfo_viewable():
            top = self.winfo_toplevel()
            x, y = self.winfo_rootx() - top.winfo_rootx(), self.winfo_rooty() - top.winfo_rooty()
            self._click_guard.note_place(x, y)

    def _pressed(self, _: object) -> None:
        self._note_place()
        self._is_aimed_at = self._click_guard.allows_a_press()

    @override
    def _released(self, event: "tkinter.Event[tkinter.Label]") -> None:
        is_aimed_at, self._is_aimed_at = self._is_aimed_at, False
        if is_aimed_at:
            super()._released(event)
