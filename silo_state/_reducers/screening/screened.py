"""What a check gives back."""

from typing import TypeAlias

from silo_state import _events as events
from silo_state._state.snapshot import Snapshot

# The next state, and what is left of the event.
Screened: TypeAlias = tuple[Snapshot, events.Event | None]
