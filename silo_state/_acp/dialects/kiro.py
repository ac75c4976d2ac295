"""Kiro: one list of all sessions' workers, and notifications for its commands and context."""

from silo_state._acp.dialects.dialect import AddressedParams, Dialect, VendorMessage
from silo_state._acp.fields import Fields, Object
from silo_state._state import events
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.progress import Command

_STATES = {"working": "started", "awaitingInstruction": "idle", "terminated": "idle"}


def _read_tool_call(call: Object, report: events.ToolCallReported) -> None:
    if dig(call, "_meta", "kiro", "pipeline"):  # Each of its stages has a call of its own.
        return
    given = call.get("rawInput")
    stages = dig(given, "stages") or dig(given, "content", "subagents")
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
    percent = params.number("contextUsagePercentage")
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
    read_tool_call=_read_tool_call,
)
