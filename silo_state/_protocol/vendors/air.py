"""JetBrains AIR: its own updates for workers and background commands."""

from silo_state._events import Event, TaskReported, WorkerReported, WorkerRunEnded
from silo_state._protocol.fields import Fields, Object, given
from silo_state._state.ledger import Lane

_ENDS = ("completed", "failed", "cancelled", "disconnected")


def worker_id(wire_id: str) -> str:
    """`<id>:generation:<n>` is a later run of the worker `<id>`."""
    worker, _, generation = wire_id.rpartition(":generation:")
    return worker if worker and generation.isdigit() else wire_id


def subagent_spawned(update: Fields, lane: Lane) -> list[Event]:
    wire_id = update.required_text("subagentSessionId")
    if wire_id is None:
        return []
    return [
        WorkerReported(
            lane,
            worker_id(wire_id),
            wire_id,
            "started",
            name=update.text("name"),
            task=update.text("prompt") or update.text("task"),
            cancellable=update.child("capabilities").has("cancel"),
        )
    ]


def subagent_state_update(update: Fields, lane: Lane) -> list[Event]:
    wire_id, state = update.required_text("subagentSessionId"), update.text("state")
    if wire_id is None:
        return []
    return [WorkerRunEnded(worker_id(wire_id), wire_id, state if state in _ENDS else None)]


def async_task_spawned(update: Fields, lane: Lane) -> list[Event]:
    # A `turn` is the agent speaking unprompted, not a command.
    return _task(update, announced=update.text("taskType") != "turn")


def async_task_update(update: Fields, lane: Lane) -> list[Event]:
    return _task(update, announced=False)


def stop_task(session_id: str, task_id: str) -> tuple[str, Object]:
    return "_session/async_task/stop", {"sessionId": session_id, "asyncTaskId": task_id}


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
    return [] if task_id is None else [TaskReported(task_id, changes, announced)]
