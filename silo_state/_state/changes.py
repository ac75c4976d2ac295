"""What a view must do to get from one version of a transcript to the next."""

from collections.abc import Sequence
from typing import TypeAlias

from attrs import frozen

from silo_state._state.rows import Message, Row
from silo_state._state.series import Series


@frozen
class Reset:
    """Drop every row and show `rows`."""

    rows: Sequence[Row]


@frozen
class RowAdded:
    """Add `row` at `index`, which is the end."""

    index: int
    row: Row


@frozen
class RowChanged:
    """Draw the row at `index` again."""

    index: int
    row: Row


@frozen
class TextAppended:
    """Add `text` to the end of the message at `index`."""

    index: int
    text: str


TranscriptChange: TypeAlias = Reset | RowAdded | RowChanged | TextAppended


def changes_between(old: Series[Row], new: Series[Row]) -> tuple[TranscriptChange, ...]:
    if old._origin != new._origin or old._size > new._size:
        return (Reset(new),)
    is_streaming = old._root is new._root and old._size == new._size
    if is_streaming and (text := _text_added(old._last, new._last)):
        return (TextAppended(new._size - 1, text),)
    changes: list[TranscriptChange] = []
    for index, before, after in new.replaced_since(old):
        if before.key != after.key:
            return (Reset(new),)
        if text := _text_added(before, after):
            changes.append(TextAppended(index, text))
        elif before != after:
            changes.append(RowChanged(index, after))
    if old._size != new._size:
        changes += [RowAdded(index, new[index]) for index in range(old._size, new._size)]
    return tuple(changes)


def _text_added(before: Row, after: Row) -> str | None:
    if type(before) is Message and type(after) is Message and before._blocks is after._blocks:
        return after._text.added_since(before._text) if before.key == after.key else None
    return None
