"""What a view must do to get from one version of a transcript to the next."""

from collections.abc import Sequence
from typing import TypeAlias

from attrs import frozen

from silo_state._state.frozen import freezing
from silo_state._state.persistent import Series, to_rope
from silo_state._state.rows import Message, Row, Terminal, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import Value, replace


@frozen(field_transformer=freezing)
class Reset(Value):
    """A view must drop every row and show these. It comes on subscribing, and after a replay."""

    rows: Sequence[Row]
    """The whole transcript."""


@frozen
class RowAdded(Value):
    """A view must add a row at the end."""

    index: int
    """The new row's place in the transcript."""
    row: Row
    """The new row."""


@frozen
class RowChanged(Value):
    """A view must draw a row again."""

    index: int
    """The row's place in the transcript."""
    row: Row
    """The row as it is now."""


@frozen
class TextAppended(Value):
    """A view must add text to the end of a message."""

    index: int
    """The message's place in the transcript."""
    text: str
    """Only the new text."""


@frozen
class OutputAppended(Value):
    """A view must add to a terminal's output."""

    index: int
    """The place in the transcript of the tool call that has the terminal."""
    terminal_id: str
    """Which of the call's terminals has printed."""
    text: str
    """Only the new output."""


TranscriptChange: TypeAlias = Reset | RowAdded | RowChanged | TextAppended | OutputAppended
"""Each of these is one step that a view takes to match the transcript."""


def changes_between(
    old: Snapshot, new: Snapshot, subagent_id: str | None = None
) -> tuple[TranscriptChange, ...]:
    """Return the changes that turn the transcript of `old` into that of `new`.

    With `subagent_id`, it compares that worker's rows. If `new` does not continue `old`, the answer
    is one `Reset`. Any thread may call this.
    """
    before, after = rows_of(old, subagent_id), rows_of(new, subagent_id)
    return () if before == after else row_changes(before, after)


def row_changes(old: Series[Row], new: Series[Row]) -> tuple[TranscriptChange, ...]:
    if not new.continues(old):
        return (Reset(new),)
    changes: list[TranscriptChange] = []
    for index, before, after in new.changed_since(old):
        if before is None:
            changes.append(RowAdded(index, after))
        elif before.key != after.key:
            return (Reset(new),)
        elif text := text_added(before, after):
            changes.append(TextAppended(index, text))
        elif printed := _output_added(index, before, after):
            changes += printed
        elif before != after:
            changes.append(RowChanged(index, after))
    return tuple(changes)


def changed_places(old: Series[Row], new: Series[Row]) -> list[int] | None:
    """The rows that are new or differ at all, if only in `meta`. `None` stands for a `Reset`."""
    if not new.continues(old):
        return None
    changed = new.changed_since(old)
    if any(before and before.key != after.key for _, before, after in changed):
        return None
    return [index for index, _, _ in changed]


def text_added(before: Row, after: Row) -> str | None:
    """`None` unless both are one message, which differs in no more than that."""
    if (
        type(before) is Message
        and type(after) is Message
        and before.role == after.role
        and before.message_id == after.message_id
        and (before._blocks is after._blocks or before._blocks == after._blocks)
    ):
        return to_rope(after._text).added_since(to_rope(before._text))
    return None


def _output_added(index: int, before: Row, after: Row) -> list[OutputAppended]:
    """What each terminal has printed, if nothing else about the call has changed."""
    if type(before) is not ToolCall or type(after) is not ToolCall:
        return []
    if before._content is after._content or before.status != after.status:
        return []
    if len(before._content) != len(after._content):
        return []
    added: dict[str, str] = {}
    rewound = list(after.content)
    for position, (old, new) in enumerate(zip(before.content, after.content, strict=True)):
        if type(old) is Terminal and type(new) is Terminal:
            text = new._output.added_since(old._output)
            if text is None or added.setdefault(new.terminal_id, text) != text:
                return []
            rewound[position] = replace(new, output=old._output)
    if not added or replace(after, content=tuple(rewound)) != before:
        return []
    return [OutputAppended(index, terminal_id, text) for terminal_id, text in added.items() if text]
