"""Finding text in a transcript by an outline of each row, and marking one match."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from attrs import evolve, frozen

from silo_state import Message, Row, Snapshot, TextBlock
from silo_state._state.snapshot import rows_of
from silo_state._state.views.phrases import Translator
from silo_state._store.publishing import log_subscriber_error
from silo_state.chat._text.markdown import without_markup
from silo_state.chat._transcript.calls import content
from silo_state.chat._transcript.folds import Drawing, Outline, as_outline
from silo_state.chat._transcript.rows import Additions, workers_in, workers_to_redraw
from silo_state.chat._values import Paragraph, Span

_OPEN_ROW = frozenset({""})
# How much is read in one turn of an event loop, in characters, and what a row counts as.
_SLICE, _ROW = 50_000, 1000
_BEFORE_A_MATCH, _AFTER_A_MATCH = 30, 90


@frozen
class Mark:
    """The match of `sought` that has `skipped` others before it, from paragraph `start` on."""

    row: int
    sought: str
    start: int
    skipped: int
    serial: int
    opened: frozenset[str] = frozenset()  # The parts of the row that must be open.

    def place(self, paragraphs: Sequence[Paragraph]) -> tuple[int, Paragraph]:
        """Which of the row's paragraphs has it, and that one marked.

        Where markup hides the match, the nearest is marked, or else only the row is shown.
        """
        at, extent = min(self.start, len(paragraphs) - 1), range(0)
        left = self.skipped + 1
        for position in range(self.start, len(paragraphs)):
            if extents := _extents(as_outline(paragraphs[position]).words, self.sought, left):
                at, extent, left = position, extents[-1], left - len(extents)
            if not left:
                break
        return at, _marked(paragraphs[at], extent, self.serial)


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


class _ReadRow(NamedTuple):
    row: Row
    words: str


class Search:
    """`worker` is the one whose transcript is searched, or `None` for the session's own."""

    def __init__(self, drawing: Drawing, additions: Additions) -> None:
        self.count = self._number = self._serial = 0
        self._drawing, self._additions = drawing, additions
        self._read: dict[int, _ReadRow] = {}
        self._sought = ""

    @property
    def summary(self) -> str:
        if not self._sought:
            return ""
        if not self.count:
            return self._drawing.say("No matches")
        return self._drawing.say("{number} of {total}", number=self._number + 1, total=self.count)

    def read_slice(self, snapshot: Snapshot, worker: str | None, start: int) -> int | None:
        """Read some of the rows from `start` on, and say where to go on if any are left."""
        self._follow(snapshot)
        transcript, cost = rows_of(snapshot, worker), 0
        for index in range(start, len(transcript)):
            if cost > _SLICE:
                return index
            if not self._has_read(index, transcript[index]):
                cost += _ROW + len(self._words(index, transcript[index]))
        return None

    def step(
        self, transcript: Sequence[Row], text: str, *, backwards: bool, row: int | None
    ) -> Mark | None:
        """Go to the next match in a transcript that has just been read."""
        sought, counts = text.casefold(), []
        if sought:
            counts = [self._words(*each).count(sought) for each in enumerate(transcript)]
        if row is not None:
            self._number = sum(counts[:row])
        elif sought == self._sought and self.count:
            self._number += -1 if backwards else 1
        else:
            self._number = -1 if backwards else 0
        self._sought, self.count = sought, sum(counts)
        if not self.count:
            return None
        self._number %= self.count
        index, number = _locate(self._number, counts)
        return self._mark(index, transcript[index], number)

    def _follow(self, snapshot: Snapshot) -> None:
        """Forget the rows that show something which has changed outside them."""
        before = self._drawing.snapshot
        self._drawing = evolve(self._drawing, snapshot=snapshot)
        if snapshot.cwd != before.cwd:
            self._read = {}
        elif workers := set(workers_to_redraw(before, snapshot)):
            read = self._read.items()
            self._read = {n: each for n, each in read if workers.isdisjoint(workers_in(each.row))}

    def _has_read(self, index: int, row: Row) -> bool:
        return index in self._read and self._read[index].row is row

    def _words(self, index: int, row: Row) -> str:
        if not self._has_read(index, row):
            words = "\0".join(each.words for each in self.outline(row))
            self._read[index] = _ReadRow(row, words.casefold())
        return self._read[index].words

    def _mark(self, index: int, row: Row, number: int) -> Mark:
        self._serial += 1
        outline = self.outline(row)
        counts = [each.words.casefold().count(self._sought) for each in outline]
        if _streams(row) or number >= sum(counts):
            return Mark(index, self._sought, 0, number, self._serial)
        at, skipped = _locate(number, counts)
        target = outline[at]
        # The row as it will be drawn, but for the part with the match, shows where that begins.
        opened = _OPEN_ROW | target.opened
        drawing = evolve(self._drawing, opened=opened, outlines=lambda part: part == target.part)
        drawn = self._additions.paragraphs(row, drawing)
        starts = [n for n, each in enumerate(drawn) if _is_like(as_outline(each), target)] or [0]
        if target.part is None:
            earlier = sum(_is_like(each, target) for each in outline[:at])
            start = starts[min(earlier, len(starts) - 1)]
        else:
            has_page_bar = len(starts) > 1
            start = starts[0] + has_page_bar
        return Mark(index, self._sought, start, skipped, self._serial, opened)

    def outline(self, row: Row) -> list[Outline]:
        drawing = evolve(self._drawing, opened=_OPEN_ROW, outlines=lambda part: True)
        if not (isinstance(row, Message) and _streams(row)):
            return [as_outline(each) for each in self._additions.paragraphs(row, drawing)]
        outline = []
        for number, block in enumerate(row.blocks):
            if isinstance(block, TextBlock):
                outline.append(Outline(words=without_markup(block.text)))
            else:
                outline += map(as_outline, content(block, str(number), drawing))
        return outline


def excerpts(
    snapshot: Snapshot, text: str, say: Translator
) -> Iterator[tuple[str | None, int, str | None]]:
    """For every row, its worker, its index, and the words around its first match if it has one."""
    search = Search(Drawing(snapshot, say=say), Additions(None, None, log_subscriber_error))
    sought = text.casefold()
    for worker in (None, *snapshot.worker_transcripts):
        for index, row in enumerate(rows_of(snapshot, worker)):
            texts = (each.words for each in search.outline(row))
            yield worker, index, next(filter(None, (_around(each, sought) for each in texts)), None)


def _around(text: str, sought: str) -> str | None:
    folded = text.casefold()
    at = folded.find(sought)
    if at < 0:
        return None
    if len(folded) != len(text):
        at = _extents(text, sought, 1)[0].start
    start, end = max(0, at - _BEFORE_A_MATCH), at + len(sought) + _AFTER_A_MATCH
    words = " ".join(text[start:end].replace("\0", " ").split())
    return f"{'…' if start else ''}{words}{'…' if end < len(text) else ''}"


def _streams(row: Row) -> bool:
    return isinstance(row, Message) and row.role == "agent"


def _is_like(one: Outline, other: Outline) -> bool:
    return one.part == other.part and (one.part is not None or one.words == other.words)


def _locate(number: int, counts: list[int]) -> tuple[int, int]:
    """Which of the counts holds the match of that number, and how many of its own come before."""
    totals = list(accumulate(counts, initial=0))
    at = bisect_right(totals, number) - 1
    return at, number - totals[at]
