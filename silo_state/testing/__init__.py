"""Test tools: stand-ins for an agent, which need no process or clock, and a transport suite."""

from silo_state.testing._fake_agent import FakeAgent
from silo_state.testing._playback import Playback
from silo_state.testing._transport_suite import TransportSuite

__all__ = ["FakeAgent", "Playback", "TransportSuite"]
