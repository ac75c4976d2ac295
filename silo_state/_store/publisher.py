"""A store's observables, each a way to read the snapshot or the reports of a round."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from reactivex import Observable, abc

from silo_state._connection.rounds import Rounds
from silo_state._state.changes import Changes, Reset, row_changes
from silo_state._state.rows import Row
from silo_state._state.series import Series
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._store.subscribers import NOTHING_YET, Subscribers, tell_if_different
from silo_state._wire.session import Session

T = TypeVar("T")


class Publisher:
    def __init__(
        self, session: Session, rounds: Rounds, on_error: Callable[[Exception], object]
    ) -> None:
        self.snapshot = self._published = session.snapshot()
        self._session = session
        self._reports: dict[str, list[Any]] = {}
        self._subscribers = Subscribers(lambda: self.snapshot, rounds, on_error, self._collect_only)
        self.report = self._subscribers.report
        self.complete = self._subscribers.complete

    def select(self, selector: Callable[[Snapshot], T]) -> Observable[T]:
        return self._subscribers.observable(selector, tell_if_different)

    def transcript(self, subagent_id: str | None, terminal_output: bool = False) -> Observable[Any]:
        def tell(observer: abc.ObserverBase[Changes], before: Any, rows: Series[Row]) -> None:
            if before is NOTHING_YET:
                observer.on_next((Reset(rows),))
            elif changes := row_changes(before, rows, terminal_output):
                observer.on_next(changes)

        return self._subscribers.observable(lambda snapshot: rows_of(snapshot, subagent_id), tell)

    def prepare(self) -> None:
        session = self._session
        self.snapshot = session.snapshot()
        if session.updates:
            self._reports["updates"], session.updates = session.updates, []
        if session.diagnostics:
            self._reports["diagnostics"], session.diagnostics = session.diagnostics, []

    def publish(self) -> None:
        if self.snapshot is self._published and not self._reports:
            return
        try:
            self._subscribers.publish(self.snapshot)
            self._published = self.snapshot
        finally:
            while self._reports:
                self._reports.popitem()[1].clear()  # Subscriptions still hold the list.

    def reports_of(self, topic: str, standing: Sequence[object] = ()) -> Observable[Any]:
        """Each subscriber is first given `standing`, which came before anyone could subscribe."""

        def tell(observer: abc.ObserverBase[Any], before: object, reports: Iterable[Any]) -> None:
            if before is NOTHING_YET:
                reports = (*standing, *reports)
            for report in reports:
                try:
                    observer.on_next(report)
                except Exception as error:
                    self.report(error)

        return self._subscribers.observable(
            lambda _: self._reports.get(topic, ()), tell, topic, at_once=bool(standing)
        )

    def _collect_only(self, topics: set[str | None]) -> None:
        session = self._session
        session.updates = (session.updates or []) if "updates" in topics else None
        session.diagnostics = (session.diagnostics or []) if "diagnostics" in topics else None
