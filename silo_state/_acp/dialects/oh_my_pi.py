"""oh-my-pi: one call starts several workers, and its raw output lists how each is doing."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Fields, Object
from silo_state._state.errors import Failure
from silo_state._state.events import Event, ToolCallReported, WorkerReported
from silo_state._state.frozen import dig
from silo_state._state.ledger import WorkerId
from silo_state._state.value import replace

_STATES = {
    "pending": "started",
    "running": "started",
    "completed": "completed",
    "failed": "failed",
    "aborted": "cancelled",
    "cancelled": "cancelled",
}


def _read_tool_call(call: Object, report: ToolCallReported) -> list[Event]:
    raw = dig(call, "rawOutput", "details")
    if type(raw) is not dict:
        return []
    details = Fields(raw, [])
    if "projectAgentsDir" not in raw:  # A tool that waits lists the jobs that it has seen.
        jobs = [each for each in details.children("jobs") or () if each.text("type") == "task"]
        return [replace(each, is_if_known=True) for each in _workers(jobs, report.worker)]
    listed = details.children("results") or details.children("progress") or []
    workers = _workers(listed, report.worker)
    if workers:
        report.changes.update(_starts_worker=True, subagent_id=workers[0].worker)
    return [*workers]


def _workers(listed: list[Fields], parent: WorkerId) -> list[WorkerReported]:
    return [_worker(each, worker, parent) for each in listed if (worker := each.text("id"))]


def _worker(entry: Fields, worker: str, parent: WorkerId) -> WorkerReported:
    state, error = _STATES.get(entry.text("status") or ""), entry.text("error")
    if entry.flag("aborted"):
        state = "cancelled"
    elif (code := entry.integer("exitCode")) is not None:
        state = "failed" if code or error else "completed"
    return WorkerReported(
        parent,
        worker,
        worker,
        state,
        name=worker,
        task=entry.text("assignment"),
        error=Failure(message=error) if error else None,
        is_final=state not in (None, "started"),  # A call's last list may be older than the rest.
    )


DIALECT = Dialect(marks={"details"}, read_tool_call=_read_tool_call)
