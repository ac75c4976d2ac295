"""Keeping a text view in step with a transcript, by touching only what changed."""

from chat import spans
from silo_state import Reset, RowAdded, RowChanged, TextAppended


def follow(store, view, subagent_id=None):
    """`view` has `clear_rows`, `add_row`, `replace_row`, `extend_row` and `editing`."""

    def apply(change, snapshot):
        match change:
            case Reset(rows):
                view.clear_rows()
                for row in rows:
                    view.add_row(spans.of_row(row, snapshot))
            case RowAdded(_, row):
                view.add_row(spans.of_row(row, snapshot))
            case RowChanged(index, row):
                view.replace_row(index, spans.of_row(row, snapshot))
            case TextAppended(index, text):
                rows = snapshot.transcript_of(subagent_id) if subagent_id else snapshot.transcript
                view.extend_row(index, [(spans.style_of(rows[index]), text)])

    def draw(changes):
        with view.editing():
            for change in changes:
                apply(change, store.snapshot)

    changes = store.watch_transcript(subagent_id) if subagent_id else store.on_transcript_changed
    return changes.subscribe(draw)
