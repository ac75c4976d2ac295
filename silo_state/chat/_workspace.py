"""`Workspace`: many conversations with many agents, which come back as they were left."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from inspect import signature
from pathlib import Path
from threading import TIMEOUT_MAX
from time import monotonic, perf_counter
from typing import Any, Self

from attrs import evolve, frozen
from reactivex import Observable, abc
from reactivex.disposable import BooleanDisposable, CompositeDisposable, Disposable

from silo_state import (
    Connection,
    JournalSummary,
    Limits,
    RecordingError,
    SessionStore,
    Snapshot,
    UsageError,
)
from silo_state._acp.session import Session
from silo_state._state.queries import count_ended_turns, open_calls
from silo_state._state.views.phrases import ENGLISH, Translator, phrase
from silo_state._store.attach import Alarm, SharedWakeup
from silo_state._store.connection import NOT_YET, agent_path, engine_of
from silo_state._store.engine import Engine
from silo_state._store.journal.listing import title_of
from silo_state._store.journal.replay import Player, across_gaps, read
from silo_state._store.publishing import Subscribers, log_subscriber_error, tell_if_different
from silo_state.chat._folder import Agents, Folder, Notes, is_free, keep_date
from silo_state.chat._model import ChatModel, check_functions, count_views, open_requests, parts_of
from silo_state.chat._transcript.rows import Guarded
from silo_state.chat._transcript.search import excerpts
from silo_state.chat._user import ENDED

_PORTION_SECONDS = 0.004
_LISTED_AT_ONCE = 10
_LISTED_A_ROUND = 100
_TYPING_SECONDS = 0.5
_MOST_UNUSED = 100  # Each holds a file open, and macOS allows a process 256.
_AT_REST = ("asleep", *ENDED)
_OUR_OWN = ("transport", "store", "journal", "session_id", "start")

_log = logging.getLogger("silo_state")


@frozen(kw_only=True)
class SearchMatch:
    """This row has the text that `Workspace.search` was given."""

    path: Path
    """The conversation's journal."""
    subagent_id: str | None
    """The worker whose transcript has the row, or `None` for the session's own."""
    row: int
    """The row's index in that transcript."""
    text: str
    """What was sought."""
    excerpt: str
    """One line of the row, around its first match."""


class Workspace:
    """A workspace holds the conversations in a folder. As a context manager, it closes on leaving.

    - `agents` maps names to functions that make a transport, or is what `find_agents` gives. A
      conversation knows its agent by name.
    - `cwd` is the folder of a new conversation, unless `new` is given another.
    - An agent's process ends when its conversations have all been quiet for `idle_seconds`.
    - Other `arguments` are those of `SessionStore` and `ChatModel`, for every conversation.

    It raises `UsageError` for a wrong argument, and `RecordingError` if the folder cannot be
    listed. It belongs to the thread that made it, and its observables keep a store's rules.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        agents: Agents,
        *,
        cwd: str | os.PathLike[str] | None = None,
        idle_seconds: float = 300,
        **arguments: Any,
    ) -> None:
        self._folder = Folder(folder, agents)
        if not (isinstance(idle_seconds, int | float) and idle_seconds >= 0):
            raise UsageError(f"idle_seconds is a number from 0 up, not {idle_seconds!r}.")
        self._cwd, self._idle_seconds = agent_path(cwd or "."), min(idle_seconds, TIMEOUT_MAX / 2)
        self._for_models = _take(arguments, ChatModel)
        self._for_connections = _take(arguments, Connection)
        self._for_stores = _take(arguments, SessionStore)
        if arguments:
            raise UsageError(f"A workspace does not take {', '.join(arguments)}.")
        # What a conversation would refuse is refused now.
        check_functions(**self._for_models)
        SessionStore(None, **self._for_stores, **self._for_connections).close()
        self._limits = self._for_connections.get("limits") or Limits()
        # One with no agent has the rounds, timers and wake-up for the workspace's own work.
        self._own_connection = Connection(NOT_YET, limits=self._limits)
        self._own = engine_of(self._own_connection)
        report = self._for_stores.get("on_subscriber_error") or log_subscriber_error
        self._subscribers = Subscribers(lambda: self, self._own.rounds, report)
        one, many = (self._for_models.get(name) for name in ("translate", "translate_plural"))
        self.say: Translator = Translator(one or phrase, report, many) if one or many else ENGLISH
        """It gives a phrase in the app's language, as `ChatModel.say` does."""
        self._agents: dict[str, _Agent] = {}
        self._engines = [self._own]
        self._opened: dict[Path, _Conversation] = {}
        self._summaries: dict[Path, JournalSummary] = {}
        self._conversations: tuple[JournalSummary, ...] = ()
        self._current: ChatModel | None = None
        self._is_closed = False
        self.set_wakeup(None)
        self._come_back()

    @property
    def agents(self) -> tuple[str, ...]:
        """The agents' names, in the order given."""
        return tuple(self._folder.agents)

    @property
    def conversations(self) -> tuple[JournalSummary, ...]:
        """A summary of each, newest first. The ten newest are there at once; pumps add the rest."""
        return self._conversations

    @property
    def is_listing(self) -> bool:
        """Whether some journals are yet to be added to `conversations`."""
        return bool(self._unlisted)

    @property
    def on_conversations_changed(self) -> Observable[tuple[JournalSummary, ...]]:
        """Emits `conversations` on subscribing, then each different value."""
        return self._subscribers.observable(lambda _: self._conversations, tell_if_different)

    @property
    def current(self) -> ChatModel | None:
        """The conversation that was last opened, even in an earlier run, unless it was deleted."""
        return self._current

    @property
    def on_current_changed(self) -> Observable[ChatModel | None]:
        """Emits `current` on subscribing, then each different value."""
        return self._subscribers.observable(lambda _: self._current, tell_if_different)

    def new(
        self, agent: str | None = None, *, cwd: str | os.PathLike[str] | None = None
    ) -> ChatModel:
        """Begin a conversation with an agent, by default the first, and `open` it.

        It raises `UsageError` for an unknown agent, and `RecordingError` if it cannot be saved.
        """
        self._check_usable()
        name = next(iter(self.agents), "") if agent is None else agent
        if name not in self.agents:
            raise UsageError(f"There is no agent {name!r}; the agents are {list(self.agents)}.")
        path = self._folder.create(name, agent_path(cwd or self._cwd))
        keep_date(path, _now())  # A file's own clock is too coarse to keep the order.
        return self.open(path)

    def open(self, path: str | os.PathLike[str]) -> ChatModel:
        """Make a conversation `current` and give its model, which is the same each time.

        The agent starts with the first prompt. If it is not among `agents`, or another workspace
        has the conversation, the model is only for reading, and has a card that says why. Once
        the other has let go, opening it again gives a new model. Past 100 sleeping models that no
        view follows, the least recently opened is closed.

        It raises `UsageError` for a path outside the folder, and `RecordingError` if it is no
        journal.
        """
        self._check_usable()
        path = self._folder.whole(path)
        with self._own.rounds.calling_out():  # Subscribers hear of it afterwards.
            if (reader := self._opened.get(path)) and not reader.is_ours and is_free(path):
                reader.close()
            opened = self._opened.get(path) or self._load(path)
            self._opened[path] = self._opened.pop(path)  # The latest is last.
            self._make_current(opened.model, path)
            unused = [each for each in self._opened.values() if each.is_unused()]
            for each in unused[:-_MOST_UNUSED]:
                each.close()
        self._own.rounds.run()
        return opened.model

    def path_of(self, model: ChatModel) -> Path:
        """The `path` of a model's summary. It raises `UsageError` if the workspace has none."""
        for path, each in self._opened.items():
            if each.model is model:
                return path
        raise UsageError("That model is closed, or is not of this workspace.")

    def delete(self, path: str | os.PathLike[str]) -> None:
        """Close a conversation's store, and remove its journal, draft and attachments.

        It raises `UsageError` for a path outside the folder, and `RecordingError` if another
        workspace has the conversation or the files cannot be removed.
        """
        self._check_usable()
        path = self._folder.whole(path)
        opened = self._opened.get(path)
        if opened and opened.agent:
            opened.close()
        self._folder.delete(path)
        if opened:
            opened.close()
        self._summaries.pop(path, None)
        self._sort()

    def search(self, text: str) -> Observable[SearchMatch]:
        """Return an observable of the rows that have `text` in any case, newest conversation first.

        Pumps read the journals in portions. It completes when all are read, or on closing.
        """

        def subscribe(observer: abc.ObserverBase[SearchMatch], _: object) -> BooleanDisposable:
            self._check_usable()
            subscription = BooleanDisposable()
            self._begin(self._tell(self._matches(text), observer, subscription))
            return subscription

        return Observable(subscribe)

    def open_match(self, match: SearchMatch) -> ChatModel:
        """`open` a match's conversation, and show the match as `ChatModel.find` would."""
        model = self.open(match.path)
        model.show_worker(match.subagent_id)
        model.paced_find(match.text, lambda fn: self._own.inbox.post(fn), row=match.row)
        return model

    def pump(self, budget: float | None = None) -> bool:
        """Pump every conversation, list or search a portion, and say whether more is waiting.

        The agents that have input share the `budget`. See `Connection.pump`.
        """
        self._own.rounds.check_thread()
        due = [each for each in self._engines if each.inbox.rearm() or each.errands]
        is_more_waiting = False
        for each in due:
            is_more_waiting |= each.pump(budget and budget / len(due))
        return is_more_waiting

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        """Have `fn` called, on any thread, when there is something to pump. See `Connection`."""
        # With this on every connection, whoever attaches to one of them pumps them all.
        wakeup = fn or SharedWakeup(self.pump, lambda _: self._rearm())
        for each in self._engines:
            each.set_wakeup(wakeup)

    def attach(
        self,
        make_alarm: Callable[[Callable[[], None]], Alarm],
        *,
        is_dead: Callable[[], bool] = lambda: False,
        is_standby: bool = False,
    ) -> CompositeDisposable:
        """Have an event loop pump in short slices. See `Connection.attach`."""
        self._own.rounds.check_thread()
        if not (is_standby or isinstance(self._own.inbox.wakeup, SharedWakeup)):
            self.set_wakeup(None)
        return self._own_connection.attach(make_alarm, is_dead=is_dead, is_standby=is_standby)

    def close(self) -> None:
        """Save what is unsaved, and close every store and agent. Closing twice is harmless."""
        self._own.rounds.check_thread()
        if self._is_closed:
            return
        self._is_closed = True
        with ExitStack() as closing:  # In reverse, and each though another raises.
            closing.callback(self._own.rounds.deliver, self._subscribers.complete)
            closing.callback(self._own.set_wakeup, None)
            closing.callback(self._work_on)
            for agent in self._agents.values():
                closing.callback(agent.close)
            for opened in self._opened.values():
                closing.callback(opened.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_usable(self) -> None:
        self._own.rounds.check_thread()
        if self._is_closed:
            raise UsageError("The workspace is closed.")

    def _rearm(self) -> None:
        for each in self._engines:
            each.inbox.rearm()

    def _come_back(self) -> None:
        try:
            self._unlisted = [path for _, path in sorted(self._folder.journals())]
        except OSError as error:
            raise RecordingError(f"Cannot list {self._folder.path}: {error.strerror}.") from error
        self._chores: deque[Iterator[None]] = deque()
        for _ in self._list(_LISTED_AT_ONCE):
            pass
        if self._unlisted:
            self._begin(self._list_rest())
        if last := self._folder.last_open():
            with suppress(RecordingError, ValueError, UsageError):
                self._current = self._load(self._folder.whole(last)).model

    def _list(self, most: int) -> Iterator[None]:
        for _ in range(min(most, len(self._unlisted))):
            yield
            path = Path(self._unlisted.pop())
            if path not in self._summaries:
                try:
                    if not self._folder.is_left_over(summary := self._folder.summary(path)):
                        self._summaries[path] = summary
                except (OSError, RecordingError) as error:
                    _log.info("%s is not listed: %s", path, error)
        self._sort()

    def _list_rest(self) -> Iterator[None]:
        while self._unlisted and not self._is_closed:
            yield from self._list(_LISTED_A_ROUND)

    def _sort(self) -> None:
        self._conversations = tuple(sorted(self._summaries.values(), key=_age, reverse=True))
        self._subscribers.publish_in_next_round(self)

    def _begin(self, chore: Iterator[None]) -> None:
        self._chores.append(chore)
        if len(self._chores) == 1:
            self._own.inbox.post(self._work_on)

    def _work_on(self) -> None:
        """Do a portion of the oldest chore. Once the workspace is closed, each has only to end."""
        end = perf_counter() + _PORTION_SECONDS
        with self._own.rounds.calling_out():  # Subscribers hear of it afterwards.
            while self._chores and (self._is_closed or perf_counter() < end):
                try:
                    next(self._chores[0])
                except StopIteration:
                    self._chores.popleft()
        if self._chores:
            self._own.inbox.post(self._work_on)

    def _tell(
        self,
        matches: Iterator[SearchMatch | None],
        observer: abc.ObserverBase[SearchMatch],
        subscription: BooleanDisposable,
    ) -> Iterator[None]:
        report = self._subscribers.report
        for match in matches:
            if subscription.is_disposed or self._is_closed:
                break
            if match:
                self._own.rounds.after(partial(Guarded(observer.on_next, report), match))
            yield
        self._own.rounds.after(Guarded(observer.on_completed, report))

    def _matches(self, text: str) -> Iterator[SearchMatch | None]:
        """`None` is a chance to pause."""
        for path in [each.path for each in self._conversations if text]:
            if opened := self._opened.get(path):
                snapshot = opened.model.store.snapshot
            else:
                player = Player(self._limits, Session())
                with suppress(RecordingError):
                    for line in across_gaps(read(path, self._limits), player):
                        player.take(line)
                        yield None
                snapshot = player.session.snapshot()
            for worker, row, excerpt in excerpts(snapshot, text, self.say):
                if excerpt is None or path not in self._summaries:
                    yield None
                else:
                    yield SearchMatch(
                        path=path, subagent_id=worker, row=row, text=text, excerpt=excerpt
                    )

    def _load(self, path: Path) -> "_Conversation":
        try:
            summary = self._folder.summary(path)
        except OSError as error:
            raise RecordingError(f"Cannot open the journal {path}: {error.strerror}.") from error
        agent, obstacle = self._agent(summary.agent), ""
        arguments: dict[str, Any] = self._for_stores | {"cwd": summary.cwd or self._cwd}
        make_store = partial(SessionStore, start="on_demand", journal=path, **arguments)
        is_ours = True
        if agent is None:
            name = summary.agent or self.say("Its agent")
            obstacle = self.say("{name} is not installed.", name=name)
        else:
            try:
                store = make_store(transport=agent.connection)
            except RecordingError as error:  # Another store has it.
                agent, obstacle, is_ours = None, str(error), False
        if agent is None:
            store = make_store(transport=None, limits=self._limits)
        model = ChatModel(store, **self._for_models)
        if obstacle:
            parts_of(model)[0].complain(self.say("This conversation can only be read"), obstacle)
        notes = Notes(summary)
        opened = self._opened[path] = _Conversation(model, notes, agent, self._own, is_ours=is_ours)
        opened.start(self._summarised, partial(self._let_go, path))
        return opened

    def _agent(self, name: str | None) -> "_Agent | None":
        if name is None or name not in self._folder.agents:
            return None
        if name not in self._agents:
            make = self._folder.agents[name]
            connection = Connection(make, start="on_demand", **self._for_connections)
            engine = engine_of(connection)
            engine.report = self._subscribers.report
            engine.set_wakeup(self._own.inbox.wakeup)
            self._engines.insert(0, engine)
            self._agents[name] = _Agent(connection, self._own, self._idle_seconds)
        return self._agents[name]

    def _summarised(self, summary: JournalSummary) -> None:
        if summary != self._summaries.get(summary.path):
            self._summaries[summary.path] = summary
            self._sort()

    def _let_go(self, path: Path) -> None:
        if self._opened.pop(path).model is self._current and not self._is_closed:
            self._make_current(None, None)

    def _make_current(self, model: ChatModel | None, path: Path | None) -> None:
        if model is not self._current:
            try:
                self._folder.save_open(path)
            except OSError as error:
                _log.warning("Cannot save which conversation is open: %s", error)
            self._current = model
            self._subscribers.publish_in_next_round(self)


class _Agent:
    """One process for several conversations, which sleep together once all have been quiet."""

    def __init__(self, connection: Connection, timers: Engine, idle_seconds: float) -> None:
        self.connection = connection
        self.stores: list[SessionStore] = []
        self._timers, self._idle_seconds = timers, idle_seconds
        self._quiet_since = 0.0
        self._timer: Disposable | None = None

    def note_activity(self) -> None:
        self._quiet_since = monotonic()
        if not self.connection.agent:
            self._stop_timing()
        elif self._timer is None:
            self._timer = self._timers.call_after(self._idle_seconds, self._sleep_if_quiet)

    def close(self) -> None:
        self.connection.close()
        self._stop_timing()

    def _stop_timing(self) -> None:
        if self._timer:
            self._timer.dispose()
            self._timer = None

    def _sleep_if_quiet(self) -> None:
        self._timer = None
        has_unread_input = bool(engine_of(self.connection).inbox.items)
        if any(_needs_agent(each.snapshot) for each in self.stores):
            return
        left = self._quiet_since + self._idle_seconds - monotonic()
        if left > 0 or has_unread_input:
            self._timer = self._timers.call_after(max(left, 0), self._sleep_if_quiet)
        else:
            for each in list(self.stores):
                each.sleep()


class _Conversation:
    """It keeps the summary and the notes of one open conversation up to date."""

    def __init__(
        self, model: ChatModel, notes: Notes, agent: _Agent | None, timers: Engine, *, is_ours: bool
    ) -> None:
        self.model, self.agent = model, agent
        self.is_ours = is_ours  # If not, its notes are another workspace's to write.
        self._summary, self._notes, self._timers = notes.summary, notes, timers
        self._user, composer = parts_of(model)
        composer.restore(notes.draft, notes.attachments)
        self._user.note(needs_attention=notes.summary.needs_attention)
        self._seen = model.store.snapshot
        self._typing: Disposable | None = None
        self._is_failing = self._has_run = self._is_closed = False

    def start(
        self, on_summary: Callable[[JournalSummary], None], on_closed: Callable[[], None]
    ) -> None:
        self._on_summary, self._on_closed = on_summary, on_closed
        if self.agent:
            self.agent.stores.append(self.model.store)
        if self.is_ours:
            self._user.on_act = self._follow
            self._user.moments.subscribe(self._tell)
        self.model.on_state_changed.subscribe(self._typed)
        self.model.store.on_status_changed.subscribe(on_completed=self.close)
        on_summary(self._summary)

    def is_unused(self) -> bool:
        is_asleep = not self.agent or self.model.store.snapshot.status == "asleep"
        return is_asleep and count_views(self.model) <= 1  # This follows it too.

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self._save()
        self._user.on_act = None
        self.model.store.close()
        if self.agent:
            self.agent.stores.remove(self.model.store)
            self.agent.note_activity()
        if self._has_run:
            keep_date(self._summary.path, self._summary.modified)
        counts = self.model.store.snapshot.delegation_counts
        self._on_summary(evolve(self._summary, status="asleep", delegation_counts=counts))
        self._on_closed()

    def _follow(self) -> None:
        """It runs before the act is shown. A chunk of text is no act."""
        store, before, now = self.model.store, self._seen, self._user.seen
        modified = self._summary.modified
        if now is not before and self.agent:
            self._seen, self._has_run = now, self._has_run or now.status != "asleep"
            self.agent.note_activity()
            if _was_answered(before, now):
                self._user.done = evolve(self._user.done, needs_attention=False)
            if now.status not in _AT_REST and _progress(now) != _progress(before):
                modified = _now()
            elif now.status == "asleep" and before.status != "asleep":
                keep_date(self._summary.path, modified)
        self._save()
        title = title_of(now)
        self._summary = evolve(
            self._summary,
            title=title and engine_of(store.connection).wire.secrets.hide_in_excerpt(title),
            modified=modified,
            status=now.status if self.agent else "asleep",
            needs_attention=self._needs_attention(),
            delegation_counts=now.delegation_counts,
        )

    def _tell(self, _: object) -> None:
        if not self._is_closed:
            self._on_summary(self._summary)

    def _typed(self, _: object) -> None:
        if not (self._typing or self._is_closed) and self.model.draft != self._notes.draft:
            self._typing = self._timers.call_after(_TYPING_SECONDS, self._save)

    def _needs_attention(self) -> bool:
        return self._user.done.needs_attention or bool(open_requests(self._seen))

    def _save(self) -> None:
        if self._typing:
            self._typing.dispose()
            self._typing = None
        if not self._user.on_act:
            return
        done = self._user.done
        try:
            self._notes.save(done.draft, self._needs_attention(), list(done.attachments.values()))
            self._is_failing = False
        except OSError as error:
            if not self._is_failing:
                self._is_failing = True
                self._user.complain(self.model.say("The draft cannot be saved"), str(error))


def _take(arguments: dict[str, Any], taker: Callable[..., object]) -> dict[str, Any]:
    names = signature(taker).parameters.keys() - _OUR_OWN
    return {name: arguments.pop(name) for name in names & arguments.keys()}


def _now() -> datetime:
    return datetime.now(UTC).astimezone()


def _age(summary: JournalSummary) -> float:
    return summary.modified.timestamp()


def _progress(snapshot: Snapshot) -> object:
    """What moves a conversation to the top of the list."""
    return len(snapshot.turns), count_ended_turns(snapshot), len(snapshot.queued_prompts)


def _was_answered(before: Snapshot, now: Snapshot) -> bool:
    """The last request has gone, and not because its turn or its agent did."""
    has_gone = bool(open_requests(before)) and not open_requests(now)
    is_same_turn = count_ended_turns(now) == count_ended_turns(before)
    return has_gone and is_same_turn and now.status not in _AT_REST


def _needs_agent(snapshot: Snapshot) -> bool:
    """An agent that cannot reopen a session would forget it by ending."""
    if snapshot.status in _AT_REST:
        return False
    able, counts = snapshot.agent and snapshot.agent.capabilities, snapshot.delegation_counts
    return bool(
        snapshot.status != "idle"
        or snapshot.queued_prompts
        or counts.outstanding
        or counts.handed_off
        or any(task.state == "running" for task in snapshot.background_tasks)
        or open_calls(snapshot, None)
        or (snapshot.turns and not (able and (able.load_session or able.resume_session)))
    )
