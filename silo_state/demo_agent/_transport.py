"""The agent on a thread of the app, since a frozen app has no Python to start it with."""

import json
import threading
from queue import SimpleQueue

from typing_extensions import override

# Not from `silo_state`, or the agent's own process would import the whole store.
from silo_state._errors import UsageError
from silo_state._transports.interface import USED_ONCE, Receiver, SingleUse, Transport
from silo_state.demo_agent._agent import Agent
from silo_state.demo_agent._output import Json


def transport(*, fast: bool = False) -> Transport:
    """Return a transport to a new demo agent, which runs on a thread of the app.

    With `fast`, the agent leaves out its pauses. Any thread may call this.
    """
    return _ThreadTransport(fast)


class _ThreadTransport(SingleUse):
    def __init__(self, fast: bool) -> None:
        self._agent = Agent(fast=fast)
        self._fast = fast
        self._inbox: SimpleQueue[Json | None] = SimpleQueue()
        self._is_used = False

    @override
    def __copy__(self) -> Transport:
        return _ThreadTransport(self._fast)

    def start(self, receiver: Receiver) -> None:
        if self._is_used:
            raise UsageError(USED_ONCE)
        self._is_used = True
        threading.Thread(target=self._serve, args=[receiver], daemon=True).start()

    def send(self, message: bytes) -> None:
        self._inbox.put(json.loads(message))

    def close(self) -> None:
        self._is_used = True
        self._inbox.put(None)

    def _serve(self, receiver: Receiver) -> None:
        try:
            self._agent.serve(self._inbox, lambda line: receiver.message(line.encode()))
        except Exception as error:
            receiver.closed(f"The demo agent failed: {error!r}")
