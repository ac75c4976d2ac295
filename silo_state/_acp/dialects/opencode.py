"""opencode: the id of a call's worker, and child sessions for a client that asks for them."""

from silo_state._acp.dialects.dialect import AddressedParams, Dialect, VendorMessage
from silo_state._acp.fields import Fields, Object
from silo_state._state.errors import Failure
from silo_state._state.events import Event, ToolCallReported, WorkerReported, WorkerUpdate
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId

_STATES = {
    "running": "started",
    "completed": "completed",
    "failed": "failed",
    "interrupted": "cancelled",
}


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    if metadata := dig(call.get("rawOutput"), "metadata"):
        if dig(metadata, "parentSessionId") and (worker := dig_text(metadata, "sessionId")):
            report.changes.update(_starts_worker=True, subagent_id=worker)
        elif dig(metadata, "status") and (worker := dig_text(metadata, "sessionID")):
            is_early = dig(metadata, "status") == "running"
            report.changes.update(_starts_worker=True, subagent_id=worker, _returns_early=is_early)


def _child_update(params: Fields, worker: WorkerId) -> list[Event]:
    child, parent = params.required_text("childSessionId"), params.text("parentSessionId")
    if child is None:
        return []
    reason = dig_text(params.raw, "error", "message")
    report = WorkerReported(
        None if parent == params.text("rootSessionId") else parent,
        child,
        child,
        _STATES.get(params.text("status") or ""),
        name=params.text("title"),
        error=Failure(message=reason) if reason else None,
        finds_its_dispatch=True,
    )
    update = params.child("update")
    return [report, WorkerUpdate(child, update.raw)] if update.text("sessionUpdate") else [report]


def _for_the_root(params: Object) -> list[AddressedParams]:
    return [AddressedParams(params, dig_text(params, "rootSessionId"))]


DIALECT = Dialect(
    marks={"metadata", "opencode/child-session"},
    advertises={"opencode/child-session-updates": True},
    messages={"opencode/session/child_update": VendorMessage(_child_update, _for_the_root)},
    read_tool_call=_read_tool_call,
    sender=lambda meta: dig_text(meta, "opencode/child-session", "id"),
)
