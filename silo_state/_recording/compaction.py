"""Replacing a journal with a smaller one, once that has been seen to replay to the same state."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress

from silo_state._errors import RecordingError
from silo_state._limits import DEEPEST_NESTING, Limits
from silo_state._protocol.fields import Object
from silo_state._recording.files import DRAFT_SUFFIX, open_locked, open_private, sync
from silo_state._recording.folding import RULES, Rule, across_summaries
from silo_state._recording.lines import GAP, Lines, empty_file
from silo_state._recording.playthrough import Playthrough

# So that nothing is pruned which some store could read.
_LIMITS = Limits(nesting=DEEPEST_NESTING)


def compact(path: str | os.PathLike[str]) -> int:
    """Rewrite a journal to about the size of what it shows, and return the number of bytes saved.

    The journal replays to the same last snapshot, and a kill leaves a whole journal. Damaged
    lines are kept. Any thread may call this, and is blocked while the file is read a few times. It
    raises `RecordingError` if the file is in use, is not a journal or cannot be rewritten.
    """
    name = os.fsdecode(path)
    total, last_total = 0, None
    try:
        while total != last_total:  # What one rule took out may have kept other lines apart.
            last_total = total
            for rule in RULES:
                total += _apply(rule, name)
    except OSError as error:
        if not total:  # Otherwise it is smaller already, and a store may have opened it since.
            raise RecordingError(f"Cannot compact the journal {name}: {error.strerror}.") from error
    return total


def _apply(rule: Rule, name: str) -> int:
    target = os.path.realpath(name)
    # Always the same name, so that the next compaction clears away what a killed one left.
    draft = target + DRAFT_SUFFIX
    with open_locked(target, "r+") as old:
        before = os.fstat(old.fileno())
        try:
            if not _write_draft(rule, old.fileno(), name, draft):
                _remove(draft)
                return 0
            saved = before.st_size - os.path.getsize(draft)
            os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
            sync(draft)
            if sys.platform == "win32":
                old.close()  # An open file cannot be replaced there, which also guards a store's.
            os.replace(draft, target)
        except BaseException:
            _remove(draft)
            raise
        sync(os.path.dirname(target))
    return saved


def _write_draft(rule: Rule, old: int, name: str, draft: str) -> bool:
    """Return whether there is now a draft that is smaller and means the same."""
    original = _playthrough(old, name)
    edits = across_summaries(rule, original.steps)
    if not edits:
        return False
    _remove(draft)
    with open(draft, "x+b", opener=open_private) as new:
        for number, (_, data, is_damaged) in enumerate(_read(old, name)):
            new.write(data if is_damaged else edits.get(number, data))
        new.flush()
        if new.tell() >= os.fstat(old).st_size:
            return False
        return _playthrough(new.fileno(), name).fingerprints() == original.fingerprints()


def _playthrough(descriptor: int, name: str) -> Playthrough:
    return Playthrough((line for line, _, _ in _read(descriptor, name)), _LIMITS)


def _read(descriptor: int, name: str) -> Iterator[tuple[Object, bytes, bool]]:
    """Each line from the start: parsed, as it is to be copied, and whether it is damaged."""
    is_empty = True
    with open(descriptor, "rb", closefd=False) as reader:
        reader.seek(0)
        for lines, data in Lines(reader, name, _LIMITS).with_bytes():
            is_empty = False
            if any(line is GAP for line in lines):
                for line in lines:  # Its bytes are copied once, just as they are.
                    yield line, data if line is GAP else b"", True
            else:
                yield lines[0], data.removeprefix(BOM_UTF8).strip() + b"\n", False
    if is_empty:
        raise empty_file(name)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
