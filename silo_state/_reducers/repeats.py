"""A replay that comes after a prompt has gone out, and so is too late to replace the history.

What repeats the old rows, in their order, is dropped. The first thing that does not ends that.
"""

from attrs import evolve

from silo_state import _events as events
from silo_state._reducers.books import note
from silo_state._reducers.echoes import absorb_echo
from silo_state._state.frozen import replace
from silo_state._state.ledger import Repeat
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot, rows_of

# The next state, and what is left of the event.
_Outcome = tuple[Snapshot, events.Event | None]

_ABOUT_WORKERS = (events.WorkerReported, events.WorkerRunEnded, events.LetterReported)


def expect_repeat(state: Snapshot) -> Snapshot:
    ledger = state._ledger
    if not ledger.expects_replay or ledger.repeat or not ledger.rows_before_replay:
        return _over(state)
    return note(state, repeat=Repeat(end=ledger.rows_before_replay))


def absorb(state: Snapshot, event: events.Event) -> _Outcome:
    repeat = state._ledger.repeat
    if repeat is None:
        return state, event
    if isinstance(event, _ABOUT_WORKERS) or getattr(event, "lane", None) is not None:
        return state, None if repeat.has_begun else event
    if isinstance(event, events.Chunk):
        return _chunk(state, repeat, event)
    if isinstance(event, events.ToolCallReported):
        index = rows_of(state, None).find(event.tool_call_id)
        if repeat.has_begun and index is not None and index < repeat.end:
            return _at(state, replace(repeat, row=max(repeat.row, index + 1))), None
        return _over(state), event
    return _over(state) if isinstance(event, events.PromptEnded) else state, event


def _chunk(state: Snapshot, repeat: Repeat, chunk: events.Chunk) -> _Outcome:
    content = chunk.content
    if not repeat.has_begun and chunk.role != "user":
        return _over(state), chunk
    if not repeat.has_begun and absorb_echo(state, chunk.message_id, content):
        return state, chunk
    if not isinstance(content, str):
        return state, None if repeat.has_begun else chunk
    text = repeat.text + content
    while text and (found := _next_message(state, repeat, chunk.role)):
        index, known = found
        if known.startswith(text) and known != text:
            return note(state, repeat=replace(repeat, text=text, has_begun=True)), None
        if not text.startswith(known):
            break
        text, repeat = text[len(known) :], replace(repeat, row=index + 1, text="", has_begun=True)
    return (_over(state), evolve(chunk, content=text)) if text else (_at(state, repeat), None)


def _next_message(state: Snapshot, repeat: Repeat, role: str) -> tuple[int, str] | None:
    """A replay may leave out thoughts and a greeting, but not what else was said."""
    rows = state.transcript
    for index in range(repeat.row, repeat.end):
        row = rows[index]
        if isinstance(row, Message) and row.role == role:
            return index, row.text
        if isinstance(row, Message) and row.role != "thought" and repeat.has_begun:
            break
    return None


def _at(state: Snapshot, repeat: Repeat) -> Snapshot:
    return note(state, repeat=repeat) if repeat.row < repeat.end else _over(state)


def _over(state: Snapshot) -> Snapshot:
    return note(state, expects_replay=False, repeat=None)
