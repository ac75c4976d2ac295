"""Gemini: mode changes told as text, and its tool that starts a worker."""

from silo_state._events import ToolCallReported
from silo_state._state.frozen import encodable

MODE_PREFIX = "[MODE_UPDATE] "


def mode_in(text: str) -> str | None:
    words = text.split() if text.startswith(MODE_PREFIX) else ()
    return encodable(words[1]) if len(words) == 2 else None


def read_id(report: ToolCallReported) -> None:
    if report.tool_call_id.startswith("invoke_agent__"):
        report.changes["_starts_worker"] = True
