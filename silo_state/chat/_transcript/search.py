"""Finding text in a transcript by an outline of each row, and marking one match."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from attrs import define, evolve, field

from silo_state import Message, Row, Snapshot, TextBlock
from silo_state._state.views.phrases import Translator
from silo_state.chat._text.markdown import without_markup
from silo_state.chat._transcript import rows
from silo_state.chat._transcript.feed import CallLater
from silo_state.chat._transcript.folds import Drawing, Outline, as_outline, rows_of
from silo_state.chat._transcript.rows import Additions
from silo_state.chat._values import Paragraph, Span


@define
class Mark:
    """The match of `sought` that has `skipped` others before it, from paragraph `start` on.

    Its methods give the paragraphs to replace, by their place in the row.
    """

    row: int
    sought: str
    start: int
    skipped: int
    serial: int
    opened: frozenset[str] = frozenset()  # The parts of the row that must be open.
    _unmarked: dict[int, Paragraph] = field(factory=dict, init=False)

    def draw(self, paragraphs: Sequence[Paragraph], end: int) -> dict[int, Paragraph]:
        """Where markup hides that match, the nearest is marked, or else only the row is shown."""
        if not end or self.erase(paragraphs):
            return {}
        at, extent = min(self.start, end - 1), range(0)
        left = self.skipped + 1
        for position in range(self.start, end):
            if extents := _extents(as_outline(paragraphs[position]).words, self.sought, left):
                at, extent, left = position, extents[-1], left - len(extents)
            if not left:
                break
        self._unmarked = {at: paragraphs[at]}
        return {at: _marked(paragraphs[at], extent, self.serial)}

    def erase(self, paragraphs: Sequence[Paragraph]) -> dict[int, Paragraph]:
        return {at: plain for at, plain in self._unmarked.items() if _is_marked(paragraphs, at)}


def _is_marked(paragraphs: Sequence[Paragraph], at: int) -> bool:
    return at < len(paragraphs) and bool(paragraphs[at].found)


def _extents(text: str, sought: str, most: int) -> list[range]:
    """Folding the case can lengthen a text, as ß becomes ss."""
    *before, _ = text.casefold().split(sought, most)
    if not before:
        return []
    letter_ends = list(accumulate(len(letter.casefold()) for letter in text))
    return [
        range(bisect_right(letter_ends, end - len(sought)), bisect_left(letter_ends, end) + 1)
        for end in accumulate(len(each) + len(sought) for each in before)
    ]


def _marked(paragraph: Paragraph, extent: range, serial: int) -> Paragraph:
    passed = 0

    def cut(spans: Iterable[Span]) -> tuple[Span, ...]:
        nonlocal passed
        pieces = []
        for span in spans:
            start, end = max(0, extent.start - passed), max(0, extent.stop - passed)
            pieces += [
                evolve(span, text=span.text[:start]),
                Span(span.text[start:end], (*span.styles, "found"), span.action),
                evolve(span, text=span.text[end:]),
            ]
            passed += len(span.text)
        return tuple(each for each in pieces if each.text)

    if paragraph.cells:
        cells = tuple(tuple(map(cut, row)) for row in paragraph.cells)
        return evolve(paragraph, cells=cells, found=serial)
    return evolve(paragraph, spans=cut(paragraph.spans), found=serial)


_OPEN_ROW = frozenset({""})
# How much is read in one turn of an event loop, in characters, and what a row counts as.
_SLICE, _ROW = 50_000, 1000


class _ReadRow(NamedTuple):
    row: Row
    words: str


class Search:
    """`worker` is the one whose transcript is searched, or `None` for the session's own."""

    def __init__(self, additions: Additions, say: Translator) -> None:
        self._say = say
        self.count = self._number = self._serial = 0
        self._additions = additions
        self._read: dict[int, _ReadRow] = {}
        self._reading: Iterator[int] | None = None
        self._sought = ""

    @property
    def summary(self) -> str:
        if not self._sought:
            return ""
        if not self.count:
            return self._say("No matches")
        return self._say("{number} of {total}", number=self._number + 1, total=self.count)

    def read_ahead(
        self, snapshot: Snapshot, worker: str | None, later: CallLater, then: Callable[[], object]
    ) -> None:
        """Read the rows a slice at a time. A later search takes the place of this one."""
        self._reading = reading = self._read_rows(snapshot, worker)

        def read_slice() -> None:
            if self._reading is not reading:
                return
            if any(size > _SLICE for size in accumulate(reading)):
                later(read_slice)
            else:
                then()

        read_slice()

    def step(
        self, snapshot: Snapshot, worker: str | None, text: str, *, backwards: bool
    ) -> Mark | None:
        self._reading = None
        sought, counts = text.casefold(), []
        if sought:
            for _ in self._read_rows(snapshot, worker):
                pass
            indexes = range(len(rows_of(snapshot, worker)))
            counts = [self._read[index].words.count(sought) for index in indexes]
        if sought == self._sought and self.count:
            self._number += -1 if backwards else 1
        else:
            self._number = -1 if backwards else 0
        self._sought, self.count = sought, sum(counts)
        if not self.count:
            return None
        self._number %= self.count
        return self._mark(snapshot, *_locate(self._number, counts))

    def _read_rows(self, snapshot: Snapshot, worker: str | None) -> Iterator[int]:
        """Note the words of each row that has changed, and give what that cost, in characters."""
        for index, row in enumerate(rows_of(snapshot, worker)):
            if index not in self._read or self._read[index].row is not row:
                words = "\0".join(each.words for each in self._outline(row, snapshot))
                self._read[index] = _ReadRow(row, words.casefold())
                yield _ROW + len(words)

    def _mark(self, snapshot: Snapshot, index: int, number: int) -> Mark:
        self._serial += 1
        row = self._read[index].row
        outline = self._outline(row, snapshot)
        counts = [each.words.casefold().count(self._sought) for each in outline]
        if _streams(row) or number >= sum(counts):
            return Mark(index, self._sought, 0, number, self._serial)
        at, skipped = _locate(number, counts)
        target = outline[at]
        # The row as it will be drawn, but for the part with the match, shows where that begins.
        opened = _OPEN_ROW | target.opened
        drawn = self._draw(
            row, Drawing(snapshot, opened, outlines=lambda it: it == target.part, say=self._say)
        )
        starts = [n for n, each in enumerate(drawn) if _is_like(as_outline(each), target)] or [0]
        if target.part is None:
            earlier = sum(_is_like(each, target) for each in outline[:at])
            start = starts[min(earlier, len(starts) - 1)]
        else:
            has_page_bar = len(starts) > 1
            start = starts[0] + has_page_bar
        return Mark(index, self._sought, start, skipped, self._serial, opened)

    def _outline(self, row: Row, snapshot: Snapshot) -> list[Outline]:
        drawing = Drawing(snapshot, _OPEN_ROW, outlines=lambda part: True, say=self._say)
        if not (isinstance(row, Message) and _streams(row)):
            return [as_outline(each) for each in self._draw(row, drawing)]
        outline = []
        for number, block in enumerate(row.blocks):
            if isinstance(block, TextBlock):
                outline.append(Outline(words=without_markup(block.text)))
            else:
                outline += map(as_outline, rows.content(block, str(number), drawing))
        return outline

    def _draw(self, row: Row, drawing: Drawing) -> list[Paragraph]:
        drawn = self._additions.paragraphs(row)
        return rows.paragraphs(row, drawing) if drawn is None else drawn


def _streams(row: Row) -> bool:
    return isinstance(row, Message) and row.role == "agent"


def _is_like(one: Outline, other: Outline) -> bool:
    return one.part == other.part and (one.part is not None or one.words == other.words)


def _locate(number: int, counts: list[int]) -> tuple[int, int]:
    """Which of the counts holds the match of that number, and how many of its own come before."""
    totals = list(accumulate(counts, initial=0))
    at = bisect_right(totals, number) - 1
    return at, number - totals[at]
