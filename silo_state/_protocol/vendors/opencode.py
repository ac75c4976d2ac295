"""opencode: the `task` tool, which names its worker only once that has finished."""

from silo_state._events import ToolCallReported
from silo_state._protocol.fields import Object, dig, dig_text


def read_call(raw: Object, report: ToolCallReported) -> None:
    if raw.get("title") == "task" or dig(raw, "rawInput", "subagent_type"):
        report.changes["_starts_worker"] = True


def read_output(raw_output: object, report: ToolCallReported) -> None:
    metadata = dig(raw_output, "metadata")
    if dig(metadata, "parentSessionId") and (worker := dig_text(metadata, "sessionId")):
        report.changes |= {"_starts_worker": True, "subagent_id": worker}
