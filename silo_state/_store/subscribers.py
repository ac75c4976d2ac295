"""How anything is published. Subscribers are called in the order they came, and harm no other."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from attrs import define
from reactivex import Observable, abc
from reactivex.disposable import Disposable

from silo_state._connection.rounds import Rounds, log_subscriber_error

S = TypeVar("S")

# Given the last value and the new one, it tells an observer whatever it should hear.
Tell: TypeAlias = Callable[[abc.ObserverBase[Any], Any, Any], None]

NOTHING_YET: Any = object()


@define(eq=False)
class _Subscription:
    observer: abc.ObserverBase[Any]
    read: Callable[[Any], object]
    tell: Tell
    topic: str | None
    last: object = NOTHING_YET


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
        tell: Tell,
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
                    self._deliver((subscription,), self._current())
                self._rounds.run()
            if was_complete:
                self._tell_completed(observer)
            return Disposable(partial(self._unsubscribe, subscription))

        return Observable(subscribe)

    def publish(self, source: S) -> None:
        """Call the subscribers, as part of a round that is running."""
        self._deliver(self._subscriptions, source)

    def publish_in_next_round(self, source: S) -> None:
        """Whoever subscribes before then starts from a later value, and so is left out."""
        self._rounds.after(partial(self._deliver, self._subscriptions, source))
        self._rounds.run()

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

    def _deliver(self, subscriptions: tuple[_Subscription, ...], source: S) -> None:
        for subscription in subscriptions:
            try:
                value = subscription.read(source)
                if value is not subscription.last:
                    before, subscription.last = subscription.last, value
                    subscription.tell(subscription.observer, before, value)
            except Exception as error:
                self.report(error)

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
        is_different = before is NOTHING_YET or bool(value != before)
    except Exception:  # An app's own value, such as an array, may refuse to be compared.
        is_different = True
    if is_different:
        observer.on_next(value)
