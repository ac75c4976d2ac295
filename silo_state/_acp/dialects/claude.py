"""Claude: `_meta.claudeCode`, with the id of a worker and how its call returned."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import AgentIdentified, Event, ToolCallReported
from silo_state._state.frozen import dig, dig_text
from silo_state._state.value import replace


def _read_response(result: Object, event: Event) -> Event:
    if isinstance(event, AgentIdentified):
        offered = event.agent.capabilities
        if dig(offered.raw, "_meta", "claudeCode", "promptQueueing") is True:
            queueing = replace(offered, prompt_queueing=True)
            return AgentIdentified(replace(event.agent, capabilities=queueing))
    return event


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    response = dig(call, "_meta", "claudeCode", "toolResponse")
    if type(response) is not dict:
        return
    if (worker := dig_text(response, "agentId")) is not None:
        report.changes["subagent_id"] = worker
    if response.get("isAsync") is True or response.get("status") == "async_launched":
        report.changes["_returns_early"] = True
    elif response.get("status") == "completed":
        report.changes["_returns_early"] = False


DIALECT = Dialect(
    marks={"claudeCode"},
    read_tool_call=_read_tool_call,
    read_response=_read_response,
)
