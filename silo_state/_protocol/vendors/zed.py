"""Zed's convention, which Claude and Codex follow, for terminal output in a tool call's `_meta`."""

from silo_state._events import Event, TerminalReported, ToolCallReported
from silo_state._protocol.fields import Fields, dig, dig_text

CAPABILITIES = {"terminal_output": True}


def terminal_events(meta: object, call: ToolCallReported) -> list[Event]:
    def report(about: object, changes: dict[str, object], output: str = "") -> Event:
        terminal_id = dig_text(about, "terminal_id") or call.tool_call_id
        return TerminalReported(
            call.lane, terminal_id, changes, output, tool_call_id=call.tool_call_id
        )

    found = [
        report(dig(meta, key), {}, output)
        for key in ("terminal_output", "terminal_output_delta")
        if (output := dig_text(meta, key, "data"))
    ]
    if type(ending := dig(meta, "terminal_exit")) is dict:
        status = Fields(ending, [])
        code, signal = status.integer("exit_code"), status.text("signal")
        found.append(report(ending, {"exited": True, "exit_code": code, "signal": signal}))
    return found
