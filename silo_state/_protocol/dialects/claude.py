"""Claude: `_meta.claudeCode`, and the `Agent` tool that starts a worker."""

from silo_state._events import AgentIdentified, Event, ToolCallReported
from silo_state._protocol.dialects.dialect import Dialect
from silo_state._protocol.fields import Object, dig, dig_text, given
from silo_state._state.edits import replace

_DISPATCH_TOOLS = ("Agent", "Task")


def _read_response(result: Object, event: Event) -> Event:
    if isinstance(event, AgentIdentified):
        offered = event.agent.capabilities
        if dig(offered.raw, "_meta", "claudeCode", "promptQueueing") is True:
            queueing = replace(offered, prompt_queueing=True)
            return AgentIdentified(replace(event.agent, capabilities=queueing))
    return event


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    changes = report.changes
    if type(own := dig(call, "_meta", "claudeCode")) is dict:
        _read_meta(own, report)
    # A replay has no tool response, so this is the only sign of a hand-off in it.
    if "rawInput" in call and dig(call["rawInput"], "run_in_background") is True:
        changes.setdefault("_returns_early", True)
    if changes.get("kind") == "think" and changes.get("name") in _DISPATCH_TOOLS:
        changes["_starts_worker"] = True


def _read_meta(own: Object, report: ToolCallReported) -> None:
    if "parentToolUseId" in own:
        report.changes.update(given(parent_tool_call_id=dig_text(own, "parentToolUseId")))
    if own.get("toolName") in _DISPATCH_TOOLS or own.get("subagent") is True:
        report.changes["_starts_worker"] = True
    if type(response := own.get("toolResponse")) is not dict:
        return
    report.changes.update(given(subagent_id=dig_text(response, "agentId")))
    if response.get("isAsync") is True or response.get("status") == "async_launched":
        report.changes["_returns_early"] = True
    elif response.get("status") == "completed":
        report.changes["_returns_early"] = False


DIALECT = Dialect(
    marks={"claudeCode", "run_in_background", "think"},
    read_tool_call=_read_tool_call,
    read_response=_read_response,
    parent_call=lambda meta: dig_text(meta, "claudeCode", "parentToolUseId"),
)
