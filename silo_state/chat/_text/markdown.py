"""A message's text as paragraphs, as it streams, and where its links lead.

This needs no extra. `blocks` and `inline` do, so they are imported only where it is installed.
"""

import ntpath
import posixpath
import re
import webbrowser
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import unquote

from silo_state import Location
from silo_state._state.views.markdown import cut_at_fences
from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state.chat._values import Action, Paragraph, Span

if TYPE_CHECKING:
    from silo_state.chat._text.blocks import BlockReader

# A longer line is taken in pieces, so that no chunk costs more than this much text.
_LONGEST_LINE = 8000
# Each group is what is left of one kind of markup.
_MARKUP = re.compile(
    r"`([^`\n]+)`"
    r"|\[([^][\n]+)\]\([^()\s]*\)"
    r"|\*\*(?=\S)([^*\n]+)\*\*"
    r"|\*(?<!\w\*)(?=\S)([^*\n]+)\*",
)
_SAFE_STARTS = ("http://", "https://", "mailto:")
_LOCAL_FILE = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[a-z]:))?", re.IGNORECASE)
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
# Two slashes name another machine, which an editor would connect to.
_ELSEWHERE = re.compile(r"[/\\]{2}|www\.|[a-z][a-z+-]+:|[\w.+-]{2,}:(?!L?\d)")
_LINE_AFTER_PATH = re.compile(r":L?(\d{1,9})(?:[-:]L?\d+){0,3}$")
_LINE_IN_FRAGMENT = re.compile(r"L?(\d{1,9})(?:[-:,CL]+\d+)*")


def link(
    url: str,
    label: str = "",
    *,
    on_location: Callable[[Location], object] | None = None,
    folder: str | None = None,
) -> Action | None:
    """A file is only ever given to `on_location`. A relative path starts from `folder`."""
    if url.lower().startswith(_SAFE_STARTS) and url.isprintable():
        return Action(label or url, lambda: webbrowser.open(url), hint=url)
    if on_location is None or (place := location_in(url, folder)) is None:
        return None
    hint = place.path if place.line is None else f"{place.path}:{place.line}"
    return Action(label or hint, partial(on_location, place), hint=hint)


def location_in(url: str, folder: str | None) -> Location | None:
    address, _, fragment = url.partition("#")
    if scheme := _LOCAL_FILE.match(address):
        address = address[scheme.end() :]
    path = unquote(address.partition("?")[0])
    if _ELSEWHERE.match(path) or not path.isprintable():
        return None
    line = _LINE_IN_FRAGMENT.fullmatch(fragment) or _LINE_AFTER_PATH.search(path)
    path = _LINE_AFTER_PATH.sub("", path)
    if not path:
        return None
    if folder and not (path.startswith(("/", "~")) or _DRIVE.match(path)):
        paths = ntpath if _DRIVE.match(folder) else posixpath
        path = paths.normpath(paths.join(folder, path))
    return Location(path=path, line=int(line[1]) if line else None)


def without_markup(text: str) -> str:
    """Nearly the words that its paragraphs show. Parsing a whole conversation would take long."""

    def inside(found: re.Match[str]) -> str:
        code, *styled = found.groups("")
        return code + "".join(styled).replace("`", "")

    stretches = cut_at_fences(text)
    return "".join(it.code if it.opener else _MARKUP.sub(inside, it.source) for it in stretches)


@cache
def load_markdown() -> None:
    """Pay for the imports and the commonest lexers now, and not in the midst of a reply."""
    MarkdownStream().add("```python\n```\n```bash\n```\n")


class MarkdownStream:
    """A click on a link to a file calls `on_location`. A relative path starts from `folder`."""

    def __init__(
        self,
        on_location: Callable[[Location], object] | None = None,
        folder: str | None = None,
        say: Translator = ENGLISH,
    ) -> None:
        self._reader: _PlainReader | BlockReader = _PlainReader()
        if find_spec("markdown_it") and find_spec("pygments"):
            from silo_state.chat._text import blocks

            self._reader = blocks.BlockReader(
                partial(link, on_location=on_location, folder=folder), say
            )
        self._open_line = ""
        self._settled_count = 0

    def add(self, text: str, *, is_last: bool = False) -> tuple[int, list[Paragraph]]:
        """How many of the paragraphs so far stay as they are, and all that come after those.

        With `is_last`, nothing is held back for text to come. More may be added all the same.
        """
        reader, kept = self._reader, self._settled_count
        text, start = self._open_line + text.replace("\r", ""), 0
        while True:
            limit = start + _LONGEST_LINE
            if (end := text.find("\n", start, limit)) >= 0:
                kept, start = min(kept, reader.read(text[start:end], is_cut=False)), end + 1
            elif len(text) >= limit:
                end = text.rfind(" ", limit - 80, limit) + 1 or limit
                kept, start = min(kept, reader.read(text[start:end], is_cut=True)), end
            else:
                break
        self._open_line = text[start:]
        self._settled_count, unsettled = reader.preview(self._open_line, is_last=is_last)
        kept = min(kept, self._settled_count)
        return kept, reader.settled[kept : self._settled_count] + unsettled


class _PlainReader:
    """`BlockReader` without the `markdown` extra."""

    def __init__(self) -> None:
        self.settled: list[Paragraph] = []
        self._gap = True

    def read(self, line: str, *, is_cut: bool) -> int:
        kept, drawn = self.preview(line, is_last=False)
        self.settled += drawn
        self._gap = not drawn
        return kept

    def preview(self, line: str, *, is_last: bool) -> tuple[int, list[Paragraph]]:
        drawn = [Paragraph(spans=(Span(line),), gap=self._gap)] if line.strip() else []
        return len(self.settled), drawn
