"""A card's text and detail, given to a view a portion at a time."""

from collections.abc import Callable
from itertools import chain, islice

from attrs import evolve

from silo_state.chat._approval import body_of
from silo_state.chat._feed import CallLater, Feed
from silo_state.chat._legible import in_pieces
from silo_state.chat._values import Card, Splice

_AT_A_TIME = 100


def feed_body(card: Card, draw: Callable[[tuple[Splice, ...]], object], later: CallLater) -> None:
    opening = body_of(evolve(card, detail=card.detail[:1]))
    unread, length = chain(opening, in_pieces(card.detail[1:])), 0

    def prepare() -> bool:
        nonlocal length
        if paragraphs := tuple(islice(unread, _AT_A_TIME)):
            feed.add([Splice(length, 0, paragraphs)])
            length += len(paragraphs)
        return len(paragraphs) == _AT_A_TIME

    feed = Feed(draw, later, prepare)
    feed.wake()
