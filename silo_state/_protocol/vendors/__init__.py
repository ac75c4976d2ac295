"""What each vendor adds to the protocol, one module apiece. An odd shape reads as absent."""

from silo_state._events import Event, ToolCallReported
from silo_state._protocol.fields import Object
from silo_state._protocol.vendors import claude, codex, gemini, opencode, zed


def read_tool_call(raw: Object, report: ToolCallReported) -> list[Event]:
    """Add to `report` what vendors say about workers, and give it with any further events."""
    found: list[Event] = [report]
    if "_meta" in raw:
        claude.read_meta(raw["_meta"], report)
        found += zed.terminal_events(raw["_meta"], report)
    if type(raw_input := raw.get("rawInput")) is dict:
        claude.read_input(raw_input, report)
        found += codex.read_input(raw_input, report)
    if report.changes.get("kind") == "think":
        claude.read_name(report)
        gemini.read_id(report)
        opencode.read_call(raw, report)
    if "rawOutput" in raw:
        opencode.read_output(raw["rawOutput"], report)
    return found
