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
        self._is_busy = self._is_stopped = False

    def add(self, splices: Iterable[Splice]) -> None:
        for splice in splices:
            self._backlog.add(splice)

    def wake(self) -> None:
        """Draw a portion now, unless one is already waiting for its turn."""
        if not self._is_busy:
            self._step()

    def stop(self) -> None:
        self._is_stopped = True

    def _step(self) -> None:
        if self._is_stopped:
            return
        is_behind = self._is_busy and bool(self._backlog)
        self._is_busy = has_more = True
        try:
            if not is_behind:
                has_more = self._prepare()
            if portion := self._backlog.take():
                self._draw(portion)
        finally:
            self._is_busy = has_more or bool(self._backlog)
            if self._is_busy:
                self._call_later(self._step)
