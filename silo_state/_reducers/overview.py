"""What stands as the agent last reported it: the title, commands, usage and plans."""

from silo_state._events import (
    FieldsReplaced,
    PlanRemoved,
    PlanReported,
    PlanStepsReported,
    UsageReported,
)
from silo_state._reducers.bookkeeping import with_ledger
from silo_state._state.edits import patch
from silo_state._state.progress import PlanEntry, Usage
from silo_state._state.snapshot import Snapshot


def fields_replaced(state: Snapshot, event: FieldsReplaced) -> Snapshot:
    return patch(state, **event.changes)


def usage_reported(state: Snapshot, event: UsageReported) -> Snapshot:
    reported = dict(state._ledger.usage) | event.changes
    known = {name: value for name, value in reported.items() if value is not None}
    state = with_ledger(state, usage=tuple(known.items()))
    if "used" not in known:
        known.pop("size", None)  # Alone, it would show the context as empty.
    return patch(state, usage=Usage(**known) if known else None)


def plan_reported(state: Snapshot, event: PlanReported) -> Snapshot:
    if isinstance(event.plan, str):
        return with_ledger(patch(state, plan_text=event.plan), plan_text_id=event.plan_id)
    return with_ledger(patch(state, plan=event.plan), plan_id=event.plan_id, plan_step_ids=())


def plan_steps_reported(state: Snapshot, event: PlanStepsReported) -> Snapshot:
    steps = dict(zip(state._ledger.plan_step_ids, state.plan, strict=False)) if event.merges else {}
    for step_id, changes in event.steps.items():
        steps[step_id] = patch(steps.get(step_id, PlanEntry()), **changes)
    return with_ledger(patch(state, plan=tuple(steps.values())), plan_step_ids=tuple(steps))


def plan_removed(state: Snapshot, event: PlanRemoved) -> Snapshot:
    if event.plan_id == state._ledger.plan_id:
        state = patch(state, plan=())
    if event.plan_id == state._ledger.plan_text_id:
        state = patch(state, plan_text=None)
    return state
