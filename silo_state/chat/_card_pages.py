"""A long list of cards, a page at a time, so that a view has only so many to draw."""

from collections.abc import Callable
from functools import partial

from silo_state.chat._values import Action, Card

_PAGE = 20


class CardPages:
    def __init__(self, draw: Callable[[tuple[Card, ...]], object]) -> None:
        self._draw = draw
        self._cards: tuple[Card, ...] = ()
        self._first = 0

    def show(self, cards: tuple[Card, ...]) -> None:
        self._cards = cards
        self._turn_to(self._first if self._first < len(cards) else 0)

    def _turn_to(self, first: int) -> None:
        self._first, total = first, len(self._cards)
        page = self._cards[first : first + _PAGE]
        if total > _PAGE:
            turns = tuple(
                Action(label, partial(self._turn_to, start))
                for label, start in (("Previous", first - _PAGE), ("Next", first + _PAGE))
                if 0 <= start < total
            )
            title = f"{first + 1:,} to {first + len(page):,} of {total:,}"
            page = (Card(key="pages", title=title, actions=turns), *page)
        self._draw(page)
