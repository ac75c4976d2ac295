"""A transcript as a list of paragraphs, and the least splices that keep a view like it.

A snapshot only marks rows as due. They are drawn when someone asks, all at once or a little at a
time.
"""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from attrs import define, evolve, field

from silo_state import (
    Block,
    Dispatch,
    Message,
    Reset,
    Row,
    RowAdded,
    Snapshot,
    TextAppended,
    TextBlock,
    ToolCall,
    changes_between,
)
from silo_state._state.views.phrases import Translator
from silo_state.chat._text.markdown import MarkdownStream
from silo_state.chat._transcript import rows as _rows
from silo_state.chat._transcript.feed import CallLater, Feed, splices_between
from silo_state.chat._transcript.folds import rows_of
from silo_state.chat._transcript.rows import Additions
from silo_state.chat._transcript.search import Mark
from silo_state.chat._values import Action, Paragraph, Span, Splice

# Only the last rows are drawn at first, so that a long conversation opens at once.
_PAGE = 60
# A match far above those is shown with so many rows on each side, and none of the rest between.
_AROUND_A_MATCH = 4
# How much is read in one turn of an event loop, in characters, and what a row counts as.
_SLICE, _ROW = 600, 40


@define
class _DrawnRow:
    """One row's paragraphs, which end with `offers` of actions and `notes` on how turns ended."""

    paragraphs: list[Paragraph] = field(factory=list)
    offers: int = 0
    notes: int = 0
    opened: frozenset[str] = frozenset()
    is_stale: bool = True
    # What is still to be read of an agent's message: its blocks by number, and text to add to one.
    unread: deque[tuple[int, Block] | str] = field(factory=deque)
    # The text that is being read, and the paragraphs that it has given so far.
    stream: MarkdownStream | None = None
    stream_start: int = 0
    stream_end: int = 0
    is_finished: bool = False

    @property
    def body_end(self) -> int:
        return len(self.paragraphs) - self.offers - self.notes


class Document:
    """The transcript of one worker, or with no `subagent_id` the session's own."""

    def __init__(
        self,
        subagent_id: str | None,
        on_changed: Callable[[tuple[Splice, ...]], object],
        show_worker: Callable[[str], object],
        on_location: _rows.OnLocation | None,
        additions: Additions,
        say: Translator,
    ) -> None:
        self._say = say
        self.feeds: list[Feed] = []
        self._additions = additions
        self._subagent_id = subagent_id
        self._on_changed = on_changed
        self._show_worker = show_worker
        self._on_location = on_location
        self._snapshot = Snapshot()
        # The rows of `_excerpt`, the offer of earlier rows, and the rows from `_first_row` on.
        self._excerpt = range(0)
        self._mark: Mark | None = None
        self._entries = [_DrawnRow()]
        self._first_row = self._length = 0
        self._due_rows: set[int] = set()
        self._rows_of_worker: dict[str, set[int]] = {}
        self._splices: list[Splice] = []

    def paragraphs(self) -> tuple[Paragraph, ...]:
        """As far as they are drawn."""
        return tuple(each for entry in self._entries for each in entry.paragraphs)

    def draw_all(self) -> None:
        if self._due_rows:
            self._draw_due(sys.maxsize)

    def open_feed(self, draw: Callable[[tuple[Splice, ...]], object], later: CallLater) -> Feed:
        feed = Feed(draw, later, partial(self._draw_due, _SLICE))
        self.feeds.append(feed)
        feed.add([Splice(0, 0, self.paragraphs())] if self._length else [])
        feed.wake()
        return feed

    def close_feed(self, feed: Feed) -> None:
        feed.stop()
        self.feeds.remove(feed)

    def show(self, snapshot: Snapshot) -> None:
        before, self._snapshot = self._snapshot, snapshot
        # With no rows before, there is nothing to keep, however many there are now.
        is_new = len(self._entries) == 1 and len(self._transcript()) > _PAGE
        changes = () if is_new else changes_between(before, snapshot, self._subagent_id)
        if is_new or len(changes) > _PAGE or (changes and isinstance(changes[0], Reset)):
            self._start_over()
        else:
            last_row = self._first_row + len(self._entries) - len(self._excerpt) - 2
            for change in changes:
                if isinstance(change, RowAdded):
                    self._entries.append(_DrawnRow())
                    self._mark_stale(change.index)
                elif isinstance(change, TextAppended) and self._has(change.index):
                    self._append(change.index, change.text)
                elif not isinstance(change, Reset) and self._has(change.index):
                    self._mark_stale(change.index)
            self._follow_message_end(last_row)
            if snapshot.delegations is not before.delegations:
                self._follow_workers(before)
            if snapshot.turns is not before.turns:
                self._draw_turn_ends(len(self._transcript()) - 1)
        self._flush()

    def mark(self, mark: Mark | None) -> None:
        """Open its row, and take away the mark before it."""
        old, self._mark = self._mark, mark
        if old and self._has(old.row):
            self._apply(old.row, old.erase(self._entry(old.row).paragraphs))
        if mark:
            self._reach(mark.row)
            entry = self._entry(mark.row)
            if mark.opened != entry.opened or not entry.stream:  # A long message is not read again.
                entry.opened, entry.is_stale = mark.opened, True
            self._due_rows.add(mark.row)
        self._flush()

    def _has(self, index: int) -> bool:
        return index >= self._first_row or index in self._excerpt

    def _reach(self, index: int) -> None:
        if self._has(index):
            return
        if index >= self._first_row - _PAGE:
            self._add_page()
        else:
            self._show_excerpt(range(max(0, index - _AROUND_A_MATCH), index + _AROUND_A_MATCH + 1))

    def _show_excerpt(self, rows: range) -> None:
        old = self._excerpt
        for position in range(len(old)):
            self._replace(position, 0, len(self._entries[position].paragraphs), [])
        self._due_rows.difference_update(old)
        for indexes in self._rows_of_worker.values():
            indexes.difference_update(old)
        self._entries[: len(old)] = [_DrawnRow() for _ in rows]
        self._excerpt = rows
        self._due_rows.update(rows)
        self._offer_earlier()

    def _transcript(self) -> Sequence[Row]:
        return rows_of(self._snapshot, self._subagent_id)

    def _start_over(self) -> None:
        self._splices.append(Splice(0, self._length, ()))
        self._entries, self._first_row, self._length = [_DrawnRow()], len(self._transcript()), 0
        self._excerpt, self._mark = range(0), None
        self._due_rows.clear()
        self._rows_of_worker.clear()
        self._add_page()

    def _add_page(self) -> None:
        if self._excerpt and self._excerpt.stop > self._first_row - _PAGE:
            self._show_excerpt(range(0))
        end, self._first_row = self._first_row, max(0, self._first_row - _PAGE)
        top = self._position(self._first_row)
        self._entries[top:top] = [_DrawnRow() for _ in range(self._first_row, end)]
        self._due_rows.update(range(self._first_row, end))
        self._draw_turn_ends(self._first_row)
        self._offer_earlier()

    def _offer_earlier(self) -> None:
        label = self._say("Show earlier ({count})", count=self._first_row - len(self._excerpt))
        offer = Paragraph("note", (Span(label, ("link",), Action(label, self._show_earlier)),))
        drawn = [offer] if self._first_row else []
        if position := len(self._excerpt):
            drawn = [Paragraph("rule", gap=True), offer, Paragraph("rule")]
        self._replace(position, 0, len(self._entries[position].paragraphs), drawn)

    def _show_earlier(self) -> None:
        self._add_page()
        self._draw_due(
            _SLICE
        )  # The first of them come as the offer goes, so a view keeps its place.

    def _toggle(self, index: int, key: str, part: str) -> None:
        rows = self._transcript()
        if self._has(index) and index < len(rows) and rows[index].key == key:
            if self._mark and self._mark.row == index:
                self._mark = None  # It is counted from what was open.
            self._entry(index).opened ^= {part}
            self._mark_stale(index)
            self._flush()

    def _position(self, index: int) -> int:
        if index in self._excerpt:
            return index - self._excerpt.start
        return len(self._excerpt) + 1 + index - self._first_row

    def _entry(self, index: int) -> _DrawnRow:
        return self._entries[self._position(index)]

    def _mark_stale(self, index: int) -> None:
        self._entry(index).is_stale = True
        self._due_rows.add(index)

    def _append(self, index: int, text: str) -> None:
        entry, row = self._entry(index), self._transcript()[index]
        is_thought = isinstance(row, Message) and row.role == "thought"
        if entry.stream and not entry.is_stale:
            if entry.unread and isinstance(last := entry.unread[-1], str):
                entry.unread[-1] = last + text
            else:
                entry.unread.append(text)
            self._due_rows.add(index)
        elif entry.opened or not is_thought or self._additions.row_actions:
            self._mark_stale(index)

    def _follow_message_end(self, index: int) -> None:
        """A line that was held back, since it could become something else, shows at the end."""
        if index < self._first_row:
            return
        entry = self._entry(index)
        if entry.stream and entry.is_finished != self._is_finished(index):
            self._append(index, "")

    def _is_finished(self, index: int) -> bool:
        snapshot = self._snapshot
        if index < len(self._transcript()) - 1:
            return True
        if worker := snapshot.delegations.get(self._subagent_id or ""):
            return worker.state != "started"
        return not (snapshot.turn and snapshot.turn.open)

    def _follow_workers(self, before: Snapshot) -> None:
        workers = self._snapshot.delegations
        for name, indexes in self._rows_of_worker.items():
            if workers.get(name) is not before.delegations.get(name):
                for index in indexes:
                    self._mark_stale(index)

    def _draw_due(self, characters: int) -> bool:
        """Draw about so many characters, from the top. Says whether any rows are still due."""
        for index in sorted(self._due_rows):
            entry = self._entry(index)
            if entry.is_stale:
                self._draw(index)
                characters -= _ROW
            while entry.unread and characters > 0:
                characters -= self._read(index, characters)
            if not entry.unread:
                self._due_rows.remove(index)
                self._offer_actions(index)
                if self._mark and self._mark.row == index:
                    self._apply(index, self._mark.draw(entry.paragraphs, entry.body_end))
            if characters <= 0:
                break
        self._flush()
        return bool(self._due_rows)

    def _drawing(self, index: int) -> _rows.Drawing:
        toggle = partial(self._toggle, index, self._transcript()[index].key)
        opened = self._entry(index).opened
        return _rows.Drawing(
            self._snapshot, opened, toggle, self._show_worker, self._on_location, say=self._say
        )

    def _draw(self, index: int) -> None:
        row, entry = self._transcript()[index], self._entry(index)
        entry.is_stale, entry.stream, entry.stream_end = False, None, 0
        entry.unread.clear()
        if isinstance(row, Message) and row.role == "agent" and row.blocks:
            entry.unread.extend(enumerate(row.blocks))
            return
        if isinstance(row, Dispatch | ToolCall) and row.subagent_id is not None:
            self._rows_of_worker.setdefault(row.subagent_id, set()).add(index)
        if isinstance(row, ToolCall) and row.parent_tool_call_id:  # It may turn out a worker.
            self._rows_of_worker.setdefault(row.parent_tool_call_id, set()).add(index)
        drawn = self._additions.paragraphs(row)
        if drawn is None:
            drawn = _rows.paragraphs(row, self._drawing(index))
        else:  # Paragraphs that look the same may have actions that hold the call as it was.
            self._replace(self._position(index), 0, entry.body_end, [])
        self._replace(self._position(index), 0, entry.body_end, drawn)

    def _offer_actions(self, index: int) -> None:
        """They go on a row's one line, and under anything else."""
        entry, position = self._entry(index), self._position(index)
        if not self._additions.row_actions:
            return
        buttons, offers = self._additions.buttons(self._transcript()[index]), []
        if buttons and entry.body_end and (line := entry.paragraphs[0]).kind == "row":
            self._replace(position, 0, 1, [evolve(line, spans=line.spans + buttons)])
        elif buttons:
            offers = [Paragraph("note", buttons[1:])]
        # Equal actions are taken for the same, but these hold the row as it is now.
        start = entry.body_end
        self._replace(position, start, start + entry.offers, [])
        self._replace(position, start, start, offers)
        entry.offers = len(offers)

    def _read(self, index: int, most: int) -> int:
        """Draw the next piece of an agent's message, and say how many characters that was."""
        entry = self._entry(index)
        piece, size = entry.unread.popleft(), _ROW
        if isinstance(piece, str):
            assert entry.stream
            size = len(piece) if len(piece) <= most else piece.rfind("\n", 0, most) + 1 or most
            if rest := piece[size:]:
                entry.unread.appendleft(rest)
            entry.is_finished = self._is_finished(index)
            is_last = isinstance(entry.unread[0], tuple) if entry.unread else entry.is_finished
            kept, drawn = entry.stream.add(piece[:size], is_last=is_last)
            start = entry.stream_start + kept
        else:
            number, block = piece
            start, drawn = entry.stream_end, []
            if isinstance(block, TextBlock):
                entry.unread.appendleft(block.text)
            else:
                drawn = _rows.content(block, str(number), self._drawing(index))
            entry.stream = MarkdownStream(self._on_location, self._snapshot.cwd, self._say)
            entry.stream_start = start + len(drawn)
        end = entry.body_end
        if entry.unread:  # If it is being read again, the rest of the old drawing stays meanwhile.
            end = min(end, max(entry.stream_end, start + len(drawn)))
        entry.stream_end = start + len(drawn)
        self._replace(self._position(index), start, end, drawn)
        return size

    def _draw_turn_ends(self, from_row: int) -> None:
        """Draw the ends of the turns that reach as far as `from_row`, or of the last few."""
        notes: dict[int, list[Paragraph]] = {}
        turns = self._snapshot.turns if self._subagent_id is None else ()
        for age, turn in enumerate(reversed(turns)):
            if turn.end_row is None:
                continue
            if turn.end_row <= self._first_row or (turn.end_row <= from_row and age > 3):
                break
            notes[turn.end_row] = _rows.turn_end(turn, self._say) + notes.get(turn.end_row, [])
        for end_row, drawn in notes.items():
            if (position := self._position(end_row - 1)) < len(self._entries):
                entry = self._entries[position]
                end = len(entry.paragraphs)
                self._replace(position, end - entry.notes, end, drawn)
                entry.notes = len(drawn)

    def _apply(self, index: int, changed: dict[int, Paragraph]) -> None:
        for at, paragraph in changed.items():
            self._replace(self._position(index), at, at + 1, [paragraph])

    def _replace(self, position: int, start: int, end: int, new: list[Paragraph]) -> None:
        old = self._entries[position].paragraphs
        # Counted from the end, where nearly all changes are.
        offset = self._length - sum(len(each.paragraphs) for each in self._entries[position:])
        for splice in splices_between(old[start:end], new):
            first = start + splice.start
            old[first : first + splice.removed] = splice.paragraphs
            self._length += len(splice.paragraphs) - splice.removed
            self._splices.append(Splice(offset + first, splice.removed, splice.paragraphs))

    def _flush(self) -> None:
        splices, self._splices = tuple(self._splices), []
        for feed in self.feeds:
            feed.add(splices)
        self._on_changed(splices)
        for feed in list(self.feeds):
            feed.wake()
