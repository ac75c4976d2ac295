"""A session in words: a live one as it changes, and a recording's end state."""

import json
from collections.abc import Iterable
from typing import cast

from silo_state import (
    ConfigOption,
    DelegationCounts,
    Dispatch,
    Message,
    Notice,
    OutputAppended,
    PermissionRequest,
    Reset,
    Row,
    SessionStore,
    Snapshot,
    TextAppended,
    ToolCall,
    TranscriptChange,
    Turn,
    to_json,
)
from silo_state._cli.terminal import Screen
from silo_state._state.views.markdown import outcome_words
from silo_state.chat import Paragraph, Span
from silo_state.chat._cards.requests import description_of, detail_of
from silo_state.chat._transcript.folds import Drawing


def _options_text(listed: Iterable[ConfigOption]) -> str:
    return "controls: " + ", ".join(f"{option.id}={option.current_value}" for option in listed)


def _counts_text(workers: DelegationCounts) -> str:
    if workers.outstanding is None:
        parts = [f"{workers.dispatched} dispatched"]
    else:
        parts = [f"{workers.outstanding} outstanding"]
    for name in ("completed", "failed", "cancelled", "disconnected", "handed_off"):
        if number := getattr(workers, name):
            parts.append(f"{number} {name.replace('_', ' ')}")
    return "workers: " + ", ".join(parts)


def stopped(turn: Turn) -> str | None:
    """Why a turn ended early, if it did. Some agents end a cancelled one with `end_turn`."""
    reason = "cancelled" if turn.cancel_requested else turn.stop_reason
    return None if reason == "end_turn" else reason


def _said(message: Message) -> str:
    return "".join(getattr(each, "text", None) or f"[{each.type}]" for each in message.blocks)


def _held(prompt: Message) -> str:
    return f"not sent: {_said(prompt)}"


def _row_text(shown: Row, snapshot: Snapshot) -> str:
    match shown:
        case Message():
            return f"{shown.role}: {_said(shown)}"
        case ToolCall():
            status = "handed off" if shown.handed_off else outcome_words(shown)
            return f"tool: {shown.title or shown.tool_call_id} ({status})"
        case Dispatch():
            name = snapshot.delegations[shown.subagent_id].name or shown.subagent_id
            return f"{'resumed' if shown.resumed else 'started'} worker: {name}"
        case Notice():
            detail = shown.status or shown.description
            return f"{shown.severity}: {shown.title}" + (f" ({detail})" if detail else "")


def to_approve(request: PermissionRequest, snapshot: Snapshot) -> str:
    """A terminal wraps a long line by itself, and a plan is left as Markdown."""
    description = description_of(request, snapshot)
    detail = detail_of(request, Drawing(snapshot, is_for_approval=True), _source_lines)
    lines = [each.text for each in detail]
    return "\n".join([description, *lines] if description else lines)


def _source_lines(text: str) -> list[Paragraph]:
    return [Paragraph(spans=(Span(line),)) for line in text.splitlines()]


def sign_in(snapshot: Snapshot) -> str:
    methods = ", ".join(each.id for each in snapshot.agent.auth_methods) if snapshot.agent else ""
    remedy = f"Type :login with one of {methods}." if methods else "Use the agent's own program."
    return f"sign-in needed: {str(snapshot.error).rstrip('.')}. {remedy}"


class View:
    def __init__(self, store: SessionStore, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._printed: dict[str, str] = {}
        store.on_transcript_changed.subscribe(self._show_changes)
        store.on_config_options_changed.subscribe(self._show_options)
        store.on_delegation_counts_changed.subscribe(self._show_counts)
        store.select(lambda snapshot: snapshot.held_prompts).subscribe(self._show_held)

    def _show_changes(self, changes: tuple[TranscriptChange, ...]) -> None:
        for change in changes:
            if isinstance(change, Reset):
                for row in change.rows:
                    self._show_row(row)
            elif isinstance(change, TextAppended):
                message = cast(Message, self._store.snapshot.transcript[change.index])
                self._screen.stream(message.key, message.role, change.text)
            elif not isinstance(change, OutputAppended):
                self._show_row(change.row)

    def _show_row(self, row: Row) -> None:
        if isinstance(row, Message):
            self._screen.end_line()
            self._screen.stream(row.key, row.role, _said(row))
        else:
            self._show_once(row.key, _row_text(row, self._store.snapshot))

    def _show_options(self, options: tuple[ConfigOption, ...]) -> None:
        if options:
            self._show_once("options", _options_text(options))

    def _show_counts(self, counts: DelegationCounts) -> None:
        if counts.dispatched:
            self._show_once("counts", _counts_text(counts))

    def _show_held(self, prompts: tuple[Message, ...]) -> None:
        for prompt in prompts:
            self._show_once(prompt.key, _held(prompt))

    def _show_once(self, subject: str, text: str) -> None:
        if self._printed.get(subject) != text:
            self._printed[subject] = text
            self._screen.line(text)


def as_text(snapshot: Snapshot, screen: Screen) -> None:
    agent = snapshot.agent and " ".join(filter(None, [snapshot.agent.name, snapshot.agent.version]))
    screen.line(f"session: {snapshot.session_id or 'none'}" + (f" ({agent})" if agent else ""))
    screen.line(f"status: {snapshot.status}" + (f" ({snapshot.error})" if snapshot.error else ""))
    if snapshot.config_options:
        screen.line(_options_text(snapshot.config_options))
    for row in snapshot.transcript:
        show = screen.write if isinstance(row, Message) else screen.line
        show(_row_text(row, snapshot))
        screen.end_line()
    for prompt in snapshot.held_prompts:
        screen.line(_held(prompt))
    for request in snapshot.permissions:
        screen.line(f"permission: {request.title}")
    for question in snapshot.questions:
        screen.line(f"question: {question.message}")
    screen.line(_counts_text(snapshot.delegation_counts))
    for worker in snapshot.delegations.values():
        screen.line(f"worker: {worker.name or worker.subagent_id} ({worker.state})")
    if turn := snapshot.turn:
        screen.line(f"turn: {'open' if turn.open else turn.error or turn.stop_reason}")


def as_json(snapshot: Snapshot, screen: Screen) -> None:
    screen.write(json.dumps(to_json(snapshot), indent=2) + "\n")
