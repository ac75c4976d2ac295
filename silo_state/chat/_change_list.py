"""The files that the agent changed: one line that sums them up, and each file's diff."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from silo_state import (
    Diff,
    Dispatch,
    FileChange,
    Location,
    Reset,
    Row,
    RowAdded,
    RowChanged,
    Snapshot,
    ToolCall,
    changed_files,
    changes_between,
)
from silo_state.chat._call_title import line_counts
from silo_state.chat._diffs import comparison, diff_lines
from silo_state.chat._drawing import Drawing, OnLocation, location_span, note, rows_of
from silo_state.chat._feed import CallLater, Feed
from silo_state.chat._folds import Fold, folded, short_lines
from silo_state.chat._splices import splices_between
from silo_state.chat._values import Paragraph, Span, Splice
from silo_state.chat._worker_cards import changed_workers

_FILES = Fold(10, 10, "files")
_OPERATIONS = {"add": "new", "delete": "deleted", "move": "moved", "copy": "copied"}


class Changes:
    def __init__(self, snapshot: Snapshot, on_location: OnLocation | None) -> None:
        self._snapshot, self._on_location = snapshot, on_location
        self._opened: frozenset[str] = frozenset()
        self._feeds: list[Feed] = []
        self._drawn: list[Paragraph] = []
        self._count()

    def follow(self, snapshot: Snapshot) -> None:
        """`changed_files` reads every row, so it is asked only when its answer may differ."""
        before, self._snapshot = self._snapshot, snapshot
        if (
            snapshot.turns is not before.turns
            or snapshot.permissions is not before.permissions
            or _edits_differ(before, snapshot)
        ):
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
        self.summary = _summary(self._files)
        self._draw()

    def _toggle(self, part: str) -> None:
        self._opened ^= {part}
        self._draw()

    def _draw(self) -> None:
        if not self._feeds:
            return
        drawing = Drawing(self._snapshot, self._opened, self._toggle, on_location=self._on_location)
        drawn = folded(self._files, partial(_draw_files, drawing), "files", drawing, _FILES)
        splices, self._drawn = list(splices_between(self._drawn, drawn)), drawn
        for feed in self._feeds:
            feed.add(splices)
        for feed in list(self._feeds):
            feed.wake()


def _edits_differ(before: Snapshot, after: Snapshot) -> bool:
    turn = after.turn
    first_open_row = turn.first_row if turn and turn.open else len(after.transcript)
    for worker in (None, *changed_workers(before.worker_transcripts, after.worker_transcripts)):
        old = rows_of(before, worker)
        for change in changes_between(before, after, worker, terminal_output=True):
            if isinstance(change, Reset):
                return True
            if isinstance(change, RowAdded | RowChanged):
                is_past = worker is None and change.index < first_open_row
                versions = [change.row, *old[change.index : change.index + 1]]
                if any(_may_count(row, is_past=is_past) for row in versions):
                    return True
    return False


def _may_count(row: Row, *, is_past: bool) -> bool:
    """A dispatch brings in its worker's edits. A call that was left open may count once past."""
    if not isinstance(row, ToolCall):
        return isinstance(row, Dispatch)
    if row.status in ("pending", "in_progress") and not is_past:
        return False
    return row.kind in ("edit", "delete") or any(isinstance(each, Diff) for each in row.content)


def _summary(files: Sequence[FileChange]) -> str:
    if not files:
        return ""
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    if not (added or removed):  # The agent may have named the files and no more.
        return "1 file changed" if len(files) == 1 else f"{len(files):,} files changed"
    if len(files) == 1:
        return f"1 file changed, +{added:,} \N{MINUS SIGN}{removed:,}"
    return f"{len(files):,} files changed, +{added:,} \N{MINUS SIGN}{removed:,}"


def _draw_files(drawing: Drawing, files: Sequence[FileChange]) -> list[Paragraph]:
    found = []
    for file in files:
        spans = [location_span(Location(path=file.path), drawing)]
        if word := _OPERATIONS.get(file.operation):
            spans.append(Span(f"  {word}", ("dim",)))
        spans += line_counts(file.added, file.removed)
        found.append(Paragraph("code_header", tuple(spans), gap=True))
        lines = short_lines(list(_lines_of(file)))
        found += folded(lines, diff_lines, f"file {file.path}", drawing) or [note("No details.")]
    return found


def _lines_of(file: FileChange) -> Iterator[str]:
    for number, diff in enumerate(file.diffs, 1):
        if len(file.diffs) > 1:
            yield f"@@ Edit {number:,} of {len(file.diffs):,}"
        yield from comparison(diff).lines
