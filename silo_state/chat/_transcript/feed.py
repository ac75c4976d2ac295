"""Keeping views like a page of paragraphs, by splices: a portion at a time, or all at once."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeAlias

from reactivex import Observable
from reactivex.abc import ObserverBase

from silo_state._store.publishing import Rounds, Subscribers
from silo_state.chat._transcript.folds import spans_of
from silo_state.chat._transcript.rows import Guarded
from silo_state.chat._values import Paragraph, Span, Splice

CallLater: TypeAlias = Callable[[Callable[[], None]], object]
View: TypeAlias = ObserverBase[tuple[Splice, ...]]

# How much a page draws in one turn of an event loop, in characters.
SLICE = 600
# What a view draws in one turn of its event loop, in plain lines. That takes a few milliseconds.
_PORTION = 32
_MOST_REMOVED = 400
_SPANS_A_LINE, _CHARACTERS_A_LINE = 5, 200


def splices_between(old: Sequence[Paragraph], new: Sequence[Paragraph]) -> Iterator[Splice]:
    """What both end with stays, and so does whatever both have in the same place."""
    old_end, new_end = len(old), len(new)
    while old_end and new_end and _is_same(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    stays = [*map(_is_same, old[:old_end], new[:new_end]), *[False] * abs(old_end - new_end)]
    start = 0
    for does_stay, run in groupby(stays):
        end = start + len(list(run))
        if not does_stay:
            yield Splice(start, min(end, old_end) - start, tuple(new[start : min(end, new_end)]))
        start = end


def _is_same(old: Paragraph, new: Paragraph) -> bool:
    """An app's action may hold its row as it was, though it looks the same."""
    return old is new or (old == new and not any(map(_is_apps, spans_of(new))))


def _is_apps(span: Span) -> bool:
    return span.action is not None and isinstance(span.action.run, Guarded)


class Backlog:
    """Splices that wait, from the top down. What is replaced while it waits is never drawn."""

    def __init__(self) -> None:
        self._splices: list[Splice] = []

    def __bool__(self) -> bool:
        return bool(self._splices)

    def add(self, new: Splice) -> None:
        above, below, growth = [], [], len(new.paragraphs) - new.removed
        for old in self._splices:
            if old.start + len(old.paragraphs) < new.start:
                above.append(old)
            else:
                below.append(old)
        while below and below[0].start <= new.start + new.removed:
            shift = len(below[0].paragraphs) - below[0].removed
            new = _joined(below.pop(0), new)
            # The rest are now counted as if the one that was joined had not been applied.
            below = [_moved(each, -shift) for each in below]
            growth += shift
        self._splices = [*above, new, *(_moved(each, growth) for each in below)]

    def take(self) -> tuple[Splice, ...]:
        """As much as a view can draw without a stall."""
        taken = []
        room: float = _PORTION
        while self._splices and room > 0:
            first, count = self._splices.pop(0), 0
            while count < len(first.paragraphs) and room > 0:
                room -= _weight(first.paragraphs[count])
                count += 1
            removed = min(first.removed, _MOST_REMOVED)
            room -= _PORTION * removed / _MOST_REMOVED
            taken.append(Splice(first.start, removed, first.paragraphs[:count]))
            rest = Splice(first.start + count, first.removed - removed, first.paragraphs[count:])
            if rest.removed or rest.paragraphs:
                self._splices.insert(0, rest)
        return tuple(taken)


def _joined(first: Splice, second: Splice) -> Splice:
    """One splice that does what two do in turn, if they touch."""
    start, end = second.start - first.start, second.start + second.removed - first.start
    beyond = max(0, -start) + max(0, end - len(first.paragraphs))
    paragraphs = first.paragraphs[: max(0, start)] + second.paragraphs + first.paragraphs[end:]
    return Splice(min(first.start, second.start), first.removed + beyond, paragraphs)


def _moved(splice: Splice, by: int) -> Splice:
    return Splice(splice.start + by, splice.removed, splice.paragraphs)


def _weight(paragraph: Paragraph) -> float:
    if paragraph.image:
        return _PORTION
    cells, spans = sum(map(len, paragraph.cells)), spans_of(paragraph)
    characters = sum(len(span.text) for span in spans)
    return 1 + cells + len(spans) / _SPANS_A_LINE + characters / _CHARACTERS_A_LINE


class Feed:
    """`prepare` adds a little more to the feed, and says whether it has more after that."""

    def __init__(
        self,
        draw: Callable[[tuple[Splice, ...]], object],
        call_later: CallLater,
        prepare: Callable[[], bool],
    ) -> None:
        self._draw, self._call_later, self._prepare = draw, call_later, prepare
        self._backlog = Backlog()
        self._is_busy = self._is_stopped = self._may_have_more = False

    def add(self, splices: Iterable[Splice]) -> None:
        for splice in splices:
            if splice.removed or splice.paragraphs:
                self._backlog.add(splice)

    def wake(self) -> None:
        """Draw a portion now, unless others are waiting for their turns."""
        self._may_have_more = True
        if not self._is_busy:
            self._run(self._read, self._draw_portion)

    def stop(self) -> None:
        self._is_stopped = True

    def _take_turn(self) -> None:
        if not self._is_stopped:
            self._run(self._draw_portion if self._backlog else self._read)

    def _run(self, *steps: Callable[[], None]) -> None:
        self._is_busy = True
        try:
            for step in steps:
                step()
        finally:
            self._is_busy = self._may_have_more or bool(self._backlog)
            if self._is_busy:
                self._call_later(self._take_turn)

    def _read(self) -> None:
        self._may_have_more = False  # Or a fault in reading would come again at every turn.
        self._may_have_more = self._prepare()

    def _draw_portion(self) -> None:
        if portion := self._backlog.take():
            self._draw(portion)


class Page(ABC):
    """Paragraphs that are drawn only when a view asks, and the feeds of its views."""

    def __init__(self) -> None:
        self.feeds: list[Feed | WholeFeed] = []

    @abstractmethod
    def paragraphs(self) -> tuple[Paragraph, ...]:
        """As far as they are drawn."""

    @abstractmethod
    def draw(self, most: int = SLICE) -> bool:
        """Draw about so many characters of what is due, and say whether any more is."""

    def draw_all(self) -> None:
        while self.draw(sys.maxsize):
            pass

    def wake(self) -> None:
        for feed in list(self.feeds):
            feed.wake()

    def _update(self, old: Sequence[Paragraph], new: Sequence[Paragraph], start: int = 0) -> None:
        for splice in splices_between(old, new):
            self._send(_moved(splice, start))

    def _send(self, splice: Splice) -> None:
        for feed in self.feeds:
            feed.add([splice])


class WholeFeed:
    """It runs a page to its end at each change. All of its views get one change before the next."""

    def __init__(self, page: Page, report: Callable[[Exception], object]) -> None:
        self._page = page
        self._splices: list[Splice] = []
        self._has_views = False
        self._in_turn = Rounds()
        self._views = Subscribers(self._whole, self._in_turn, report, self._note_views)
        page.feeds.append(self)

    def turn_to(self, page: Page) -> None:
        self.add([Splice(0, len(self._page.paragraphs()), ()), Splice(0, 0, page.paragraphs())])
        self._page.feeds.remove(self)
        self._page = page
        page.feeds.append(self)

    def observable(self, _: object) -> Observable[tuple[Splice, ...]]:
        """For a view that subscribes now. The others first get what they have yet to see."""
        self._in_turn.check_thread()
        self._page.draw_all()
        self.wake()
        return self._views.observable(lambda new: new, lambda view, _, new: view.on_next(new))

    def add(self, splices: Iterable[Splice]) -> None:
        if self._has_views:
            self._splices += splices

    def wake(self) -> None:
        if self._has_views:
            self._page.draw_all()
        splices, self._splices = tuple(self._splices), []
        if splices:
            self._views.publish_in_next_round(splices)

    def complete(self) -> None:
        self._in_turn.deliver(self._views.complete)

    def _whole(self) -> tuple[Splice, ...]:
        return (Splice(0, 0, self._page.paragraphs()),)

    def _note_views(self, topics: set[str | None]) -> None:
        self._has_views = bool(topics)
