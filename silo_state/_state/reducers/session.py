"""The session as a whole: its opening and its end, and its title, commands, usage and plans."""

from attrs import asdict

from silo_state._state import events
from silo_state._state.errors import Failure, asks_for_sign_in
from silo_state._state.ledger import ConfigLedger, History
from silo_state._state.persistent import to_series
from silo_state._state.progress import PlanEntry, Usage
from silo_state._state.queries import has_ended
from silo_state._state.reducers import background, config, messages, requests, turns, workers
from silo_state._state.reducers.replays import (
    allow_replay,
    expect_replay,
    keep_fuller_history,
    undo_partial_replay,
)
from silo_state._state.reducers.rows import (
    end_replayed_turn,
    finish_replayed_turns,
    settle_transcript,
    with_ledger,
    with_status,
)
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

_CONNECTION_ENDED = Failure(message="The connection ended before the turn did.")
_SESSION_CLOSED = Failure(message="The session was closed before the turn ended.")


def connecting(state: Snapshot, event: events.Connecting) -> Snapshot:
    return _enter(_wind_up(state, _CONNECTION_ENDED), "connecting")


def agent_identified(state: Snapshot, event: events.AgentIdentified) -> Snapshot:
    return patch(state, agent=event.agent)


def lost(state: Snapshot, event: events.Lost) -> Snapshot:
    return patch(_enter(_wind_up(state, event.error), "disconnected"), error=event.error)


def closed(state: Snapshot, event: events.Closed) -> Snapshot:
    return _enter(_wind_up(state, _SESSION_CLOSED), "closed")


def fell_asleep(state: Snapshot, event: events.FellAsleep) -> Snapshot:
    """The app chose this, so a turn that it cuts short is cancelled and has not failed."""
    return patch(_enter(_wind_up(turns.cancel_all(state), _SESSION_CLOSED), "asleep"), error=None)


def session_closed(state: Snapshot, event: events.SessionClosed) -> Snapshot:
    """A reopening that is under way was asked for later, so it has the last word."""
    return state if state._ledger.opening else closed(state, events.Closed())


def session_named(state: Snapshot, event: events.SessionNamed) -> Snapshot:
    if state.session_id not in (None, event.session_id):
        state = with_ledger(state, is_unused=False)
    return patch(requests.adopt(state, event.session_id), session_id=event.session_id)


def session_abandoned(state: Snapshot, event: events.SessionAbandoned) -> Snapshot:
    queued, held = state.queued_prompts, state.held_prompts
    chosen = state._ledger.config.chosen
    state = config.show(_wind_up(state, _SESSION_CLOSED), ConfigLedger(chosen=chosen))
    state = patch(state, session_id=None, plan=(), plan_text=None, commands=(), usage=None)
    state = with_ledger(patch(state, context_percent=None), usage=(), plans=())
    # Whatever has an id is numbered afresh in each session, so forget the ids.
    state = replace(
        state,
        transcript=rows_of(state, None).without_names(),
        background_tasks=to_series(state.background_tasks).without_names(),
        queued_prompts=queued,
        held_prompts=held,
    )
    rows = len(state.transcript)
    history = History(first_row=rows, settled_rows=rows, last_user_row=rows)
    return _enter(replace(state, _history=history), "connecting")


def tools_offered(state: Snapshot, event: events.ToolsOffered) -> Snapshot:
    tools = tuple((name, event.server) for name in event.names)
    return with_ledger(state, servers=patch(state._ledger.servers, tools=tools))


def opening(state: Snapshot, event: events.Opening) -> Snapshot:
    state = workers.disconnect_all(finish_replayed_turns(messages.end_message(state)))
    state = with_ledger(state, opening=True, sign_in=None, echoes=())
    state = with_ledger(
        patch(state, cwd=event.cwd or state.cwd),
        additional_directories=event.additional_directories,
        servers=patch(state._ledger.servers, names=event.mcp_servers),
        is_unused=event.way == "new" or state._ledger.is_unused,
    )
    state = (
        allow_replay(state) if event.way == "resume" else expect_replay(state, event.way == "load")
    )
    return _enter(state, "connecting" if has_ended(state) else state._ledger.phase)


def opened(state: Snapshot, event: events.Opened) -> Snapshot:
    state = keep_fuller_history(end_replayed_turn(state))
    state = with_ledger(state, opening=False, replaced=(), sign_in=None)
    if not state._ledger.turns:
        state = settle_transcript(state, len(state.transcript))
    return _enter(state, "open")


def open_failed(state: Snapshot, event: events.OpenFailed) -> Snapshot:
    # The queue stays, because another way of opening may be tried at once.
    state = with_ledger(undo_partial_replay(state), opening=False)
    if asks_for_sign_in(event.error) or state._ledger.phase == "open":
        return with_status(state)
    return patch(_enter(state, "disconnected"), error=event.error)


def sign_in_needed(state: Snapshot, event: events.SignInNeeded) -> Snapshot:
    return with_status(with_ledger(state, sign_in=event.error))


def signed_in(state: Snapshot, event: events.SignedIn) -> Snapshot:
    return with_status(with_ledger(state, sign_in=None))


def _enter(state: Snapshot, phase: str) -> Snapshot:
    return with_status(with_ledger(state, phase=phase))


def _wind_up(state: Snapshot, reason: Failure) -> Snapshot:
    state = patch(undo_partial_replay(state), permissions=(), questions=())
    state = background.disconnect_all(workers.disconnect_all(turns.abandon_all(state, reason)))
    state = config.show(state, replace(state._ledger.config, writes=(), lacks_generic_write=False))
    return with_ledger(state, opening=False, sign_in=None)


def fields_replaced(state: Snapshot, event: events.FieldsReplaced) -> Snapshot:
    return patch(state, **event.changes)


def usage_reported(state: Snapshot, event: events.UsageReported) -> Snapshot:
    if state.usage and state.usage.size and None not in event.changes.values():
        usage = patch(state.usage, **event.changes)
        return state if usage is state.usage else replace(state, usage=usage)
    # The ledger has the fields only while a number is missing, which a `Usage` cannot show.
    before = dict(state._ledger.usage) or (asdict(state.usage) if state.usage else {})
    known = {name: value for name, value in (before | event.changes).items() if value is not None}
    is_whole = "used" in known and "size" in known
    state = with_ledger(state, usage=() if is_whole else tuple(known.items()))
    if "used" not in known:
        known.pop("size", None)  # Alone, it would show the context as empty.
    return patch(state, usage=Usage(**known) if known else None)


def plan_reported(state: Snapshot, event: events.PlanReported) -> Snapshot:
    state = _with_plan(state, event.plan_id, event.plan)
    return with_ledger(state, plan_step_ids=()) if isinstance(event.plan, tuple) else state


def plan_steps_reported(state: Snapshot, event: events.PlanStepsReported) -> Snapshot:
    steps = dict(zip(state._ledger.plan_step_ids, state.plan, strict=False)) if event.merges else {}
    for step_id, changes in event.steps.items():
        steps[step_id] = patch(steps.get(step_id, PlanEntry()), **changes)
    return with_ledger(_with_plan(state, None, tuple(steps.values())), plan_step_ids=tuple(steps))


def _with_plan(
    state: Snapshot, plan_id: str | None, plan: tuple[PlanEntry, ...] | str | None
) -> Snapshot:
    """Show the newest steps and the newest text. With no id, neither replaces the other."""
    plans = [
        (known, old)
        for known, old in state._ledger.plans
        if known != plan_id or (known is None and type(old) is not type(plan))
    ]
    if plan is not None:
        plans.append((plan_id, plan))
    steps = next((each for _, each in reversed(plans) if isinstance(each, tuple)), ())
    text = next((each for _, each in reversed(plans) if isinstance(each, str)), None)
    return with_ledger(patch(state, plan=steps, plan_text=text), plans=tuple(plans))
