"""Where `silo-state chat` keeps its conversations, and opening one with its agent."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path

from attrs import frozen

from silo_state import InstalledAgent, RecordingError, SessionStore, compact, list_journals

_WORTH_COMPACTING = 2**20


@frozen
class Opened:
    agent: InstalledAgent
    folder: str
    journal: Path | None
    store: SessionStore
    note: str
    """What to tell the user, if this is not quite what was asked for."""


@frozen
class Earlier:
    agent: InstalledAgent
    folder: str
    path: Path
    title: str | None
    modified: datetime


def earlier(agents: Sequence[InstalledAgent]) -> list[Earlier]:
    """The conversations with these agents in any folder, newest first."""
    found: list[Earlier] = []
    for kept_in in _root().glob("*/"):
        with suppress(RecordingError):  # One that cannot be read hides no other.
            found += _earlier_in(kept_in, agents)
    return sorted(found, key=lambda each: each.modified, reverse=True)


def last_or_new(agent: InstalledAgent, folder: str, *, is_new: bool) -> Opened:
    """On the last journal, or else a new one, or else none."""
    note, kept_in = "", _kept_in(agent, folder)
    try:
        kept_in.mkdir(mode=0o700, parents=True, exist_ok=True)
        if last := None if is_new else _last_conversation(kept_in):
            try:
                return reopen(agent, folder, last)
            except RecordingError as error:  # Most likely another window has it.
                note = f"This is a new conversation. {error}"
        return _open(agent, folder, kept_in / f"{time.time_ns()}-{_digest(agent.id)}.jsonl", note)
    except (OSError, RecordingError) as error:
        return _open(agent, folder, None, f"This conversation is not saved. {error}")


def reopen(agent: InstalledAgent, folder: str, journal: Path) -> Opened:
    _compact_if_grown(journal)
    opened = _open(agent, folder, journal)
    opened.store.ready.add_done_callback(lambda _: _replace_if_unused(opened.store))
    return opened


def _open(agent: InstalledAgent, folder: str, journal: Path | None, note: str = "") -> Opened:
    store = SessionStore(agent.transport(), cwd=folder, journal=journal, terminal_auth=True)
    return Opened(agent, folder, journal, store, note)


def _root() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "silo-state-panel")


def _kept_in(agent: InstalledAgent, folder: str) -> Path:
    """Saved conversations are found by this name, so it must never change."""
    return _root() / _digest([folder, list(agent.command)])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _earlier_in(kept_in: Path, agents: Sequence[InstalledAgent]) -> Iterator[Earlier]:
    """No command is saved, since one may hold a key. Its agent is the one that would save here."""
    for journal in list_journals(kept_in):
        folder = journal.cwd or ""
        fitting = [each for each in agents if _kept_in(each, folder) == kept_in]
        # Two agents may share a command, and differ in their variables.
        named = [each for each in fitting if journal.path.stem.endswith(_digest(each.id))]
        if fitting and _was_prompted(journal.path):
            agent = (named or fitting)[0]
            yield Earlier(agent, folder, journal.path, journal.title, journal.modified)


def _last_conversation(kept_in: Path) -> Path | None:
    """The newest journal with a prompt in it, since even an unused window writes to its own."""
    newest_first = [each.path for each in list_journals(kept_in)]
    used = filter(_was_prompted, newest_first)
    return next(chain(used, newest_first), None)


def _was_prompted(journal: Path) -> bool:
    """A title does not tell: an agent may name an unused session, and a picture names none."""
    with suppress(OSError), journal.open("rb") as lines:
        return any(b'"session/prompt"' in line or b'"prompt_queued"' in line for line in lines)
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
