"""Events that never cross the wire, as the `local` lines of a recording hold them."""

from collections.abc import Callable

from silo_state._acp.fields import Fields, Object, given
from silo_state._acp.handshake import VERSIONS
from silo_state._acp.updates import content
from silo_state._state import events
from silo_state._state.errors import Failure
from silo_state._state.events import Event
from silo_state._state.rows import Diff


def version_in(line: Object) -> int | None:
    """A store that is fed only updates sees no handshake to learn the version from."""
    version = Fields(line, []).integer("protocol_version")
    return version if version in VERSIONS else None


def changes_session(line: Object) -> bool:
    return line.get("event") in ("session_named", "session_abandoned")


def decode(line: Object) -> Event | None:
    fields = Fields(line, [])
    decoder = _DECODERS.get(fields.text("event") or "")
    return decoder(fields) if decoder else None


def _reason(line: Fields) -> Failure:
    return Failure(message=line.text("reason") or "")


def _terminal(line: Fields) -> Event:
    changes = given(
        command=line.text("command"),
        exited=line.flag("exited"),
        exit_code=line.integer("exit_code"),
        signal=line.text("signal"),
    )
    terminal_id, output = line.text("terminal_id") or "", line.text("output") or ""
    return events.TerminalReported(
        line.text("worker"), terminal_id, changes, output, line.has("replace"), is_hosted=True
    )


def _file_written(line: Fields) -> Event:
    path, operation = line.text("path") or "", line.text("operation") or "modify"
    diffs = (
        Diff(
            path=path,
            old_text=hunk.text("old_text"),
            new_text=hunk.text("new_text"),
            operation=operation,
            from_host=True,
        )
        for hunk in line.children("hunks") or ()
    )
    return events.FileWritten(line.text("worker"), path, tuple(diffs))


_DECODERS: dict[str, Callable[[Fields], Event]] = {
    "lost": lambda line: events.Lost(_reason(line)),
    "closed": lambda line: events.Closed(),
    "asleep": lambda line: events.FellAsleep(),
    "watching": lambda line: events.Opened(),
    "session_named": lambda line: events.SessionNamed(line.text("session_id") or ""),
    "session_abandoned": lambda line: events.SessionAbandoned(),
    "open_failed": lambda line: events.OpenFailed(_reason(line)),
    "signed_in": lambda line: events.SignedIn(),
    "rule_answered": lambda line: events.RequestClosed(
        line.text("key") or "", line.text("option_id"), by_rule=True
    ),
    "tools_offered": lambda line: events.ToolsOffered(
        line.text("server") or "",
        tuple(each.text("name") or "" for each in line.children("tools") or ()),
    ),
    "terminal": _terminal,
    "file_written": _file_written,
    "replay_restarts": lambda line: events.ReplayRestarts(),
    "prompt_queued": lambda line: events.PromptQueued(
        line.text("key") or "", content.blocks(line, "prompt") or (), line.has("held")
    ),
    "prompt_unqueued": lambda line: events.PromptUnqueued(line.text("key") or ""),
    "option_unwritable": lambda line: events.OptionUnwritable(line.text("option_id") or ""),
}
