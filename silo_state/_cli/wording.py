"""How the command puts a session's parts into words."""

from collections.abc import Iterable

from silo_state import (
    ConfigOption,
    DelegationCounts,
    Dispatch,
    Message,
    Notice,
    PermissionRequest,
    Row,
    Snapshot,
    ToolCall,
    Turn,
)
from silo_state.chat import Paragraph, Span
from silo_state.chat._approval import description_of, detail_of
from silo_state.chat._rows import Drawing


def options(listed: Iterable[ConfigOption]) -> str:
    return "controls: " + ", ".join(f"{option.id}={option.current_value}" for option in listed)


def counts(workers: DelegationCounts) -> str:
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


def said(message: Message) -> str:
    return "".join(getattr(each, "text", None) or f"[{each.type}]" for each in message.blocks)


def held(prompt: Message) -> str:
    return f"not sent: {said(prompt)}"


def row(shown: Row, snapshot: Snapshot) -> str:
    match shown:
        case Message():
            return f"{shown.role}: {said(shown)}"
        case ToolCall():
            status = "handed off" if shown.handed_off else shown.status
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
