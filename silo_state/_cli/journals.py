"""Finding the last conversation with an agent in a folder."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from silo_state import RecordingError, SessionStore, compact

_WORTH_COMPACTING = 2**20


def folder_for(command: Sequence[str], cwd: str) -> Path:
    """Saved conversations are found by this name, so it must never change."""
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    name = hashlib.sha256(ascii([cwd, list(command)]).encode()).hexdigest()[:16]
    return Path(state, "silo-state-panel", name)


def reopen(
    open_store: Callable[[Path | None], SessionStore], folder: Path, *, is_new: bool
) -> tuple[SessionStore, str]:
    """A store on the last journal, or else a new one, or else none; and what to tell the user."""
    note = ""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        last = None if is_new else _last_conversation(folder)
        if last:
            _compact_if_grown(last)
            try:
                store = open_store(last)
            except RecordingError as error:  # Most likely another window has it.
                note = f"This is a new conversation. {error}"
            else:
                store.ready.add_done_callback(lambda _: _replace_if_unused(store))
                return store, note
        return open_store(folder / f"{time.time_ns()}.jsonl"), note
    except (OSError, RecordingError) as error:
        return open_store(None), f"This conversation is not saved. {error}"


def _last_conversation(folder: Path) -> Path | None:
    """The newest journal with a prompt in it, since even an unused window writes to its own."""
    newest_first = sorted(folder.glob("*.jsonl"), key=os.path.getmtime, reverse=True)
    used = filter(_was_prompted, newest_first)
    return next(chain(used, newest_first), None)


def _was_prompted(journal: Path) -> bool:
    with suppress(OSError), journal.open("rb") as lines:
        return any(b'"session/prompt"' in line for line in lines)
    return True  # Opening it will tell the user what is wrong.


def _compact_if_grown(journal: Path) -> None:
    """Only once it has doubled, so that one which cannot shrink does not slow every start."""
    note, last_size = journal.with_suffix(".size"), 0
    with suppress(OSError, ValueError):
        last_size = int(note.read_bytes())
    with suppress(Exception):  # Whatever went wrong, the journal is whole and can be opened.
        if journal.stat().st_size >= max(_WORTH_COMPACTING, 2 * last_size):
            compact(journal)
            note.write_bytes(b"%d" % journal.stat().st_size)


def _replace_if_unused(store: SessionStore) -> None:
    """Agents do not keep a session that was never prompted, and nothing is lost with it."""
    snapshot = store.snapshot
    is_unused = snapshot.session_id and not snapshot.transcript
    if is_unused and snapshot.status == "disconnected" and store.connection.agent:
        store.new_session()
