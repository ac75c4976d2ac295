"""Codex: short tool calls that mark an unreported worker's start and end."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import Event, ToolCallReported, UnreportedWorkerEnded
from silo_state._state.frozen import dig, dig_text, encodable

_ENDED = ("completed", "errored", "interrupted", "shutdown")
_DISPATCH = {"_starts_worker": True, "_returns_early": True}


def _read_tool_call(call: Object, report: ToolCallReported) -> list[Event]:
    raw_input = call.get("rawInput")
    if type(raw_input) is not dict:
        return []
    if "agentThreadId" in raw_input:
        return _activity(raw_input, report)
    if "receiverThreadIds" in raw_input:
        return _older_tool(raw_input, report)
    return []


def _activity(raw_input: Object, report: ToolCallReported) -> list[Event]:
    thread, activity = dig_text(raw_input, "agentThreadId"), raw_input.get("activityKind")
    if thread and activity == "started":
        report.changes.update(_DISPATCH | {"subagent_id": thread})
    return [UnreportedWorkerEnded(thread)] if thread and activity in _ENDED else []


def _older_tool(raw_input: Object, report: ToolCallReported) -> list[Event]:
    """Older models call `spawnAgent`, `wait` and `closeAgent`. Only the first has a model."""
    if report.changes.get("title") == "spawnAgent":
        report.changes.update(_DISPATCH)
    threads, states = raw_input["receiverThreadIds"], raw_input.get("agentsStates")
    is_spawn = "_starts_worker" in report.changes or raw_input.get("model") is not None
    if is_spawn and type(threads) is list and threads and type(threads[0]) is str:
        report.changes["subagent_id"] = encodable(threads[0])
    if type(states) is not dict:
        return []
    return [UnreportedWorkerEnded(each) for each in states if dig(states, each, "status") in _ENDED]


def _key_meta(method: Object, key: str) -> Object | None:
    is_ours = dig(method, "_meta", "api-key", "provider") == "openai"
    return {"api-key": {"apiKey": key}} if is_ours else None


DIALECT = Dialect(
    marks={"agentThreadId", "receiverThreadIds"},
    key_meta=_key_meta,
    read_tool_call=_read_tool_call,
    is_secret=lambda field: dig(field, "_meta", "codex", "isSecret") is True,
)
