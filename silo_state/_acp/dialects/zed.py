"""Zed's convention, which Claude and Codex follow, for terminal output in a tool call's `_meta`."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Fields, Object
from silo_state._state.events import Event, TerminalReported, ToolCallReported
from silo_state._state.frozen import dig_text

_OUTPUT_KEYS = ("terminal_output", "terminal_output_delta")


def _terminal_events(call: Object, report: ToolCallReported) -> list[Event]:
    meta = call.get("_meta")
    if type(meta) is not dict:
        return []
    found = [
        _about(meta[key], report, {}, output)
        for key in _OUTPUT_KEYS
        if key in meta and (output := dig_text(meta[key], "data"))
    ]
    if type(ending := meta.get("terminal_exit")) is dict:
        status = Fields(ending, [])
        code, signal = status.integer("exit_code"), status.text("signal")
        found.append(_about(ending, report, {"exited": True, "exit_code": code, "signal": signal}))
    return found


def _about(terminal: object, call: ToolCallReported, changes: Object, output: str = "") -> Event:
    terminal_id = dig_text(terminal, "terminal_id") or call.tool_call_id
    return TerminalReported(
        call.worker, terminal_id, changes, output, tool_call_id=call.tool_call_id
    )


DIALECT = Dialect(
    marks={"terminal_output", "terminal_output_delta", "terminal_exit"},
    advertises={"terminal_output": True},
    read_tool_call=_terminal_events,
)
