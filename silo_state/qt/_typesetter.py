"""Paragraphs written into a `QTextDocument`. Nothing here passes through HTML."""

from itertools import count
from typing import NamedTuple

from qtpy.QtCore import QBuffer, QSize, Qt, QUrl
from qtpy.QtGui import (
    QFont,
    QFontDatabase,
    QFontMetrics,
    QImage,
    QImageReader,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextImageFormat,
    QTextOption,
    QTextTableCellFormat,
    QTextTableFormat,
)

from silo_state.chat import Action, Paragraph, Span, Splice
from silo_state.qt._look import Look

# What a block keeps of its paragraph, for painting behind it.
KIND, JOINS, QUOTE, LEFT = (int(QTextFormat.Property.UserProperty) + n for n in range(4))
CODE = ("code_header", "code", "added", "removed")
PADDING = dict.fromkeys(CODE, 6) | {"user": 8, "error": 8}
INSET, QUOTE_STEP = 10, 14
# `LineHeightTypes`, as the integers that every binding takes.
_FIXED_HEIGHT, _BETWEEN_LINES = 2, 4
_HEADINGS = {1: 1.35, 2: 1.2, 3: 1.08}
# Not SVG, which can name files.
_PICTURES = (b"png", b"jpeg", b"gif", b"webp", b"bmp")
_IMAGE = QTextDocument.ResourceType.ImageResource
# Qt would start a block or a frame at these.
_BREAKS = str.maketrans(
    {"\n": "\u2028", "\u2029": "\u2028", "\r": None, "\ufdd0": "\ufffd", "\ufdd1": "\ufffd"}
)


class _DrawnParagraph(NamedTuple):
    paragraph: Paragraph
    names: list[str]  # Of its actions and its image.


class Typesetter:
    """Each paragraph starts with the break before it, so the document's first block is empty."""

    def __init__(self, document: QTextDocument, look: Look) -> None:
        self.actions: dict[str, Action] = {}
        self.image_width = 240
        self._document = document
        self._entries: list[_DrawnParagraph] = []
        self._sizes: list[int] = []
        self._names = (f"n{number}" for number in count())
        self.restyle(look)
        top = QTextBlockFormat()
        top.setLineHeight(0, _FIXED_HEIGHT)
        QTextCursor(document).setBlockFormat(top)

    @property
    def paragraphs(self) -> tuple[Paragraph, ...]:
        return tuple(entry.paragraph for entry in self._entries)

    def restyle(self, look: Look) -> None:
        self._look = look
        self._inks: dict[tuple[str, int, tuple[str, ...]], QTextCharFormat] = {}

    def extent(self, splice: Splice) -> tuple[int, int]:
        """The positions that it replaces, counted from the end, where nearly all changes are."""
        after = self._sizes[splice.start :]
        start = self._document.characterCount() - 1 - sum(after)
        return start, start + sum(after[: splice.removed])

    def apply(self, splice: Splice) -> None:
        start, end = self.extent(splice)
        replaced = slice(splice.start, splice.start + splice.removed)
        for entry in self._entries[replaced]:
            for name in entry.names:
                if self.actions.pop(name, None) is None:
                    self._document.addResource(_IMAGE, QUrl(name), QImage())
        cursor = QTextCursor(self._document)
        cursor.beginEditBlock()
        cursor.setPosition(start)
        kept = cursor.blockFormat()
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        if cursor.blockFormat() != kept:  # An empty block takes the format of what it joins.
            cursor.setBlockFormat(kept)
        previous = self._entries[splice.start - 1].paragraph if splice.start else None
        entries, sizes = [], []
        for paragraph in splice.paragraphs:
            entries.append(self._write(cursor, paragraph, previous))
            sizes.append(cursor.position() - start)
            start, previous = cursor.position(), paragraph
        if replaced.stop < len(self._entries):
            cursor.setPosition(start + 1)
            cursor.setBlockFormat(self._block(self._entries[replaced.stop].paragraph, previous))
        self._entries[replaced], self._sizes[replaced] = entries, sizes
        cursor.endEditBlock()

    def _write(
        self, cursor: QTextCursor, this: Paragraph, previous: Paragraph | None
    ) -> _DrawnParagraph:
        entry = _DrawnParagraph(this, [])
        cursor.insertBlock(self._block(this, previous), self._ink(this, ()))
        if this.marker:
            opens = this.spans[0].action if this.kind == "row" and this.spans else None
            self._spans(cursor, entry, (Span(f"{this.marker}\t", ("dim",), opens),))
        if this.cells:
            self._table(cursor, entry)
        elif not (this.image and self._image(cursor, entry)):
            self._spans(cursor, entry, this.spans)
        return entry

    def _block(self, this: Paragraph, previous: Paragraph | None) -> QTextBlockFormat:
        block, size, kind = QTextBlockFormat(), self._look.size, this.kind
        before = previous or Paragraph()
        joins = kind in CODE[1:] and before.kind in CODE and not this.gap
        left = round(this.indent * size * 1.5) + this.quote * QUOTE_STEP
        space = size * (0.7 if this.gap else 0.25)
        if kind == before.kind == "row":
            space = size * 0.35
        elif kind in ("heading", "user") or before.kind == "user":
            space = size
        space = (space if previous else 0) + PADDING.get(kind, 0) + PADDING.get(before.kind, 0)
        if joins:
            space = 9 if before.kind == "code_header" else 0
        block.setTopMargin(round(space))
        block.setBottomMargin(0 if kind in CODE else PADDING.get(kind, 0))
        block.setLineHeight(2 if kind in CODE else 3, _BETWEEN_LINES)
        for key, value in (KIND, kind), (JOINS, joins), (QUOTE, this.quote), (LEFT, left):
            block.setProperty(key, value)
        if kind in PADDING:
            left += INSET
            block.setRightMargin(INSET)
        if this.marker:
            wanted = QFontMetrics(self._look.font).horizontalAdvance(f"{this.marker} ")
            hang = max(round(size * 1.5), wanted + 1)
            left = max(left, hang + this.quote * QUOTE_STEP)
            block.setTextIndent(-hang)
            block.setTabPositions([QTextOption.Tab(hang, QTextOption.TabType.LeftTab)])
        elif kind == "row":
            left += round(size * 1.5)  # In line with the rows that open.
        block.setLeftMargin(left)
        return block

    def _ink(self, paragraph: Paragraph, styles: tuple[str, ...]) -> QTextCharFormat:
        kind, look = paragraph.kind, self._look
        if (key := (kind, paragraph.level, styles)) in self._inks:
            return self._inks[key]
        ink, font = QTextCharFormat(), QFont(look.font)
        is_code = kind in CODE[1:] or "code" in styles
        if is_code:
            font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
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
        self._inks[key] = ink
        return ink

    def _spans(
        self, cursor: QTextCursor, entry: _DrawnParagraph, spans: tuple[Span, ...], *more: str
    ) -> None:
        for span in spans:
            ink = self._ink(entry.paragraph, span.styles + more)
            if span.action:
                # Neighbours with one action are one stop for the Tab key.
                if not entry.names or self.actions[entry.names[-1]] is not span.action:
                    entry.names.append(next(self._names))
                    self.actions[entry.names[-1]] = span.action
                ink = QTextCharFormat(ink)
                ink.setAnchor(True)
                ink.setAnchorHref(entry.names[-1])
            cursor.insertText(span.text.translate(_BREAKS), ink)

    def _table(self, cursor: QTextCursor, entry: _DrawnParagraph) -> None:
        rows, shape, edge = entry.paragraph.cells, QTextTableFormat(), QTextTableCellFormat()
        shape.setBorder(0)
        shape.setCellSpacing(0)
        shape.setBorderCollapse(True)
        shape.setLeftMargin(cursor.blockFormat().leftMargin())
        shape.setBottomMargin(2)
        edge.setPadding(4)
        edge.setLeftPadding(INSET)
        edge.setRightPadding(INSET)
        edge.setBorder(1)
        edge.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        edge.setBorderBrush(self._look["border"])
        heading, spaced = QTextTableCellFormat(edge), QTextBlockFormat()
        spaced.setLineHeight(2, _BETWEEN_LINES)
        heading.setBackground(self._look["surface"])
        table = cursor.insertTable(len(rows), max(1, *map(len, rows)), shape)
        for y, cells in enumerate(rows):
            styles = () if y else ("bold",)
            for x, spans in enumerate(cells):
                cell = table.cellAt(y, x)
                cell.setFormat(edge if y else heading)
                inside = cell.firstCursorPosition()
                inside.setBlockFormat(spaced)
                self._spans(inside, entry, spans, *styles)
        cursor.setPosition(table.lastPosition() + 1)
        cursor.setBlockFormat(QTextBlockFormat())

    def _image(self, cursor: QTextCursor, entry: _DrawnParagraph) -> bool:
        file = QBuffer()
        file.setData(entry.paragraph.image)
        reader = QImageReader(file)
        if reader.format().data() not in _PICTURES or (image := reader.read()).isNull():
            return False
        shown, shape = image.size(), QTextImageFormat()
        limit = shown.boundedTo(QSize(self.image_width, 360))
        shown.scale(limit, Qt.AspectRatioMode.KeepAspectRatio)
        # Qt's own scaling, as it paints, is coarse.
        width = round(shown.width() * self._look.density)
        if 0 < width < image.width():
            image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        entry.names.append(name := next(self._names))
        self._document.addResource(_IMAGE, QUrl(name), image)
        shape.setName(name)
        shape.setWidth(shown.width())
        shape.setHeight(shown.height())
        cursor.insertImage(shape)
        return True
