"""Giving a view its paragraphs a portion at a time, so that its event loop turns in between."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from silo_state.chat._splices import Backlog
from silo_state.chat._values import Splice

CallLater: TypeAlias = Callable[[Callable[[], None]], object]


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
