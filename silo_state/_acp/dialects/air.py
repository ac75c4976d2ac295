"""JetBrains AIR: its own updates for workers and background commands."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Fields, given
from silo_state._state.events import Event, TaskReported, WorkerReported, WorkerRunEnded
from silo_state._state.ledger import WorkerId
from silo_state._state.progress import StopCall

_ENDS = ("completed", "failed", "cancelled", "disconnected")


def _worker_behind(wire_id: str) -> str | None:
    """`<id>:generation:<n>` is a later run of the worker `<id>`."""
    worker, _, generation = wire_id.rpartition(":generation:")
    return worker if generation.isdigit() else None


def _subagent_spawned(update: Fields, parent: WorkerId) -> list[Event]:
    wire_id = update.required_text("subagentSessionId")
    if wire_id is None:
        return []
    return [
        WorkerReported(
            parent,
            _worker_behind(wire_id) or wire_id,
            wire_id,
            "started",
            name=update.text("name"),
            task=update.text("prompt") or update.text("task"),
            cancellable=update.child("capabilities").has("cancel"),
        )
    ]


def _subagent_state_update(update: Fields, worker: WorkerId) -> list[Event]:
    wire_id, state = update.required_text("subagentSessionId"), update.text("state")
    if wire_id is None:
        return []
    return [
        WorkerRunEnded(
            _worker_behind(wire_id) or wire_id, wire_id, state if state in _ENDS else None
        )
    ]


def _async_task_spawned(update: Fields, worker: WorkerId) -> list[Event]:
    # A `turn` is the agent speaking unprompted, not a command.
    return _task(update, announced=update.text("taskType") != "turn")


def _async_task_update(update: Fields, worker: WorkerId) -> list[Event]:
    return _task(update, announced=False)


def _task(update: Fields, *, announced: bool) -> list[Event]:
    task_id = update.required_text("asyncTaskId")
    changes = given(
        name=update.text("name"),
        kind=update.text("taskType"),
        state=update.text("state"),
        tool_call_id=update.text("toolCallId"),
        can_stop=update.flag("canStop"),
        summary=update.text("summary"),
        output_path=update.text("outputFilePath"),
    )
    stop = StopCall(method="_session/async_task/stop", params={"asyncTaskId": task_id})
    return [] if task_id is None else [TaskReported(task_id, changes | {"_stop": stop}, announced)]


DIALECT = Dialect(
    updates={
        "subagent_spawned": _subagent_spawned,
        "subagent_state_update": _subagent_state_update,
        "async_task_spawned": _async_task_spawned,
        "async_task_progress": _async_task_update,
        "async_task_state_update": _async_task_update,
    },
    worker_named_by=_worker_behind,
)
