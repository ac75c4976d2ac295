"""Background commands, whether the agent reports each one or lists those that still run."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from silo_state._state.events import BackgroundListed, TaskReported
from silo_state._state.ledger import WorkerId
from silo_state._state.persistent import to_series
from silo_state._state.progress import BackgroundTask
from silo_state._state.queries import find_call
from silo_state._state.reducers import tools
from silo_state._state.reducers.rows import call_at, with_history
from silo_state._state.rows import FINISHED
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import patch, replace

_ENDS = ("completed", "failed", "stopped", "ended", "disconnected")


def task_reported(state: Snapshot, event: TaskReported) -> Snapshot:
    index = _find(state, None, event.task_id)
    if not event.announced:
        return state if index is None else _change(state, index, event.changes)
    if index is None or _announces_another(state.background_tasks[index], event):
        state, index = _add(state, None, event.task_id)
    return _change(state, index, event.changes)


def _announces_another(known: BackgroundTask, event: TaskReported) -> bool:
    """A restarted agent numbers its tasks afresh, and a replay announces old ones again."""
    said = [(getattr(known, name), event.changes.get(name)) for name in ("name", "tool_call_id")]
    return known.state in _ENDS and any(old and new and old != new for old, new in said)


def background_listed(state: Snapshot, event: BackgroundListed) -> Snapshot:
    worker, lists = event.worker, state._history.background
    if (listed := state._history.background_workers).get(worker) != event.workers:
        state = with_history(state, background_workers=listed.with_item(worker, event.workers))
    if not (event.terminal_ids or event.tool_call_ids or event.other_kinds or lists.get(worker)):
        return state
    running = {each: _terminal_task(state, worker, each) for each in event.terminal_ids}
    for tool_call_id in event.tool_call_ids:
        call = find_call(state, worker, tool_call_id)
        running[tool_call_id] = {
            "name": call.title if call else "",
            "kind": "tool_call",
            "can_stop": bool(call and call.can_cancel),
            "tool_call_id": tool_call_id,
        }
    for kind, total in Counter(event.other_kinds).items():  # These have no id that we can read.
        running |= {f"{kind} {n + 1}": {"name": kind, "kind": kind} for n in range(total)}
    for task_id in lists.get(worker) or ():
        if task_id not in running and (index := _find(state, worker, task_id)) is not None:
            state = _change(state, index, {"state": _end_of(state, worker, task_id)})
    for task_id, changes in running.items():
        if (index := _find(state, worker, task_id)) is None:
            state, index = _add(state, worker, task_id)
        state = _change(state, index, changes | {"state": "running"})
    return with_history(state, background=lists.with_item(worker, tuple(running)))


def disconnect_all(state: Snapshot) -> Snapshot:
    for index, task in enumerate(state.background_tasks):
        if task.state not in _ENDS:
            state = _change(state, index, {"state": "disconnected"})
    return state


def _find(state: Snapshot, worker: WorkerId, task_id: str) -> int | None:
    return to_series(state.background_tasks).find((worker, task_id))


def _add(state: Snapshot, worker: WorkerId, task_id: str) -> tuple[Snapshot, int]:
    task = BackgroundTask(task_id=task_id, _worker=worker)
    tasks = to_series(state.background_tasks).plus(task, (worker, task_id))
    return replace(state, background_tasks=tasks), len(tasks) - 1


def _change(state: Snapshot, index: int, changes: Mapping[str, Any]) -> Snapshot:
    tasks = to_series(state.background_tasks)
    task = patch(tasks[index], **changes)
    if task.state in _ENDS:
        task = patch(task, can_stop=False)
    if task is tasks[index]:
        return state
    state = replace(state, background_tasks=tasks.with_item(index, task))
    return tools.refresh(state, task._worker, task.tool_call_id)


def _terminal_task(state: Snapshot, worker: WorkerId, terminal_id: str) -> dict[str, object]:
    record = tools.record_of(state, worker, terminal_id)
    return {
        "name": record.terminal.command or "",
        "kind": "shell",
        "can_stop": record.terminal.can_cancel,
        "tool_call_id": call_at(state, worker, record.rows[0]).tool_call_id
        if record.rows
        else None,
    }


def _end_of(state: Snapshot, worker: WorkerId, task_id: str) -> str:
    terminal = tools.record_of(state, worker, task_id).terminal
    if terminal.exit_code is not None:
        return "failed" if terminal.exit_code else "completed"
    if terminal.signal:
        return "stopped"
    call = None if terminal.command else find_call(state, worker, task_id)
    if call and call.status in FINISHED:
        return "stopped" if call.status == "cancelled" else call.status
    return "ended"
