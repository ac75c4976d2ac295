"""All that is not transcript, as cards: values that a toolkit redraws only when they differ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from textwrap import fill

from chat import spans
from chat.wording import shorten, worker_name
from silo_state import Message

_PLAN_MARKS = {"completed": "✓", "in_progress": "▸"}
_ENDED_WORKERS_SHOWN = 12
_DETAIL_LINES = 8
_COLUMNS = 64


@dataclass(frozen=True)
class Button:
    label: str
    press: Callable = field(compare=False)


@dataclass(frozen=True)
class Card:
    """With `submit`, `fields` are a form, and it is given their entries by name."""

    key: str
    title: str
    text: str = ""
    spans: tuple = ()
    buttons: tuple = ()
    fields: tuple = ()
    submit: Callable | None = field(default=None, compare=False)


def requests(chat, snapshot):
    """What the conversation is waiting for the user to do."""
    return (
        *_obstacles(chat, snapshot),
        *(_permission(chat, snapshot, each) for each in snapshot.permissions),
        *(_question(chat, snapshot, each) for each in snapshot.questions),
    )


def progress(chat, open_worker, snapshot):
    """The plan, the workers and the background commands."""
    steps = [f"{_PLAN_MARKS.get(step.status, '○')} {step.content}" for step in snapshot.plan]
    plan = "\n".join(steps) or snapshot.plan_text
    workers = list(snapshot.delegations.values())
    shown = [each for each in workers if each.state == "started"]
    shown += [each for each in workers if each.state != "started"][-_ENDED_WORKERS_SHOWN:]
    return (
        *([Card("plan", "Plan", plan)] if plan else []),
        *(_worker(chat, open_worker, snapshot, each) for each in shown),
        *(_task(chat, each) for each in snapshot.background_tasks if each.state == "running"),
    )


def are_wide(buttons):
    """Whether they need a line each. Some agents put a whole command on a button."""
    return sum(len(button.label) + 4 for button in buttons) > _COLUMNS


def height_in_lines(card):
    text = "".join(text for _, text in card.spans)
    return min(_DETAIL_LINES, sum(1 + len(line) // _COLUMNS for line in text.split("\n")))


def _command(chat, label, command, *arguments):
    return Button(label, partial(chat.run, command, *arguments))


def _obstacles(chat, snapshot):
    store, reason = chat.store, str(snapshot.error or "")
    if snapshot.status == "needs_auth":
        methods = snapshot.agent.auth_methods if snapshot.agent else ()
        text = [reason, *(each.description for each in methods if each.description)]
        buttons = [_command(chat, m.name or m.id, store.authenticate, m.id) for m in methods]
        # For one who signed in with the agent's own program.
        buttons.append(Button("Reconnect", chat.reconnect))
        yield Card("sign-in", "Sign in to go on", "\n".join(text), buttons=tuple(buttons))
    elif snapshot.status == "disconnected":
        title, buttons = "The agent is gone", (Button("Reconnect", chat.reconnect),)
        if chat.can_start_anew():
            title = "The session could not be opened"
            buttons = (_command(chat, "New session", store.new_session), *buttons)
        yield Card("lost", title, reason, buttons=buttons)


def _asker(snapshot, request):
    return worker_name(snapshot, request.subagent_id) if request.subagent_id else "The agent"


def _permission(chat, snapshot, request):
    text = "\n".join(filter(None, [request.title, request.description]))
    lines = spans.request_lines(request.tool_call) if request.tool_call else []
    if len(text) > _COLUMNS:  # A label may clip a long command, and the user must see all of it.
        text, lines = "", [("agent", text), *lines]
    answer = partial(chat.store.answer_permission, request.key)
    buttons = tuple(
        _command(chat, fill(option.name or option.option_id, _COLUMNS), answer, option.option_id)
        for option in request.options
    )
    title = f"{_asker(snapshot, request)} asks for permission"
    return Card(request.key, title, text, (*lines[:1], *spans.on_new_lines(lines[1:])), buttons)


def _question(chat, snapshot, question):
    key, title = question.key, f"{_asker(snapshot, question)} asks"
    buttons = (_command(chat, "Decline", chat.store.answer_question, key, None),)
    submit = partial(chat.submit, question)
    if not question.url:
        return Card(key, title, question.message, (), buttons, question.fields, submit)
    buttons = (Button("Done", partial(submit, {})), *buttons)
    if question.url.startswith(("https://", "http://")):  # Other schemes can start programs.
        buttons = (Button("Open in browser", partial(chat.visit, question)), *buttons)
    return Card(key, title, question.message, (("output", question.url),), buttons)


def _worker(chat, open_worker, snapshot, worker):
    worker_id, is_running = worker.subagent_id, worker.state == "started"
    state = "needs you" if worker.needs_input else "running" if is_running else worker.state
    result = "" if is_running else str(worker.error or _last_word(snapshot, worker_id))
    lines = [shorten(worker.task or "", 160), result and f"→ {shorten(result, 240)}"]
    buttons = [Button("Transcript", partial(open_worker, worker_id))]
    if is_running and worker.can_cancel:
        buttons.append(_command(chat, "Cancel", chat.store.cancel_delegation, worker_id))
    title = f"{worker_name(snapshot, worker_id)} ({state})"
    return Card(worker_id, title, "\n".join(filter(None, lines)), buttons=tuple(buttons))


def _last_word(snapshot, worker_id):
    rows = reversed(snapshot.transcript_of(worker_id))
    return next((r.text for r in rows if isinstance(r, Message) and r.role == "agent"), "")


def _task(chat, task):
    stop = _command(chat, "Cancel", chat.store.stop_background_task, task.task_id)
    buttons = (stop,) if task.can_stop else ()
    return Card(task.task_id, "Background command", task.name, buttons=buttons)
