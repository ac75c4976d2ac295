"""Gemini: mode changes told as text, its tool that starts a worker, its key, and missing files."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.agent import AgentInfo
from silo_state._state.events import Event, ModeChanged, ToolCallReported
from silo_state._state.frozen import dig, encodable


def needs_missing_file_as_empty(agent: AgentInfo | None) -> bool:
    """It reads a file before it creates it, and gives up on any error, whatever its code or words.

    Nothing in such a read sets it apart, so only the agent's name can tell.
    """
    return agent is not None and agent.name == "gemini-cli"


def _mode_update(text: str) -> Event | None:
    words = text.split()
    return ModeChanged(encodable(words[1])) if len(words) == 2 else None


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    if call.get("kind") == "think" and report.tool_call_id.startswith("invoke_agent__"):
        report.changes["_starts_worker"] = True


def _key_meta(method: Object, key: str) -> Object | None:
    return {"api-key": key} if dig(method, "_meta", "api-key", "provider") == "google" else None


DIALECT = Dialect(
    marks={"think"},
    key_meta=_key_meta,
    text_signals={"[MODE_UPDATE] ": _mode_update},
    read_tool_call=_read_tool_call,
)
