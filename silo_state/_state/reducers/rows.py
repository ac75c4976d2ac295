"""What every reducer writes with: the rows, the turns, the ledger and the status that follows."""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Concatenate, ParamSpec

from silo_state._state.ledger import History, Ledger, WorkerId
from silo_state._state.persistent import NO_TEXT, Rope, Series, to_rope, to_series
from silo_state._state.progress import Turn
from silo_state._state.queries import has_ended, runs_in_background
from silo_state._state.rows import Dispatch, Message, Notice, Row, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

Fields = ParamSpec("Fields")


def _writer(
    part: Callable[Fields, object], name: str
) -> Callable[Concatenate[Snapshot, Fields], Snapshot]:
    """A `patch` for one part of the snapshot. mypy takes its keywords from the part's class."""

    def write(state: Snapshot, /, *_: Fields.args, **changes: Fields.kwargs) -> Snapshot:
        before = getattr(state, name)
        patched: Any = patch(before, **changes)
        return state if patched is before else replace(state, **{name: patched})

    return write


with_ledger = _writer(Ledger, "_ledger")
with_history = _writer(History, "_history")


def with_turn(state: Snapshot, turn: Turn) -> Snapshot:
    """Put a new version of a turn in the list, and in `turn` if that is the one."""
    is_current = state.turn is not None and state.turn._index == turn._index
    turns = to_series(state.turns).with_item(turn._index, turn)
    return replace(state, turns=turns, turn=turn if is_current else state.turn)


def answer_in(rows: Iterable[Row]) -> Rope:
    answer = NO_TEXT
    for row in rows:
        if type(row) is Message and row.role == "agent" and (row._text or row._blocks):
            text = to_rope(row.text if row._blocks else row._text)
            answer = answer.plus("\n\n").then(text) if answer else text
    return answer


def with_status(state: Snapshot) -> Snapshot:
    """Bring `status` and `error` up to date. An ended session keeps the error that ended it."""
    ledger = state._ledger
    if has_ended(state):
        return patch(state, status=ledger.phase)
    if state.permissions or state.questions:
        status = "waiting"
    elif ledger.sign_in:
        status = "needs_auth"
    elif ledger.opening or ledger.phase == "connecting":
        status = "connecting"
    elif ledger.is_work_unknown:
        status = "unknown"
    else:
        status = "working" if ledger.turns or ledger.agent_running else "idle"
    return patch(state, status=status, error=ledger.sign_in)


def with_rows(state: Snapshot, worker: WorkerId, rows: Series[Row]) -> Snapshot:
    if worker is None:
        return replace(state, transcript=rows)
    return replace(state, worker_transcripts=state._worker_transcripts.with_item(worker, rows))


def with_row(state: Snapshot, worker: WorkerId, index: int, row: Row) -> Snapshot:
    rows = rows_of(state, worker)
    return state if rows[index] is row else with_rows(state, worker, rows.with_item(index, row))


def next_key(state: Snapshot, worker: WorkerId) -> str:
    key = rows_of(state, worker).next_key()
    return key if worker is None else f"{worker}/{state._ledger.replays}.{key}"


def add_row(state: Snapshot, worker: WorkerId, row: Row, name: Hashable = None) -> Snapshot:
    rows = rows_of(state, worker)
    if worker is not None:
        return with_rows(state, worker, rows.plus(row, name))
    if state._history.replayed_turns:
        state = _follow_replayed_turns(state, row)
    state = replace(state, transcript=rows.plus(row, name))
    if type(row) is Message and row.role == "user":
        if row._takes_chunks and not state._ledger.turns:  # In a replay, this marks a turn's end.
            state = settle_transcript(state, len(rows))
        return with_history(state, last_user_row=len(rows))
    turn = state.turn
    if turn and not turn.has_output and (type(row) is not Notice or row.kind != "notice"):
        return with_turn(state, replace(turn, has_output=True))
    return state


def call_at(state: Snapshot, worker: WorkerId, index: int) -> ToolCall:
    return rows_of(state, worker)[index]  # type: ignore[return-value]


def stop_calls(state: Snapshot, worker: WorkerId, start: int, stop: int) -> Snapshot:
    """Take the spinner off the foreground calls in a range of rows. Their status stays."""
    for index, row in enumerate(rows_of(state, worker)[start:stop], start):
        if type(row) is ToolCall and row.running and not runs_in_background(state, worker, index):
            state = with_row(state, worker, index, replace(row, running=False))
    return state


def settle_transcript(state: Snapshot, stop: int) -> Snapshot:
    start = state._history.settled_rows
    if stop <= start:
        return state
    return with_history(stop_calls(state, None, start, stop), settled_rows=stop)


# Agents replay their own notes to the model, such as `[Request interrupted]`, as the user's words.
_NOTES = re.compile(r"(\[[^][]*\])+")


def prompts_of(state: Snapshot) -> tuple[tuple[int, str], ...]:
    """The prompt of each turn that a replay may bring back, even if the last one did not."""
    prompts = dict(state._ledger.replaced_prompts)
    for turn in state.turns:
        first = state.transcript[turn.first_row : turn.end_row][:1]
        if first and is_prompt(first[0]) and not turn.open:
            prompts.setdefault(turn._index, squeezed(first[0]))
    return tuple(sorted(prompts.items()))


def _follow_replayed_turns(state: Snapshot, row: Row) -> Snapshot:
    state = _place_prompt(state)
    replay = state._history.replayed_turns
    if replay and replay.current is not None and isinstance(row, ToolCall | Dispatch):
        turn = state.turns[replay.current]
        if turn.end_row is not None:  # The replay goes on after the agent's answer.
            return with_turn(state, replace(turn, end_row=None))
    return state


def end_replayed_turn(state: Snapshot) -> Snapshot:
    """End the turn that the replay has reached, unless more of it comes."""
    return _end_at(_place_prompt(state), len(state.transcript))


def finish_replayed_turns(state: Snapshot) -> Snapshot:
    return with_history(end_replayed_turn(state), replayed_turns=None)


def _place_prompt(state: Snapshot) -> Snapshot:
    """If the last row is the user's, it is whole now, and may begin a turn."""
    replay, row = state._history.replayed_turns, len(state.transcript) - 1
    if replay is None or row <= replay.prompt_row or not is_prompt(state.transcript[row]):
        return state
    said = squeezed(state.transcript[row])
    place = _place_among([prompt for _, prompt in replay.awaited], said)
    is_more = replay.current is not None and row == replay.prompt_row + 1
    replay = replace(replay, prompt_row=row)
    if place is None and (is_more or _NOTES.fullmatch(said)):
        return with_history(state, replayed_turns=replay)
    state = _end_at(state, row)
    if place is not None:
        index, _ = replay.awaited[place]
        state = with_turn(state, replace(state.turns[index], first_row=row, end_row=None))
        replay = replace(replay, awaited=replay.awaited[place + 1 :], current=index)
    elif replay.awaited:  # It may be one of those in other words, so it gets no turn of its own.
        replay = replace(replay, current=None)
    else:
        turn = Turn(first_row=row, _index=len(state.turns))
        state = replace(state, turn=turn, turns=to_series(state.turns).plus(turn))
        replay = replace(replay, current=turn._index)
    return with_history(state, replayed_turns=replay)


def _place_among(prompts: list[str], said: str) -> int | None:
    """An agent may add to a prompt, and one that got no answer shares its row with the next."""
    if said in prompts[:1]:
        return 0
    if _NOTES.fullmatch(said):
        return None
    for fits in (said.__eq__, said.endswith, said.startswith):
        for place, prompt in enumerate(prompts):
            if prompt and fits(prompt):
                return place
    return 0 if prompts and prompts[0] and prompts[0] in said else None


def _end_at(state: Snapshot, end_row: int) -> Snapshot:
    replay = state._history.replayed_turns
    if replay is None or replay.current is None:
        return state
    turn = state.turns[replay.current]
    if turn.end_row is not None:
        return state
    text = turn._text or answer_in(state.transcript[turn.first_row : end_row])
    return with_turn(state, replace(turn, end_row=end_row, text=text))


def is_prompt(row: Row) -> bool:
    return isinstance(row, Message) and row.role == "user"


def squeezed(row: Row) -> str:
    return "".join(row.text.split()) if isinstance(row, Message) else ""
