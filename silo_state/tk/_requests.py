"""`RequestArea`: permissions, questions, sign-in and failures. No card takes the focus."""

import tkinter
from collections.abc import Callable
from functools import partial
from math import ceil

from reactivex.disposable import SerialDisposable
from typing_extensions import override

from silo_state import QuestionField, SessionStore
from silo_state.chat import Action, Card, ChatModel, ClickGuard
from silo_state.tk import _widgets as widgets
from silo_state.tk._attach import call_later, dispose_with, listen
from silo_state.tk._page import Page

_MOST_LINES = 24
_GAP = 6


class _Form(widgets.Scroller):
    def __init__(self, master: tkinter.Misc, fields: tuple[QuestionField, ...]) -> None:
        super().__init__(master, lines=12)
        self._readers = {field.name: self._add(field) for field in fields}
        self.adopt(self.inner)

    def entries(self) -> dict[str, object]:
        return {name: read() for name, read in self._readers.items()}

    def _add(self, field: QuestionField) -> Callable[[], object]:
        title, defaults = Card.label_of(field), Card.defaults_of(field)
        if field.type == "boolean":
            ticked = self._choices({"on": title}, {"on"} if field.default else set(), "☐☑")
            self._describe(field.description)
            return lambda: bool(ticked)
        widgets.wrapping(widgets.label(self.inner, title)).pack(fill="x", padx=10, pady=(4, 0))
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
        box = widgets.entry(self.inner)
        box.configure(show="•" if field.secret else "", exportselection=not field.secret)
        box.insert(0, widgets.showable(", ".join(defaults)))
        box.pack(fill="x", padx=10, pady=(2, 6))
        return box.get

    def _describe(self, text: str | None) -> None:
        if text:
            widgets.wrapping(widgets.label(self.inner, text, "dim")).pack(fill="x", padx=10)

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

        buttons = {value: widgets.Button(self.inner, action(value), "choice") for value in names}
        for button in buttons.values():
            button.configure(anchor="w", pady=2)
            widgets.wrapping(button).pack(fill="x", padx=(4, 10))
        return picked


class RequestArea(widgets.ChatWidget):
    """Permissions, questions, sign-in and failures, as cards. None takes the focus by itself."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._stack = _CardStack(self)
        self._stack.grid(sticky="nsew")
        self._notice = widgets.label(self, "", "yellow")
        self._notice.grid(sticky="ew", padx=12)
        self._stack.on_scrolled = self._announce
        self.rowconfigure(0, weight=1)
        self._shown: dict[str, _CardView] = {}
        self._watch(self._draw, "requests")

    def _draw(self, cards: tuple[Card, ...]) -> None:
        for key, view in list(self._shown.items()):
            if view.card not in cards:
                self._shown.pop(key).destroy()
        for card in cards:
            if card.key not in self._shown:
                self._shown[card.key] = _CardView(self._stack.inner, card, self.model)
                self._stack.adopt(self._shown[card.key])
        self._stack.show([self._shown[card.key] for card in cards])
        self._announce()
        widgets.reveal(self._stack, cards)

    def _announce(self) -> None:
        words = self.model.out_of_view("requests", *self._stack.cards_outside())
        self._notice.configure(text=words)
        widgets.reveal(self._notice, words and len(self._shown) > 1)


class _CardStack(widgets.Scroller):
    """No card is taller than the view, unless its buttons alone are."""

    def __init__(self, master: tkinter.Misc) -> None:
        super().__init__(master, _MOST_LINES)
        self.configure(width=320)  # A grid does not lay out what asks for no width.
        self._views: list[_CardView] = []
        self._spans: list[tuple[int, int]] = []
        self._pending = SerialDisposable()
        # A card that is given a height is not told when it would like another.
        self._ears.bind("<Configure>", self._fit)
        self.bind("<Configure>", self._fit, add=True)

    def show(self, views: list["_CardView"]) -> None:
        self._views = views
        self._arrange()
        self._fit(None)

    def cards_outside(self) -> tuple[int, int]:
        top, bottom = self._top, self._top + self.winfo_height()
        return sum(y < top for y, _ in self._spans), sum(y > bottom for _, y in self._spans)

    @override
    def _fit(self, _: object) -> None:
        self._pending.disposable = call_later(self, self._arrange, "idle")

    def _arrange(self) -> None:
        self._spans, bottom = [], 0
        for view in self._views:
            room = min(view.winfo_reqheight(), self.winfo_height() - _GAP)
            top, height = bottom + _GAP, max(view.least_height(), room)
            view.place(x=12, y=top, relwidth=1, width=-24, height=height)
            bottom = top + height
            self._spans.append((top, bottom))
        self.inner.configure(height=max(bottom, 1))
        wanted = sum(view.winfo_reqheight() + _GAP for view in self._views)
        self.configure(height=max(1, min(wanted, _MOST_LINES * widgets.line_height(self))))
        self._scroll(self._top)


class _CardView(tkinter.Frame):
    """Its text and its form scroll and give up room, so that its buttons stay in sight."""

    def __init__(self, master: tkinter.Misc, card: Card, model: ChatModel) -> None:
        super().__init__(master, highlightthickness=1, pady=8)
        self.card = card
        self._model, say = model, model.say
        outline = widgets.colour_of(card.mark.styles, "border")
        widgets.paint(self, highlightbackground=outline, highlightcolor=outline)
        heading = widgets.paint(tkinter.Frame(self))
        self.columnconfigure(0, weight=1)
        heading.grid(row=0, sticky="ew", padx=10, pady=(0, 4))
        if card.mark.text:
            widgets.label(heading, card.mark.text, outline).pack(
                side="left", anchor="n", padx=(0, 6)
            )
        widgets.wrapping(widgets.label(heading, card.title, "text", "bold")).pack(fill="x")
        self._page: Page | None = None
        self._form = None
        self._notice = widgets.label(self, "", "yellow")
        if card.text or card.detail:
            self._page = Page(self, say, most_lines=5 if card.fields else 11, margin=10)
            body = model.paced_body(card, partial(call_later, self))
            dispose_with(self, body.subscribe(self._page.apply))
            self._add_scrolling(self._page, row=1)
        if card.fields:
            self._form = _Form(self, card.fields)
            self._add_scrolling(self._form, row=2)
        self._notice.grid(row=3, sticky="ew", padx=10)
        self._notice.grid_remove()
        buttons = widgets.Flow(self)
        if form := self._form:
            _AnswerButton(
                buttons, Action(say("Submit"), lambda: card.submit(form.entries()), is_primary=True)
            )
        for action in card.actions:
            _AnswerButton(buttons, action)
        if form or card.actions:
            buttons.grid(row=4, sticky="ew", padx=10, pady=(4, 2))
            buttons.arrange()

    def least_height(self) -> int:
        heights = [part.winfo_reqheight() for part in (self._page, self._form) if part]
        spare = sum(max(0, height - 2 * widgets.line_height(self)) for height in heights)
        return self.winfo_reqheight() - spare

    def _add_scrolling(self, part: Page | _Form, row: int) -> None:
        part.grid(row=row, sticky="nsew")
        part.on_scrolled = self._announce
        self.rowconfigure(row, weight=1, minsize=widgets.line_height(self) + 4)

    def _announce(self) -> None:
        above, below = self._page.lines_outside() if self._page else (0, 0)
        if self._form:  # It has no lines to count, so it is measured in them.
            over, under = (
                ceil(each / widgets.line_height(self)) for each in self._form.pixels_outside()
            )
            above, below = above + over, below + under
        self._notice.configure(text=self._model.out_of_view("lines", above, below))
        widgets.reveal(self._notice, above or below)


class _AnswerButton(widgets.Button):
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
