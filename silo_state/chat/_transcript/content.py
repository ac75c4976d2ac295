"""A block of a message, an item of a call's content, and the diffs of the changed files."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from silo_state import (
    Diff,
    FileChange,
    ImageBlock,
    Location,
    Resource,
    ResourceLink,
    Snapshot,
    Terminal,
    TextBlock,
    ToolContent,
    WorkerLink,
    changed_files,
)
from silo_state._state.views.diffs import REMARK
from silo_state._state.views.diffs import comparison as comparison
from silo_state._state.views.files import files_may_differ
from silo_state._state.views.phrases import Translator, phrase
from silo_state.chat._text.inline import link, location_in
from silo_state.chat._text.legible import visible
from silo_state.chat._transcript.feed import CallLater, Feed, splices_between
from silo_state.chat._transcript.folds import (
    LAST_LINES,
    LINES,
    Drawing,
    Fold,
    OnLocation,
    folded,
    folded_text,
    location_span,
    note,
    short_lines,
    with_short_paths,
    worker_link,
)
from silo_state.chat._values import Paragraph, Span, Splice

_KINDS = {"+": "added", "-": "removed", " ": "code"}


def diff_lines(lines: Iterable[str]) -> list[Paragraph]:
    """The rest of a long line, behind `↪`, is of that line's kind."""
    found, kind = [], None
    for line in lines:
        if not line.startswith("↪"):
            kind = _KINDS.get(line[:1])
        text = visible(line.removeprefix(REMARK))
        found.append(Paragraph(kind or "code", (Span(text, () if kind else ("dim",)),)))
    return found


_OPERATIONS = {"delete": phrase("delete"), "move": phrase("move"), "copy": phrase("copy")}
_FENCED = re.compile(r"(`{3,})[\w+#.-]*\r?\n(.*?)^\1`*", re.DOTALL | re.MULTILINE)


def content(
    item: ToolContent, part: str, drawing: Drawing, line: int | None = None
) -> list[Paragraph]:
    """A click on a diff's file goes to `line`."""
    match item:
        case TextBlock():
            return folded_text(unfenced(item.text), part, drawing)
        case Terminal():
            lines = folded_text(item.output, part, drawing, LAST_LINES)
            if item.signal:
                lines = [*lines, note(drawing.say("Ended with {signal}.", signal=item.signal))]
            elif code := item.exit_code:
                lines = [*lines, note(drawing.say("Ended with exit code {code}.", code=str(code)))]
            return lines
        case Diff():
            place = location_span(Location(path=item.path, line=line), drawing)
            drawn = [Paragraph("code_header", (place,)), *folded_diff(item, part, drawing)]
            if item.operation in ("modify", "add"):
                return drawn
            return [note(visible(_operation(item, drawing))), *drawn]
        case ImageBlock():
            if item.uri and not item.data:
                return [_address(item.uri, item.uri, drawing)]
            return [_image(item.data, drawing.say)]
        case ResourceLink():
            return [_address(item.uri, item.title or item.name or item.uri, drawing)]
        case Resource():
            address = _heading(item.uri, drawing)
            if item.blob and (item.mime_type or "").startswith("image/"):
                return [address, _image(item.blob, drawing.say)]
            return [address, *folded_text(item.text or "", part, drawing)]
        case WorkerLink():
            return [Paragraph("note", (worker_link(item.subagent_id, drawing),))]
    return [note(drawing.say("Content of type {type}.", type=item.type))]


def folded_diff(diff: Diff, part: str, drawing: Drawing) -> list[Paragraph]:
    lines = comparison(diff, drawing.say).lines
    if drawing.is_for_approval:
        return diff_lines(lines)

    def whole() -> str:
        return diff.patch or "\n".join(lines)

    return folded(short_lines(lines), diff_lines, part, drawing, LINES, whole, "\n".join)


def unfenced(text: str) -> str:
    """Agents put a tool's output in a fence, for clients that read it as Markdown."""
    whole = text.strip()
    fenced = _FENCED.match(whole)
    return fenced[2] if fenced and fenced.end() == len(whole) else text


def _operation(diff: Diff, drawing: Drawing) -> str:
    known = _OPERATIONS.get(diff.operation)
    word = drawing.say(known) if known else diff.operation
    if not diff.old_path:
        return word
    return drawing.say(
        "{operation} from {path}", operation=word, path=with_short_paths(diff.old_path, drawing)
    )


def _image(data: str, say: Translator) -> Paragraph:
    try:
        return Paragraph("image", (Span(say("Image")),), gap=True, image=b64decode(data))
    except ValueError:
        return note(say("An image that cannot be read."))


def _heading(uri: str, drawing: Drawing) -> Paragraph:
    place = location_in(uri, None) if uri.startswith("file:") else None
    if place is None or drawing.is_for_approval:
        return _address(uri, uri, drawing)
    return Paragraph("note", (location_span(place, drawing),))


def _address(uri: str, name: str, drawing: Drawing) -> Paragraph:
    action = link(uri, on_location=drawing.on_location, folder=drawing.snapshot.cwd)
    if drawing.is_for_approval and name != uri:  # The name could be anything.
        name = f"{name} ({uri})"
    return Paragraph("note", (Span(name, ("link",) if action else ("code",), action),))


_FILES = Fold(
    10, 10, phrase("Show all {count} files"), phrase("Show all {count} files, a page at a time")
)
_NET_OPERATIONS = {
    "add": phrase("new"),
    "delete": phrase("deleted"),
    "move": phrase("moved"),
    "copy": phrase("copied"),
}


class Changes:
    def __init__(self, snapshot: Snapshot, on_location: OnLocation | None, say: Translator) -> None:
        self._say = say
        self._snapshot, self._on_location = snapshot, on_location
        self._opened: frozenset[str] = frozenset()
        self._feeds: list[Feed] = []
        self._drawn: list[Paragraph] = []
        self._count()

    def follow(self, snapshot: Snapshot) -> None:
        """`changed_files` reads every row, so it is asked only when its answer may differ."""
        before, self._snapshot = self._snapshot, snapshot
        if files_may_differ(before, snapshot):
            self._count()

    def open_feed(self, draw: Callable[[tuple[Splice, ...]], object], later: CallLater) -> Feed:
        feed = Feed(draw, later, lambda: False)
        feed.add([Splice(0, 0, tuple(self._drawn))])
        self._feeds.append(feed)
        self._draw()
        return feed

    def close_feed(self, feed: Feed) -> None:
        feed.stop()
        self._feeds.remove(feed)

    def _count(self) -> None:
        self._files = changed_files(self._snapshot)
        self.summary = _summary(self._files, self._say)
        self._draw()

    def _toggle(self, part: str) -> None:
        self._opened ^= {part}
        self._draw()

    def _draw(self) -> None:
        if not self._feeds:
            return
        drawing = Drawing(
            self._snapshot, self._opened, self._toggle, on_location=self._on_location, say=self._say
        )
        drawn = folded(self._files, partial(_draw_files, drawing), "files", drawing, _FILES)
        splices, self._drawn = list(splices_between(self._drawn, drawn)), drawn
        for feed in self._feeds:
            feed.add(splices)
        for feed in list(self._feeds):
            feed.wake()


def _summary(files: Sequence[FileChange], say: Translator) -> str:
    if not files:
        return ""
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    if not (added or removed):  # The agent may have named the files and no more.
        return (
            say("1 file changed")
            if len(files) == 1
            else say("{count} files changed", count=len(files))
        )
    lines = f"+{added:,} \N{MINUS SIGN}{removed:,}"
    if len(files) == 1:
        return say("1 file changed, {lines}", lines=lines)
    return say("{count} files changed, {lines}", count=len(files), lines=lines)


def _draw_files(drawing: Drawing, files: Sequence[FileChange]) -> list[Paragraph]:
    found = []
    for file in files:
        spans = [location_span(Location(path=file.path), drawing)]
        if word := _NET_OPERATIONS.get(file.operation):
            spans.append(Span(f"  {drawing.say(word)}", ("dim",)))
        spans += line_counts(file.added, file.removed)
        found.append(Paragraph("code_header", tuple(spans), gap=True))
        lines = short_lines(list(_lines_of(file, drawing.say)))
        found += folded(lines, diff_lines, f"file {file.path}", drawing) or [
            note(drawing.say("No details."))
        ]
    return found


def _lines_of(file: FileChange, say: Translator) -> Iterator[str]:
    for number, diff in enumerate(file.diffs, 1):
        if len(file.diffs) > 1:
            yield "@@ " + say("Edit {number} of {total}", number=number, total=len(file.diffs))
        yield from comparison(diff, say).lines


def line_counts(added: int, removed: int) -> list[Span]:
    if not (added or removed):
        return []
    return [
        Span(f"  +{added:,}", ("green" if added else "dim",)),
        Span(f" \N{MINUS SIGN}{removed:,}", ("red" if removed else "dim",)),
    ]
