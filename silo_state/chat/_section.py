"""A list of cards, such as the plan, under a heading that sums it up and folds it."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from silo_state._state.views.phrases import Translator, phrase
from silo_state.chat._values import Action, Card

_PAGE = 20


class Section:
    """One view of a list of cards, which folds, and shows a long list a page at a time.

    `draw` is given the heading, whose `hint` is for a screen reader, and the cards to show.
    """

    def __init__(
        self,
        name: str,
        say: Translator,
        draw: Callable[[Action, tuple[Card, ...]], object],
        *,
        is_open: bool,
    ) -> None:
        self._name, self._say, self._draw, self._is_open = name, say, draw, is_open
        self._cards: tuple[Card, ...] = ()
        self._first = 0

    def show(self, cards: tuple[Card, ...]) -> None:
        """Take the whole list, such as `state.plan`, and draw."""
        self._cards = cards
        self._turn_to(self._first if self._first < len(cards) else 0)

    def _toggle(self) -> None:
        self._is_open = not self._is_open
        self._turn_to(self._first)

    def _turn_to(self, first: int) -> None:
        self._first = first
        self._draw(self._heading(), self._page() if self._is_open else ())

    def _heading(self) -> Action:
        say = self._say
        counts = Counter(card.status.text for card in self._cards if card.status.text)
        summary = ", ".join(
            say("{count} {status}", count=count, status=status) for status, count in counts.items()
        )
        title = f"{self._name} · {summary}" if summary else self._name
        hint = phrase("Fold {section}") if self._is_open else phrase("Open {section}")
        label = f"{'▾' if self._is_open else '▸'}  {title}"
        return Action(label, self._toggle, say(hint, section=title))

    def _page(self) -> tuple[Card, ...]:
        say, first, total = self._say, self._first, len(self._cards)
        page = self._cards[first : first + _PAGE]
        if total <= _PAGE:
            return page
        turns = tuple(
            Action(label, partial(self._turn_to, start))
            for label, start in ((say("Previous"), first - _PAGE), (say("Next"), first + _PAGE))
            if 0 <= start < total
        )
        title = say(
            "{first} to {last} of {total}", first=first + 1, last=first + len(page), total=total
        )
        return Card(key="pages", title=title, actions=turns), *page
