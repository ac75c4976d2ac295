"""A transcript as a list of paragraphs, and the least splices that keep a view like it."""

from collections.abc import Callable, Sequence
from functools import partial

from attrs import define, field

from silo_state import (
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
from silo_state.chat import _rows
from silo_state.chat._markdown import MarkdownStream
from silo_state.chat._values import Action, Paragraph, Span, Splice

# Only the last rows are drawn at first, so that a long conversation opens at once.
_PAGE = 60


@define
class _DrawnRow:
    """One row's paragraphs, of which the last `notes` tell how turns ended there."""

    paragraphs: list[Paragraph] = field(factory=list)
    notes: int = 0
    opened: frozenset[str] = frozenset()
    # The text at the end of an agent's message, and the paragraph at which that begins.
    stream: MarkdownStream | None = None
    stream_start: int = 0


class Document:
    def __init__(
        self,
        emit: Callable[[tuple[Splice, ...]], object],
        show_worker: Callable[[str], object],
        on_location: _rows.OnLocation | None,
    ) -> None:
        self._emit = emit
        self._show_worker = show_worker
        self._on_location = on_location
        self._snapshot = Snapshot()
        self._subagent_id: str | None = None
        # The first entry is the offer of earlier rows; then come the rows from `_first` on.
        self._entries = [_DrawnRow()]
        self._first_row = self._length = 0
        self._rows_of_worker: dict[str, set[int]] = {}
        self._splices: list[Splice] = []

    def paragraphs(self) -> tuple[Paragraph, ...]:
        return tuple(each for entry in self._entries for each in entry.paragraphs)

    def show(self, snapshot: Snapshot, subagent_id: str | None) -> None:
        before, self._snapshot = self._snapshot, snapshot
        has_switched, self._subagent_id = subagent_id != self._subagent_id, subagent_id
        changes = () if has_switched else changes_between(before, snapshot, subagent_id)
        if has_switched or len(changes) > _PAGE or (changes and isinstance(changes[0], Reset)):
            self._start_over()
        else:
            for change in changes:
                if isinstance(change, RowAdded):
                    self._entries.append(_DrawnRow())
                    self._draw(change.index)
                elif isinstance(change, TextAppended) and change.index >= self._first_row:
                    self._append(change.index, change.text)
                elif not isinstance(change, Reset) and change.index >= self._first_row:
                    self._draw(change.index)
            if snapshot.delegations is not before.delegations:
                self._follow_workers(before)
            if snapshot.turns is not before.turns:
                self._draw_turn_ends(len(self._rows()) - 1)
        self._flush()

    def _rows(self) -> Sequence[Row]:
        if self._subagent_id is None:
            return self._snapshot.transcript
        return self._snapshot.transcript_of(self._subagent_id)

    def _start_over(self) -> None:
        self._splices.append(Splice(0, self._length, ()))
        self._entries, self._first_row, self._length = [_DrawnRow()], len(self._rows()), 0
        self._rows_of_worker.clear()
        self._add_page()

    def _add_page(self) -> None:
        end, self._first_row = self._first_row, max(0, self._first_row - _PAGE)
        self._entries[1:1] = [_DrawnRow() for _ in range(self._first_row, end)]
        for index in range(self._first_row, end):
            self._draw(index)
        self._draw_turn_ends(self._first_row)
        label = f"Show earlier ({self._first_row:,})"
        offer = Paragraph("note", (Span(label, ("link",), Action(label, self._show_earlier)),))
        self._replace(0, 0, len(self._entries[0].paragraphs), [offer] if self._first_row else [])

    def _show_earlier(self) -> None:
        self._add_page()
        self._flush()

    def _toggle(self, index: int, key: str, part: str) -> None:
        if self._first_row <= index < len(self._rows()) and self._rows()[index].key == key:
            self._entries[index - self._first_row + 1].opened ^= {part}
            self._draw(index)
            self._flush()

    def _draw(self, index: int) -> None:
        row, position = self._rows()[index], index - self._first_row + 1
        entry = self._entries[position]
        toggle = partial(self._toggle, index, row.key)
        drawing = _rows.Drawing(
            self._snapshot, entry.opened, toggle, self._show_worker, self._on_location
        )
        drawn: list[Paragraph] = []
        entry.stream = None
        if isinstance(row, Message) and row.role == "agent":
            for number, block in enumerate(row.blocks):
                entry.stream, entry.stream_start = MarkdownStream(), len(drawn)
                if isinstance(block, TextBlock):
                    drawn += entry.stream.add(block.text)[1]
                else:
                    drawn += _rows.content(block, str(number), drawing)
                    entry.stream_start = len(drawn)
        else:
            drawn = _rows.paragraphs(row, drawing)
        if isinstance(row, Dispatch | ToolCall) and row.subagent_id is not None:
            self._rows_of_worker.setdefault(row.subagent_id, set()).add(index)
        self._replace(position, 0, len(entry.paragraphs) - entry.notes, drawn)

    def _append(self, index: int, text: str) -> None:
        position = index - self._first_row + 1
        entry = self._entries[position]
        row = self._rows()[index]
        if entry.stream:
            kept, drawn = entry.stream.add(text)
            end = len(entry.paragraphs) - entry.notes
            self._replace(position, entry.stream_start + kept, end, drawn)
        elif entry.opened or not (isinstance(row, Message) and row.role == "thought"):
            self._draw(index)

    def _follow_workers(self, before: Snapshot) -> None:
        workers = self._snapshot.delegations
        for name, indexes in list(self._rows_of_worker.items()):
            if workers.get(name) is not before.delegations.get(name):
                for index in sorted(indexes):
                    self._draw(index)

    def _draw_turn_ends(self, from_row: int) -> None:
        """Draw the ends of the turns that reach as far as `from_row`, or of the last few."""
        notes: dict[int, list[Paragraph]] = {}
        turns = self._snapshot.turns if self._subagent_id is None else ()
        for age, turn in enumerate(reversed(turns)):
            if turn.end_row is None:
                continue
            if turn.end_row <= self._first_row or (turn.end_row <= from_row and age > 3):
                break
            notes[turn.end_row] = _rows.turn_end(turn) + notes.get(turn.end_row, [])
        for end_row, drawn in notes.items():
            if (position := end_row - self._first_row) < len(self._entries):
                entry = self._entries[position]
                end = len(entry.paragraphs)
                self._replace(position, end - entry.notes, end, drawn)
                entry.notes = len(drawn)

    def _replace(self, position: int, start: int, end: int, new: list[Paragraph]) -> None:
        old = self._entries[position].paragraphs
        first, last = 0, len(new)
        while start < end and first < last and old[start] == new[first]:
            start, first = start + 1, first + 1
        while start < end and first < last and old[end - 1] == new[last - 1]:
            end, last = end - 1, last - 1
        if start == end and first == last:
            return
        # Counted from the end, where nearly all changes are.
        offset = self._length - sum(len(each.paragraphs) for each in self._entries[position:])
        old[start:end] = added = new[first:last]
        self._length += len(added) - (end - start)
        self._splices.append(Splice(offset + start, end - start, tuple(added)))

    def _flush(self) -> None:
        splices, self._splices = self._splices, []
        if splices:
            self._emit(tuple(splices))
