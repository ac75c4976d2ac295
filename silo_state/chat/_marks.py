"""Marking one match in a row's paragraphs."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

from attrs import define, evolve, field

from silo_state.chat._folds import as_outline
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
