"""Claude: `_meta.claudeCode`, and the `Agent` tool that starts a worker."""

from silo_state._events import ToolCallReported
from silo_state._protocol.fields import Object, dig, dig_text, given

_DISPATCH_TOOLS = ("Agent", "Task")


def queues_prompts(capabilities: Object) -> bool:
    return dig(capabilities, "_meta", "claudeCode", "promptQueueing") is True


def parent_of(update: Object) -> str | None:
    """The dispatch call of the unreported worker that an update comes from."""
    return dig_text(update, "_meta", "claudeCode", "parentToolUseId")


def read_meta(meta: object, report: ToolCallReported) -> None:
    own = dig(meta, "claudeCode")
    response = dig(own, "toolResponse")
    report.changes |= given(
        parent_tool_call_id=dig_text(own, "parentToolUseId"),
        subagent_id=dig_text(response, "agentId"),
    )
    if dig(own, "toolName") in _DISPATCH_TOOLS or dig(own, "subagent") is True:
        report.changes["_starts_worker"] = True
    if dig(response, "isAsync") is True or dig(response, "status") == "async_launched":
        report.changes["_returns_early"] = True
    elif dig(response, "status") == "completed":
        report.changes["_returns_early"] = False


def read_input(raw_input: Object, report: ToolCallReported) -> None:
    # A replay has no tool response, so this is the only sign of a hand-off in it.
    if raw_input.get("run_in_background") is True:
        report.changes.setdefault("_returns_early", True)


def read_name(report: ToolCallReported) -> None:
    if report.changes.get("name") in _DISPATCH_TOOLS:
        report.changes["_starts_worker"] = True
