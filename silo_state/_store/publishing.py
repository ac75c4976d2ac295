"""Publishing in rounds. What happens during one is published by the next, never inside it.

Subscribers are called in the order they came, and harm no other.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from threading import get_ident
from typing import Any, Generic, TypeAlias, TypeVar

from attrs import define, frozen
from reactivex import Observable, abc
from reactivex.disposable import Disposable

from silo_state._acp.session import Session
from silo_state._state.errors import UsageError
from silo_state._state.persistent import Series
from silo_state._state.rows import Row
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.views.transcript import Reset, row_changes

S = TypeVar("S")
T = TypeVar("T")
# Given the last value and the new one, it tells an observer whatever it should hear.
_Tell: TypeAlias = Callable[[abc.ObserverBase[Any], Any, Any], None]

_NOTHING_YET: Any = object()

_log = logging.getLogger("silo_state")


@frozen
class Member:
    """A store, as its connection sees it."""

    prepare: Callable[[], None]  # Sends what is due, and fixes the snapshot for the round.
    publish: Callable[[], None]
    advance: Callable[[], None]  # Sends what is due, or fails the replies of an ended session.
    reopen: Callable[[], None]
    close: Callable[[], None]


class Rounds:
    """Calls to subscribers, made one at a time, so that one which causes another ends first.

    Each round begins by publishing the members whose sessions are in `changed`.
    """

    def __init__(
        self, changed: dict[Session, None] | None = None, rearm: Callable[[], object] = lambda: None
    ) -> None:
        self.is_running = False
        self.thread = get_ident()
        self.members: dict[Session, Member] = {}
        # A nested event loop may use up a wake-up on a pump that can do nothing.
        self.refused_a_pump = False
        self._changed = {} if changed is None else changed
        self._rearm = rearm
        self._prepared: dict[Session, Member] = {}
        self._afterwards: deque[Callable[[], object]] = deque()

    def check_thread(self) -> None:
        if get_ident() != self.thread:
            raise UsageError(
                "A store belongs to the thread that made its connection, and this is another "
                "thread. Hand the call to that one; only `snapshot` can be read from anywhere."
            )

    def after(self, action: Callable[[], None]) -> None:
        """Run `action` once everything that has happened so far is published."""
        self._afterwards.append(action)

    def deliver(self, *actions: Callable[[], object]) -> None:
        self._afterwards += actions
        self.run()

    @contextmanager
    def calling_out(self) -> Iterator[None]:
        """Call the app's code between rounds, under the same rules as in one."""
        was_running, self.is_running = self.is_running, True
        try:
            yield
        finally:
            self.is_running = was_running

    def prepare(self) -> None:
        """The first half of a round, which calls no subscriber."""
        was_running, self.is_running = self.is_running, True
        try:
            for session in [*self._changed]:
                if member := self.members.get(session):
                    member.prepare()
                    self._prepared[session] = member
                del self._changed[session]
        finally:
            self.is_running = was_running

    def run(self) -> None:
        if self.is_running:
            return
        self.is_running = True
        changed, prepared, afterwards = self._changed, self._prepared, self._afterwards
        try:
            while changed or prepared or afterwards:
                if changed:
                    self.prepare()
                ready = len(afterwards)
                for member in prepared.values():
                    member.publish()
                prepared.clear()  # Not before, so that the next round finishes an interrupted one.
                while ready:
                    ready -= 1
                    afterwards.popleft()()
        finally:
            self.is_running = False
            if self.refused_a_pump:
                self.refused_a_pump = False
                self._rearm()


def log_subscriber_error(error: Exception) -> None:
    _log.error("A subscriber raised.", exc_info=error)


@define(eq=False)
class _Subscription:
    observer: abc.ObserverBase[Any]
    read: Callable[[Any], object]
    tell: _Tell
    topic: str | None
    last: object = _NOTHING_YET


class Subscribers(Generic[S]):
    """All who follow one source, whose value now is `current()`.

    `on_topics_changed` hears which topics have a subscriber, so that the others need not be kept.
    """

    def __init__(
        self,
        current: Callable[[], S],
        rounds: Rounds,
        on_error: Callable[[Exception], object],
        on_topics_changed: Callable[[set[str | None]], None] = lambda topics: None,
    ) -> None:
        self._current = current
        self._rounds = rounds
        self._on_error = on_error
        self._on_topics_changed = on_topics_changed
        # A round goes through the tuple that it began with, whoever comes or goes meanwhile.
        self._subscriptions: tuple[_Subscription, ...] = ()
        self._is_complete = False

    def observable(
        self,
        read: Callable[[S], object],
        tell: _Tell,
        topic: str | None = None,
        *,
        at_once: bool = True,
    ) -> Observable[Any]:
        """Calls `tell` whenever `read` gives another object, and on subscribing if `at_once`."""

        def subscribe(observer: abc.ObserverBase[Any], scheduler: object = None) -> Disposable:
            self._rounds.check_thread()
            subscription = _Subscription(observer, read, tell, topic)
            was_complete = self._is_complete
            if not was_complete:
                self._set_subscriptions((*self._subscriptions, subscription))
            if at_once:
                with self._rounds.calling_out():
                    self.publish(self._current(), (subscription,))
                self._rounds.run()
            if was_complete:
                self._tell_completed(observer)
            return Disposable(partial(self._unsubscribe, subscription))

        return Observable(subscribe)

    def publish(self, source: S, to: tuple[_Subscription, ...] | None = None) -> None:
        """Call all subscribers or some, as part of a round that is running."""
        for subscription in self._subscriptions if to is None else to:
            try:
                value = subscription.read(source)
                if value is not subscription.last:
                    before, subscription.last = subscription.last, value
                    subscription.tell(subscription.observer, before, value)
            except Exception as error:
                self.report(error)

    def publish_in_next_round(self, source: S) -> None:
        """Whoever subscribes before then starts from a later value, and so is left out."""
        self._rounds.deliver(partial(self.publish, source, self._subscriptions))

    def complete(self) -> None:
        self._is_complete = True
        for subscription in self._subscriptions:
            self._tell_completed(subscription.observer)
        self._set_subscriptions(())

    def report(self, error: Exception) -> None:
        try:
            self._on_error(error)
        except Exception as second:
            log_subscriber_error(second)

    def _tell_completed(self, observer: abc.ObserverBase[Any]) -> None:
        try:
            observer.on_completed()
        except Exception as error:
            self.report(error)

    def _unsubscribe(self, gone: _Subscription) -> None:
        self._set_subscriptions(tuple(each for each in self._subscriptions if each is not gone))

    def _set_subscriptions(self, subscriptions: tuple[_Subscription, ...]) -> None:
        self._subscriptions = subscriptions
        self._on_topics_changed({each.topic for each in subscriptions})


def tell_if_different(observer: abc.ObserverBase[Any], before: object, value: object) -> None:
    try:
        is_different = before is _NOTHING_YET or bool(value != before)
    except Exception:  # An app's own value, such as an array, may refuse to be compared.
        is_different = True
    if is_different:
        observer.on_next(value)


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

    def transcript(self, subagent_id: str | None) -> Observable[Any]:
        def tell(observer: abc.ObserverBase[Any], before: Any, rows: Series[Row]) -> None:
            if before is _NOTHING_YET:
                observer.on_next((Reset(rows),))
            elif changes := row_changes(before, rows):
                observer.on_next(changes)

        if subagent_id is None:
            return self._subscribers.observable(attrgetter("transcript"), tell)
        return self._subscribers.observable(partial(rows_of, worker=subagent_id), tell)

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
            if before is _NOTHING_YET:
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
