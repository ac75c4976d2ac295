"""A paragraph as runs of tagged text. A tag stands for a look, and all that have it share it."""

import struct
import tkinter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

from silo_state.chat import Action, Paragraph, Span
from silo_state.tk._theme import colour_of, font, line_height, palette, showable

_GROUNDS = {kind: kind for kind in ("user", "error", "added", "removed")}
_GROUNDS |= {"code": "surface", "code_header": "surface"}
_CODE = ("code", "added", "removed")
_STYLES = {"heading": ("bold",), "note": ("dim",), "code_header": ("dim",), "error": ("red",)}
_SCALES = {1: 1.4, 2: 1.2, 3: 1.1}
_SPACINGS = {"code_header": (5, 3), "row": (0, 3), "note": (2, 2)} | dict.fromkeys(_CODE, (1, 3))
_PADDING = 10
_MOST_PIXELS = 16_000_000


class Run(NamedTuple):
    text: str
    tags: tuple[str, ...]
    action: Action | None = None


class Typesetter:
    def __init__(self, text: tkinter.Text) -> None:
        self._text = text
        self._tags: dict[object, str] = {}
        self._tables: set[str] = set()
        self.width = 320
        self.restyle()

    def restyle(self) -> None:
        """Forget every look. All the text must be set again."""
        text = self._text
        for name in self._tags.values():
            text.tag_delete(name)
        self._tags.clear()
        self._colours, self._step = palette(text), line_height(text) + 2
        text.tag_configure("gap", font=("", -max(4, self._step // 3)))
        text.tag_configure("rule", font=("", -1), background=self._colours["border"])
        text.tag_configure("faint", font=("", -1), background=self._colours["surface"])
        text.tag_configure("chosen", background=self._colours["border"], underline=True)

    def runs(self, paragraph: Paragraph) -> list[Run]:
        """They end with a line break."""
        kind = paragraph.kind
        found = []
        if paragraph.gap:
            found = [Run("\n", ("gap",))] * (2 if kind in ("user", "heading") else 1)
        if kind == "rule":
            return [*found, Run("\n", ("rule",))]
        if kind == "table":
            return [*found, *self._table(paragraph)]
        styles: tuple[str, ...] = ("code",) if kind in _CODE else _STYLES.get(kind, ())
        if paragraph.quote:
            styles += ("dim", "italic")
        marker = paragraph.marker
        if not marker and paragraph.quote and kind == "text":
            marker = "❝"
        elif not marker and kind == "row":
            marker = " "  # One that does not open lines up with the rest.
        block = self._block(paragraph, marker)
        body = [Run(marker + "\t", (block, self._look(("dim",))))] if marker else []
        body += self._spans(paragraph.spans, block, styles, paragraph)
        body.append(Run("\n", (block, self._look(styles, paragraph))))
        padding = [Run("\n", (block, "gap"))] if kind in ("user", "error") else []
        return found + padding + body + padding

    def picture(self, data: bytes) -> tkinter.PhotoImage | None:
        """A PNG or GIF that fits the width. A small file can claim a huge size, so that is read."""
        with suppress(tkinter.TclError, struct.error):
            kind, layout = ("gif", "<6xHH") if data.startswith(b"GIF") else ("png", ">16xII")
            width, height = struct.unpack_from(layout, data)
            if 0 < width * height <= _MOST_PIXELS:
                whole = tkinter.PhotoImage(master=self._text, data=data, format=kind)
                shrink = ceil(max(width / max(self.width - self._step, 40), height / 360))
                return whole.subsample(shrink) if shrink > 1 else whole
        return None

    def sweep(self) -> None:
        """A table's columns are its own, so its tags go with it."""
        for name in [each for each in self._tables if not self._text.tag_nextrange(each, "1.0")]:
            self._tables.remove(name)
            self._text.tag_delete(name)

    def _spans(
        self,
        spans: Iterable[Span],
        block: str,
        styles: tuple[str, ...] = (),
        within: Paragraph | None = None,
    ) -> Iterator[Run]:
        last = None
        for span in spans:
            if not span.text:
                continue
            if last and span.action and span.action is not last:
                yield Run(" ", (block,))  # Each action is found by its own range of the tag.
            last = span.action
            tags = (block, self._look(span.styles + styles, within))
            yield Run(showable(span.text), (*tags, "action") if last else tags, last)

    def _look(self, styles: tuple[str, ...], within: Paragraph | None = None) -> str:
        scale = _SCALES.get(within.level, 1) if within and within.kind == "heading" else 1
        is_boxed = "code" in styles and not (within and within.kind in _GROUNDS)
        key = frozenset(styles), scale, is_boxed
        return self._tags.get(key) or self._new_tag(
            key,
            font=font(self._text, *styles, scale=scale),
            foreground=self._colours[colour_of(styles)],
            background=self._colours["surface"] if is_boxed else "",
            overstrike="strike" in styles,
        )

    def _block(self, paragraph: Paragraph, marker: str) -> str:
        kind, depth = paragraph.kind, min(paragraph.indent + max(paragraph.quote - 1, 0), 8)
        if depth and paragraph.marker:
            depth -= 1  # A list's marker hangs in its last step.
        if name := self._tags.get(key := (kind, depth, len(marker))):
            return name
        ground = self._colours[_GROUNDS[kind]] if kind in _GROUNDS else ""
        padding = _PADDING if ground else 0
        left = hanging = max(depth * self._step, padding)
        if marker:
            hanging += max(self._step, len(marker) * self._step // 2)
        above, below = _SPACINGS.get(kind, (1, 1))
        name = self._new_tag(
            key,
            background=ground,
            lmargin1=left,
            lmargin2=hanging + self._step if kind in _CODE else hanging,
            rmargin=padding,
            tabs=(hanging,) if marker else "",
            spacing1=above,
            spacing2=2,
            spacing3=below,
        )
        self._text.tag_lower(name)
        return name

    def _new_tag(self, key: object, **options: Any) -> str:
        name = self._tags[key] = f"look{len(self._tags)}"
        self._text.tag_configure(name, **options)
        self._text.tag_raise("chosen")
        self._text.tag_raise("sel")
        return name

    def _table(self, table: Paragraph) -> Iterator[Run]:
        """In columns, of which the last may wrap; or, with no room for that, a line for a cell."""
        if not table.cells:
            return
        heading, *rows = table.cells
        widths = [0] * max(map(len, table.cells))
        for row in table.cells:
            for column, cell in enumerate(row):
                width = self._measure(cell, ("bold",) if row is heading else ())
                widths[column] = max(widths[column], width + self._step)
        left = min(table.indent, 8) * self._step
        stops = list(accumulate(widths[:-1], initial=left))
        fits = stops[-1] + min(widths[-1], 9 * self._step) <= self.width
        block = f"table{stops if fits else left}".replace(" ", "")
        if block not in self._tables:
            self._tables.add(block)
            tabs, hanging = (stops[1:], stops[-1]) if fits else ([], left + self._step)
            self._text.tag_configure(
                block, tabs=tuple(tabs), lmargin1=left, lmargin2=hanging, spacing1=3, spacing3=3
            )
        for row in table.cells if fits else rows or [heading]:
            for column, cell in enumerate(row):
                if not fits and rows and column < len(heading):
                    yield from self._spans([*heading[column], Span(":  ")], block, ("dim",))
                yield from self._spans(cell, block, ("bold",) if row is heading else ())
                yield Run("\t" if fits and column < len(row) - 1 else "\n", (block,))
            yield Run("\n", ("rule" if row is heading or not fits else "faint",))

    def _measure(self, cell: Iterable[Span], styles: tuple[str, ...]) -> int:
        text = self._text
        fonts = ((text.tag_cget(self._look(s.styles + styles), "font"), s.text) for s in cell)
        return sum(
            int(text.tk.call("font", "measure", face, "-displayof", text, showable(words)))
            for face, words in fonts
        )
