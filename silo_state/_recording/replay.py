"""Reading a recording from start to end."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from silo_state._errors import RecordingError
from silo_state._limits import Limits
from silo_state._protocol.fields import Object
from silo_state._recording.lines import Lines, as_lines, empty_file
from silo_state._recording.player import Player
from silo_state._state.snapshot import Snapshot
from silo_state._wire.session import Extension, Session

_log = logging.getLogger("silo_state")


def replay(
    path: str | os.PathLike[str] | Sequence[Mapping[str, object]],
    *,
    session_id: str | None = None,
    limits: Limits | None = None,
    extensions: Mapping[str, Extension] | None = None,
) -> Iterator[Snapshot]:
    """Yield the snapshot after each line of a recording or journal. The last is its end state.

    - `path` may be a list of entries instead, each a dictionary as a line holds it.
    - `session_id` picks one of several sessions. The default is the first.
    - `limits` and `extensions` are as for a `SessionStore`. What an extension raises is logged.

    A damaged line is skipped, with a warning in the log.

    The work is done by the thread that iterates, which may be any. Iterating raises
    `RecordingError` for what cannot be read, is not a recording, or has no such session.
    """
    limits = limits or Limits()
    session = Session(extensions)
    player = Player(limits, session, session_id)
    lines: Iterable[Object]
    if isinstance(path, str | bytes | os.PathLike):
        name, lines = os.fsdecode(path), read(path, limits)
    else:
        name = "The list"
        lines = Lines(as_lines(path, name), name, limits)
    for line in player.across_gaps(lines):
        player.take(line)
        while session.faults:
            _log.error("An extension raised.", exc_info=session.faults.pop(0))
        yield session.snapshot()
    if session_id is not None and not player.wire.router.was_found(session_id):
        raise RecordingError(f"{name} has no session {session_id!r}.")


def read(path: str | os.PathLike[str], limits: Limits) -> Iterator[Object]:
    name, is_empty = os.fspath(path), True
    try:
        with open(path, "rb") as file:
            lines = Lines(file, name, limits)
            for line in lines:
                is_empty = False
                yield line
    except OSError as error:
        raise RecordingError(f"Cannot read {name}: {error.strerror}") from error
    if is_empty:
        raise empty_file(name)
    if lines.damage:
        _log.warning(lines.damage)
