"""Waiting for a store that has a real transport."""

import threading
from time import monotonic

from silo_state import DisconnectedError

# Only a failing test waits this long.
PATIENCE = 60


def pump_until(store, condition):
    """Pump until `condition(snapshot)` gives something true, and return that."""
    has_input, deadline = threading.Event(), monotonic() + PATIENCE
    store.set_wakeup(has_input.set)
    while not (found := condition(store.snapshot)):
        is_in_time = monotonic() < deadline and has_input.wait(deadline - monotonic())
        assert is_in_time, f"Still waiting, at {store.snapshot}"
        has_input.clear()
        store.pump()
    return found


def said(snapshot, role="agent"):
    return [row.text for row in snapshot.transcript if getattr(row, "role", None) == role]


def option_of_kind(request, kind):
    return next(option.option_id for option in request.options if option.kind == kind)


def failure_to_open(store):
    error = store.ready.exception(PATIENCE)
    assert isinstance(error, DisconnectedError)
    assert store.snapshot.status == "disconnected"
    return str(error)
