"""Waiting for the first published snapshot that satisfies a predicate."""

from collections.abc import Callable

from silo_state._connection.engine import Engine
from silo_state._connection.waiting import pump_until
from silo_state._errors import DisconnectedError, UsageError
from silo_state._state import queries
from silo_state._state.snapshot import Snapshot
from silo_state._store.publisher import Publisher


def first_snapshot(
    engine: Engine,
    publisher: Publisher,
    predicate: Callable[[Snapshot], object],
    timeout: float | None,
) -> Snapshot:
    outcomes: list[Snapshot | Exception] = []

    def judge(snapshot: Snapshot) -> None:
        if outcomes:
            return
        try:
            if predicate(snapshot):
                outcomes.append(snapshot)
            elif queries.has_ended(snapshot):
                raise DisconnectedError(queries.why_ended(snapshot))
            elif not engine.is_live:
                raise UsageError("This store has no transport, so waiting cannot change it.")
        except Exception as error:  # It is the waiter's, and not a subscriber's to be logged.
            outcomes.append(error)

    # A selector sees every snapshot, even one that differs only in what equality leaves out.
    with publisher.select(judge).subscribe():
        pump_until([engine], lambda: bool(outcomes), timeout)
    if isinstance(outcomes[0], Exception):
        raise outcomes[0]
    return outcomes[0]
