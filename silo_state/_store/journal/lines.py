"""Reading the format. A line of an unknown kind is skipped, and a damaged one leaves a gap."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from silo_state._acp.fields import Object
from silo_state._acp.jsonrpc import excerpt, has_more_values, parse_line, serialise
from silo_state._state.errors import RecordingError
from silo_state._state.settings import Limits

FORMAT = "silo-state-journal"
VERSION = 1
DRAFT_SUFFIX = ".compacting"  # A file that has it is not yet a journal.
HEADER = serialise({"t": 0, "from": "local", "format": FORMAT, "version": VERSION}) + b"\n"
CHECKPOINT = b'{"from":"local","event":"checkpoint"'  # How such a line begins.
FILES_READ = {"from": "local", "event": "files_read"}
# It stands for what could not be read, and is told from any other line by identity.
GAP: Object = {}

_SENDERS = ("client", "agent", "local")
# What a line adds to its message: `t`, `from` and `key` with their values, `message`, and itself.
_WRAPPING_VALUES = 8
_HEAD_LENGTH = 200
# A block of stray bytes holds a few line ends. Past this many, it is another kind of file.
_MOST_STRAY_LINES = 100
_SENDER = re.compile(r'"from"\s*:\s*"(client|agent|local)"')
_MESSAGE = re.compile(r'"message"\s*:')


def as_lines(entries: object, name: str) -> list[bytes]:
    """A list of entries as a file would hold them, so that it is read under the same rules."""
    shape = '{"from": "agent", "message": {...}}'
    if not isinstance(entries, list | tuple) or not entries:
        cause = f"Give a path, or a list of one or more entries such as {shape}"
        raise RecordingError(f"{cause}; not {excerpt(repr(entries))}.")
    lines = []
    for number, entry in enumerate(entries, 1):
        try:
            lines.append(serialise(entry) + b"\n")
        except (TypeError, ValueError, RecursionError) as error:
            raise RecordingError(f"{name}, line {number}: this is not JSON: {error}") from None
        if not _is_entry(entry):
            cause = f"expected an entry such as {shape}, not {excerpt(lines[-1].decode())}"
            raise RecordingError(f"{name}, line {number}: {cause}")
    return lines


def empty_file(name: str) -> RecordingError:
    return RecordingError(f"{name}, line 1: this is not a recording: the file is empty")


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, Mapping):
        return False
    if entry.get("from") in ("agent", "client"):
        return "message" in entry or "text" in entry
    return entry.get("from") == "local" or "format" in entry


def _unparsed(text: str) -> Object:
    """A line of too many values, with its message as text for the wire to drop as it does live."""
    sender, message = (each.search(text, 0, _HEAD_LENGTH) for each in (_SENDER, _MESSAGE))
    if sender is None:
        return {}
    return {
        "from": "client" if sender[1] == "client" else "agent",
        "text": text[message.end() : -1] if message else text,
    }


def _is_text(data: bytes) -> bool:
    return not {"\0", "\ufffd"} & set(data[:_HEAD_LENGTH].decode(errors="replace"))


def _start_of(text: str) -> str:
    return repr(excerpt(re.sub("\0+", "\0", text[: 2 * _HEAD_LENGTH])))


class _UnreadableError(Exception):
    """Its text is the cause."""


class Lines:
    """The lines of a file as objects, with `GAP` for what is damaged.

    A line that cannot be read is taken for damage only if another shows this to be a recording.
    """

    def __init__(self, file: Iterable[bytes], name: str, limits: Limits) -> None:
        self._file = file
        self._name = name
        self._nesting = limits.nesting
        self._values = limits.values + _WRAPPING_VALUES
        self._damaged_lines = 0
        self._first_fault = ""

    @property
    def damage(self) -> str | None:
        """What to tell the user, once the lines have been read."""
        if not self._damaged_lines:
            return None
        count = (
            "1 damaged line"
            if self._damaged_lines == 1
            else f"{self._damaged_lines:,} damaged lines"
        )
        return f"Skipped {count}, and read the rest. {self._first_fault}"

    def __iter__(self) -> Iterator[Object]:
        for lines, _ in self.with_bytes():
            yield from lines

    def with_bytes(self) -> Iterator[tuple[list[Object], bytes]]:
        """What each line of the file holds, and its bytes. Only a damaged one holds several."""
        first_number = allowance = 0
        has_sender = has_entry = False
        for number, data in enumerate(self._file, 1):
            if number == 1 and HEADER.startswith(data) and b"}" not in data:
                return  # The first write was torn, so there is nothing to lose.
            try:
                lines = self._parse(data)
            except _UnreadableError as error:
                if data.startswith(CHECKPOINT) and b"\0" not in data and data.count(b'"from"') == 1:
                    continue  # It only repeated the other lines, and has taken none with it.
                if not self._damaged_lines:
                    self._first_fault = str(self._error(number, str(error)))
                    allowance = 1 if _is_text(data) else _MOST_STRAY_LINES
                self._damaged_lines += 1
                if not has_entry and self._damaged_lines > allowance:
                    break
                lines = self._salvage(data)
            for line in lines:
                if "format" in line and not has_sender:
                    self._check_header(line, number)
                has_sender = has_sender or line.get("from") in _SENDERS or "format" in line
                has_entry = has_entry or _is_entry(line)
            if lines:
                first_number = first_number or number
                yield lines, data
        if self._damaged_lines and not has_entry:
            raise RecordingError(self._first_fault)
        if first_number and not has_sender:
            cause = 'no line has a "from" key of "client" or "agent"'
            raise self._error(first_number, f"this is not a recording: {cause}")

    def _parse(self, data: bytes) -> list[Object]:
        try:
            text = data.decode("utf-8-sig").strip()
            if not text:
                return []
            if len(text) > self._values and has_more_values(text, self._values):
                if not data.endswith(b"\n"):  # Unparsed, it cannot be told from a torn line.
                    raise _UnreadableError("this has too many values, and no end")
                return [_unparsed(text)]
            # One level more than a message, which a line wraps.
            line = parse_line(text, self._nesting + 1)
        except UnicodeDecodeError:
            raise _UnreadableError("this is not UTF-8 text; save the file as UTF-8") from None
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise _UnreadableError(f"this is not JSON ({cause}): {_start_of(text)}") from None
        if type(line) is not dict:
            raise _UnreadableError(f"expected a JSON object, not {_start_of(text)}")
        return [line]

    def _salvage(self, data: bytes) -> list[Object]:
        """A zeroed block takes line ends with it, so a whole line may stand on either side."""
        if b"\0" not in data:
            return [GAP]
        before, after = data.partition(b"\0")[0], data.rpartition(b"\0")[2]
        return [*self._entries_in(before), GAP, *self._entries_in(after)]

    def _entries_in(self, data: bytes) -> list[Object]:
        with suppress(_UnreadableError):
            return [line for line in self._parse(data) if _is_entry(line)]
        return []

    def _check_header(self, line: Object, number: int) -> None:
        version = line.get("version")
        if line["format"] != FORMAT:
            raise self._error(number, f"the format is {line['format']!r}, not {FORMAT!r}")
        if type(version) is not int or version < 1:
            raise self._error(number, f"the format's version is {version!r}, not a number from 1")
        if version > VERSION:
            raise self._error(
                number,
                f"the format's version is {version!r}, and this release reads up to {VERSION}; "
                "upgrade silo_state to open it",
            )

    def _error(self, number: int, cause: str) -> RecordingError:
        return RecordingError(f"{self._name}, line {number}: {cause}")
