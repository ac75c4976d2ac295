"""`silo-state replay`: a recording's end state, for a person or as JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from silo_state import ConfigOption, Message, QuestionField, Snapshot, Terminal, ToolContent
from silo_state._cli import wording
from silo_state._cli.screen import Screen

# Scripts read this output, so it keeps the fields of the first release. `to_json` has them all.
_LEFT_OUT = {
    "AuthMethod": ("type", "args", "env", "takes_key", "command"),
    "Capabilities": ("fork_session", "rename_session", "additional_directories", "system_prompt"),
    "ConfigOption": ("meta",),
    "Message": ("meta",),
    "PermissionOption": ("meta",),
    "PermissionRequest": ("meta",),
    "Question": ("elicitation_id",),
    "Snapshot": ("turns", "extensions", "cwd", "held_prompts"),
    "Terminal": ("can_cancel",),
    "ToolCall": ("can_cancel", "meta", "refused"),
    "Turn": ("meta", "first_row", "end_row"),
}


def as_text(snapshot: Snapshot, screen: Screen) -> None:
    agent = snapshot.agent and " ".join(filter(None, [snapshot.agent.name, snapshot.agent.version]))
    screen.line(f"session: {snapshot.session_id or 'none'}" + (f" ({agent})" if agent else ""))
    screen.line(f"status: {snapshot.status}" + (f" ({snapshot.error})" if snapshot.error else ""))
    if snapshot.config_options:
        screen.line(wording.options(snapshot.config_options))
    for row in snapshot.transcript:
        show = screen.write if isinstance(row, Message) else screen.line
        show(wording.row(row, snapshot))
        screen.end_line()
    for prompt in snapshot.held_prompts:
        screen.line(wording.held(prompt))
    for request in snapshot.permissions:
        screen.line(f"permission: {request.title}")
    for question in snapshot.questions:
        screen.line(f"question: {question.message}")
    screen.line(wording.counts(snapshot.delegation_counts))
    for worker in snapshot.delegations.values():
        screen.line(f"worker: {worker.name or worker.subagent_id} ({worker.state})")
    if turn := snapshot.turn:
        screen.line(f"turn: {'open' if turn.open else turn.error or turn.stop_reason}")


def as_json(snapshot: Snapshot, screen: Screen) -> None:
    workers = [*snapshot.delegations, *snapshot.worker_transcripts]
    transcripts = {worker: snapshot.transcript_of(worker) for worker in workers}
    document = _plain(snapshot) | {"worker_transcripts": transcripts}
    screen.write(json.dumps(document, default=_encode, indent=2) + "\n")


def _encode(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):  # Rows are of several classes, so each names its own.
        return [{"class": type(each).__name__} | _plain(each) for each in value]
    return _plain(value)


def _plain(value: Any) -> dict[str, object]:
    names = [each.name for each in attrs.fields(type(value)) if not each.name.startswith("_")]
    names = [name for name in names if name not in _LEFT_OUT.get(type(value).__name__, ())]
    if isinstance(value, Message):
        names += ["text", "blocks"]
    elif isinstance(value, Terminal):
        names.append("output")
    tag = ["type"] if isinstance(value, ToolContent | ConfigOption | QuestionField) else []
    return {name: getattr(value, name) for name in tag + names}
