"""What an agent has seen of each file, and so whether it may replace one."""

from hashlib import sha256
from pathlib import Path

from attrs import evolve, frozen

from silo_state.hosts import _lines

_MOST_FILES = 10_000


@frozen
class Contents:
    """A file at one moment. With no text and no error, it is missing."""

    saved: str | None
    unsaved: str | None
    error: OSError | ValueError | None = None  # Why it cannot be read.

    @property
    def text(self) -> str | None:
        return self.saved if self.unsaved is None else self.unsaved


@frozen
class Sight:
    """Digests of a file's texts, since its time and size can stay the same through a save."""

    text: bytes | None
    saved: bytes | None
    lines: int  # A bit for each line that was served.

    @classmethod
    def of(cls, contents: Contents, lines: range) -> "Sight":
        bits = ((1 << len(lines)) - 1) << lines.start
        return cls(_digest(contents.text), _digest(contents.saved), bits)


class Seen:
    """A session's memory. Each of its workers sees for itself, and `None` is the agent."""

    def __init__(self) -> None:
        self._sights: dict[tuple[str | None, Path], Sight] = {}
        self._has_forgotten = False

    def note_read(self, worker: str | None, path: Path, sight: Sight) -> None:
        earlier = self._sights.pop((worker, path), None)
        if earlier and earlier.text == sight.text:
            sight = evolve(sight, lines=earlier.lines | sight.lines)
        self._sights[worker, path] = sight
        if len(self._sights) > _MOST_FILES:
            del self._sights[next(iter(self._sights))]
            self._has_forgotten = True

    def note_write(self, worker: str | None, path: Path, sight: Sight) -> None:
        if self._sights:  # An agent that reads by itself could never catch up with a save.
            self.note_read(worker, path, sight)

    def check(self, worker: str | None, path: Path, now: Contents, new: str) -> None:
        """Raise `ValueError` if writing `new` would replace what the worker has not seen."""
        if now.error and self._sights:
            raise ValueError(f"{path} was not replaced, since you cannot read it: {now.error}")
        if objection := self._objection(worker, path, now, _lines.plain(new)):
            raise ValueError(f"{path} {objection}. Nothing was written. Read it again, whole.")

    def _objection(self, worker: str | None, path: Path, now: Contents, new: str) -> str | None:
        text, saved = _digest(now.text), _digest(now.saved)
        if text == saved == _digest(new):
            return None
        # A worker may have been handed the text that its parent read.
        sight = self._sights.get((worker, path)) or self._sights.get((None, path))
        if sight is None:
            if text != saved:
                return "has unsaved changes in the user's editor"
            return "has not been read lately" if self._has_forgotten and saved else None
        if text != sight.text or saved not in (sight.saved, sight.text):
            return "has changed since you read it"
        if not _keeps_unseen_lines(_lines.plain(now.text or ""), new, sight.lines):
            return "has lines that you have not read, which this would change"
        return None


def _keeps_unseen_lines(old: str, new: str, seen: int) -> bool:
    """Whether the texts differ only within the first run of lines that were seen."""
    lines, bits = _lines.split(old), f"0{seen:b}"[::-1]
    start = max(bits.find("1"), 0)
    head, tail = "".join(lines[:start]), "".join(lines[bits.index("0", start) :])
    return new.startswith(head) and new[len(head) :].endswith(tail)


def _digest(text: str | None) -> bytes | None:
    return None if text is None else sha256(_lines.plain(text).encode()).digest()
