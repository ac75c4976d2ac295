"""What the user has done, as a plain value, and how a panel's parts are selected from it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from attrs import field, frozen
from reactivex import Observable, Subject, operators

from silo_state import Block, Question, Reply, SessionStore, SiloError, Snapshot
from silo_state._state.value import replace
from silo_state._state.views.phrases import Translator
from silo_state.chat._values import Action, Card

S = TypeVar("S")
T = TypeVar("T")
Cards: TypeAlias = tuple[Card, ...]
_Made: TypeAlias = dict[str, tuple[S, Card]]  # Each card, with what it was made from.

ENDED = ("disconnected", "closed")


class Attachment(NamedTuple):
    name: str
    block: Block


class Problem(NamedTuple):
    title: str
    text: str


@frozen
class Doings:
    """All that a panel shows and no snapshot holds."""

    draft: str = ""
    attachments: Mapping[str, Attachment] = field(factory=dict)  # By the key of its card.
    edited_key: str | None = None  # The queued or held prompt that the draft will replace.
    sent_count: int = 0
    needs_attention: bool = False
    problem: Problem | None = None
    visits: tuple[Question, ...] = ()  # Those whose page is open in a browser.
    refusals: Mapping[str, str] = field(factory=dict)  # Why each option was not changed.
    brought_back: frozenset[str] = frozenset()  # Options that are shown despite a refusal.
    dismissed_turn: int = 0
    is_tired_of_waiting: bool = False  # For an agent that owes an answer.
    is_plan_left: bool = False  # The plan has not changed since the work on it ended.


class Moment(NamedTuple):
    snapshot: Snapshot
    done: Doings


class User:
    """The one at the panel, who sees snapshots and gives commands.

    `moments` gives one value for each act, when that is over, so none shows half of an act.
    """

    def __init__(self, store: SessionStore, say: Translator) -> None:
        self.store, self.say = store, say
        self.seen, self.done = store.snapshot, Doings()
        self.moments: Subject[Moment] = Subject()
        self.on_act: Callable[[], None] | None = None  # It is called before the act is shown.
        self._is_acting = False

    def can_send(self, snapshot: Snapshot) -> bool:
        return self.store.has_transport and snapshot.status not in ENDED

    @contextmanager
    def acting(self) -> Iterator[None]:
        was_acting, self._is_acting = self._is_acting, True
        try:
            yield
            if self.on_act and not was_acting:
                self.on_act()
        finally:
            self._is_acting = was_acting
            if not was_acting:
                self.moments.on_next(Moment(self.seen, self.done))

    def note(self, **changes: Any) -> None:
        with self.acting():
            self.done = replace(self.done, **changes)

    def complain(self, title: str, text: str) -> None:
        self.note(problem=Problem(title, text))

    def run(self, command: Callable[..., object], *given: object, failing: str = "") -> bool:
        """Say whether `command` worked. If it fails, now or later, that becomes the problem."""
        failing = failing or self.say("That did not work")
        with self.acting():
            self.note(problem=None)
            try:
                outcome = command(*given)
            except (SiloError, OSError) as error:
                self.complain(failing, str(error))
                return False
            if isinstance(outcome, Reply):
                outcome.add_done_callback(partial(self._answered, failing))
            return True

    def action(
        self, label: str, command: Callable[..., object], *given: object, is_primary: bool = False
    ) -> Action:
        return Action(label, partial(self.run, command, *given), is_primary=is_primary)

    def select(
        self, sources: Callable[[Moment], object], make: Callable[[Moment], T]
    ) -> Observable[T]:
        """What `make` gives, which is made again only when its `sources` differ."""
        return self.moments.pipe(operators.distinct_until_changed(sources), operators.map(make))

    def select_each(
        self, sources: Callable[[Moment], Mapping[str, S]], make: Callable[[str, S], Card]
    ) -> Observable[Cards]:
        """A card for each key, which is made again only when that key's source differs."""

        def renew(old: _Made[S], new: Mapping[str, S]) -> _Made[S]:
            return {
                key: old[key] if key in old and old[key][0] == each else (each, make(key, each))
                for key, each in new.items()
            }

        def cards(made: _Made[S]) -> Cards:
            return tuple(card for _, card in made.values())

        changed = self.select(sources, sources)
        return changed.pipe(operators.scan(renew, _Made[S]()), operators.map(cards))

    def _answered(self, failing: str, reply: Reply[object]) -> None:
        if (error := reply.exception()) and self.store.snapshot.status not in ENDED:
            self.complain(failing, str(error))


def without(mapping: Mapping[str, T], key: str) -> dict[str, T]:
    return {name: value for name, value in mapping.items() if name != key}
