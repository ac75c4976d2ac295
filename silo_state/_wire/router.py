"""Sorting each JSON-RPC message, from either side, to the part that deals with it."""

from collections.abc import Callable, Collection
from typing import Any

from silo_state._errors import UsageError
from silo_state._limits import Limits
from silo_state._protocol import asks, jsonrpc, parsing, updates
from silo_state._protocol.fields import Object
from silo_state._protocol.parsing import may_nest_beyond, scan
from silo_state._protocol.updates import plain_text
from silo_state._state.failure import UNREADABLE
from silo_state._wire.calls import Calls
from silo_state._wire.conversation import Conversation
from silo_state._wire.notifications import Notifications
from silo_state._wire.requests import Asked, Requests
from silo_state._wire.text_runs import TextRun
from silo_state._wire.wire import Host, Wire

_UNREADABLE = "The agent's message was too large, too deeply nested or not valid JSON."


class Router:
    def __init__(
        self, limits: Limits, *, host: Host | None = None, follower: Conversation | None = None
    ) -> None:
        self.wire = Wire(host, follower)
        self.requests = Requests(self.wire)
        self._notifications = Notifications(self.wire, limits.inbox_bytes)
        self.calls = Calls(self.wire, self._notifications, self.requests)
        self._run = TextRun(self.wire)
        self.flush = self._run.end
        self._nesting = limits.nesting
        self._handled: Collection[str] = ()
        self._handle: Callable[[Object, Asked | None], None] = lambda message, asked: None

    def hand_over(
        self, methods: Collection[str], handle: Callable[[Object, Asked | None], None]
    ) -> None:
        """Give `handle` the agent's requests, and with no `Asked` its notifications, of these."""
        self._handled, self._handle = methods, handle

    def receive(self, data: bytes) -> None:
        """Take one line from the agent. Text may be held back until `flush`."""
        text, run = data.decode("utf-8", "replace"), self._run
        try:
            message, end = scan(text, 0)
        except (StopIteration, ValueError, RecursionError):
            message, end = None, 0
        is_whole = end == len(text) and type(message) is dict
        chunk = plain_text(message) if is_whole else None
        if chunk is not None and chunk[0] == run.stream:
            run.texts.append(chunk[1])
            return
        if run.stream:
            run.end()
        if chunk is not None and run.begin(*chunk):
            return
        if is_whole and not may_nest_beyond(text, self._nesting):
            self.from_agent(message)
        else:
            self.from_text("agent", text)

    def from_value(self, sender: str, message: object) -> None:
        """Take the app's own object, through JSON, so that it is copied and held to the limits."""
        try:
            text = parsing.serialise(message).decode()
        except TypeError as error:
            raise UsageError(f"Only JSON can be fed: {error}") from error
        except (ValueError, RecursionError) as error:
            self.wire.diagnose("skipped", f"Skipped a message: {error}")
        else:
            self.from_text(sender, text)

    def from_text(self, sender: str, text: str) -> None:
        messages = parsing.parse(text, self._nesting, self.wire.problems)
        self.wire.report_problems()
        for message in messages:
            if sender == "agent":
                self.from_agent(message)
            else:
                self.from_client(message)

    def from_agent(self, message: Any) -> None:
        if (
            type(message) is dict
            and message.get("method") == updates.METHOD
            and "id" not in message
        ):
            self._notifications.update(message)
        elif isinstance(message, parsing.Unreadable):
            self._unreadable(message.envelope)
        else:
            match jsonrpc.kind_of(message):
                case "response":
                    self.calls.answered(message)
                case "request":
                    self._request(message)
                case "notification":
                    self._notification(message)
                case _:
                    self.wire.skip("JSON that is not JSON-RPC", message)
        if self.wire.problems:
            self.wire.report_problems()

    def from_client(
        self, message: Any, caller: Conversation | None = None, key: Any = None
    ) -> None:
        kind = jsonrpc.kind_of(message)
        if kind == "response":
            self.requests.saw_answer(message, key)
        elif kind is not None:
            self.calls.sent(message, caller)
        self.wire.report_problems()

    def _request(self, message: Object) -> None:
        if message["method"] in self._handled:
            self._handle(message, self.requests.for_handler(message))
        else:
            self.requests.received(message)

    def _notification(self, message: Object) -> None:
        if message["method"] == asks.WITHDRAWAL:
            self.requests.withdraw(asks.withdrawn_id(self.wire.params_of(message)))
            return
        self._notifications.other(message)
        if message["method"] in self._handled:
            self._handle(message, None)

    def _unreadable(self, envelope: Object) -> None:
        """Fail the exchange that a lost message was part of, so that neither side waits."""
        refusal = jsonrpc.refusal(envelope["id"], UNREADABLE, _UNREADABLE)
        if "method" in envelope:
            if self.wire.host:
                self.wire.host.send(refusal)
        elif "params" not in envelope and envelope["id"] in self.calls:
            self.calls.answered(refusal)
