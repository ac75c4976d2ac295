"""Text and a terminal's output, written so that no part can hide or move another."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from unicodedata import bidirectional

from attrs import evolve

from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state.chat._values import GOES_ON, Paragraph, Span

# Deep indentation is no padding. A tab counts as four columns.
_WIDEST_SPACE = 40
_SPACE = re.compile(r"[ \t]{11,}")
_PADDING = " " * (_WIDEST_SPACE + 1)
_MOST_BLANK_LINES = 2
# A toolkit takes a time to wrap a paragraph that is quadratic in its length.
_LONGEST_PIECE = 500
_LEFT_TO_RIGHT_MARK = "\u200e"
_PROSE = ("text", "heading")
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


def _literal(text: str) -> str:
    """A command or a path. Each right-to-left word is fenced, so it cannot swap with the next."""
    text = visible(text)
    if text.isascii():
        return text
    parts = []
    for is_right_to_left, letters in groupby(text, _is_right_to_left):
        fence = _LEFT_TO_RIGHT_MARK if is_right_to_left else ""
        parts += [fence, *letters, fence]
    return "".join(parts)


def _is_right_to_left(letter: str) -> bool:
    return bidirectional(letter) in ("R", "AL", "AN")


def legible(paragraphs: Iterable[Paragraph], say: Translator) -> list[Paragraph]:
    """With a mark for each run of padding. Prose keeps its own direction, and the rest does not."""
    found = []
    for is_blank, group in groupby(paragraphs, _is_blank):
        run = list(group)
        if is_blank and len(run) > _MOST_BLANK_LINES:
            mark = _mark(say.counted("{count} blank line", "{count} blank lines", len(run)))
            found.append(evolve(run[0], spans=(mark,)))
        else:
            found += [_legible_paragraph(each, say) for each in run]
    return found


def legible_text(text: str, say: Translator, kind: str = "text") -> str:
    """As `legible` would write it in paragraphs of that `kind`."""
    lines = [Paragraph(kind, (Span(each),)) for each in text.split("\n")]
    return "\n".join(each.text for each in legible(lines, say))


def literal_text(text: str, say: Translator = ENGLISH) -> str:
    """For a title or an option's name, which often quotes the command."""
    return legible_text(text, say, "code")


def literal_line(text: str, say: Translator = ENGLISH) -> str:
    """A line break may part two commands, so it must not pass for a space."""
    return literal_text(text, say).replace("\n", r"\n")


def in_pieces(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    """A very long line goes on in further paragraphs, each of which begins with a sign."""
    for paragraph in paragraphs:
        if len(paragraph.text) <= _LONGEST_PIECE:
            yield paragraph
            continue
        spans: list[Span] = []
        room = _LONGEST_PIECE
        for span in paragraph.spans:
            start = 0
            while len(span.text) - start > room:
                spans.append(evolve(span, text=span.text[start : start + room]))
                yield evolve(paragraph, spans=tuple(spans))
                paragraph = evolve(paragraph, gap=False, marker="")
                spans, start, room = [GOES_ON], start + room, _LONGEST_PIECE
                if _LEFT_TO_RIGHT_MARK in span.text[start : start + room]:
                    spans.append(Span(_LEFT_TO_RIGHT_MARK))  # The cut may be inside a fence.
            spans.append(evolve(span, text=span.text[start:]))
            room -= len(span.text) - start
        yield evolve(paragraph, spans=tuple(spans))


def _legible_paragraph(paragraph: Paragraph, say: Translator) -> Paragraph:
    text = paragraph.text
    if text.isascii() and text.isprintable() and _PADDING not in text and not paragraph.cells:
        return paragraph  # As nearly every line of a large file is.

    def rewritten(spans: tuple[Span, ...], is_prose: bool) -> tuple[Span, ...]:
        return tuple(
            evolve(part, text=harmless(part.text))
            if is_prose and "code" not in part.styles
            else evolve(part, text=_literal(part.text))
            for span in spans
            for part in _unpadded(span, say)
        )

    cells = tuple(tuple(rewritten(cell, True) for cell in row) for row in paragraph.cells)
    spans = rewritten(paragraph.spans, paragraph.kind in _PROSE)
    return evolve(paragraph, spans=spans, cells=cells)


def _unpadded(span: Span, say: Translator) -> Iterator[Span]:
    start = 0
    for space in _SPACE.finditer(span.text):
        spaces, tabs = space[0].count(" "), space[0].count("\t")
        if spaces + 4 * tabs > _WIDEST_SPACE:
            yield evolve(span, text=span.text[start : space.start()])
            yield _mark(_padding(spaces, tabs, say))
            start = space.end()
    yield evolve(span, text=span.text[start:])


def _padding(spaces: int, tabs: int, say: Translator) -> str:
    said_spaces = say.counted("{count} space", "{count} spaces", spaces)
    said_tabs = say.counted("{count} tab", "{count} tabs", tabs)
    if spaces and tabs:
        return say("{spaces} and {tabs}", spaces=said_spaces, tabs=said_tabs)
    return said_tabs if tabs else said_spaces


def _is_blank(paragraph: Paragraph) -> bool:
    is_line = paragraph.kind in ("text", "code") and not paragraph.marker
    return is_line and not paragraph.text.strip(" \t")


def _mark(words: str) -> Span:
    return Span(f"«{words}»", ("yellow",))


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
