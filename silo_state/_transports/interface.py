"""The two interfaces between a connection and whatever carries its messages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from typing import Protocol, TypeAlias, cast

from attrs import Factory, field, frozen

from silo_state._state.errors import UsageError
from silo_state._state.secrets import Secrets

MAX_MESSAGE_BYTES = 64 * 2**20


class Receiver(Protocol):
    """A transport delivers to this object, which the connection gives to its `start`.

    Any thread may call it, also from inside `send`.
    """

    def message(self, data: bytes) -> None:
        """Deliver one line or frame. It may block a transport's own thread if the app is behind."""

    def log(self, text: str) -> None:
        """Deliver something for the developer to read, such as a line of stderr."""

    def closed(self, reason: str) -> None:
        """Say that the agent is gone and why. Nothing more may be delivered."""


class Transport(Protocol):
    """Any object with these three methods can carry a connection's messages to one agent.

    The connection calls them on its own thread. If `start` or `send` raises, the agent counts as
    lost.
    """

    def start(self, receiver: Receiver) -> None:
        """Begin connecting, without waiting. To fail, raise or call `receiver.closed`."""

    def send(self, message: bytes) -> None:
        """Send one JSON-RPC message, which has no newline. This must never block."""

    def close(self) -> None:
        """Let go of everything, in a bounded time. Closing twice must be harmless."""


# A function is called afresh at each start of the agent.
TransportSource: TypeAlias = Transport | Callable[[], Transport]


def checked_transport(transport: Transport) -> Transport:
    if not all(hasattr(transport, name) for name in ("start", "send", "close")):
        raise UsageError(f"Expected a transport, such as StdioTransport([...]), not {transport!r}.")
    return transport


@frozen
class Facts:
    """What a connection can learn from a transport of ours, and from no other."""

    secrets: Secrets = Factory(Secrets)
    # That of the agent, if it runs here.
    environment: Mapping[str, str] | None = field(default=None, repr=False)
    # Whether others on the network can read what is sent.
    is_overheard: bool = False
    # Whether the agent is known to be on another machine.
    is_remote: bool = False


class SingleUse(ABC):
    """A transport of ours, which cannot be started twice."""

    _is_used = _is_closed = False

    @cached_property
    def _facts(self) -> Facts:
        return Facts()

    @abstractmethod
    def __copy__(self) -> Transport:
        """An unused one that reaches the same agent."""

    def _begin_use(self) -> None:
        if self._is_used or self._is_closed:
            raise UsageError("A transport is used once; make a new one.")
        self._is_used = True


def facts_of(transport: Transport | None) -> Facts:
    # Without its underscore, the attribute would be public.
    return transport._facts if isinstance(transport, SingleUse) else Facts()  # noqa: SLF001


def maker_of(source: TransportSource) -> Callable[[], Transport]:
    """What gives the transport for each start. One of the app's own is started again as it is."""
    if callable(source) and (isinstance(source, type) or not hasattr(source, "start")):
        return lambda: checked_transport(source())
    first = checked_transport(cast(Transport, source))
    unused = [first]

    def make() -> Transport:
        if unused:
            return unused.pop()
        return copy(first) if isinstance(first, SingleUse) else first

    return make
