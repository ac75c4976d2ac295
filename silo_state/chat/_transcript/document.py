"""A transcript as paragraphs. What a row shows follows from the snapshot and what the user opened.

A change only marks rows as due, and one method draws whichever are.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from attrs import define, field
from typing_extensions import override

from silo_state import Block, Message, Row, Snapshot, TextBlock
from silo_state._state.persistent import to_series
from silo_state._state.queries import says_nothing
from silo_state._state.snapshot import rows_of
from silo_state._state.views.transcript import changed_places, text_added
from silo_state.chat._text.markdown import MarkdownStream
from silo_state.chat._transcript import rows
from silo_state.chat._transcript.calls import content
from silo_state.chat._transcript.feed import SLICE, Page
from silo_state.chat._transcript.folds import Drawing, button
from silo_state.chat._transcript.search import Mark
from silo_state.chat._values import Action, Paragraph, Splice
from silo_state.chat._words import calls_asked_about

# Only the last rows are drawn at first, so that a long conversation opens at once.
_PAGE = 60
# A match far above those is shown with so many rows on each side, and none of the rest between.
_AROUND_A_MATCH = 4
# What a row or a block counts as, in characters.
_ROW = 40
# Turns end nearly in order, but one can outlast a few prompts that were sent during it.
_OVERLAPPING_TURNS = 16
# Only so many replies keep their parsers, whose many objects would slow each garbage collection.
_OPEN_REPLIES = 8


@define
class _Part:
    """A block of a message, and the text in it or after it that is still to be read."""

    number: int
    block: Block
    text: str
    stream: MarkdownStream | None = None
    start: int = 0


class _Reply:
    """An agent's message, read a piece at a time. No piece is read twice."""

    def __init__(self, message: Message) -> None:
        self.paragraphs: list[Paragraph] = []
        self.is_read = self.is_closed = self._is_finished = False
        self._message = message
        self._parts = [
            _Part(number, block, block.text if isinstance(block, TextBlock) else "")
            for number, block in enumerate(message.blocks or [TextBlock(text="")])
        ]

    def continues_as(self, message: Message) -> bool:
        """Take up the text that `message` adds, unless it differs in more than that."""
        added = text_added(self._message, message)
        if self.is_closed:
            return added == ""
        if added is not None:
            self._message = message
            self._parts[-1].text += added
        return added is not None

    def read(self, most: int, drawing: Drawing, *, is_finished: bool) -> tuple[int, int]:
        """Gives how many paragraphs stayed as they were, and how many characters it read."""
        if self.is_closed:
            return len(self.paragraphs), 0
        part, kept, cost = self._parts[0], len(self.paragraphs), 0
        if part.stream is None:
            if not isinstance(part.block, TextBlock):
                self.paragraphs += content(part.block, str(part.number), drawing)
            part.stream = MarkdownStream(drawing.on_location, drawing.snapshot.cwd, drawing.say)
            part.start, cost = len(self.paragraphs), _ROW
        size = len(part.text) if len(part.text) <= most else part.text.rfind("\n", 0, most) + 1
        piece, part.text = part.text[: size or most], part.text[size or most :]
        has_next = len(self._parts) > 1
        same, drawn = part.stream.add(piece, is_last=not part.text and (has_next or is_finished))
        self.paragraphs[part.start + same :] = drawn
        self.is_read, self._is_finished = not (part.text or has_next), is_finished
        if has_next and not part.text:
            del self._parts[0]
        return min(kept, part.start + same), cost + len(piece)

    def close(self) -> None:
        """Keep only the paragraphs, if they are whole. More text will then need a new reply."""
        if self.is_read and self._is_finished:
            self.is_closed = True
            self._parts.clear()


@define
class _Entry:
    """A row's paragraphs as the views have them, and the parts of it that the user has opened."""

    paragraphs: list[Paragraph] = field(factory=list)
    opened: frozenset[str] = frozenset()
    reply: _Reply | None = None
    # Where the mark of a search is, if it is in this row.
    marked_at: int | None = None


class Document(Page):
    """The transcript of one worker, or with no `subagent_id` the session's own.

    It shows the rows of `_excerpt`, then an offer that stands in the place of the last row
    that is hidden, and then every row from `_first` on.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        subagent_id: str | None,
        drawing: Callable[..., Drawing],
        additions: rows.Additions,
    ) -> None:
        super().__init__()
        self._subagent_id, self._drawing, self._additions = subagent_id, drawing, additions
        self._snapshot, self._rows = snapshot, rows_of(snapshot, subagent_id)
        self._say = drawing(snapshot).say
        self._entries: defaultdict[int, _Entry] = defaultdict(_Entry)
        self._due: set[int] = set()
        self._open_replies: deque[_Reply] = deque()
        self._rows_of_worker: defaultdict[str, set[int]] = defaultdict(set)
        self._turns_ending_at: defaultdict[int | None, set[int]] = defaultdict(set)
        self._first = self._length = self._first_turn = 0
        self._excerpt = range(0)
        self._mark: Mark | None = None
        self._is_drawing = False
        self._start_over()

    @override
    def paragraphs(self) -> tuple[Paragraph, ...]:
        entries = (self._entries[index] for index in sorted(self._entries))
        return tuple(chain.from_iterable(each.paragraphs for each in entries))

    @override
    def draw(self, most: int = SLICE) -> bool:
        if self._is_drawing or not self._due:  # An app's callback may ask in the midst of it.
            return False
        self._is_drawing = True
        try:
            for index in sorted(self._due):
                while index in self._due and most > 0:
                    most -= self._draw_row(index, most)
                if most <= 0:
                    break
        finally:
            self._is_drawing = False
        self.wake()
        return bool(self._due)

    def follow(self, snapshot: Snapshot) -> None:
        before, self._snapshot = self._snapshot, snapshot
        old, new = rows_of(before, self._subagent_id), rows_of(snapshot, self._subagent_id)
        changed = changed_places(old, new) if len(new) - len(old) <= _PAGE else None
        if changed is None or len(snapshot.turns) < len(before.turns):
            self._start_over()
        else:
            self._rows = new
            self._redraw(*(each for each in changed if not self._is_folded_thought(each, old)))
            self._follow_surroundings(before, len(old) - 1)
        if self._due or changed is None:
            self.wake()

    def mark(self, mark: Mark | None) -> None:
        """Open its row, and take away the mark before it."""
        old, self._mark = self._mark, mark
        if old:
            self._redraw(old.row)
        if mark:
            self._reach(mark.row)
            self._open(mark.row, mark.opened)
        self.wake()

    def _start_over(self) -> None:
        self._send(Splice(0, self._length, ()))
        self._rows = rows_of(self._snapshot, self._subagent_id)
        self._first, self._excerpt, self._length = len(self._rows), range(0), 0
        self._mark = None
        for known in (self._entries, self._due, self._rows_of_worker, self._turns_ending_at):
            known.clear()
        self._open_replies.clear()
        self._first_turn = len(self._snapshot.turns) if self._subagent_id is None else 0
        self._add_page()

    def _read_turns_back_to(self, row: int) -> None:
        """Earlier ones stay unread, so the length of a conversation costs nothing."""
        above = 0
        while self._first_turn and above < _OVERLAPPING_TURNS:
            self._first_turn -= 1
            end_row = self._snapshot.turns[self._first_turn].end_row
            self._turns_ending_at[end_row].add(self._first_turn)
            if end_row and end_row <= row:
                above += 1

    def _follow_surroundings(self, before: Snapshot, last_row: int) -> None:
        """Mark the rows that show something which has changed outside them."""
        snapshot = self._snapshot
        for worker in rows.workers_to_redraw(before, snapshot):
            self._redraw(*self._rows_of_worker.get(worker, ()))
        if snapshot.permissions is not before.permissions:
            for call in calls_asked_about(before) + calls_asked_about(snapshot):
                index = rows_of(snapshot, self._subagent_id).find(call.tool_call_id)
                if index is not None and index in self._entries:
                    self._redraw(index)
        if snapshot.cwd != before.cwd:
            for index, entry in list(self._entries.items()):
                self._open(index, entry.opened, afresh=True)
        if last_row not in self._due and (last := self._entries.get(last_row)) and last.reply:
            was_finished = self._is_finished(before, last_row)
            if was_finished != self._is_finished(snapshot, last_row):
                self._redraw(last_row)
        if self._subagent_id is None and snapshot.turns is not before.turns:
            turns = to_series(snapshot.turns)
            for number, was, turn in turns.changed_since(to_series(before.turns)):
                if was:
                    self._turns_ending_at[was.end_row].discard(number)
                self._turns_ending_at[turn.end_row].add(number)
                self._redraw(*(each.end_row - 1 for each in (was, turn) if each and each.end_row))

    def _is_finished(self, snapshot: Snapshot, index: int) -> bool:
        """Until a message is, a line that could yet become something else is held back."""
        if index < len(rows_of(snapshot, self._subagent_id)) - 1:
            return True
        if worker := snapshot.delegations.get(self._subagent_id or ""):
            return worker.state != "started"
        return not (snapshot.turn and snapshot.turn.open)

    def _is_folded_thought(self, index: int, old: Sequence[Row]) -> bool:
        """Its one line is drawn already, and no chunk changes that."""
        row, entry = self._rows[index], self._entries.get(index)
        is_folded = entry and not entry.opened and not self._additions.row_actions
        if not (is_folded and isinstance(row, Message) and row.role == "thought"):
            return False
        return says_nothing(row) == says_nothing(old[index])

    def _shows(self, index: int) -> bool:
        return self._first <= index < len(self._rows) or index in self._excerpt

    def _redraw(self, *indexes: int) -> None:
        self._due.update(filter(self._shows, indexes))

    def _open(self, index: int, opened: frozenset[str], *, afresh: bool = False) -> None:
        entry = self._entries[index]
        if afresh or opened != entry.opened:
            entry.opened, entry.reply = opened, None
        self._redraw(index)

    def _toggle(self, index: int, key: str, part: str) -> None:
        if self._shows(index) and self._rows[index].key == key:
            if self._mark and self._mark.row == index:
                self._mark = None  # It is counted from what was open.
            self._open(index, self._entries[index].opened ^ {part})
            self.wake()

    def _reach(self, index: int) -> None:
        if self._shows(index):
            return
        if index >= self._first - _PAGE:
            self._add_page()
        else:
            start = max(0, index - _AROUND_A_MATCH)
            self._set_window(range(start, index + _AROUND_A_MATCH + 1), self._first)

    def _add_page(self) -> None:
        first = max(0, self._first - _PAGE)
        self._set_window(self._excerpt if self._excerpt.stop < first else range(0), first)

    def _show_earlier(self) -> None:
        self._add_page()
        self.draw()  # The first of them come as the offer goes, so a view keeps its place.

    def _set_window(self, excerpt: range, first: int) -> None:
        gone = [] if excerpt == self._excerpt else self._excerpt
        for index in [*gone, self._first - 1]:
            self._replace(index, 0, None, [])
            self._due.discard(index)
            del self._entries[index]
        added = range(first, self._first)
        self._excerpt, self._first = excerpt, first
        self._read_turns_back_to(excerpt.start if excerpt else first)
        self._redraw(*excerpt, *added)
        if first:
            label = self._say("Show earlier ({count})", count=first - len(excerpt))
            offer = [Paragraph("note", (button(Action(label, self._show_earlier)),))]
            if excerpt:
                offer = [Paragraph("rule", gap=True), *offer, Paragraph("rule")]
            self._replace(first - 1, 0, None, offer)

    def _draw_row(self, index: int, most: int) -> int:
        """Draw a row, or the next piece of a reply, and say how many characters that was."""
        self._due.remove(index)
        row, entry = self._rows[index], self._entries[index]
        toggle = partial(self._toggle, index, row.key)
        drawing = self._drawing(self._snapshot, entry.opened, toggle)
        if isinstance(row, Message) and row.role == "agent":
            reply, is_finished = self._reply(entry, row), self._is_finished(self._snapshot, index)
            kept, cost = reply.read(most, drawing, is_finished=is_finished)
            body = reply.paragraphs
            if not reply.is_read:  # The rest of an old drawing stays meanwhile.
                self._redraw(index)
                if entry.marked_at is not None and entry.marked_at >= kept:
                    entry.marked_at = None
                self._replace(index, kept, len(body), body[kept:])
                return cost
        else:
            for worker in rows.workers_in(row):
                self._rows_of_worker[worker].add(index)
            body, kept, cost = self._additions.paragraphs(row, drawing), 0, _ROW
        kept, drawn = self._marked(index, entry, body, kept)
        drawn = self._additions.with_actions(row, drawn) + self._turn_ends(index)
        if self._entries.get(index) is entry:  # An app's callback may have moved the window.
            self._replace(index, kept, None, drawn)
        return cost

    def _reply(self, entry: _Entry, message: Message) -> _Reply:
        old = entry.reply
        if old and old.continues_as(message):
            return old
        entry.reply = _Reply(message)
        if not (old and old.is_closed):  # One that goes on so late may do so again.
            self._open_replies.append(entry.reply)
        if len(self._open_replies) > _OPEN_REPLIES:
            self._open_replies.popleft().close()
        return entry.reply

    def _marked(
        self, index: int, entry: _Entry, body: list[Paragraph], kept: int
    ) -> tuple[int, list[Paragraph]]:
        """How many of a row's paragraphs stay, and the rest, with the mark if it is among them."""
        mark = self._mark if self._mark and self._mark.row == index and body else None
        if entry.marked_at is not None:
            is_settled = entry.marked_at < kept
            if mark and is_settled and entry.paragraphs[entry.marked_at].found == mark.serial:
                return kept, body[kept:]
            kept, entry.marked_at = min(kept, entry.marked_at), None
        if not mark:
            return kept, body[kept:]
        at, marked = mark.place(body)
        kept, entry.marked_at = min(kept, at), at
        return kept, [*body[kept:at], marked, *body[at + 1 :]]

    def _turn_ends(self, index: int) -> list[Paragraph]:
        numbers = self._turns_ending_at.get(index + 1, ())
        turns = [self._snapshot.turns[number] for number in sorted(numbers)]
        return [each for turn in turns for each in rows.turn_end(turn, self._say)]

    def _replace(self, index: int, start: int, end: int | None, new: list[Paragraph]) -> None:
        old = self._entries[index].paragraphs
        offset, length = self._offset(index), len(old)
        self._update(old[start:end], new, offset + start)
        old[start:end] = new
        self._length += len(old) - length

    def _offset(self, index: int) -> int:
        """Counted from the nearer end, since nearly every change is at one of them."""
        if len(self._rows) - index <= index - self._first:
            return self._length - self._size(range(index, len(self._rows)))
        above = [each for each in self._excerpt if each < index]
        return self._size([*above, *range(self._first - 1, index)])

    def _size(self, indexes: Sequence[int]) -> int:
        return sum(len(self._entries[each].paragraphs) for each in indexes if each in self._entries)
