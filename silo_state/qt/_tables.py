"""A table's shape: columns that keep their words whole, or else each row as a stack of lines."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from qtpy.QtGui import QFontMetrics, QTextFrameFormat, QTextLength, QTextTableFormat

from silo_state.chat import Span
from silo_state.qt._look import Look

Cell: TypeAlias = tuple[Span, ...]
Rows: TypeAlias = tuple[tuple[Cell, ...], ...]

_PADDING = 6
# In the font's size: a longer word may be broken, and prose is never squeezed into less.
_LONGEST_WORD, _NARROWEST_PROSE = 14, 7
# Qt lays out a grid all at once, and slowly.
_MOST_CELLS = 500


class Column(NamedTuple):
    least: int  # The width that breaks no ordinary word.
    most: int  # The width that breaks no line.


def measured_columns(rows: Rows, look: Look) -> list[Column]:
    fonts = QFontMetrics(look.text_font(is_bold=True)), QFontMetrics(look.code_font())

    def widest(texts: list[str]) -> int:
        longest = nlargest(4, dict.fromkeys(texts), key=len)
        widths = (font.horizontalAdvance(text[:200]) for text in longest for font in fonts)
        return max(widths, default=0)

    columns, edges = [], 2 * _PADDING + 4
    for cells in zip_longest(*rows, fillvalue=()):
        text = "\n".join("".join(span.text for span in cell) for cell in cells)
        line, word = widest(text.splitlines()), widest(text.split())
        least = min(max(word, _NARROWEST_PROSE * look.size), _LONGEST_WORD * look.size, line)
        columns.append(Column(least + edges, line + edges))
    return columns


def fits_as_grid(rows: Rows, columns: list[Column], room: int) -> bool:
    is_small = len(rows) * len(columns) <= _MOST_CELLS
    return len(columns) < 2 or (is_small and sum(each.least for each in columns) <= room)


def shares(columns: list[Column], room: int) -> list[float]:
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

    def lines(row: tuple[Cell, ...]) -> Iterator[Span]:
        for column, (label, cell) in enumerate(zip_longest(labels, row, fillvalue=())):
            if column:
                yield Span("\n")
            yield from (*label, *cell)

    return tuple((tuple(lines(row)),) for row in rows[1:])


def table_format(percentages: list[float], left: float, look: Look) -> QTextTableFormat:
    shape = QTextTableFormat()
    shape.setBorder(1)
    shape.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    shape.setBorderBrush(look["border"])
    shape.setBorderCollapse(True)
    shape.setCellSpacing(0)
    shape.setCellPadding(_PADDING)
    shape.setLeftMargin(left)
    shape.setBottomMargin(2)
    shape.setColumnWidthConstraints(
        [QTextLength(QTextLength.Type.PercentageLength, each) for each in percentages]
    )
    return shape


def _label(heading: Cell) -> Cell:
    return _styled((*heading, Span(": ")), "dim") if heading else ()


def _styled(cell: Cell, style: str) -> Cell:
    return tuple(Span(span.text, (style, *span.styles), span.action) for span in cell)
