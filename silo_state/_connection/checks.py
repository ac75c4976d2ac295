"""Refusing what an app gets wrong about a connection, before anything is sent."""

from collections.abc import Mapping

from silo_state._connection.handlers import Handler
from silo_state._connection.link import Link
from silo_state._errors import UsageError
from silo_state._limits import Limits
from silo_state._protocol import handshake
from silo_state._protocol.parsing import checked_json
from silo_state._state.agent import AgentInfo
from silo_state._transports.interface import Transport


def checked_link(
    protocol_version: int | None,
    handlers: Mapping[str, Handler] | None,
    capabilities: Mapping[str, object] | None,
    limits: Limits | None,
) -> Link:
    version = handshake.checked_version(protocol_version)
    return Link(limits or Limits(), version, handlers, checked_json(capabilities or {}))


def checked_transport(transport: Transport) -> Transport:
    if not all(hasattr(transport, name) for name in ("start", "send", "close")):
        raise UsageError(f"Expected a transport, such as StdioTransport([...]), not {transport!r}.")
    return transport


def unadvertised(agent: AgentInfo | None, capability: str | None) -> UsageError | None:
    if agent is None or capability is None or getattr(agent.capabilities, capability):
        return None
    return UsageError(f"This agent does not advertise {capability}; see agent.capabilities.")
