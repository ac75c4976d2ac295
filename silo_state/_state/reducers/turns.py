"""Turns. Several can be open when an agent queues prompts; `Snapshot.turn` is the newest."""

from collections.abc import Callable, Hashable
from itertools import filterfalse

from attrs import asdict

from silo_state._state import events
from silo_state._state.errors import Failure
from silo_state._state.ledger import OpenTurn
from silo_state._state.persistent import Rope, to_series
from silo_state._state.progress import Turn
from silo_state._state.queries import has_ended
from silo_state._state.reducers import echoes, rows
from silo_state._state.reducers.rows import (
    add_row,
    answer_in,
    next_key,
    settle_transcript,
    stop_calls,
    with_history,
    with_ledger,
    with_status,
    with_turn,
)
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import patch, replace


def prompt_queued(state: Snapshot, event: events.PromptQueued) -> Snapshot:
    prompt = Message(key=event.key, role="user", blocks=event.blocks)
    was_held = any(each.key == prompt.key for each in state.held_prompts)
    if event.is_held or was_held or has_ended(state):
        held, queued = _with(state.held_prompts, prompt), _without(state.queued_prompts, prompt.key)
        return patch(state, held_prompts=held, queued_prompts=queued)
    return patch(state, queued_prompts=_with(state.queued_prompts, prompt))


def prompt_unqueued(state: Snapshot, event: events.PromptUnqueued) -> Snapshot:
    held, queued = (
        _without(each, event.key) for each in (state.held_prompts, state.queued_prompts)
    )
    return patch(state, held_prompts=held, queued_prompts=queued)


def _with(prompts: tuple[Message, ...], prompt: Message) -> tuple[Message, ...]:
    return tuple({each.key: each for each in (*prompts, prompt)}.values())


def _without(prompts: tuple[Message, ...], key: str) -> tuple[Message, ...]:
    return tuple(each for each in prompts if each.key != key)


def prompt_sent(state: Snapshot, event: events.PromptSent) -> Snapshot:
    state = _begin(state, Turn(open=True), event.request)
    row = Message(key=next_key(state, None), role="user", blocks=event.blocks, meta=event.meta)
    state = add_row(state, None, row)
    state = with_ledger(state, ended_turns=(), sign_in=None, is_unused=False, is_work_unknown=False)
    if state._ledger.phase == "connecting":
        state = with_ledger(state, phase="open")
    return with_status(state)


def prompt_accepted(state: Snapshot, event: events.PromptAccepted) -> Snapshot:
    return echoes.accept(state, event.request, event.message_id)


def prompt_ended(state: Snapshot, event: events.PromptEnded) -> Snapshot:
    return _end(state, lambda each: each.request == event.request, event.outcome)


def cancel_sent(state: Snapshot, event: events.CancelSent) -> Snapshot:
    for each in state._ledger.turns:
        state = with_turn(state, patch(state.turns[each.index], cancel_requested=True))
    if not state._ledger.turns:
        return state
    return stop_calls(state, None, state._history.settled_rows, len(state.transcript))


def background_workers_listed(state: Snapshot, event: events.BackgroundWorkersListed) -> Snapshot:
    listed = state._history.background_workers
    if listed.get(event.parent) == event.workers:
        return state
    return with_history(state, background_workers=listed.with_item(event.parent, event.workers))


def work_started(state: Snapshot, event: events.WorkStarted) -> Snapshot:
    was_running, turns = state._ledger.agent_running, state._ledger.turns
    state = with_ledger(_work_is_known(state), agent_running=True)
    if turns:
        # Work may begin, and even end, before the prompt is answered.
        return state if was_running else echoes.accept(state, turns[0].request, None)
    return unprompted_turn_started(state, events.UnpromptedTurnStarted())


def work_unknown(state: Snapshot, event: events.WorkUnknown) -> Snapshot:
    """The turn stays open, since it may yet end, but no call is shown as running."""
    state = stop_calls(state, None, state._history.settled_rows, len(state.transcript))
    return with_status(with_ledger(state, is_work_unknown=True))


def unprompted_turn_ended(state: Snapshot, event: events.UnpromptedTurnEnded) -> Snapshot:
    return _end(state, lambda each: each.request is None, event.outcome)


def unprompted_turn_started(state: Snapshot, event: events.UnpromptedTurnStarted) -> Snapshot:
    if state._ledger.turns:
        return state
    state = with_ledger(state, replaced=()) if not state._ledger.opening else state
    turn = Turn(open=True, dispatched=state.turn.dispatched if state.turn else 0)
    return with_status(_begin(state, turn, None))


def work_stopped(state: Snapshot, event: events.WorkStopped) -> Snapshot:
    """An agent repeats `idle`, even with its last reason, and a repeat ends no turn."""
    ledger, turn, reason = state._ledger, state.turn, event.outcome.stop_reason
    is_awaited = turn is not None and (turn.has_output or turn.cancel_requested)
    is_new_reason = reason is not None and (reason != ledger.last_stop_reason or is_awaited)
    state = with_ledger(
        state, agent_running=False, last_stop_reason=reason or ledger.last_stop_reason
    )
    state = _work_is_known(state)
    if not ledger.agent_running and not is_new_reason:
        return state
    return _end(state, lambda each: each.accepted, event.outcome)


def abandon_all(state: Snapshot, error: Failure) -> Snapshot:
    state, answered = rows.finish(state), state._ledger.ended_turns
    state = _end(state, lambda each: True, events.Outcome(error=error))
    state = with_ledger(state, ended_turns=answered, agent_running=False, is_work_unknown=False)
    state = patch(state, held_prompts=state.held_prompts + state.queued_prompts, queued_prompts=())
    return settle_transcript(state, len(state.transcript))


def _work_is_known(state: Snapshot) -> Snapshot:
    was_unknown = state._ledger.is_work_unknown
    return with_status(with_ledger(state, is_work_unknown=False)) if was_unknown else state


def _begin(state: Snapshot, turn: Turn, request: Hashable) -> Snapshot:
    state = rows.finish(state)
    turn = replace(turn, first_row=len(state.transcript), _index=len(state.turns))
    begun = OpenTurn(index=turn._index, request=request, accepted=request is None)
    state = replace(state, turn=turn, turns=to_series(state.turns).plus(turn))
    return with_ledger(state, turns=(*state._ledger.turns, begun))


def _end(state: Snapshot, ends: Callable[[OpenTurn], bool], outcome: events.Outcome) -> Snapshot:
    ending = list(filter(ends, state._ledger.turns))
    if not ending:
        return state
    remaining = tuple(filterfalse(ends, state._ledger.turns))
    for each in ending:
        turn = replace(
            state.turns[each.index],
            open=False,
            end_row=len(state.transcript),
            text=_answer(state, each.index),
            **asdict(outcome, recurse=False),
        )
        state = with_turn(state, turn)
        if each.request is not None:
            state = with_ledger(
                state, ended_turns=(*state._ledger.ended_turns, (each.request, turn))
            )
        if turn.has_output:
            state = echoes.expect_no_echo(state, each.request)
    stop = state.turns[remaining[0].index].first_row if remaining else len(state.transcript)
    if (newest := state.turns[(remaining or ending)[-1].index]) is not state.turn:
        state = replace(state, turn=newest)
    return with_status(with_ledger(settle_transcript(state, stop), turns=remaining))


def _answer(state: Snapshot, index: int) -> Rope:
    """A prompt that the agent queued has its row among those of the turn before."""
    start = max(state.turns[index].first_row, (index and state.turns[index - 1].end_row) or 0)
    return answer_in(state.transcript[start:])
