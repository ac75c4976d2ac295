"""Copilot CLI: its own remarks among the model's text, and a background worker's id and end."""

import re

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import Chunk, Event, ToolCallReported, UnreportedWorkerEnded
from silo_state._state.frozen import dig_text
from silo_state._state.value import replace

# Narrow, since any agent's model may write "Info: " or "Error: " in the middle of a message.
_REMARK = re.compile(
    r"Info: Operation cancelled by user"
    r"|Info: (/|[A-Za-z]:\\).+"  # The path of a file that it has created.
    r"|Error: [45]\d\d .+\."
)
_STARTED = re.compile(r"Agent started in background with agent_id: ([\w-]+)")
_ENDED = re.compile(r"Agent is idle \(waiting for messages\)\. agent_id: ([\w-]+)")


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    if chunk.role == "agent" and not chunk.message_id and _REMARK.fullmatch(str(chunk.content)):
        return [replace(chunk, stands_alone=True)]
    return None


def _read_tool_call(call: Object, report: ToolCallReported) -> list[Event]:
    result = dig_text(call, "rawOutput", "content") or ""
    if started := _STARTED.match(result):
        report.changes["subagent_id"] = started[1]
    # It calls `read_agent` by itself when a background worker has answered.
    ended = _ENDED.match(result)
    return [UnreportedWorkerEnded(ended[1])] if ended else []


DIALECT = Dialect(
    marks={"detailedContent"},
    text_marks=("Info: ", "Error: "),
    read_chunk=_read_chunk,
    read_tool_call=_read_tool_call,
)
