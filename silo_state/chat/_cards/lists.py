"""The lists of cards, such as the plan, and the heading that sums each up and folds it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice

from reactivex import Observable

from silo_state import Delegation, Snapshot
from silo_state._state.persistent import NO_KEYS
from silo_state._state.queries import count_ended_turns, is_in_turn, paused_in_background
from silo_state._state.views.phrases import Translator, phrase
from silo_state.chat import _words as words
from silo_state.chat._cards.requests import plan_of
from silo_state.chat._transcript.rows import changed_workers
from silo_state.chat._user import Cards, Moment, User
from silo_state.chat._values import Action, Card, Span

# Workers before the latest so many lose their cards when they end. Their rows still open them.
_LATEST = 12
_DEEPEST_INDENT = 4


def plan_cards(user: User) -> Observable[Cards]:
    return user.select(
        lambda now: (
            now.snapshot.plan,
            now.snapshot.plan_text,
            now.snapshot.permissions,
            _is_plan_live(now),
        ),
        lambda now: tuple(_steps(now, user.say)),
    )


def task_cards(user: User) -> Observable[Cards]:
    return user.select(
        lambda now: (now.snapshot.background_tasks, paused_in_background(now.snapshot)),
        lambda now: tuple(_tasks(user, now.snapshot)),
    )


def worker_cards(user: User, show_worker: Callable[[str], object]) -> Observable[Cards]:
    tree = _WorkerTree(partial(_worker, user, show_worker))
    return user.select(lambda now: (now.snapshot.delegations,), lambda now: tree.of(now.snapshot))


def is_plan_left(last: Moment, snapshot: Snapshot) -> bool:
    """A later turn may be about something else, so only a change takes a plan up again."""
    ended, is_same = count_ended_turns(snapshot), snapshot.plan == last.snapshot.plan
    if ended < len(last.snapshot.turns) or snapshot.delegation_counts.outstanding:
        return is_same and last.done.is_plan_left
    return is_same or ended > count_ended_turns(last.snapshot)


def _is_plan_live(now: Moment) -> bool:
    snapshot, done = now
    is_at_work = is_in_turn(snapshot) and snapshot.status != "unknown"
    return bool(is_at_work or snapshot.delegation_counts.outstanding) and not done.is_plan_left


def _steps(now: Moment, say: Translator) -> Iterator[Card]:
    snapshot = now.snapshot
    for number, step in enumerate(snapshot.plan):
        is_left = step.status == "in_progress" and not _is_plan_live(now)
        sign, word = words.marked("unfinished" if is_left else step.status.replace("_", " "), say)
        yield Card(key=str(number), title=step.content, mark=sign, status=word)
    on_other_cards = (plan_of(each, snapshot) for each in snapshot.permissions)
    if snapshot.plan_text and not snapshot.plan and snapshot.plan_text not in on_other_cards:
        yield Card(key="text", title=say("Plan"), text=snapshot.plan_text)


def _tasks(user: User, snapshot: Snapshot) -> Iterator[Card]:
    paused = paused_in_background(snapshot)
    for index, task in enumerate(snapshot.background_tasks):
        if task.state == "running":
            is_paused = (task._worker, task.task_id) in paused  # noqa: SLF001
            sign, word = words.marked("paused" if is_paused else "running", user.say)
            stop = user.action(user.say("Cancel"), user.store.stop_background_task, task)
            yield Card(
                key=f"task {index} {task.task_id}",
                title=words.one_line(task.name or task.task_id),
                mark=sign,
                status=word,
                text=user.say("Background command"),
                actions=(stop,) if task.can_stop and user.store.has_transport else (),
            )


def _worker(
    user: User, show: Callable[[str], object], snapshot: Snapshot, worker: Delegation, depth: int
) -> Card:
    name = worker.subagent_id
    sign, word = words.marked(words.worker_state(worker), user.say)
    if depth:
        indent = "\N{EM SPACE}" * min(depth, _DEEPEST_INDENT)
        sign = Span(f"{indent}↳ {sign.text}", sign.styles)
    actions = [Action(user.say("Transcript"), partial(show, name))]
    if worker.can_cancel and user.store.has_transport:
        actions.append(user.action(user.say("Cancel"), user.store.cancel_delegation, name))
    lines = [words.one_line(worker.task or "", 160), str(worker.error or "")]
    return Card(
        key=f"worker {name}",
        title=words.worker_name(snapshot, name),
        mark=sign,
        status=word,
        text="\n".join(filter(None, lines)),
        actions=tuple(actions),
    )


class _WorkerTree:
    """Each worker's card, under its parent's. A change costs nothing for the other workers."""

    def __init__(self, make: Callable[[Snapshot, Delegation, int], Card]) -> None:
        """`make` is also given how many workers are above this one."""
        self._make = make
        self._clear()

    def _clear(self) -> None:
        self._workers: Mapping[str, Delegation] = NO_KEYS
        self._names: list[str] = []
        # A place is the numbers of a worker's ancestors and its own, so places sort as a tree.
        self._places: dict[str, tuple[int, ...]] = {}
        self._shown: list[tuple[int, ...]] = []
        self._cards: list[Card] = []

    def of(self, snapshot: Snapshot) -> tuple[Card, ...]:
        workers = snapshot.delegations
        changed = changed_workers(self._workers, workers) if self._names else []
        known = len(self._names)
        new = list(islice(workers, known, None)) if len(workers) > known else []
        is_reordered = any(name in self._places for name in new)
        if is_reordered or not all(name in workers for name in changed):  # As after a replay.
            self._clear()
            changed, known, new = [], 0, list(workers)
        self._workers = workers
        due = [*changed, *self._names[max(0, known - _LATEST) : max(0, len(workers) - _LATEST)]]
        for name in new:
            worker = workers[name]
            self._places[name] = (*self._places.get(worker.parent_id or "", ()), len(self._names))
            self._names.append(name)
            if worker.state == "started" or len(self._names) > len(workers) - _LATEST:
                due.append(name)
        for name in dict.fromkeys(due):
            place = self._places[name]
            for depth in range(len(place), 0, -1):  # A parent stays for as long as its children.
                self._update(place[:depth], snapshot, workers)
        return tuple(self._cards)

    def _update(
        self, place: tuple[int, ...], snapshot: Snapshot, workers: Mapping[str, Delegation]
    ) -> None:
        worker, at = workers[self._names[place[-1]]], bisect_left(self._shown, place)
        if self._shown[at : at + 1] == [place]:
            del self._shown[at], self._cards[at]
        has_children = at < len(self._shown) and self._shown[at][: len(place)] == place
        if worker.state == "started" or has_children or place[-1] >= len(self._names) - _LATEST:
            self._shown.insert(at, place)
            self._cards.insert(at, self._make(snapshot, worker, len(place) - 1))


_PAGE = 20


class Section:
    """One view of a list of cards, which folds, and shows a long list a page at a time.

    `draw` is given the heading, whose `hint` is for a screen reader, and the cards to show.
    """

    def __init__(
        self,
        name: str,
        say: Translator,
        draw: Callable[[Action, tuple[Card, ...]], object],
        *,
        is_open: bool,
    ) -> None:
        self._name, self._say, self._draw, self._is_open = name, say, draw, is_open
        self._cards: tuple[Card, ...] = ()
        self._first = 0

    def show(self, cards: tuple[Card, ...]) -> None:
        """Take the whole list, such as `state.plan`, and draw."""
        self._cards = cards
        self._turn_to(self._first if self._first < len(cards) else 0)

    def _toggle(self) -> None:
        self._is_open = not self._is_open
        self._turn_to(self._first)

    def _turn_to(self, first: int) -> None:
        self._first = first
        self._draw(self._heading(), self._page() if self._is_open else ())

    def _heading(self) -> Action:
        say = self._say
        counts = Counter(card.status.text for card in self._cards if card.status.text)
        summary = ", ".join(
            say("{count} {status}", count=count, status=status) for status, count in counts.items()
        )
        title = f"{self._name} · {summary}" if summary else self._name
        hint = phrase("Fold {section}") if self._is_open else phrase("Open {section}")
        label = f"{'▾' if self._is_open else '▸'}  {title}"
        return Action(label, self._toggle, say(hint, section=title))

    def _page(self) -> tuple[Card, ...]:
        say, first, total = self._say, self._first, len(self._cards)
        page = self._cards[first : first + _PAGE]
        if total <= _PAGE:
            return page
        turns = tuple(
            Action(label, partial(self._turn_to, start))
            for label, start in ((say("Previous"), first - _PAGE), (say("Next"), first + _PAGE))
            if 0 <= start < total
        )
        title = say(
            "{first} to {last} of {total}", first=first + 1, last=first + len(page), total=total
        )
        return Card(key="pages", title=title, actions=turns), *page
