"""Pure functions from a snapshot and an event to the next snapshot, one module for each topic.

A reducer is a public function `(state, event) -> Snapshot`, and the type of `event` says what it
is for. One that changes nothing returns the snapshot that it was given.
"""

from collections.abc import Callable
from inspect import getmembers, isfunction
from typing import Any

from silo_state._state import events
from silo_state._state.reducers import (
    background,
    config,
    echoes,
    files,
    messages,
    replays,
    requests,
    screening,
    session,
    tools,
    turns,
    workers,
)
from silo_state._state.snapshot import Snapshot

_TOPICS = (
    *(background, config, files, messages, replays, requests),
    *(session, tools, turns, workers),
)
_REDUCERS: dict[type, Callable[[Snapshot, Any], Snapshot]] = {
    hints["event"]: function
    for topic in _TOPICS
    for name, function in getmembers(topic, isfunction)
    if (hints := function.__annotations__).keys() == {"state", "event", "return"}
    if hints["return"] is Snapshot and not name.startswith("_")
}
_NOT_ABOUT_FILES = {
    *(events.Chunk, events.MessageReplaced, events.WorkerMessageReported),
    *(events.UsageReported, events.OptionsListed, events.ModeChanged, events.PlanReported),
    events.FieldsReplaced,
}


def reduce(state: Snapshot, event: events.Event) -> Snapshot:
    before = state
    if state._ledger.sent_context is not None:
        event = echoes.without_context(state._ledger.sent_context, event)
    screened: events.Event | None = event
    if type(event) is events.CompactionReported:
        state = replays.keep_compacted_rows(state, event)
    if state._ledger.expects_replay:
        state, screened = screening.check_for_replay(state, event)
    if check := screening.CHECKS.get(type(screened)):
        state, screened = check(state, screened)
    if screened is not None:
        state = _REDUCERS[type(screened)](state, screened)
    if state is before:
        return state
    # In a replay, even a message can clear the rows or move a turn.
    is_replay = before._ledger.expects_replay or before._history.replayed_turns
    if type(event) in _NOT_ABOUT_FILES and state._files and not is_replay:
        return state
    return files.kept_up(before, state)


def takes_text_whole(state: Snapshot, chunk: events.Chunk) -> bool:
    """Whether, with `chunk` just reduced, more like it give one result however they are cut."""
    is_text = type(chunk.content) is str and not messages.is_blank(chunk.content)
    return is_text and not screening.may_drop(state, chunk) and messages.is_streaming(state, chunk)
