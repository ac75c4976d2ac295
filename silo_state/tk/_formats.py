"""The tags of a `Text`. A tag stands for a look, and all the text that has the look shares it."""

import tkinter
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from silo_state.tk._widgets import colour_of, font, palette

CODE_KINDS = ("code", "added", "removed")
GROUNDS = {kind: kind for kind in ("user", "error", "added", "removed")}
GROUNDS |= {"code": "surface", "code_header": "surface"}
_SPACINGS = {"code_header": (5, 3), "row": (0, 3), "note": (2, 2)}
_SPACINGS |= dict.fromkeys(CODE_KINDS, (1, 3))
_PADDING = 10


class Letters(NamedTuple):
    """The look of a span."""

    styles: tuple[str, ...] = ()
    scale: float = 1
    is_boxed: bool = False


class Block(NamedTuple):
    """The look of a paragraph."""

    kind: str
    depth: int
    marker_length: int


class Columns(NamedTuple):
    """The look of a table: where each column begins, and where a wrapped line does."""

    starts: tuple[int, ...]
    hanging: int


Look = Letters | Block | Columns


class Looks:
    def __init__(self, text: tkinter.Text) -> None:
        self._text = text
        self._tags: dict[Look, str] = {}
        self._made = 0
        self.zoom = 1.0
        self.wraps_code = True
        self.restyle()

    def restyle(self) -> None:
        """Follow the theme, `zoom` and `wraps_code`. Only tables must then be set again."""
        text = self._text
        face = font(text, scale=self.zoom)
        self._colours = palette(text)
        self._rulers: dict[Letters, Callable[[str], int]] = {}
        self.step = int(text.tk.call("font", "metrics", face, "-linespace")) + 2
        text.configure(font=face)
        text.tag_configure("gap", font=("", -max(4, self.step // 3)))
        text.tag_configure("rule", font=("", -1), background=self._colours["border"])
        text.tag_configure("faint", font=("", -1), background=self._colours["surface"])
        text.tag_configure("chosen", background=self._colours["border"], underline=True)
        for look, name in self._tags.items():
            text.tag_configure(name, **self._options(look))

    def tag(self, look: Look) -> str:
        if name := self._tags.get(look):
            return name
        self._made += 1
        name = self._tags[look] = f"look{self._made}"
        self._text.tag_configure(name, **self._options(look))
        if isinstance(look, Letters):
            self._text.tag_raise("chosen")
            self._text.tag_raise("sel")
        else:
            self._text.tag_lower(name)
        return name

    def match_index(self) -> str | None:
        """Where the marked match begins."""
        for look, name in self._tags.items():
            is_match = isinstance(look, Letters) and "found" in look.styles
            if is_match and (extent := self._text.tag_nextrange(name, "1.0")):
                return str(extent[0])
        return None

    def drop_if_unused(self, look: Columns) -> None:
        if look in self._tags and not self._text.tag_nextrange(self._tags[look], "1.0"):
            self._text.tag_delete(self._tags.pop(look))

    def width(self, words: str, look: Letters) -> int:
        """Tk is asked once for each letter, and not for each of a table's many cells."""
        if look not in self._rulers:
            face = self._text.tag_cget(self.tag(look), "font")
            ask = partial(self._text.tk.call, "font", "measure", face, "-displayof", self._text)
            self._rulers[look] = cache(lambda letter: int(ask(letter)))
        return sum(map(self._rulers[look], words))

    def _options(self, look: Look) -> dict[str, Any]:
        match look:
            case Letters(styles, scale, is_boxed):
                ground = self._colours["surface"] if is_boxed else ""
                return {
                    "font": font(self._text, *styles, scale=scale * self.zoom),
                    "foreground": self._colours[colour_of(styles)],
                    "background": self._colours["found"] if "found" in styles else ground,
                    "overstrike": "strike" in styles,
                }
            case Columns(starts, hanging):
                margins = {"lmargin1": starts[0], "lmargin2": hanging}
                return {"tabs": starts[1:], "spacing1": 3, "spacing3": 3, **margins}
            case Block():
                return self._block_options(look)

    def _block_options(self, block: Block) -> dict[str, Any]:
        kind, step = block.kind, self.step
        ground = self._colours[GROUNDS[kind]] if kind in GROUNDS else ""
        padding = _PADDING if ground else 0
        left = hanging = max(block.depth * step, padding)
        if block.marker_length:
            hanging += max(step, block.marker_length * step // 2)
        above, below = _SPACINGS.get(kind, (1, 1))
        return {
            "background": ground,
            "lmargin1": left,
            "lmargin2": hanging + step if kind in CODE_KINDS else hanging,
            "rmargin": padding,
            "tabs": (hanging,) if block.marker_length else "",
            "spacing1": above,
            "spacing2": 2,
            "spacing3": below,
            "wrap": "none" if kind in CODE_KINDS and not self.wraps_code else "word",
        }
