"""Paragraphs written into a `QTextDocument`. Nothing here passes through HTML."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, compress, count, groupby
from sys import maxsize

from attrs import define
from qtpy.QtCore import QBuffer, QSize, Qt, QUrl
from qtpy.QtGui import (
    QImage,
    QImageReader,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextImageFormat,
)

from silo_state.chat import Action, Paragraph, Span, Splice
from silo_state.qt import _formats as formats
from silo_state.qt._widgets import Look

# Not SVG, which can name files.
_FORMATS = (b"png", b"jpeg", b"gif", b"webp", b"bmp")
_THUMBNAIL = QSize(240, 140)
# Qt's cost for a block grows as the square of its length.
_LONGEST_BLOCK = 4000
_PIECE = re.compile(rf".{{1,{_LONGEST_BLOCK - 1}}}(?:\s|\Z)|.{{1,{_LONGEST_BLOCK}}}", re.DOTALL)
# How many plain lines are drawn again in one turn of the event loop. That is about a screenful.
_RENEWED = 80
# More paragraphs than this are copied as plain text, since Qt takes long to copy their formats.
_MOST_RICHLY_COPIED = 400
_IMAGE = QTextDocument.ResourceType.ImageResource
# Qt would start a block or a frame at these.
_BREAKS = str.maketrans(
    {"\n": "\u2028", "\u2029": "\u2028", "\r": None, "\ufdd0": "\ufffd", "\ufdd1": "\ufffd"}
)


def decoded(content: bytes, limit: QSize, density: float) -> tuple[QImage, QSize] | None:
    """The picture and the size to show it at, or `None` if `content` is no picture."""
    file = QBuffer()
    file.setData(content)
    reader = QImageReader(file)
    if reader.format().data() not in _FORMATS:
        return None
    whole = reader.size()
    shown = whole.scaled(whole.boundedTo(limit), Qt.AspectRatioMode.KeepAspectRatio)
    shown = shown.expandedTo(QSize(1, 1))
    # Qt's own scaling, as it paints, is coarse.
    reader.setScaledSize(whole.boundedTo(shown * density))
    image = reader.read()
    return None if image.isNull() else (image, shown)


@define(eq=False)
class _DrawnParagraph:
    paragraph: Paragraph
    copied: str = ""  # Its words on the clipboard, after the line break if it brings one.
    names: tuple[str, ...] = ()  # Of its actions and its image.
    full_width: int = 0  # On a narrower page, a table or an image is drawn to fit.


class Typesetter:
    """Each paragraph starts with the break before it, so the document's first block is empty."""

    def __init__(self, document: QTextDocument, look: Look) -> None:
        self.actions: dict[str, Action] = {}
        self.wraps_code = True
        self._width = 600
        self._enlarged: set[int] = set()  # Hashes, so that no image is kept alive.
        self._document = document
        self._entries: list[_DrawnParagraph] = []
        self._sizes: list[int] = []
        self._outdated: set[_DrawnParagraph] = set()  # By a new look or width.
        self._names = (f"n{number}" for number in count())
        self.restyle(look)
        QTextCursor(document).setBlockFormat(formats.line_height(0, is_fixed=True))

    def restyle(self, look: Look) -> None:
        self._look, self._formats = look, formats.Formats(look, wraps_code=self.wraps_code)
        self._outdated = set(self._entries)

    def resize(self, width: int) -> None:
        if width != self._width:
            narrower, self._width = min(width, self._width), width
            self._outdated.update(each for each in self._entries if each.full_width > narrower)

    def renewals(self, position: int) -> tuple[Splice, ...]:
        """Splices that draw a few outdated paragraphs again, of those nearest to `position`."""
        if not self._outdated:
            return ()
        entries, centre = self._entries, bisect(list(accumulate(self._sizes)), position)
        places = list(compress(count(), map(self._outdated.__contains__, entries)))
        at = bisect(places, centre)
        near = places[max(0, at - _RENEWED) : at + _RENEWED]
        chosen, room = [], _RENEWED
        for place in sorted(near, key=lambda each: abs(each - centre)):
            if room > 0:
                chosen.append(place)
                room -= _weight(entries[place].paragraph)
        splices = []
        for _, run in groupby(enumerate(sorted(chosen)), lambda each: each[1] - each[0]):
            together = [place for _, place in run]
            paragraphs = tuple(entries[place].paragraph for place in together)
            splices.append(Splice(together[0], len(together), paragraphs))
        return tuple(splices)

    def words_between(self, start: int, end: int) -> tuple[int, str, int] | None:
        """Of a long selection, the words of its whole paragraphs, between their two positions."""
        ends = list(accumulate(self._sizes, initial=0))
        first, last = bisect(ends, start), bisect(ends, end) - 1
        if last - first <= _MOST_RICHLY_COPIED:
            return None
        return ends[first], "".join(each.copied for each in self._entries[first:last]), ends[last]

    def toggle_image(self, name: str) -> tuple[Splice, ...]:
        """Gives the splice that enlarges the thumbnail of that name, or shrinks it again."""
        for at, entry in enumerate(self._entries):
            if name in entry.names:
                self._enlarged ^= {hash(entry.paragraph.image)}
                return (Splice(at, 1, (entry.paragraph,)),)
        return ()

    def extent(self, splice: Splice) -> tuple[int, int]:
        """The positions that it replaces, counted from the end, where nearly all changes are."""
        after = self._sizes[splice.start :]
        start = self._document.characterCount() - 1 - sum(after)
        return start, start + sum(after[: splice.removed])

    def match_position(self) -> int | None:
        """Where the marked match begins."""
        at = next((at for at, each in enumerate(self._entries) if each.paragraph.found), None)
        if at is None:
            return None
        start, end = self.extent(Splice(at, 1, ()))
        block = self._document.findBlock(start + 1)
        while block.isValid() and block.position() <= end:
            for run in block.textFormats():
                if run.format.background().color() == self._look["found"]:
                    return block.position() + run.start
            block = block.next()
        return start + 1

    def apply(self, splice: Splice) -> None:
        start, end = self.extent(splice)
        replaced = slice(splice.start, splice.start + splice.removed)
        for entry in self._entries[replaced]:
            self._outdated.discard(entry)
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
            cursor.setBlockFormat(
                self._formats.block(self._entries[replaced.stop].paragraph, previous)
            )
        self._entries[replaced], self._sizes[replaced] = entries, sizes
        cursor.endEditBlock()

    def _write(
        self, cursor: QTextCursor, this: Paragraph, previous: Paragraph | None
    ) -> _DrawnParagraph:
        entry = _DrawnParagraph(this)
        cursor.insertBlock(self._formats.block(this, previous), self._formats.ink(this, ()))
        if this.marker:
            is_row = this.kind == "row"
            opens = this.spans[0].action if is_row and this.spans else None
            self._span(
                cursor, entry, Span(f"{this.marker}\t", ("dim",), opens), is_copied=not is_row
            )
        if this.cells:
            self._table(cursor, entry)
        elif not (this.image and self._image(cursor, entry)):
            self._text(cursor, entry)
        is_only_controls = not entry.copied and not cursor.atBlockStart()
        if not is_only_controls:
            entry.copied = "\n" + entry.copied
        return entry

    def _text(self, cursor: QTextCursor, entry: _DrawnParagraph) -> None:
        this, length = entry.paragraph, 0
        has_button = this.kind == "code_header" and any(map(_is_copy_button, this.spans))
        for span in _pieces(this.spans):
            length += len(span.text)
            if length > _LONGEST_BLOCK:
                cursor.insertBlock(formats.continuation(cursor.blockFormat()))
                length = len(span.text)
            # Of a header with a Copy button, only a link to the file is worth copying.
            is_label = has_button and (span.action is None or _is_copy_button(span))
            self._span(cursor, entry, span, is_copied=not (is_label or _is_copy_button(span)))

    def _span(
        self, cursor: QTextCursor, entry: _DrawnParagraph, span: Span, *, is_copied: bool = True
    ) -> None:
        ink = self._formats.ink(entry.paragraph, span.styles)
        if span.action:
            # Neighbours with one action are one stop for the Tab key.
            if not entry.names or self.actions[entry.names[-1]] is not span.action:
                entry.names += (next(self._names),)
                self.actions[entry.names[-1]] = span.action
            ink = QTextCharFormat(ink)
            ink.setAnchor(True)
            ink.setAnchorHref(entry.names[-1])
        text = span.text.translate(_BREAKS)
        if is_copied:
            entry.copied += text.replace("\u2028", "\n")
        else:
            ink = QTextCharFormat(ink)
            ink.setProperty(formats.COPIED_AS, "")
        cursor.insertText(text, ink)

    def _table(self, cursor: QTextCursor, entry: _DrawnParagraph) -> None:
        rows, left = entry.paragraph.cells, round(cursor.blockFormat().leftMargin())
        columns, room = formats.measured_columns(rows, self._look), self._width - left
        entry.full_width = left + sum(each.most for each in columns)
        is_grid = formats.fits_as_grid(rows, columns, room)
        rows = formats.grid(rows) if is_grid else formats.stacked(rows)
        shape = formats.table_format(
            formats.shares(columns, room) if is_grid else [100], left, self._look
        )
        table = cursor.insertTable(len(rows), max(1, *map(len, rows)), shape)
        spaced = formats.line_height(2, is_fixed=False)
        for y, cells in enumerate(rows):
            for x, spans in enumerate(cells):
                cell = table.cellAt(y, x)
                if is_grid and y == 0:
                    heading = cell.format()
                    heading.setBackground(self._look["surface"])
                    cell.setFormat(heading)
                inside = cell.firstCursorPosition()
                inside.setBlockFormat(spaced)
                entry.copied += "\n"
                for span in spans:
                    self._span(inside, entry, span)
        entry.copied += "\n"
        cursor.setPosition(table.lastPosition() + 1)
        cursor.setBlockFormat(QTextBlockFormat())

    def _image(self, cursor: QTextCursor, entry: _DrawnParagraph) -> bool:
        this, left = entry.paragraph, round(cursor.blockFormat().leftMargin())
        limit = QSize(max(self._width - left - 2 * formats.INSET, 60), 2000)
        is_enlarged = hash(this.image) in self._enlarged
        if not is_enlarged:
            limit = limit.boundedTo(_THUMBNAIL)
        if not (picture := decoded(this.image, limit, self._look.density)):
            return False
        image, shown = picture
        entry.full_width = maxsize if is_enlarged else left + _THUMBNAIL.width() + 2 * formats.INSET
        entry.names += (name := next(self._names),)
        self._document.addResource(_IMAGE, QUrl(name), image)
        shape = QTextImageFormat()
        shape.setName(name)
        shape.setWidth(shown.width())
        shape.setHeight(shown.height())
        shape.setAnchor(True)
        shape.setAnchorHref(name)
        shape.setProperty(formats.COPIED_AS, this.text)
        cursor.insertImage(shape)
        entry.copied += this.text
        return True


def _weight(paragraph: Paragraph) -> int:
    """In plain lines."""
    if paragraph.image:
        return _RENEWED
    return 1 + sum(map(len, paragraph.cells)) + len(paragraph.spans) // 5


def _is_copy_button(span: Span) -> bool:
    return span.action is not None and span.action.copies is not None


def _pieces(spans: tuple[Span, ...]) -> Iterator[Span]:
    """The spans, with any that is too long for a block cut, after a space if it has one."""
    for span in spans:
        if len(span.text) <= _LONGEST_BLOCK:
            yield span
        else:
            yield from (Span(text, span.styles, span.action) for text in _PIECE.findall(span.text))
