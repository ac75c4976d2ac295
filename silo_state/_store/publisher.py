"""The observables. Subscribers are called in the order they came, and never harm each other."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

from reactivex import Observable, abc
from reactivex.disposable import Disposable

from silo_state._connection.rounds import Rounds, log_subscriber_error
from silo_state._state.changes import Changes, Reset, row_changes
from silo_state._state.ledger import Owner
from silo_state._state.record import record
from silo_state._state.reports import Diagnostic, Update
from silo_state._state.rows import Row
from silo_state._state.series import Series
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._wire.session import Session

T = TypeVar("T")

_Tell: TypeAlias = Callable[[abc.ObserverBase[Any], Any, Any], None]

_NOTHING: Any = object()


@record
class _Watcher:
    """One subscription. Whenever `read` gives another object, `tell` gets the last one and that."""

    observer: abc.ObserverBase[Any]
    read: Callable[[Snapshot], Any]
    tell: _Tell
    tap: str | None
    last: Any = _NOTHING


class Publisher:
    def __init__(
        self, session: Session, rounds: Rounds, on_error: Callable[[Exception], object]
    ) -> None:
        self.snapshot = self._published = session.snapshot()
        self._session = session
        self._rounds = rounds
        self._on_error = on_error
        self._subscribed: dict[_Watcher, None] = {}
        self._watchers: tuple[_Watcher, ...] = ()
        self._reports: dict[str, list[Any]] = {}
        self._is_complete = False

    def select(self, selector: Callable[[Snapshot], T]) -> Observable[T]:
        def tell(observer: abc.ObserverBase[T], before: T, value: T) -> None:
            if before is _NOTHING or value != before:
                observer.on_next(value)

        return self._observable(selector, tell)

    def transcript(self, owner: Owner, terminal_output: bool = False) -> Observable[Any]:
        def tell(observer: abc.ObserverBase[Changes], before: Any, rows: Series[Row]) -> None:
            if before is _NOTHING:
                observer.on_next((Reset(rows),))
            elif changes := row_changes(before, rows, terminal_output):
                observer.on_next(changes)

        if owner is None:
            return self._observable(attrgetter("transcript"), tell)
        return self._observable(lambda snapshot: rows_of(snapshot, owner), tell)

    def updates(self) -> Observable[Update]:
        return self._stream("updates")

    def diagnostics(self) -> Observable[Diagnostic]:
        return self._stream("diagnostics")

    def prepare(self) -> None:
        session = self._session
        self.snapshot = session.snapshot()
        if session.updates:
            self._reports["updates"], session.updates = session.updates, []
        if session.diagnostics:
            self._reports["diagnostics"], session.diagnostics = session.diagnostics, []

    def publish(self) -> None:
        snapshot = self.snapshot
        if snapshot is self._published and not self._reports:
            return
        self._published = snapshot
        try:
            for watcher in self._watchers:
                try:
                    value = watcher.read(snapshot)
                    if value is not watcher.last:
                        before, watcher.last = watcher.last, value
                        watcher.tell(watcher.observer, before, value)
                except Exception as error:
                    self.report(error)
        finally:
            while self._reports:
                self._reports.popitem()[1].clear()  # Watchers still hold the list.

    def complete(self) -> None:
        self._is_complete = True
        for watcher in self._watchers:
            self._guarded(watcher.observer.on_completed)
        self._subscribed.clear()
        self._list_watchers()

    def report(self, error: Exception) -> None:
        try:
            self._on_error(error)
        except Exception as second:
            log_subscriber_error(second)

    def _stream(self, tap: str) -> Observable[Any]:
        def tell(observer: abc.ObserverBase[Any], before: object, reports: Iterable[Any]) -> None:
            for report in reports:
                try:
                    observer.on_next(report)
                except Exception as error:
                    self.report(error)

        return self._observable(lambda snapshot: self._reports.get(tap, ()), tell, tap)

    def _observable(
        self, read: Callable[[Snapshot], object], tell: _Tell, tap: str | None = None
    ) -> Observable[Any]:
        def subscribe(observer: abc.ObserverBase[Any], scheduler: object = None) -> Disposable:
            self._rounds.check_thread()
            watcher = _Watcher(observer, read, tell, tap)
            was_complete = self._is_complete
            if not was_complete:
                self._subscribed[watcher] = None
                self._list_watchers()
            if tap is None:
                with self._rounds.calling_out():
                    self._guarded(lambda: self._greet(watcher))
                self._rounds.run()
            if was_complete:
                self._guarded(observer.on_completed)
            return Disposable(lambda: self._unsubscribe(watcher))

        return Observable(subscribe)

    def _greet(self, watcher: _Watcher) -> None:
        watcher.last = watcher.read(self.snapshot)
        watcher.tell(watcher.observer, _NOTHING, watcher.last)

    def _unsubscribe(self, watcher: _Watcher) -> None:
        self._subscribed.pop(watcher, None)
        self._list_watchers()

    def _list_watchers(self) -> None:
        # A round goes through the tuple that it began with, whoever comes or goes meanwhile.
        self._watchers = tuple(self._subscribed)
        taps = {watcher.tap for watcher in self._watchers}
        session = self._session
        session.updates = (session.updates or []) if "updates" in taps else None
        session.diagnostics = (session.diagnostics or []) if "diagnostics" in taps else None

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self.report(error)
