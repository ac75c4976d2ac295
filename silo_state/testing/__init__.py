"""Stand-ins for an agent, for testing UI logic with no window, process, thread or clock."""

from silo_state.testing._fake_agent import FakeAgent
from silo_state.testing._playback import Playback

__all__ = ["FakeAgent", "Playback"]
