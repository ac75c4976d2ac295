"""The files that the agent changed: one line that sums them up, and each file's diff."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from silo_state import (
    FileChange,
    Location,
    Snapshot,
    changed_files,
)
from silo_state._files.staleness import files_may_differ
from silo_state._phrases import Translator, phrase
from silo_state.chat._call_title import line_counts
from silo_state.chat._diffs import comparison, diff_lines
from silo_state.chat._drawing import Drawing, OnLocation, location_span, note
from silo_state.chat._feed import CallLater, Feed
from silo_state.chat._folds import Fold, folded, short_lines
from silo_state.chat._splices import splices_between
from silo_state.chat._values import Paragraph, Span, Splice

_FILES = Fold(
    10, 10, phrase("Show all {count} files"), phrase("Show all {count} files, a page at a time")
)
_OPERATIONS = {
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
        if word := _OPERATIONS.get(file.operation):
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
