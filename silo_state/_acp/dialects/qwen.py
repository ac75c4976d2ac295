"""Qwen Code: a worker has no id but that of its `agent` call, and speaks in its parent's stream."""

import re

from silo_state._acp.dialects.dialect import Dialect, VendorMessage
from silo_state._acp.fields import Fields, Object
from silo_state._state import events
from silo_state._state.errors import Failure
from silo_state._state.events import Chunk, Event, ToolCallReported, WorkerReported, WorkerRunEnded
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.rows import text_of
from silo_state._state.value import replace

_ENDS = ("completed", "failed", "cancelled")
_RESTARTS = ("Continued ", "Resumed ", "Revived ")


def _read_tool_call(call: Object, report: ToolCallReported) -> list[Event]:
    tool = dig(call, "_meta", "toolName")
    if tool == "send_message":
        return _restarted(call, report)
    # Older releases call it `task`, as do many agents that report no worker.
    is_older = tool == "task" and dig(call, "rawOutput", "type") == "task_execution"
    if tool != "agent" and not is_older:
        return []
    worker, status = report.tool_call_id, report.changes.get("status")
    given, outcome = call.get("rawInput"), call.get("rawOutput")
    report.changes["subagent_id"] = worker
    started = WorkerReported(
        report.worker,
        worker,
        worker,
        "started",
        name=dig_text(given, "description") or dig_text(outcome, "taskDescription"),
        task=dig_text(given, "prompt") or dig_text(outcome, "taskPrompt"),
    )
    said = dig(outcome, "status")
    if said == "background":
        return [started]
    if said in _ENDS:  # The call itself says `completed` even if the worker failed.
        reason = dig_text(outcome, "terminateReason")
        return [replace(started, state=said, error=Failure(message=reason) if reason else None)]
    if status in _ENDS:
        return [WorkerRunEnded(worker, worker, status)]
    return [started] if status == "in_progress" and started.task else []


def _restarted(call: Object, report: ToolCallReported) -> list[Event]:
    """A message wakes a finished worker. Its task's id is its kind, a hyphen and its call's id."""
    named = re.search(r'task "([^"]{1,200})"', text_of(report.changes.get("content", ())))
    if not named or not (dig_text(call, "rawOutput") or "").startswith(_RESTARTS):
        return []
    tails = [named[1][hyphen.end() :] for hyphen in re.finditer("-", named[1])]
    return [
        WorkerReported(report.worker, each, each, "started", is_if_known=True) for each in tails
    ]


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    # The model's answer to a notice has the notice's marks too, but is streamed like any other.
    if dig(chunk.meta, "source") == "background_notification_response":
        return None
    task = dig(chunk.meta, "backgroundTask")
    if not task:
        is_whole = dig(chunk.meta, "qwenDiscreteMessage") is True
        return [replace(chunk, stands_alone=True)] if is_whole else None
    notice = replace(chunk, role="agent", stands_alone=True)  # A replay has it as the user's.
    worker, status = dig_text(task, "toolUseId"), dig(task, "status")
    if worker and status in _ENDS:
        return [notice, WorkerRunEnded(worker, worker, status)]
    return [notice]


def _sender(meta: object) -> str | None:
    return dig_text(meta, "parentToolCallId") if dig(meta, "subagentType") else None


def _end_turn(params: Fields, worker: WorkerId) -> list[Event]:
    return [events.UnpromptedTurnEnded(events.Outcome(params.text("reason")))]


DIALECT = Dialect(
    marks={"toolName", "subagentType", "backgroundTask", "qwenDiscreteMessage"},
    messages={
        "_qwencode/start_turn": VendorMessage(
            lambda params, worker: [events.UnpromptedTurnStarted()]
        ),
        "_qwencode/end_turn": VendorMessage(_end_turn),
    },
    read_chunk=_read_chunk,
    read_tool_call=_read_tool_call,
    sender=_sender,
)
