"""Text that the user must judge, written so that no part of it can hide or move another."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from unicodedata import bidirectional

from attrs import evolve

from silo_state._phrases import ENGLISH, Translator
from silo_state.chat._output import harmless, visible
from silo_state.chat._values import Paragraph, Span

# Deep indentation is no padding. A tab counts as four columns.
_WIDEST_SPACE = 40
_SPACE = re.compile(r"[ \t]{11,}")
_PADDING = " " * (_WIDEST_SPACE + 1)
_MOST_BLANK_LINES = 2
# A toolkit takes a time to wrap a paragraph that is quadratic in its length.
_LONGEST_PIECE = 500
GOES_ON = Span("↪", ("yellow",))
_LEFT_TO_RIGHT_MARK = "\u200e"
_PROSE = ("text", "heading")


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
            found.append(evolve(run[0], spans=(_mark(say("{count} blank lines", count=len(run))),)))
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
    counts = []
    if spaces:
        counts.append(say("1 space") if spaces == 1 else say("{count} spaces", count=spaces))
    if tabs:
        counts.append(say("1 tab") if tabs == 1 else say("{count} tabs", count=tabs))
    if spaces and tabs:
        return say("{spaces} and {tabs}", spaces=counts[0], tabs=counts[1])
    return counts[0]


def _is_blank(paragraph: Paragraph) -> bool:
    is_line = paragraph.kind in ("text", "code") and not paragraph.marker
    return is_line and not paragraph.text.strip(" \t")


def _mark(words: str) -> Span:
    return Span(f"«{words}»", ("yellow",))
