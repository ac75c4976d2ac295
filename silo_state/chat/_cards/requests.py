"""Permissions, questions, sign-in and failures as cards, with what each of their buttons does."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

from attrs import evolve
from reactivex import Observable, abc
from reactivex.disposable import Disposable, SerialDisposable

from silo_state import (
    AuthMethod,
    Delegation,
    Message,
    PermissionRequest,
    Question,
    QuestionField,
    SessionStore,
    SiloError,
    Snapshot,
    Update,
    UsageError,
)
from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state._store.forms import parse_answer
from silo_state.chat import _words as words
from silo_state.chat._cards.lists import WorkerCards
from silo_state.chat._text.inline import link
from silo_state.chat._text.legible import (
    in_pieces,
    legible,
    legible_text,
    literal_line,
    literal_text,
)
from silo_state.chat._transcript.calls import call_detail, plan_in, without_plan
from silo_state.chat._transcript.feed import CallLater, Feed
from silo_state.chat._transcript.folds import Drawing, OnLocation, as_markdown
from silo_state.chat._values import Action, Card, Paragraph, Span, Splice
from silo_state.chat._words import PROBLEM


class Visits:
    def __init__(self, store: SessionStore, on_change: Callable[[], None]) -> None:
        self.questions: list[Question] = []
        self._store = store
        self._on_change = on_change
        # Only while a page is open, since listening makes every update cost more.
        self.listening = SerialDisposable()

    def begin(self, question: Question, open_page: Callable[[], object]) -> None:
        """Opening the page is the user's consent."""
        if question not in self._store.snapshot.questions:
            return
        open_page()
        self.questions.append(question)
        self.listening.disposable = self._store.on_update.subscribe(self._heard)
        self._store.answer_question(question.key, {})

    def end(self, *ended: Question) -> None:
        self.questions = [each for each in self.questions if each not in ended]
        if not self.questions:
            self.listening.disposable = Disposable()

    def _heard(self, update: Update) -> None:
        if update.kind == "elicitation/complete":
            completed = update.raw.get("elicitationId")
            self.end(*(each for each in self.questions if each.elicitation_id == completed))
            self._on_change()


def plan_of(request: PermissionRequest, snapshot: Snapshot) -> str:
    """The Markdown of the plan that it asks about, if it asks about one."""
    if request.tool_call and (plan := plan_in(request.tool_call)):
        return plan
    return (request.description or "") if request.description == snapshot.plan_text else ""


def detail_of(
    request: PermissionRequest, drawing: Drawing, draw_plan: Callable[[str], list[Paragraph]]
) -> list[Paragraph]:
    plan, call = plan_of(request, drawing.snapshot), request.tool_call
    if not plan:
        return legible(call_detail(call, drawing), drawing.say) if call else []
    rest = call_detail(without_plan(plan, call), drawing) if call else []
    return legible([*draw_plan(plan), *rest], drawing.say)


def description_of(
    request: PermissionRequest, snapshot: Snapshot, say: Translator = ENGLISH
) -> str:
    """Nothing if it is the plan, which is among the details."""
    description = request.description or ""
    return "" if description == plan_of(request, snapshot) else literal_text(description, say)


def legible_field(field: QuestionField, say: Translator) -> QuestionField:
    """Only what is shown changes. Names and values go back to the agent as they came."""
    options = tuple(
        evolve(
            each,
            name=legible_text(each.name or each.value, say),
            description=each.description and legible_text(each.description, say),
        )
        for each in field.options
    )
    return evolve(
        field,
        title=legible_text(field.title or field.name, say),
        description=field.description and legible_text(field.description, say),
        options=options,
    )


def body_of(card: Card) -> tuple[Paragraph, ...]:
    """Its text and its detail as a panel draws them, a paragraph for each line."""
    said = [Paragraph(spans=(Span(line),)) for line in card.text.splitlines()]
    first = [evolve(each, gap=bool(said)) for each in card.detail[:1]]
    return tuple(in_pieces([*said, *first, *card.detail[1:]]))


_AT_A_TIME = 100


def feed_body(card: Card, draw: Callable[[tuple[Splice, ...]], object], later: CallLater) -> None:
    opening = body_of(evolve(card, detail=card.detail[:1]))
    unread, length = chain(opening, in_pieces(card.detail[1:])), 0

    def prepare() -> bool:
        nonlocal length
        if paragraphs := tuple(islice(unread, _AT_A_TIME)):
            feed.add([Splice(length, 0, paragraphs)])
            length += len(paragraphs)
        return len(paragraphs) == _AT_A_TIME

    feed = Feed(draw, later, prepare)
    feed.wake()


def paced_body(card: Card, later: CallLater) -> Observable[tuple[Splice, ...]]:
    def subscribe(observer: abc.ObserverBase[tuple[Splice, ...]], _: object) -> Disposable:
        feed_body(card, observer.on_next, later)
        return Disposable()

    return Observable(subscribe)


T = TypeVar("T")
# Gives the store a command, and shows whatever goes wrong.
Run: TypeAlias = Callable[..., bool]

_DEEPEST_INDENT = 4
_LASTING_PARTS = ("plan", "tasks")
_LONGEST_LABEL = 100
_NEEDS_YOU = Span("●", ("yellow",))


class Cards:
    def __init__(
        self,
        store: SessionStore,
        run: Run,
        show_worker: Callable[[str], object],
        on_location: OnLocation | None,
        visits: Visits,
        say: Translator,
    ) -> None:
        self._say = say
        self._store = store
        self._run = run
        self._show_worker = show_worker
        self._on_location = on_location
        self._visits = visits
        self._workers = WorkerCards(self._worker)
        # What each part was last made from, and what came of it.
        self._made: dict[str, tuple[tuple[object, ...], Any]] = {}
        self._dismissed_turn = 0

    def requests(self, snapshot: Snapshot) -> tuple[Card, ...]:
        asked = snapshot.permissions + snapshot.questions
        for name in self._made.keys() - {*_LASTING_PARTS, *(each.key for each in asked)}:
            del self._made[name]
        return (
            *(_with_legible_labels(each, self._say) for each in self._obstacles(snapshot)),
            *(self._request(snapshot, each) for each in asked),
            *(self._visit(snapshot, each) for each in self._visits.questions),
            *self._retry(snapshot),
        )

    def plan(self, snapshot: Snapshot) -> tuple[Card, ...]:
        sources = snapshot.plan, snapshot.plan_text, snapshot.permissions
        return self._kept("plan", sources, partial(self._plan, snapshot))

    def workers(self, snapshot: Snapshot) -> tuple[Card, ...]:
        tasks = self._kept("tasks", (snapshot.background_tasks,), partial(self._tasks, snapshot))
        return self._workers.of(snapshot) + tasks

    def _kept(self, name: str, sources: tuple[object, ...], make: Callable[[], T]) -> T:
        """The same object as last time, unless its sources have changed."""
        if name not in self._made or self._made[name][0] != sources:
            self._made[name] = sources, make()
        made: T = self._made[name][1]
        return made

    def _request(self, snapshot: Snapshot, request: PermissionRequest | Question) -> Card:
        if isinstance(request, Question):
            sources: tuple[object, ...] = request, _questioner(snapshot, request)
            make = partial(self._question, snapshot, request)
        else:
            sources = request, _asker(snapshot, request), plan_of(request, snapshot)
            make = partial(self._permission, snapshot, request)
        return self._kept(request.key, sources, lambda: _with_legible_labels(make(), self._say))

    def _retry(self, snapshot: Snapshot) -> Iterator[Card]:
        """The transcript has the reason."""
        turn, number = snapshot.turn, len(snapshot.turns)
        if not (turn and turn.error) or snapshot.status != "idle" or number == self._dismissed_turn:
            return
        rows = snapshot.transcript[turn.first_row : min(turn.first_row + 1, turn.end_row or 0)]
        if rows and isinstance(prompt := rows[0], Message) and prompt.role == "user":
            key = f"retry {number}"
            retry = self._action(self._say("Retry"), self._send_again, prompt, is_primary=True)
            actions = retry, self._action(self._say("Dismiss"), self._dismiss_turn, number)
            yield Card(key=key, title=self._say("The turn failed"), mark=PROBLEM, actions=actions)

    def _send_again(self, prompt: Message) -> None:
        self._store.prompt(prompt.blocks)

    def _dismiss_turn(self, number: int) -> None:
        self._dismissed_turn = number

    def _plan(self, snapshot: Snapshot) -> tuple[Card, ...]:
        if not snapshot.plan and snapshot.plan_text:
            if any(plan_of(each, snapshot) == snapshot.plan_text for each in snapshot.permissions):
                return ()  # The permission's card shows it.
            return (Card(key="text", title=self._say("Plan"), text=snapshot.plan_text),)
        looks = [words.marked(step.status.replace("_", " "), self._say) for step in snapshot.plan]
        return tuple(
            Card(key=str(number), title=step.content, mark=sign, status=word)
            for number, (step, (sign, word)) in enumerate(zip(snapshot.plan, looks, strict=True))
        )

    def _tasks(self, snapshot: Snapshot) -> tuple[Card, ...]:
        cards = []
        sign, word = words.marked("running", self._say)
        for index, task in enumerate(snapshot.background_tasks):
            if task.state == "running":
                stop = self._action(self._say("Cancel"), self._store.stop_background_task, task)
                cards.append(
                    Card(
                        key=f"task {index} {task.task_id}",
                        title=words.one_line(task.name or task.task_id),
                        mark=sign,
                        status=word,
                        text=self._say("Background command"),
                        actions=(stop,) if task.can_stop else (),
                    )
                )
        return tuple(cards)

    def _action(
        self, label: str, command: Callable[..., object], *given: object, is_primary: bool = False
    ) -> Action:
        return Action(label, partial(self._run, command, *given), is_primary=is_primary)

    def _obstacles(self, snapshot: Snapshot) -> Iterator[Card]:
        store, reason = self._store, str(snapshot.error or "")
        reconnect = self._action(self._say("Reconnect"), store.reconnect)
        if snapshot.status == "needs_auth":
            methods = snapshot.agent.auth_methods if snapshot.agent else ()
            plain = [each for each in methods if not _needs_a_card(each)]
            ways = [self._action(m.name or m.id, store.authenticate, m.id) for m in plain]
            # Reconnecting is for one who has signed in with the agent's own program.
            actions = (*ways, reconnect)
            described = [f"{m.name or m.id}: {m.description}" for m in plain if m.description]
            text = legible_text("\n".join([reason, *described]), self._say)
            yield Card(
                key="sign in",
                title=self._say("Sign in"),
                mark=_NEEDS_YOU,
                text=text,
                actions=actions,
            )
            yield from (self._sign_in(each) for each in methods if each not in plain)
        elif snapshot.status == "disconnected":
            title, actions = self._say("The agent is gone"), (reconnect,)
            if store.connection.agent:
                title = self._say("The session could not be opened")
                actions = (self._action(self._say("New session"), store.new_session), reconnect)
            yield Card(key="lost", title=title, mark=PROBLEM, text=reason, actions=actions)

    def _sign_in(self, method: AuthMethod) -> Card:
        key, title, text = (
            f"sign in {method.id}",
            words.one_line(method.name or method.id),
            legible_text(method.description or "", self._say),
        )
        authenticate = partial(self._store.authenticate, method.id)
        if method.takes_key:
            return Card(
                key=key,
                title=title,
                text=text,
                fields=(
                    QuestionField(name="key", title=self._say("Key"), required=True, secret=True),
                ),
                submit=lambda entries: self._run(partial(authenticate, key=str(entries["key"]))),
            )
        try:
            command = self._store.connection.sign_in_command(method.id).command
        except SiloError as error:
            return Card(key=key, title=title, text=f"{text}\n{error}".strip())
        line = words.sign_in_line(method, command)
        return Card(
            key=key,
            title=title,
            text="\n".join([text, self._say("Run this in a terminal:")]).strip(),
            detail=_code(line, self._say),
            actions=(
                Action(self._say("Copy"), copies=line),
                self._action(self._say("I have signed in"), authenticate),
            ),
        )

    def _permission(self, snapshot: Snapshot, request: PermissionRequest) -> Card:
        drawing = Drawing(
            snapshot,
            show_worker=self._show_worker,
            on_location=self._on_location,
            is_for_approval=True,
            say=self._say,
        )
        draw_plan = partial(
            as_markdown, on_location=self._on_location, folder=snapshot.cwd, say=self._say
        )
        detail = detail_of(request, drawing, draw_plan)
        said = dict.fromkeys(
            [literal_text(request.title, self._say), description_of(request, snapshot, self._say)]
        )
        # A title that is only the command need not be said twice.
        most_lines = max(each.count("\n") for each in said) + 1
        shown = "".join(f"{each.text}\n" for each in detail[:most_lines]).removeprefix("$ ")
        news = [each for each in said if each and not shown.startswith(f"{each}\n")]
        answer = partial(self._store.answer_permission, request.key)
        actions = [
            self._action(
                each.name or each.option_id,
                answer,
                each.option_id,
                is_primary=each.kind == "allow_once",
            )
            for each in request.options
        ]
        if not any(each.kind.startswith("reject") for each in request.options):
            actions.append(
                self._action(self._say("Dismiss"), self._store.dismiss_permission, request.key)
            )
        name = _asker(snapshot, request)
        title = (
            self._say("{name} asks for permission", name=name)
            if request.subagent_id
            else self._say("The agent asks for permission")
        )
        return Card(
            key=request.key,
            title=title,
            mark=_NEEDS_YOU,
            text="\n".join(news),
            detail=tuple(detail),
            actions=tuple(actions),
        )

    def _question(self, snapshot: Snapshot, question: Question) -> Card:
        answer = partial(self._store.answer_question, question.key)
        actions = []
        if page := link(question.url or "", self._say("Open in browser")):
            visit = partial(self._run, self._visits.begin, question, page.run)
            actions.append(evolve(page, run=visit))
        if not question.fields:
            actions.append(
                self._action(self._say("Done") if question.url else self._say("Accept"), answer, {})
            )
        actions.append(self._action(self._say("Decline"), answer, None))
        actions.append(
            self._action(self._say("Cancel"), self._store.dismiss_question, question.key)
        )
        name = _questioner(snapshot, question)
        return Card(
            key=question.key,
            title=self._say("{name} asks", name=name) if name else self._say("The agent asks"),
            mark=_NEEDS_YOU,
            text=legible_text(question.message, self._say),
            detail=_code(question.url, self._say),
            fields=tuple(legible_field(each, self._say) for each in question.fields),
            submit=lambda entries: self._run(answer, _answers(question, entries)),
            actions=tuple(actions),
        )

    def _visit(self, snapshot: Snapshot, question: Question) -> Card:
        again = link(question.url or "", self._say("Open again"))
        dismiss = self._action(self._say("Dismiss"), self._visits.end, question)
        if name := _questioner(snapshot, question):
            title = self._say("{name} waits for you to finish in the browser", name=name)
        else:
            title = self._say("The agent waits for you to finish in the browser")
        return Card(
            key=f"visit {question.key}",
            title=title,
            text=legible_text(question.message, self._say),
            detail=_code(question.url, self._say),
            actions=(again, dismiss) if again else (dismiss,),
        )

    def _worker(self, snapshot: Snapshot, worker: Delegation, depth: int) -> Card:
        name = worker.subagent_id
        sign, word = words.marked(words.worker_state(worker), self._say)
        if depth:
            indent = "\N{EM SPACE}" * min(depth, _DEEPEST_INDENT)
            sign = evolve(sign, text=f"{indent}↳ {sign.text}")
        actions = [Action(self._say("Transcript"), partial(self._show_worker, name))]
        if worker.can_cancel:
            actions.append(self._action(self._say("Cancel"), self._store.cancel_delegation, name))
        lines = [words.one_line(worker.task or "", 160), str(worker.error or "")]
        return Card(
            key=f"worker {name}",
            title=words.worker_name(snapshot, name),
            mark=sign,
            status=word,
            text="\n".join(filter(None, lines)),
            actions=tuple(actions),
        )


def _needs_a_card(method: AuthMethod) -> bool:
    return method.takes_key or method.type == "terminal" or bool(method.command)


def _asker(snapshot: Snapshot, request: PermissionRequest) -> str:
    return words.worker_name(snapshot, request.subagent_id) if request.subagent_id else ""


def _questioner(snapshot: Snapshot, question: Question) -> str:
    """The user must know who gets their answers."""
    agent = words.agent_name(snapshot)
    if not question.subagent_id:
        return agent
    worker = words.worker_name(snapshot, question.subagent_id)
    return f"{worker} ({agent})" if agent else worker


def _code(text: str | None, say: Translator) -> tuple[Paragraph, ...]:
    lines = text.split("\n") if text else []
    return tuple(legible([Paragraph("code", (Span(each),)) for each in lines], say))


def _with_legible_labels(card: Card, say: Translator) -> Card:
    """A label that would fill the card is cut short on its button, and is whole in the detail."""
    actions, detail = [], list(card.detail)
    for action in card.actions:
        label = literal_line(action.label, say)
        if len(label) > _LONGEST_LABEL:
            detail.append(Paragraph("note", (Span(label),), gap=True))
            start, rest = label[:_LONGEST_LABEL], len(label) - _LONGEST_LABEL
            if rest == 1:
                label = say("{start}… (1 more character above)", start=start)
            else:
                label = say("{start}… ({count} more characters above)", start=start, count=rest)
        actions.append(evolve(action, label=label))
    return evolve(card, actions=tuple(actions), detail=tuple(detail))


def _answers(question: Question, entries: Mapping[str, object]) -> dict[str, object]:
    """Blank entries are left out. One that does not parse stays, so the store names all faults."""
    answers = {}
    for each in question.fields:
        entry = entries.get(each.name)
        if entry is None or entry == "" or entry == []:
            continue
        answers[each.name] = entry
        if isinstance(entry, str):
            with suppress(UsageError):
                answers[each.name] = parse_answer(each, entry)
    return answers
