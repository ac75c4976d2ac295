"""Lines that hold a journal's state so far, so that opening it need not replay all the others.

The others stay the truth. A checkpoint ends with a checksum of the whole file up to there, so it
is used only while it is whole, and while the lines that it was made from are as they were.
"""

import json
import zlib
from itertools import chain
from mmap import ACCESS_READ, mmap
from typing import BinaryIO

from silo_state._acp.fields import Object
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state.frozen import NO_JSON
from silo_state._state.queries import has_ended
from silo_state._state.reducers.rows import with_ledger
from silo_state._state.settings import Limits
from silo_state._state.value import replace
from silo_state._state.views.packs import Pack, Packer, Packs, layout
from silo_state._store.journal.lines import CHECKPOINT, FILES_READ, HEADER, Lines
from silo_state._store.journal.replay import Player, across_gaps
from silo_state._version import VERSION

# How many bytes of lines call for one: when a turn has ended, and at any other time.
_AFTER_A_TURN, _AT_ANY_TIME = 64 * 1024, 256 * 1024
# So long a text, such as a picture's, is not stored again if a line has it.
_QUOTED = 16 * 1024
_CHECKSUM = b',"crc":'


class Checkpoints:
    """The chain of them in one open file. Each adds what has changed since the one before."""

    def __init__(self, file: BinaryIO, name: str, limits: Limits) -> None:
        # What the lines show beside the state, and so a checkpoint must keep.
        self.damage: str | None = None
        self.has_read_files = False
        self.has_run = False  # Whether the file holds more than its header.
        # Where the lines begin that no checkpoint covers.
        self.end = 0
        self.file, self._name, self._limits = file, name, limits
        self._made_by = [VERSION, layout(), limits.nesting, limits.values]
        self._packer = Packer(Packs([]))
        self._is_of_use = True
        self._last: int | None = None
        self._checksum = self._checked = 0

    def play(self, session: Session, *, is_trusted: bool = False) -> Wire | None:
        """Fold the whole file into `session`. Give the wire that did, unless it is empty."""
        player, is_empty = Player(self._limits, session), True
        with open(self.file.fileno(), "rb", closefd=False) as file:
            # An extension's state is the app's own, and only the lines can give it.
            self._is_of_use = not session.extensions
            rest = self._resume(player, file, is_trusted) if self._is_of_use else None
            self.has_run = rest is not None
            file.seek(0)
            every_line = Lines(file, self._name, self._limits)
            for line in across_gaps(every_line if rest is None else rest, player):
                is_empty = False
                self.has_run |= "format" not in line
                player.take(line)
                self.has_read_files |= line.get("event") == FILES_READ["event"]
        self.damage = self.damage or every_line.damage
        return None if is_empty else player.wire

    def is_due(self, size: int, *, has_turn_ended: bool = True) -> bool:
        """A row that keeps growing is written again each time, so a long one puts the next off."""
        last_length = self.end - (self._last or 0)
        least = _AFTER_A_TURN if has_turn_ended else _AT_ANY_TIME
        return self._is_of_use and size - self.end > max(least, 2 * last_length)

    def line_for(self, session: Session, wire: Wire) -> bytes:
        """The next one, for the end of the file as it is now; nothing if this is no time for it."""
        if has_ended(session.state):  # No answer will come to the calls that were left open.
            version, wire = wire.version, Wire(self._limits)
            wire.version = version
        if (progress := wire.progress_of(session)) is None:
            return b""
        session.snapshot()  # It may still be joining text.
        bare = with_ledger(replace(session.state, extensions=NO_JSON), secrets=None)
        held = bare, progress, self.damage, self.has_read_files
        places: dict[bytes, list[int]] = {}
        with mmap(self.file.fileno(), 0, access=ACCESS_READ) as file:

            def is_in_a_line(text: str) -> bool:
                if len(text) < _QUOTED or (at := file.find(text.encode(), self.end)) < 0:
                    return False
                places[text.encode()] = [at, at + len(text)]
                return True

            state, packs = self._packer.pack(held, is_in_a_line)
            start = len(file)
            checksum = _checksum(file, self._checked, start, self._checksum)
        listed = [each if isinstance(each, str) else places[each] for each in packs]
        fields = {"made_by": self._made_by, "previous": self._last, "packs": listed, "state": state}
        body = CHECKPOINT + b"," + json.dumps(fields, separators=(",", ":")).encode()[1:-1]
        self._checksum, self._checked = zlib.crc32(body, checksum), start + len(body)
        line = b"%b%b%d}\n" % (body, _CHECKSUM, self._checksum)
        self._last, self.end = start, start + len(line)
        return line

    def _resume(self, player: Player, file: BinaryIO, is_trusted: bool) -> list[Object] | None:
        """Take up the last one, if it can be used, and give the lines that follow it."""
        try:
            with mmap(self.file.fileno(), 0, access=ACCESS_READ) as whole:
                start = whole.rfind(b"\n" + CHECKPOINT) + 1
                line, end = _line_at(whole, start)
                if not start or line["made_by"] != self._made_by:
                    return None
                checked = whole.rfind(_CHECKSUM, start, end)
                if not is_trusted and _checksum(whole, 0, checked, 0) != line["crc"]:
                    return None
                packs = Packs(_packs_up_to(whole, line))
            state, progress, damage, has_read_files = packs.read(line["state"])
        except (ValueError, LookupError, TypeError, OSError, RecursionError, zlib.error):
            return None
        file.seek(end)
        following = Lines(chain([HEADER], file), self._name, self._limits)
        rest = list(following)
        if following.damage:  # What to make of that may depend on any line before it.
            return None
        self._packer, self._last, self.end = Packer(packs), start, end
        self._checksum, self._checked = line["crc"], checked
        self.damage, self.has_read_files, player.has_gap = damage, has_read_files, bool(damage)
        session = player.session
        session.state = with_ledger(state, secrets=session.state._ledger.secrets)  # noqa: SLF001
        player.wire.go_on_from(session, progress)
        return rest


def _line_at(file: mmap, start: int) -> tuple[Object, int]:
    end = file.find(b"\n", start) + 1
    return json.loads(file[start:end]), end


def _packs_up_to(file: mmap, line: Object) -> list[Pack]:
    lines, start = [line], len(file)
    while line["previous"] is not None and 0 < line["previous"] < start:
        start = line["previous"]
        lines.append(line := _line_at(file, start)[0])
    listed = (pack for each in reversed(lines) for pack in each["packs"])
    return [each if isinstance(each, str) else file[each[0] : each[1]] for each in listed]


def _checksum(file: mmap, start: int, end: int, so_far: int) -> int:
    with memoryview(file) as whole:
        return zlib.crc32(whole[start:end], so_far)


def blank_from(descriptor: int, position: int) -> None:
    """Make blank lines of those that come after `position`, since they hold what must not stay."""
    with mmap(descriptor, 0) as file:
        while position := file.find(b"\n" + CHECKPOINT, position) + 1:
            end = file.find(b"\n", position)
            file[position:end] = b" " * (end - position)
