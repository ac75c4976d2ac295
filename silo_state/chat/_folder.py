"""A workspace's folder: its journals, whose they are, and the notes that are kept beside them."""

import hashlib
import json
import logging
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from glob import escape
from pathlib import Path
from typing import Any, TypeAlias

from attrs import evolve

from silo_state import (
    Block,
    InstalledAgent,
    JournalSummary,
    RecordingError,
    Transport,
    UsageError,
    from_json,
    to_json,
)
from silo_state._state.frozen import dig, dig_text
from silo_state._store.journal.lines import HEADER
from silo_state._store.journal.listing import summarise
from silo_state._store.journal.writing import open_locked, open_private
from silo_state.chat._user import Attachment

Agents: TypeAlias = Mapping[str, Callable[[], Transport]] | Iterable[InstalledAgent]

_NOTES = ".workspace"
_SUFFIX = ".jsonl"
# `silo-state chat` once made one for each command and folder, and a journal for each window.
_OLD_SUBFOLDER = re.compile("[0-9a-f]{16}")
_LONGEST_UNUSED = 256 * 1024

_log = logging.getLogger("silo_state")


class Folder:
    """A note is replaced whole, and one that cannot be read counts as empty."""

    def __init__(self, path: str | os.PathLike[str], agents: Agents) -> None:
        self.path = Path(os.path.realpath(path))
        self._installed = {} if isinstance(agents, Mapping) else _by_name(agents)
        self.agents: dict[str, Callable[[], Transport]] = (
            dict(agents)
            if isinstance(agents, Mapping)
            else {name: each.transport for name, each in self._installed.items()}
        )
        for name, make in self.agents.items():
            if not (isinstance(name, str) and callable(make)):
                raise UsageError(f"Give the agent {name!r} a function that makes its transport.")
        self._by_digest = {_digest(name): name for name in self.agents}

    def journals(self) -> Iterator[tuple[float, str]]:
        """When each was written, and its path. It raises `OSError` only for the folder itself."""
        with suppress(FileNotFoundError):
            yield from _files_in(os.fspath(self.path), looks_deeper=True)

    def whole(self, journal: str | os.PathLike[str]) -> Path:
        path = Path(journal)
        if not path.is_absolute() and not path.exists():
            path = self.path / path
        path = path.parent.resolve() / path.name
        if self.path not in (path.parent, path.parent.parent) or path.suffix != _SUFFIX:
            raise UsageError(f"{path} is not a conversation of the workspace in {self.path}.")
        return path

    def create(self, agent: str, cwd: str) -> Path:
        """Its name says whose it is, should the note be lost."""
        journal = self.path / f"{time.time_ns()}-{_digest(agent)}{_SUFFIX}"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            _write(_note_of(journal), {"agent": agent, "cwd": cwd})
            with open(journal, "xb", opener=open_private) as file:
                file.write(HEADER)
        except OSError as error:
            raise RecordingError(f"Cannot write in {self.path}: {error.strerror}.") from error
        return journal

    def summary(self, journal: Path) -> JournalSummary:
        found, note = summarise(journal), _read(_note_of(journal))
        noted = dig_text(note, "agent")
        return evolve(
            found,
            agent=noted if noted in self.agents else self._agent_of(found) or noted or found.agent,
            cwd=found.cwd or dig_text(note, "cwd"),
            needs_attention=dig(note, "needs_attention") is True,
        )

    def is_left_over(self, summary: JournalSummary) -> bool:
        """A title does not tell: an agent may name an unused session, and a picture names none."""
        path = summary.path
        if path.parent == self.path or not _OLD_SUBFOLDER.fullmatch(path.parent.name):
            return False
        if path.stat().st_size > _LONGEST_UNUSED or _note_of(path).exists():
            return False
        data = path.read_bytes()
        return b'"session/prompt"' not in data and b'"prompt_queued"' not in data

    def last_open(self) -> Path | None:
        name = dig_text(_read(self.path / _NOTES / "open.json"), "journal")
        return self.path / name if name else None

    def save_open(self, journal: Path | None) -> None:
        name = journal and journal.relative_to(self.path).as_posix()
        _write(self.path / _NOTES / "open.json", {"journal": name})

    def delete(self, journal: Path) -> None:
        try:
            with suppress(FileNotFoundError):
                open_locked(os.fspath(journal), "r+").close()
                journal.unlink()
            for kept_in in (journal.parent, journal.parent / _NOTES):
                for each in kept_in.glob(f"{escape(journal.name)}.*"):
                    each.unlink(missing_ok=True)
        except OSError as error:
            raise RecordingError(f"Cannot delete {journal}: {error.strerror}.") from error

    def _agent_of(self, summary: JournalSummary) -> str | None:
        """No command is saved, since one may hold a key, but a digest of it may be in the path."""
        path = summary.path
        fitting = {
            name: each
            for name, each in self._installed.items()
            if _digest([summary.cwd or "", list(each.command)]) == path.parent.name
        }
        # Two agents may share a command, and differ in their variables.
        named = [name for name, each in fitting.items() if path.stem.endswith(_digest(each.id))]
        if fitting:
            return (named or list(fitting))[0]
        return self._by_digest.get(path.stem[-16:])


class Notes:
    """What the user has left in one conversation, as it is on the disk."""

    def __init__(self, summary: JournalSummary) -> None:
        self.summary = summary
        self.draft = dig_text(_read(_note_of(summary.path)), "draft") or ""
        self._needs_attention = summary.needs_attention
        self.attachments: list[Attachment] = []
        with suppress(TypeError, ValueError, UsageError):
            saved = _read(_note_of(summary.path, "attachments")) or ()
            found = [Attachment(str(name), from_json(block)) for name, block in saved]
            self.attachments = [each for each in found if isinstance(each.block, Block)]

    def save(self, draft: str, needs_attention: bool, attachments: list[Attachment]) -> None:
        """Attachments are apart from the draft, so that typing does not write a picture again."""
        path, whose = self.summary.path, {"agent": self.summary.agent, "cwd": self.summary.cwd}
        if (draft, needs_attention) != (self.draft, self._needs_attention):
            _write(_note_of(path), whose | {"draft": draft, "needs_attention": needs_attention})
            self.draft, self._needs_attention = draft, needs_attention
        if attachments != self.attachments:
            saved = [[name, to_json(block)] for name, block in attachments]
            _write(_note_of(path, "attachments"), saved)
            self.attachments = attachments


def is_free(journal: Path) -> bool:
    try:
        open_locked(os.fspath(journal), "r+").close()
    except OSError:
        return False
    return True


def keep_date(journal: Path, modified: datetime) -> None:
    """Undo what the end of an agent's run did to a conversation's place in the list."""
    with suppress(OSError):
        os.utime(journal, (time.time(), modified.timestamp()))


def _by_name(agents: Iterable[InstalledAgent]) -> dict[str, InstalledAgent]:
    found: dict[str, InstalledAgent] = {}
    for each in agents:
        if not isinstance(each, InstalledAgent):
            raise UsageError("Give what find_agents() returns, or a dictionary of functions.")
        name, number = each.name, 1
        while name in found:
            number += 1
            name = f"{each.name} ({number})"
        found[name] = each
    return found


def _digest(value: object) -> str:
    """Saved conversations are known by these, so they must never change."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _files_in(folder: str, *, looks_deeper: bool) -> Iterator[tuple[float, str]]:
    with os.scandir(folder) as entries:
        for each in entries:
            with suppress(OSError):
                if each.name.endswith(_SUFFIX) and each.is_file():
                    yield each.stat().st_mtime, each.path
                elif looks_deeper and each.is_dir(follow_symlinks=False) and each.name[0] != ".":
                    yield from _files_in(each.path, looks_deeper=False)


def _note_of(journal: Path, kind: str = "note") -> Path:
    return journal.parent / _NOTES / f"{journal.name}.{kind}.json"


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError) as error:
        _log.warning("%s is ignored: %s", path, error)
        return None


def _write(path: Path, data: object) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(json.dumps(data))
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
