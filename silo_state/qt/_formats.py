"""How each kind of paragraph, each style of span and a table looks, as Qt's text formats."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import zip_longest
from typing import NamedTuple, TypeAlias
from unicodedata import bidirectional

from qtpy import QtGui
from qtpy.QtCore import Qt

from silo_state.chat import Paragraph, Span
from silo_state.qt._widgets import Look

# What a block keeps of its paragraph, for painting behind it.
KIND, JOINS, QUOTE, LEFT = (int(QtGui.QTextFormat.Property.UserProperty) + n for n in range(4))
# Whether a block is the rest of the one before it, and what is copied in place of some text.
CONTINUES, COPIED_AS = LEFT + 1, LEFT + 2
CODE = ("code_header", "code", "added", "removed")
PADDING = dict.fromkeys(CODE, 6) | {"user": 8, "error": 8}
INSET, QUOTE_STEP = 10, 14
# `LineHeightTypes`, as the integers that every binding takes.
_FIXED_HEIGHT, _BETWEEN_LINES = 2, 4
_HEADINGS = {1: 1.35, 2: 1.2, 3: 1.08}
_Cell: TypeAlias = tuple[Span, ...]
Rows: TypeAlias = tuple[tuple[_Cell, ...], ...]
_PADDING = 6
# In the font's size: a longer word may be broken, and prose is never squeezed into less.
_LONGEST_WORD, _NARROWEST_PROSE = 14, 7
# Qt lays out a grid all at once, and slowly.
_MOST_CELLS = 500


class _Setting(NamedTuple):
    """All that a block's format depends on."""

    kind: str
    follows: str
    gap: bool
    indent: int
    quote: int
    marker_length: int
    is_right_to_left: bool


class Formats:
    """Each is made once, and shared: copy one before changing it."""

    def __init__(self, look: Look, *, wraps_code: bool) -> None:
        self._look, self._wraps_code = look, wraps_code
        self._inks: dict[tuple[str, int, tuple[str, ...]], QtGui.QTextCharFormat] = {}
        self._blocks: dict[_Setting, QtGui.QTextBlockFormat] = {}

    def block(self, this: Paragraph, previous: Paragraph | None) -> QtGui.QTextBlockFormat:
        setting = _Setting(
            this.kind,
            previous.kind if previous else "",
            this.gap,
            this.indent,
            this.quote,
            len(this.marker),
            this.kind in ("text", "heading") and _is_right_to_left(this.text),
        )
        if setting not in self._blocks:
            self._blocks[setting] = self._new_block(setting)
        return self._blocks[setting]

    def _new_block(self, this: _Setting) -> QtGui.QTextBlockFormat:
        block, size, kind = QtGui.QTextBlockFormat(), self._look.size, this.kind
        joins = kind in CODE[1:] and this.follows in CODE and not this.gap
        bars = this.quote * QUOTE_STEP
        left = round(this.indent * size * 1.5) + bars
        space = size * (0.7 if this.gap else 0.25)
        if kind == this.follows == "row":
            space = size * 0.35
        elif kind in ("heading", "user") or this.follows == "user":
            space = size
        space = (space if this.follows else 0) + PADDING.get(kind, 0) + PADDING.get(this.follows, 0)
        if joins:
            space = 9 if this.follows == "code_header" else 0
        block.setTopMargin(round(space))
        block.setBottomMargin(0 if kind in CODE else PADDING.get(kind, 0))
        block.setLineHeight(2 if kind in CODE else 3, _BETWEEN_LINES)
        for key, value in (KIND, kind), (JOINS, joins), (QUOTE, this.quote), (LEFT, left):
            block.setProperty(key, value)
        if kind in PADDING:
            left += INSET
            block.setRightMargin(INSET)
        if this.marker_length:
            digits = "0" * (this.marker_length - 1)
            wanted = QtGui.QFontMetrics(self._look.text_font()).horizontalAdvance(f"{digits}) ")
            hang = max(round(size * 1.5), wanted + 1)
            left = max(left, hang + bars)
            tab = QtGui.QTextOption.TabType.LeftTab
            if this.is_right_to_left:  # There, Qt would widen the page by a hanging marker.
                left, tab = left - hang, QtGui.QTextOption.TabType.RightTab
            else:
                block.setTextIndent(-hang)
            block.setTabPositions([QtGui.QTextOption.Tab(hang, tab)])
        elif kind in CODE[1:]:  # What is wrapped must not read as a line of its own.
            # Its own stops, since a change to the document's would lay all of that out again.
            stops = (step * size * 2.2 for step in range(1, 25))
            tab = QtGui.QTextOption.TabType.LeftTab
            block.setTabPositions([QtGui.QTextOption.Tab(each, tab) for each in stops])
            hang = round(size * 1.5)
            left += hang
            block.setTextIndent(-hang)
        elif kind == "row":
            left += round(size * 1.5)  # In line with the rows that open.
        if this.is_right_to_left:  # Qt does not mirror the margins.
            block.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
            block.setRightMargin(left - bars)
            left = bars
        elif this.marker_length or kind in CODE:
            block.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
        block.setLeftMargin(left)
        block.setNonBreakableLines(kind in CODE[1:] and not self._wraps_code)
        return block

    def ink(self, paragraph: Paragraph, styles: tuple[str, ...]) -> QtGui.QTextCharFormat:
        kind, look = paragraph.kind, self._look
        if (key := (kind, paragraph.level, styles)) in self._inks:
            return self._inks[key]
        is_code = kind in CODE[1:] or "code" in styles
        ink, font = QtGui.QTextCharFormat(), look.code_font() if is_code else look.text_font()
        size = look.small if is_code or kind in ("note", "code_header") else look.size
        font.setPixelSize(round(size * _HEADINGS.get(paragraph.level, 1)))
        font.setBold("bold" in styles or kind == "heading")
        font.setItalic("italic" in styles)
        font.setStrikeOut("strike" in styles)
        ink.setFont(font)
        named = [each for each in styles if each in look.names]
        ink.setForeground(look[named[-1] if named else "red" if kind == "error" else "text"])
        if "code" in styles and kind not in CODE:
            ink.setBackground(look["surface"])
        if "found" in styles:
            ink.setForeground(look["text"])
            ink.setBackground(look["found"])
        self._inks[key] = ink
        return ink


def line_height(pixels: int, *, is_fixed: bool) -> QtGui.QTextBlockFormat:
    """A bare block, whose lines are that high if `is_fixed`, or else that far apart."""
    block = QtGui.QTextBlockFormat()
    block.setLineHeight(pixels, _FIXED_HEIGHT if is_fixed else _BETWEEN_LINES)
    return block


def continuation(block: QtGui.QTextBlockFormat) -> QtGui.QTextBlockFormat:
    block.setTopMargin(0)
    block.setTextIndent(0)
    block.setProperty(JOINS, True)
    block.setProperty(CONTINUES, True)
    return block


def _is_right_to_left(text: str) -> bool:
    """Its first letter decides."""
    directions = map(bidirectional, text[:100])
    return next((each for each in directions if each in ("L", "R", "AL")), "L") != "L"


class _Column(NamedTuple):
    least: int  # The width that breaks no ordinary word.
    most: int  # The width that breaks no line.


def measured_columns(rows: Rows, look: Look) -> list[_Column]:
    fonts = QtGui.QFontMetrics(look.text_font(is_bold=True)), QtGui.QFontMetrics(look.code_font())

    def widest(texts: list[str]) -> int:
        longest = nlargest(4, dict.fromkeys(texts), key=len)
        widths = (font.horizontalAdvance(text[:200]) for text in longest for font in fonts)
        return max(widths, default=0)

    columns, edges = [], 2 * _PADDING + 4
    for cells in zip_longest(*rows, fillvalue=()):
        text = "\n".join("".join(span.text for span in cell) for cell in cells)
        line, word = widest(text.splitlines()), widest(text.split())
        least = min(max(word, _NARROWEST_PROSE * look.size), _LONGEST_WORD * look.size, line)
        columns.append(_Column(least + edges, line + edges))
    return columns


def fits_as_grid(rows: Rows, columns: list[_Column], room: int) -> bool:
    is_small = len(rows) * len(columns) <= _MOST_CELLS
    return len(columns) < 2 or (is_small and sum(each.least for each in columns) <= room)


def shares(columns: list[_Column], room: int) -> list[float]:
    """Each column's percentage of `room`, or none if no line need be broken."""
    least, most = sum(each.least for each in columns), sum(each.most for each in columns)
    if most <= room or len(columns) < 2:
        return []
    spare = (room - least) / (most - least)
    return [100 * (each.least + spare * (each.most - each.least)) / room for each in columns]


def grid(rows: Rows) -> Rows:
    heading = tuple(_styled(cell, "bold") for cell in rows[0])
    return heading, *rows[1:]


def stacked(rows: Rows) -> Rows:
    """One cell for each row, with a line for each value after its heading."""
    if len(rows) == 1:
        return tuple((cell,) for cell in grid(rows)[0])
    labels = [_label(cell) for cell in rows[0]]

    def lines(row: tuple[_Cell, ...]) -> Iterator[Span]:
        for column, (label, cell) in enumerate(zip_longest(labels, row, fillvalue=())):
            if column:
                yield Span("\n")
            yield from (*label, *cell)

    return tuple((tuple(lines(row)),) for row in rows[1:])


def table_format(percentages: list[float], left: float, look: Look) -> QtGui.QTextTableFormat:
    shape = QtGui.QTextTableFormat()
    shape.setBorder(1)
    shape.setBorderStyle(QtGui.QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    shape.setBorderBrush(look["border"])
    shape.setBorderCollapse(True)
    shape.setCellSpacing(0)
    shape.setCellPadding(_PADDING)
    shape.setLeftMargin(left)
    shape.setBottomMargin(2)
    shape.setColumnWidthConstraints(
        [QtGui.QTextLength(QtGui.QTextLength.Type.PercentageLength, each) for each in percentages]
    )
    return shape


def _label(heading: _Cell) -> _Cell:
    return _styled((*heading, Span(": ")), "dim") if heading else ()


def _styled(cell: _Cell, style: str) -> _Cell:
    return tuple(Span(span.text, (style, *span.styles), span.action) for span in cell)
