"""What a terminal would show, a paragraph for each line."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from silo_state.chat._values import Paragraph, Span

_CONTROL = re.compile(
    r"((?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"  # Each may be cut short, as output is live.
    r"|\x1b[]PX^_][^\x07\x1b]*\x07?"
    r"|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x08\x0a-\x1f\x7f-\x9f])"
)
# Control characters but for tab and newline, and those that reverse the direction of text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Python calls these printable, but they leave no ink.
_BLANK_LETTERS = re.compile(r"[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0]")
# Black and white are left to the palette, as one of them would be unreadable.
_HUES = ("", "red", "green", "yellow", "blue", "magenta", "cyan", "")
_COLOURS = {str(base + n): hue for base in (30, 90) for n, hue in enumerate(_HUES)}
_COLOURS |= {"": "", "39": "", "90": "dim"}
_WEIGHTS = {"": "", "22": "", "1": "bold", "2": "dim"}


def visible(text: str) -> str:
    """With each character that would hide or reorder others written as its escape."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in "\t\n" else ascii(c)[1:-1] for c in text)
    return text if text.isascii() else _BLANK_LETTERS.sub(_escape, text)


def harmless(text: str) -> str:
    """As `visible`, for prose, which needs its joiners and its kinds of space."""
    return _UNSAFE.sub(_escape, text.replace("\r\n", "\n"))


def _escape(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


def without_controls(text: str) -> str:
    return "\n".join(_CONTROL.sub("", line) for line in text.split("\n"))


def terminal_lines(lines: Iterable[str]) -> list[Paragraph]:
    found = []
    weight = colour = ""
    for line in lines:
        drawn, weight, colour = _terminal_line(line, weight, colour)
        found.append(drawn)
    return found


@lru_cache(maxsize=512)  # Live output is drawn again each time that it grows.
def _terminal_line(line: str, weight: str, colour: str) -> tuple[Paragraph, str, str]:
    """The line, and the weight and colour that it leaves for the next."""
    cells: list[tuple[tuple[str, str], str]] = []
    column = 0
    parts = _CONTROL.split(line)
    for position, part in enumerate(parts):
        if position % 2 == 0:
            letters = part if len(parts) > 1 else [part]
            cells[column : column + len(part)] = [((weight, colour), c) for c in letters]
            column += len(part)
        elif part in "\r\b":
            column = max(0, column - 1) if part == "\b" else 0
        elif part in ("\x1b[G", "\x1b[0G", "\x1b[1G"):
            column = 0
        elif part in ("\x1b[K", "\x1b[0K"):
            del cells[column:]
        elif part == "\x1b[2K":
            cells, column = [], 0
        elif part.startswith("\x1b[") and part.endswith("m"):
            weight, colour = _restyled(part[2:-1], weight, colour)
    spans = [
        Span("".join(map(itemgetter(1), run)), tuple(filter(None, dict.fromkeys(look))))
        for look, run in groupby(cells, itemgetter(0))
    ]
    return Paragraph("code", tuple(spans)), weight, colour


def _restyled(parameters: str, weight: str, colour: str) -> tuple[str, str]:
    codes = (each.lstrip("0") for each in parameters.split(";"))
    for code in codes:
        if code in ("38", "48", "58"):  # The numbers after these are a colour's, and no codes.
            numbers = [next(codes, "") for _ in range(1 if next(codes, "") == "5" else 3)]
            if code == "38":
                basic = {str(n): _HUES[n % 8] for n in range(16)}
                colour = basic.get(";".join(numbers), "")
        else:
            weight, colour = _WEIGHTS.get(code, weight), _COLOURS.get(code, colour)
    return weight, colour
