"""The machinery under a `Connection`: carrying messages to and from one transport."""

from collections.abc import Callable, Mapping
from itertools import count
from threading import get_ident
from time import monotonic, perf_counter
from typing import Any

from silo_state._connection.handlers import AgentRequest, Handler, run_handler
from silo_state._connection.handshake import Handshake, OnAnswer
from silo_state._connection.inbox import Inbox
from silo_state._connection.reply import Replies, Reply
from silo_state._connection.rounds import Rounds, log_subscriber_error
from silo_state._errors import AgentError, DisconnectedError, SiloError, UsageError
from silo_state._limits import Limits
from silo_state._protocol import handshake, jsonrpc, local
from silo_state._protocol.commands import Command
from silo_state._protocol.fields import Object
from silo_state._protocol.jsonrpc import RequestId
from silo_state._protocol.parsing import serialise
from silo_state._state.failure import Failure
from silo_state._state.frozen import encodable, freeze_object
from silo_state._transports.interface import Transport
from silo_state._wire.conversation import Conversation
from silo_state._wire.requests import Asked
from silo_state._wire.router import Router

# A wait pumps in slices, so that a flood cannot carry it past its time-out.
_WAIT_SLICE_SECONDS = 0.05


class Link:
    def __init__(
        self,
        limits: Limits,
        version: int = 1,
        handlers: Mapping[str, Handler] | None = None,
        capabilities: Mapping[str, object] | None = None,
        follower: Conversation | None = None,
    ) -> None:
        """With a `follower` there is no transport, and the link only watches what it is fed."""
        self.limits = limits
        self.is_live = follower is None
        self.router = Router(limits, host=self if self.is_live else None, follower=follower)
        self.wire = self.router.wire
        self.rounds = Rounds(self._rearm)
        self.report: Callable[[Exception], None] = log_subscriber_error
        self.replies = Replies(self.rounds, self.wait, lambda error: self.report(error))
        self.loss: str | None = None
        self.is_closed = False
        self._handlers = dict(handlers or {})
        self.handshake = Handshake(
            self.wire,
            version,
            limits.handshake_seconds,
            offer=lambda each: handshake.offer(each, self._handlers, capabilities or {}),
            call=lambda command, on_answer: self.call(command, None, on_answer),
            give_up=self.lose,
        )
        self._transport: Transport | None = None
        self._inbox = Inbox(limits.inbox_bytes, self._logged, self.lose)
        self._ids = count()
        self._on_answer: dict[RequestId, OnAnswer] = {}
        self.router.hand_over(self._handlers, self._handle)

    # Sending

    def check_live(self) -> None:
        self.rounds.check_thread()
        if not self.is_live:
            raise UsageError("This store has no transport, so it can only be fed, not commanded.")

    def check_usable(self) -> None:
        self.check_live()
        if self.is_closed:
            raise UsageError("The connection is closed.")

    def call(self, command: Command, caller: Conversation | None, on_answer: OnAnswer) -> int:
        """Send a request. If the agent is lost first, `on_answer` is never called."""
        request_id = next(self._ids)
        self._on_answer[request_id] = on_answer
        self._send_own(jsonrpc.request(request_id, *command), caller)
        return request_id

    def call_unseen(self, command: Command) -> None:
        """Send a request about a session that we have left, whose answer concerns nobody."""
        request = jsonrpc.request(next(self._ids), *command)
        self.router.calls.expect_answer(request)
        self.send(request)

    def notify(self, command: Command, caller: Conversation | None = None) -> None:
        self._send_own(jsonrpc.notification(*command), caller)

    def send(self, message: Object) -> None:
        if self._transport and self.loss is None:
            try:
                self._transport.send(serialise(message))
            except Exception as error:
                self._inbox.closed(f"The transport could not send: {error}")

    def answered(self, request_id: RequestId, result: object, error: Failure | None) -> None:
        if on_answer := self._on_answer.pop(request_id, None):
            on_answer(result, error)

    def _send_own(self, message: Object, caller: Conversation | None) -> None:
        if self.loss is None:
            self.router.from_client(message, caller)
            self.send(message)

    # Receiving

    def pump(self, budget: float | None) -> bool:
        rounds, inbox = self.rounds, self._inbox
        if get_ident() != rounds.owner:
            rounds.check_thread()
        if rounds.is_running:
            rounds.refused_a_pump = True
            return False
        # Under a budget the rest stays queued, where it holds the reader back.
        items = inbox.taken if budget is not None and inbox.taken else inbox.take()
        deadline = None if budget is None else perf_counter() + budget
        receive = self.router.receive
        try:
            while items:
                item = items.popleft()
                if isinstance(item, bytes):
                    receive(item)
                else:
                    self.router.flush()
                    item()
                if deadline is not None and perf_counter() >= deadline:
                    break
            self.router.flush()
            if self.handshake.deadline is not None:
                self.handshake.watch(self._inbox)
            rounds.run()
        finally:
            is_more_waiting = self._inbox.rearm()
        return is_more_waiting

    def wait(self, reply: Reply[Any], timeout: float | None) -> None:
        self.rounds.check_thread()
        if self.rounds.is_running:
            raise UsageError(
                "Waiting for a reply inside a subscriber or callback would deadlock; "
                "use add_done_callback instead."
            )
        deadline = None if timeout is None else monotonic() + timeout
        while True:
            self.pump(_WAIT_SLICE_SECONDS)
            if reply.done():
                return
            remaining = None if deadline is None else deadline - monotonic()
            if remaining is not None and remaining <= 0:
                raise TimeoutError(f"No answer within {timeout} s.{self._hold_up()}")
            self._inbox.wait(remaining)

    def set_wakeup(self, wakeup: Callable[[], object] | None) -> None:
        self._inbox.wakeup = wakeup
        self._inbox.rearm()

    def _rearm(self) -> None:
        self._inbox.rearm()

    def _hold_up(self) -> str:
        statuses = {each.state.status for each in self.wire.directory.conversations}
        if "needs_auth" in statuses:
            return " The agent needs sign-in; call authenticate()."
        return " The agent is waiting for the user's answer." if "waiting" in statuses else ""

    def _logged(self, text: str) -> None:
        self.wire.diagnose("log", encodable(text))

    def _handle(self, message: Object, asked: Asked | None) -> None:
        requests, inbox = self.router.requests, self._inbox

        def deliver(response: Object) -> None:
            if get_ident() != self.rounds.owner:
                inbox.post(lambda: deliver(response))
            elif asked:
                requests.answer(asked, response)

        def run() -> None:
            if asked is None or asked in requests:
                run_handler(self._handlers[request.method], request, self.report)

        request = AgentRequest(
            message["method"],
            freeze_object(self.wire.params_of(message).raw),
            message.get("id"),
            deliver,
            lambda: asked is not None and asked in requests,
        )
        self.rounds.after(run)

    # The beginning and the end

    def connect(self, transport: Transport) -> None:
        inbox = Inbox(self.limits.inbox_bytes, self._logged, self.lose)
        inbox.wakeup = self._inbox.wakeup
        self._inbox, self._transport, self.loss = inbox, transport, None
        try:
            transport.start(inbox)
        except Exception as error:
            if isinstance(error, UsageError):  # It is in use elsewhere, so not ours to close.
                self._transport = None
            inbox.closed(f"The transport could not start: {error}")
        self.handshake.begin()
        # An answer from inside `send` needs no timer; if it is none, the pump starts one.
        if not inbox.has_items():
            self.handshake.watch(inbox)

    def lose(self, reason: str) -> None:
        if self.loss is not None:
            return
        self.loss = reason = encodable(reason)
        self._inbox.shut()
        self.handshake.abandon()
        self._on_answer.clear()
        self.router.calls.end_connection()
        for conversation in self.wire.directory.conversations:
            conversation.apply_local(local.lost(reason))
        self.replies.fail_all(lambda: DisconnectedError(reason))

    def close_transport(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()


def error_from(failure: Failure | None) -> SiloError | None:
    if failure is None:
        return None
    if failure.code is None:
        return DisconnectedError(failure.message)
    error = AgentError(failure.code, failure.message, failure.data)
    if failure.detail:
        error.add_note(failure.detail)
    return error
