"""A long list of cards, a page at a time, so that a view has only so many to draw."""

from collections.abc import Callable
from functools import partial

from silo_state._phrases import Translator
from silo_state.chat._values import Action, Card

_PAGE = 20


class CardPages:
    def __init__(self, draw: Callable[[tuple[Card, ...]], object], say: Translator) -> None:
        self._say = say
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
                for label, start in (
                    (self._say("Previous"), first - _PAGE),
                    (self._say("Next"), first + _PAGE),
                )
                if 0 <= start < total
            )
            title = self._say(
                "{first} to {last} of {total}", first=first + 1, last=first + len(page), total=total
            )
            page = (Card(key="pages", title=title, actions=turns), *page)
        self._draw(page)
