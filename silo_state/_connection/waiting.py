"""The one waiting loop: pump some engines, and sleep until any of them has input."""

import sys
from collections.abc import Callable, Collection
from threading import TIMEOUT_MAX, Event
from time import monotonic

from silo_state._connection.engine import Engine
from silo_state._errors import UsageError

# A wait pumps in slices, so that a flood cannot carry it past its time-out or starve another agent.
_SLICE_SECONDS = 0.05
# On Windows, Ctrl-C is only seen between sleeps.
_LONGEST_SLEEP = 0.1 if sys.platform == "win32" else TIMEOUT_MAX


def pump_until(
    engines: Collection[Engine], is_over: Callable[[], bool], timeout: float | None
) -> None:
    for engine in engines:
        engine.rounds.check_thread()
        if engine.rounds.is_running:
            raise UsageError(
                "Waiting inside a subscriber or callback would deadlock; "
                "use add_done_callback or a subscription instead."
            )
    deadline = None if timeout is None else monotonic() + timeout
    while not is_over():
        for engine in engines:
            engine.pump(_SLICE_SECONDS)
        if is_over():
            return
        remaining = _LONGEST_SLEEP if deadline is None else deadline - monotonic()
        if remaining <= 0:
            raise TimeoutError(f"No answer within {timeout} s.{_hold_up(engines)}")
        # Asked anew each time, since a subscriber may have reconnected, or waited itself.
        arrival = Event()
        for engine in engines:
            engine.inbox.announce(arrival)
        arrival.wait(min(remaining, _LONGEST_SLEEP))


def _hold_up(engines: Collection[Engine]) -> str:
    statuses = {status for each in engines for status in each.wire.statuses()}
    if "needs_auth" in statuses:
        return " The agent needs sign-in; call authenticate()."
    return " The agent is waiting for the user's answer." if "waiting" in statuses else ""
