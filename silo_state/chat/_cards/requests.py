"""Permissions and questions as cards, with what each of their buttons does."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from attrs import evolve
from reactivex import Observable, abc, never, operators
from reactivex.disposable import Disposable

from silo_state import (
    PermissionRequest,
    Question,
    QuestionField,
    Snapshot,
    ToolCall,
    Update,
    UsageError,
)
from silo_state._state.queries import calls_maybe_meant, folder_of
from silo_state._state.reading import use_of
from silo_state._state.secrets import is_loopback
from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state._store.forms import parse_answer
from silo_state.chat import _words as words
from silo_state.chat._text.legible import (
    in_pieces,
    legible,
    legible_text,
    literal_line,
    literal_text,
)
from silo_state.chat._text.markdown import link
from silo_state.chat._transcript.calls import call_detail, title_without_json
from silo_state.chat._transcript.feed import CallLater, Feed
from silo_state.chat._transcript.folds import Drawing, OnLocation, as_markdown, note
from silo_state.chat._user import Cards, Moment, User
from silo_state.chat._values import Card, Paragraph, Span, Splice

_AT_A_TIME = 100
_LONGEST_LABEL = 100
NEEDS_YOU = Span("●", ("yellow",))


class _Asked(NamedTuple):
    """All that a request's card depends on."""

    request: PermissionRequest | Question
    asker: str
    plan: str = ""
    open_calls: tuple[ToolCall, ...] = ()
    folder: str | None = None


def asked_cards(
    user: User, show_worker: Callable[[str], object], on_location: OnLocation | None
) -> Observable[Cards]:
    """The open permission requests and questions."""

    def make(_: str, asked: _Asked) -> Card:
        if isinstance(asked.request, Question):
            return with_legible_labels(_question(user, asked.request, asked.asker), user.say)
        drawing = Drawing(
            user.seen,
            show_worker=show_worker,
            on_location=on_location,
            is_for_approval=True,
            say=user.say,
        )
        card = _permission(user, asked.request, asked.asker, drawing)
        return with_legible_labels(card, user.say)

    return user.select_each(lambda now: dict(asked_in(now.snapshot)), make)


def visit_cards(user: User, now: Moment) -> Iterator[Card]:
    say = user.say
    for question in now.done.visits:
        again = link(question.url or "", say("Open again"))
        dismiss = user.action(say("Dismiss"), _end_visits, user, question)
        if name := _questioner(now.snapshot, question):
            title = say("{name} waits for you to finish in the browser", name=name)
        else:
            title = say("The agent waits for you to finish in the browser")
        yield Card(
            key=f"visit {question.key}",
            title=title,
            text=legible_text(question.message, say),
            detail=address_of(question.url, say),
            actions=(again, dismiss) if again else (dismiss,),
        )


def follow_visits(user: User) -> abc.DisposableBase:
    """End each when the agent says so. Listening makes every update dearer, so it waits for one."""

    def heard(update: Update) -> None:
        if update.kind == "elicitation/complete":
            ended = update.raw.get("elicitationId")
            _end_visits(user, *(each for each in user.done.visits if each.elicitation_id == ended))

    updates = user.select(
        lambda now: bool(now.done.visits),
        lambda now: user.store.on_update if now.done.visits else never(),
    )
    return updates.pipe(operators.switch_latest()).subscribe(heard)


def plan_of(request: PermissionRequest, snapshot: Snapshot) -> str:
    """The Markdown of the plan that it asks about, if it asks about one."""
    if request.tool_call and (plan := use_of(request.tool_call).plan):
        return plan
    return (request.description or "") if request.description == snapshot.plan_text else ""


def detail_of(
    request: PermissionRequest, drawing: Drawing, draw_plan: Callable[[str], list[Paragraph]]
) -> list[Paragraph]:
    plan, call = plan_of(request, drawing.snapshot), request.tool_call
    detail = draw_plan(plan) if plan else []
    detail += call_detail(call, drawing, plan) if call else []
    detail = detail or _without_details(request, drawing)
    return legible(detail + _folder(request, drawing), drawing.say)


def _folder(request: PermissionRequest, drawing: Drawing) -> list[Paragraph]:
    """An agent's shell may have moved, so a folder that the request does not name is no promise."""
    call, worker, say = request.tool_call or ToolCall(), request.subagent_id, drawing.say
    use = use_of(call)
    # A folder that the input names is shown with the rest of it.
    lacks_folder = (use.command or call.kind == "execute") and not use.folder
    if folder := request.cwd:
        label = say("Runs in:")
    elif lacks_folder and (folder := folder_of(drawing.snapshot, worker)):
        label = say("The worker's folder:") if worker else say("The session's folder:")
    else:
        return []
    return [Paragraph("note", (Span(f"{label} "), Span(folder.replace("\n", r"\n"), ("bold",))))]


def address_of(url: str | None, say: Translator) -> tuple[Paragraph, ...]:
    """The host comes first, since the rest of an address can pass for another."""
    try:
        # A browser takes a backslash for a slash, where Python does not.
        parts = urlsplit((url or "").replace("\\", "/"))
        host = unquote(parts.hostname or "")
    except ValueError:
        host = ""
    if not host:
        unclear = [_warning(say("This address names no clear host."))] if url else []
        return (*unclear, *code_lines(url, say))
    name = Span(host.encode("unicode_escape").decode(), ("bold",))
    found = [Paragraph(spans=(Span(say("Host:") + " "), name))]
    if not host.isascii() or "xn--" in host.lower():
        found.append(_warning(say("This host has letters that may imitate another's name.")))
    if "@" in parts.netloc:
        found.append(_warning(say("What comes before the @ is not the host.")))
    if parts.scheme == "http" and not is_loopback(host):
        found.append(_warning(say("This address is not encrypted.")))
    return (*legible(found, say), *code_lines(url, say))


def _warning(text: str) -> Paragraph:
    return Paragraph(spans=(Span(text, ("yellow",)),))


def _without_details(request: PermissionRequest, drawing: Drawing) -> list[Paragraph]:
    calls = calls_maybe_meant(drawing.snapshot, request)
    if not calls:
        is_blank = not (request.title.strip() or (request.description or "").strip())
        return [note(drawing.say("The agent gave no details."))] if is_blank else []
    found = [note(drawing.say("The agent gave no details. It may or may not mean one of these:"))]
    for call in calls:
        found += [Paragraph(spans=(Span(call.title),), gap=True), *call_detail(call, drawing)]
    return found


def description_of(
    request: PermissionRequest, snapshot: Snapshot, say: Translator = ENGLISH
) -> str:
    """Nothing if it is the plan, which is among the details."""
    description = request.description or ""
    return "" if description == plan_of(request, snapshot) else literal_text(description, say)


def paced_body(card: Card, call_later: CallLater) -> Observable[tuple[Splice, ...]]:
    """Its text and its detail as a panel draws them, a paragraph for each line."""
    said = [Paragraph(spans=(Span(line),)) for line in card.text.splitlines()]
    first = [evolve(each, gap=bool(said)) for each in card.detail[:1]]

    def subscribe(view: abc.ObserverBase[tuple[Splice, ...]], _: object) -> Disposable:
        unread, length = iter(in_pieces([*said, *first, *card.detail[1:]])), 0

        def prepare() -> bool:
            nonlocal length
            paragraphs = tuple(islice(unread, _AT_A_TIME))
            feed.add([Splice(length, 0, paragraphs)])
            length += len(paragraphs)
            return len(paragraphs) == _AT_A_TIME

        feed = Feed(view.on_next, call_later, prepare)
        feed.wake()
        return Disposable(feed.stop)

    return Observable(subscribe)


def asked_in(snapshot: Snapshot) -> Iterator[tuple[str, _Asked]]:
    """By key, what each card is made from. Some of that is in the rows."""
    for request in snapshot.permissions:
        worker = words.worker_name(snapshot, request.subagent_id) if request.subagent_id else ""
        plan, calls = plan_of(request, snapshot), calls_maybe_meant(snapshot, request)
        yield (
            request.key,
            _Asked(request, worker, plan, calls, folder_of(snapshot, request.subagent_id)),
        )
    for question in snapshot.questions:
        yield question.key, _Asked(question, _questioner(snapshot, question))


def _permission(user: User, request: PermissionRequest, worker: str, drawing: Drawing) -> Card:
    snapshot, store, say = drawing.snapshot, user.store, user.say
    draw_plan = partial(as_markdown, on_location=drawing.on_location, folder=snapshot.cwd, say=say)
    detail = detail_of(request, drawing, draw_plan)
    call = request.tool_call
    asked = title_without_json(request.title, call) if call else request.title
    titles = [asked]
    if call and not (use_of(call).command or use_of(call).diffs):  # Arguments alone name no tool.
        titles.append(title_without_json(call.title, call))
    texts = [literal_text(each, say) for each in titles]
    said = dict.fromkeys([*texts, description_of(request, snapshot, say)])
    # A title that is only the command need not be said twice.
    most_lines = max(each.count("\n") for each in said) + 1
    shown = "".join(f"{each.text}\n" for each in detail[:most_lines]).removeprefix("$ ")
    news = [each for each in said if each and not shown.startswith(f"{each}\n")]
    actions = [
        user.action(
            each.name or each.option_id,
            partial(store.answer_permission, request.key, each.option_id),
            is_primary=each.kind == "allow_once",
        )
        for each in request.options
    ]
    if not any(each.kind.startswith("reject") for each in request.options):
        actions.append(user.action(say("Dismiss"), store.dismiss_permission, request.key))
    title = say("The agent asks for permission")
    if request.subagent_id:
        title = say("{name} asks for permission", name=worker)
    return Card(
        key=request.key,
        title=title,
        mark=NEEDS_YOU,
        text="\n".join(news),
        detail=tuple(detail),
        actions=tuple(actions),
    )


def _question(user: User, question: Question, asker: str) -> Card:
    answer, say = partial(user.store.answer_question, question.key), user.say
    actions = []
    if page := link(question.url or "", say("Open in browser")):
        actions.append(evolve(page, run=partial(user.run, _visit, user, question, page.run)))
    if not question.fields:
        actions.append(user.action(say("Done") if question.url else say("Accept"), answer, {}))
    actions.append(user.action(say("Decline"), answer, None))
    actions.append(user.action(say("Cancel"), user.store.dismiss_question, question.key))
    return Card(
        key=question.key,
        title=say("{name} asks", name=asker) if asker else say("The agent asks"),
        mark=NEEDS_YOU,
        text=legible_text(question.message, say),
        detail=address_of(question.url, say),
        fields=tuple(_legible_field(each, say) for each in question.fields),
        submit=lambda entries: user.run(answer, _answers(question, entries)),
        actions=tuple(actions),
    )


def _visit(user: User, question: Question, open_page: Callable[[], object]) -> None:
    """Opening the page is the user's consent."""
    if question in user.store.snapshot.questions:
        open_page()
        user.note(visits=(*user.done.visits, question))
        user.store.answer_question(question.key, {})


def _end_visits(user: User, *ended: Question) -> None:
    user.note(visits=tuple(each for each in user.done.visits if each not in ended))


def _questioner(snapshot: Snapshot, question: Question) -> str:
    """The user must know who gets their answers."""
    agent = words.agent_name(snapshot)
    if not question.subagent_id:
        return agent
    worker = words.worker_name(snapshot, question.subagent_id)
    return f"{worker} ({agent})" if agent else worker


def code_lines(text: str | None, say: Translator) -> tuple[Paragraph, ...]:
    lines = text.split("\n") if text else []
    return tuple(legible([Paragraph("code", (Span(each),)) for each in lines], say))


def _legible_field(field: QuestionField, say: Translator) -> QuestionField:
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


def with_legible_labels(card: Card, say: Translator) -> Card:
    """A label that would fill the card is cut short on its button, and is whole in the detail."""
    actions, detail = [], list(card.detail)
    for action in card.actions:
        label = literal_line(action.label, say)
        if len(label) > _LONGEST_LABEL:
            detail.append(Paragraph("note", (Span(label),), gap=True))
            label = say.counted(
                "{start}… (1 more character above)",
                "{start}… ({count} more characters above)",
                len(label) - _LONGEST_LABEL,
                start=label[:_LONGEST_LABEL],
            )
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
