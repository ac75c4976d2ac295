"""Version 2's updates: those of version 1, but as upserts, and with the turn told by state."""

from base64 import b64decode

from silo_state._acp.dialects import worker_named_by
from silo_state._acp.dialects.dialect import Decoder
from silo_state._acp.fields import Fields, Object, given
from silo_state._acp.updates import content, overview, v1
from silo_state._acp.updates.tools import tool_call
from silo_state._state import events
from silo_state._state.errors import asks_for_sign_in
from silo_state._state.events import Event
from silo_state._state.ledger import WorkerId


def _message_of(role: str) -> Decoder:
    def decode(update: Fields, worker: WorkerId) -> list[Event]:
        message_id = update.required_text("messageId")
        if message_id is not None and "content" not in update.raw:
            return [events.Chunk(worker, role, message_id, "", by_id=True, meta=update.meta())]
        blocks = () if update.is_null("content") else content.blocks(update, "content")
        if message_id is None or blocks is None:
            return []
        return [events.MessageReplaced(worker, role, message_id, blocks, update.meta())]

    return decode


def _state_update(update: Fields, worker: WorkerId) -> list[Event]:
    found = _background(update, worker)
    if worker is not None:
        return [*found, v1.worker_state(update, worker, worker)]
    state = update.required_text("state")
    if state in ("running", "requires_action"):
        found.append(events.WorkStarted())
    elif state == "idle":
        outcome = overview.outcome(update)
        found.append(events.WorkStopped(outcome))
        if outcome.error and asks_for_sign_in(outcome.error, if_in_doubt=False):
            found.append(events.SignInNeeded(outcome.error))
    elif state is not None:
        found.append(events.WorkUnknown(is_busy=state != "unknown"))
    return found


def _background(state: Fields, worker: WorkerId) -> list[Event]:
    listed = state.children("background")
    if listed is None:
        return []
    terminals: list[str] = []
    calls: list[str] = []
    subagents: list[str] = []
    others: list[str] = []
    for each in listed:
        kind = each.text("type")
        if kind == "terminal" and (terminal_id := each.text("terminalId")):
            terminals.append(terminal_id)
        elif kind == "tool_call" and (call_id := each.text("toolCallId")):
            calls.append(call_id)
        elif kind == "subagent" and (wire_id := each.text("sessionId")):
            subagents.append(worker_named_by(wire_id))
        elif kind and kind not in ("terminal", "tool_call", "subagent"):
            others.append(kind)
    return [
        events.BackgroundListed(
            worker, tuple(terminals), tuple(calls), tuple(others), tuple(subagents)
        )
    ]


def _usage(update: Fields, worker: WorkerId) -> list[Event]:
    if worker is not None:
        return []
    changes: Object = {}
    for name in ("used", "size"):
        if (count := update.integer(name)) is not None or update.is_null(name):
            changes[name] = count
    if "cost" in update.raw:
        cost = update.child("cost")
        amount = cost.number("amount")
        if amount is not None or update.is_null("cost"):
            changes |= {"cost": amount, "currency": cost.text("currency")}
    return [events.UsageReported(changes)] if changes else []


def _tool_content_chunk(update: Fields, worker: WorkerId) -> list[Event]:
    tool_call_id = update.required_text("toolCallId")
    more = tuple(content.tool_content_item(update.child("content")))
    return [] if tool_call_id is None else [events.ToolContentAdded(worker, tool_call_id, more)]


def _terminal_update(update: Fields, worker: WorkerId) -> list[Event]:
    terminal_id = update.required_text("terminalId")
    if terminal_id is None:
        return []
    changes = given(command=update.text("command"))
    if update.is_null("command"):
        changes["command"] = None
    if "exitStatus" in update.raw:
        status = update.child("exitStatus")
        changes |= {
            "exited": update.has("exitStatus"),
            "exit_code": status.integer("exitCode"),
            "signal": status.text("signal"),
        }
    if "capabilities" in update.raw:
        changes["can_cancel"] = update.child("capabilities").has("cancel")
    output = b"" if update.is_null("output") else _data(update.child("output"))
    return [
        events.TerminalReported(worker, terminal_id, changes, output or b"", output is not None)
    ]


def _terminal_chunk(update: Fields, worker: WorkerId) -> list[Event]:
    terminal_id, data = update.required_text("terminalId"), _data(update)
    if terminal_id is None or not data:
        return []
    return [events.TerminalReported(worker, terminal_id, {}, data)]


def _data(holder: Fields) -> bytes | None:
    encoded = holder.text("data")
    try:
        return None if encoded is None else b64decode(encoded, validate=True)
    except ValueError:
        holder.problems.append("Ignored terminal output that is not base64.")
        return None


UPDATES: dict[str, Decoder] = v1.UPDATES | {
    "user_message_chunk": v1.chunk_of("user", by_id=True),
    "agent_message_chunk": v1.chunk_of("agent", by_id=True),
    "agent_thought_chunk": v1.chunk_of("thought", by_id=True),
    "user_message": _message_of("user"),
    "agent_message": _message_of("agent"),
    "agent_thought": _message_of("thought"),
    "state_update": _state_update,
    "usage_update": _usage,
    "tool_call_update": lambda update, worker: tool_call(update, worker, null_clears=True),
    "tool_call_content_chunk": _tool_content_chunk,
    "terminal_update": _terminal_update,
    "terminal_output_chunk": _terminal_chunk,
}
