"""Kiro: one list of all sessions' workers, and notifications for its commands and context.

Its newer engine has none of those. It marks ordinary updates in their `_meta` instead.
"""

from silo_state._acp.dialects.dialect import AddressedParams, Dialect, VendorMessage
from silo_state._acp.fields import Fields, Object, given
from silo_state._state import events
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.progress import Command
from silo_state._state.value import replace

_STATES = {"working": "started", "awaitingInstruction": "idle", "terminated": "idle"}


def _subtask(meta: object) -> str | None:
    """The worker's id, which is on its dispatch and on all that it does."""
    return dig_text(meta, "kiro", "agentSubtaskId")


def _read_update(update: Object, worker: WorkerId) -> list[events.Event] | None:
    meta = update["_meta"]
    if dig(meta, "kiro", "kind") != "context_usage":
        return None
    percent = Fields(meta["kiro"], []).number("usagePercentage")
    return _context(percent, worker or _subtask(meta))


def _read_chunk(chunk: events.Chunk) -> list[events.Event] | None:
    worker = _subtask(chunk.meta)
    return [replace(chunk, parent_tool_call_id=worker)] if worker else None


def _read_tool_call(call: Object, report: events.ToolCallReported) -> None:
    meta = call.get("_meta")
    if dig(meta, "kiro", "pipeline"):  # Each of its stages has a call of its own.
        return
    if dig(meta, "kiro", "kind") == "agent-subtask":
        report.changes.update(given(_starts_worker=True, subagent_id=_subtask(meta)))
    elif worker := _subtask(meta):
        report.changes["parent_tool_call_id"] = worker
    inputs = call.get("rawInput")
    stages = dig(inputs, "stages") or dig(inputs, "content", "subagents")
    if type(stages) is list and any(dig(each, "prompt_template") for each in stages):
        report.changes["_starts_worker"] = True
        report.changes["_worker_names"] = tuple(dig_text(each, "name") for each in stages)


def _each_worker(params: Object) -> list[AddressedParams]:
    listed = params.get("subagents")
    if listed == []:
        return [AddressedParams(params, is_for_all_with_workers=True)]
    return [
        AddressedParams(
            {"subagents": [each]}, worker=worker, worker_name=dig_text(each, "sessionName")
        )
        for each in (listed if type(listed) is list else ())
        if (worker := dig_text(each, "sessionId"))
    ]


def _worker_listed(params: Fields, worker: WorkerId) -> list[events.Event]:
    """Lists overtake each other, so a worker that one leaves out, or calls back, has not moved."""
    return [_worker(each) for each in params.children("subagents") or ()] or [events.WorkersGone()]


def _worker(listed: Fields) -> events.Event:
    worker, status = listed.text("sessionId") or "", listed.child("status").text("type")
    return events.WorkerReported(
        None,
        worker,
        worker,
        _STATES.get(status or ""),
        name=listed.text("sessionName"),
        task=listed.text("initialQuery"),
        is_final=status == "terminated",
        finds_its_dispatch=True,
    )


def _commands(params: Fields, worker: WorkerId) -> list[events.Event]:
    listed = params.children("commands")
    commands = tuple(
        Command(
            name=name.removeprefix("/"),
            description=each.text("description") or "",
            hint=dig_text(each.raw, "meta", "hint") or None,
        )
        for each in listed or ()
        if (name := each.text("name"))
    )
    return [] if worker or listed is None else [events.FieldsReplaced({"commands": commands})]


def _metadata(params: Fields, worker: WorkerId) -> list[events.Event]:
    return _context(params.number("contextUsagePercentage"), worker)


def _context(percent: float | None, worker: WorkerId) -> list[events.Event]:
    return (
        [] if worker or percent is None else [events.FieldsReplaced({"context_percent": percent})]
    )


DIALECT = Dialect(
    marks={"kiro", "stages"},
    messages={
        "_kiro.dev/subagent/list_update": VendorMessage(_worker_listed, _each_worker),
        "_kiro.dev/commands/available": VendorMessage(_commands),
        "_kiro.dev/metadata": VendorMessage(_metadata),
    },
    read_update=_read_update,
    read_chunk=_read_chunk,
    read_tool_call=_read_tool_call,
)
