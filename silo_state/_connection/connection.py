"""One agent, which many stores can share: a wire, with a transport and a pump around it."""

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import get_ident
from time import monotonic, perf_counter
from typing import TYPE_CHECKING, Any, Self

from silo_state._connection.handlers import Handler, Handlers
from silo_state._connection.inbox import Inbox
from silo_state._connection.reply import Replies, Reply
from silo_state._connection.rounds import Rounds, log_subscriber_error
from silo_state._errors import AgentError, UsageError
from silo_state._limits import Limits
from silo_state._protocol import calls, commands, handshake, sign_in
from silo_state._protocol.checks import check_advertised, checked_json, checked_text
from silo_state._protocol.commands import Outgoing
from silo_state._protocol.fields import Object
from silo_state._protocol.parsing import parse_line, serialise
from silo_state._state.agent import AgentInfo, SessionInfo
from silo_state._state.failure import INTERNAL_ERROR, Failure
from silo_state._state.frozen import Json, encodable, freeze
from silo_state._transports.interface import Transport, checked_transport, once_more
from silo_state._wire.wire import Wire

if TYPE_CHECKING:
    from silo_state._transports.sign_in import SignInCommand

# For a store, which starts its own connection once it has joined it, or never if it is fed.
NOT_YET: Any = object()

_MOST_PAGES = 10_000
# Anything shorter is no secret, and hiding it would garble the messages.
_SHORTEST_KEY = 8


class Connection:
    """A connection reaches one agent, and several stores can share it.

    Making one starts `transport` and the handshake, but returns at once. As a context manager, it
    closes on leaving.

    - `protocol_version=2` offers the draft version, and falls back to 1.
    - `handlers` maps a method to the function that answers the agent's requests for it.
    - `capabilities` are laid over those that the library advertises. `None` withdraws an entry.
    - `limits` bound what is taken from the agent.
    - `terminal_auth` promises that the app can run a `sign_in_command`, so the agent may offer one.
    - `client_info` has the app's `name`, and may have its `version` and `title`.

    It raises `UsageError` for a wrong argument. An agent that cannot be started raises nothing, and
    counts as lost.

    The connection belongs to the thread that made it. Pumping, closing and commands raise
    `UsageError` on any other thread, and commands also do once it is closed. A command waits for
    the handshake; an error that it would have raised then fails its reply. Any reply fails with
    `AgentError` if the agent refuses, and with `DisconnectedError` if the agent is lost first.
    """

    def __init__(
        self,
        transport: Transport,
        *,
        protocol_version: int = 1,
        handlers: Mapping[str, Handler] | None = None,
        capabilities: Mapping[str, object] | None = None,
        limits: Limits | None = None,
        terminal_auth: bool = False,
        client_info: Mapping[str, str] | None = None,
    ) -> None:
        self._limits = limits or Limits()
        self._offers = handshake.offers(
            protocol_version,
            handlers or (),
            checked_json(capabilities or {}),
            checked_json(client_info),
            terminal_auth,
        )
        self._wire = Wire(self._limits)
        self._rounds = Rounds(self._wire.changed, lambda: self._inbox.rearm())
        self._replies = Replies(self, log_subscriber_error)
        self._inbox = Inbox(self._limits.inbox_bytes, self._logged, self._lose)
        self._handlers = Handlers(
            handlers or {},
            self._wire,
            self._rounds,
            self._inbox,
            lambda error: self._replies.report(error),
            self._without_keys,
        )
        self._keys: list[str] = []
        self._receive: Callable[[bytes], None] = self._wire.receive
        self._transport: Transport | None = None
        self._last: Transport = transport
        self._log_tail: deque[str] = deque(maxlen=3)
        self._handshake_deadline: float | None = None
        self._handshake_timer: threading.Timer | None = None
        self._is_live = self._is_closed = False
        if transport is not NOT_YET:
            self._start(checked_transport(transport))

    @property
    def agent(self) -> AgentInfo | None:
        """What the agent says about itself. It is `None` before the handshake and after a loss."""
        return self._wire.agent

    def pump(self, budget: float | None = None) -> bool:
        """Apply the input that waits, publish to every store's subscribers, and never block.

        With a `budget`, it stops applying after about that many seconds. It returns whether more is
        waiting. Inside a subscriber it does nothing, and returns `False`.
        """
        rounds, inbox = self._rounds, self._inbox
        if get_ident() != rounds.thread:
            rounds.check_thread()
        if rounds.is_running:
            rounds.refused_a_pump = True
            return False
        # Under a budget the rest stays queued, where it holds the reader back.
        if budget is None or not inbox.taken:
            inbox.take()
        deadline = None if budget is None else perf_counter() + budget
        try:
            while inbox.taken:
                inbox.taken -= 1
                item = inbox.items.popleft()
                if isinstance(item, bytes):
                    self._receive(item)
                else:
                    item()
                if deadline is not None and perf_counter() >= deadline:
                    break
            if self._handshake_deadline is not None:
                self._time_handshake()
            rounds.run()
        finally:
            is_more_waiting = self._inbox.rearm()
        return is_more_waiting

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        """Have `fn` called, on any thread, when there is something to pump.

        If input is already waiting, it is called at once. It must neither block nor pump. It
        replaces the one before, and `None` removes it.
        """
        self._inbox.wakeup = fn
        self._inbox.rearm()

    def authenticate(self, method_id: str, *, key: str | None = None) -> Reply[None]:
        """Sign in by one of the agent's `auth_methods`, after which whatever waited goes on.

        Give `key` to a method that `takes_key`; with any other, a key fails the reply with
        `UsageError`. For a `terminal` method, call this once its `sign_in_command` has exited with
        0.
        """
        checked_text(method_id, "A sign-in method's id")
        if key is not None:
            key = checked_text(key, "A key").strip()
            if len(key) >= _SHORTEST_KEY:
                self._keys.append(key)
                self._receive = self._receive_without_keys

        def send(reply: Reply[None]) -> None:
            chosen = sign_in.find(self.agent, method_id)
            if sign_in.is_done_by_the_app(chosen):
                self._wire.sign_in_elsewhere()
                self._replies.settle(reply)
            else:
                self._call(sign_in.command(chosen, key, self._wire.version), reply)

        return self._command(send)

    def sign_in_command(self, method_id: str) -> "SignInCommand":
        """Return what to run in a terminal for a sign-in method of type `terminal`.

        It raises `UsageError` for any other method, or if no `StdioTransport` started the agent.
        """
        chosen = sign_in.find(self.agent, method_id)
        if chosen.type != "terminal":
            raise UsageError(f"The agent lists no terminal sign-in method {method_id!r}.")
        command_with = getattr(self._transport, "_sign_in_command", None)
        if command_with is None:
            raise UsageError(
                "Only an agent that a StdioTransport started can be run in a terminal."
            )
        command: SignInCommand = command_with(chosen.args, chosen.env)
        return command

    def logout(self) -> Reply[None]:
        """Sign out, which leaves every session in `needs_auth`.

        It raises `UsageError` if the agent does not advertise `logout`.
        """
        return self._command(
            lambda reply: self._call(commands.logout(self._wire.version), reply), needs="logout"
        )

    def delete_session(self, session_id: str) -> Reply[None]:
        """Have the agent delete a session that it keeps.

        It raises `UsageError` if the agent does not advertise `delete_session`.
        """
        checked_text(session_id, "A session's id")
        command = commands.delete_session(session_id)
        return self._command(lambda reply: self._call(command, reply), needs="delete_session")

    def list_sessions(
        self, cwd: str | os.PathLike[str] | None = None
    ) -> Reply[tuple[SessionInfo, ...]]:
        """Ask for all the sessions that the agent keeps, or for those of the folder `cwd`.

        It raises `UsageError` if the agent does not advertise `list_sessions`.
        """
        folder = None if cwd is None else agent_path(cwd)
        found: dict[str, SessionInfo] = {}
        cursors: set[str] = set()

        def turn_page(reply: Reply[Any], result: object) -> None:
            problems: list[str] = []
            sessions, cursor = calls.session_page(result, problems)
            for problem in dict.fromkeys(problems):
                self._wire.diagnose("skipped", problem)
            found.update((each.session_id, each) for each in sessions)
            if len(cursors) >= _MOST_PAGES:
                message = f"The agent's list of sessions had no end in {_MOST_PAGES:,} pages."
                self._replies.settle(reply, error=AgentError(INTERNAL_ERROR, message))
            elif cursor and cursor not in cursors:
                cursors.add(cursor)
                self._call(commands.list_sessions(folder, cursor), reply, turn_page)
            else:
                self._replies.settle(reply, tuple(found.values()))

        first_page = commands.list_sessions(folder, None)
        return self._command(
            lambda reply: self._call(first_page, reply, turn_page), needs="list_sessions"
        )

    def request(self, method: str, params: Mapping[str, object] | None = None) -> Reply[Json]:
        """Send a request that the library has no command for, such as a vendor's own.

        The reply gives the agent's result. It raises `UsageError` if `params` is not JSON.
        """
        command, settle = commands.custom(method, params), self._replies.settle
        return self._command(
            lambda reply: self._call(command, reply, lambda _, got: settle(reply, freeze(got)))
        )

    def notify(self, method: str, params: Mapping[str, object] | None = None) -> None:
        """Send a notification that the library has no command for.

        It raises `UsageError` if `params` is not JSON.
        """
        command = commands.custom(method, params)
        self._check_usable()
        self._wire.after_handshake(lambda: self._wire.notify(command))
        self._rounds.run()

    def reconnect(self, transport: Transport | None = None) -> None:
        """Replace the transport. Every store keeps its subscribers and rows, and reopens.

        Pending replies fail with `DisconnectedError`. With no transport given, the same command or
        address is tried again, and a transport of the app's own is started a second time. It raises
        `UsageError` for what is not a transport.
        """
        self._check_usable()
        transport = once_more(self._last) if transport is None else checked_transport(transport)
        self._lose("The transport was replaced.")
        self._start(transport)
        self._rounds.run()

    def close(self) -> None:
        """Close every store and the transport. Closing twice is harmless."""
        self._rounds.check_thread()
        if self._is_closed:
            return
        self._is_closed = True
        try:
            for member in list(self._rounds.members.values()):
                member.close()
        finally:
            self._lose("The connection was closed.")
            self.set_wakeup(None)
        self._rounds.run()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Commands

    def _check_usable(self, *, even_if_closed: bool = False) -> None:
        self._rounds.check_thread()
        if not self._is_live:
            raise UsageError("This store has no transport, so it can only be fed, not commanded.")
        if self._is_closed and not even_if_closed:
            raise UsageError("The connection is closed.")

    def _command(self, call: Callable[[Reply[Any]], None], needs: str | None = None) -> Reply[Any]:
        self._check_usable()
        check_advertised(self.agent, needs)
        reply = self._replies.issue()

        def send() -> None:
            with self._replies.failing(reply):
                check_advertised(self.agent, needs)
                call(reply)

        self._wire.after_handshake(send)
        if self._wire.loss is not None:
            self._replies.fail_all(self._wire.loss)
        self._rounds.run()
        return reply

    def _call(
        self,
        command: Outgoing,
        reply: Reply[Any],
        on_result: Callable[[Reply[Any], object], None] | None = None,
    ) -> None:
        def answered(result: object, failure: Failure | None) -> None:
            if failure is None and on_result:
                on_result(reply, result)
            else:
                self._replies.settle_by(reply, failure)

        self._wire.call(command, None, answered)

    # The transport

    def _start(
        self, transport: Transport, report: Callable[[Exception], None] | None = None
    ) -> None:
        self._replies.report = report or self._replies.report
        inbox = Inbox(self._limits.inbox_bytes, self._logged, self._lose)
        inbox.wakeup = self._inbox.wakeup
        self._inbox, self._transport, self._is_live = inbox, transport, True
        self._handlers.inbox, self._last = inbox, transport
        self._log_tail.clear()
        try:
            transport.start(inbox)
        except Exception as error:
            if isinstance(error, UsageError):  # It is in use elsewhere, so not ours to close.
                self._transport = None
            inbox.closed(f"The transport could not start: {error}")
        self._handshake_deadline = monotonic() + self._limits.handshake_seconds
        self._wire.connect(self._send, self._offers, self._lose)
        for member in list(self._rounds.members.values()):
            member.reopen()
        # An answer from inside `send` needs no timer; if it is none, the pump starts one.
        if not inbox.items:
            self._time_handshake()

    def _send(self, message: Object) -> None:
        try:
            if self._transport:
                self._transport.send(serialise(message))
        except Exception as error:
            self._inbox.closed(f"The transport could not send: {error}")

    def _without_keys(self, text: str) -> str:
        """An agent may quote a key that it rejects, in an error or on its stderr."""
        for key in self._keys:
            text = text.replace(key, "[key]").replace(serialise(key).decode()[1:-1], "[key]")
        return encodable(text)

    def _receive_without_keys(self, data: bytes) -> None:
        text = data.decode(errors="replace")
        hidden = self._without_keys(text)
        if hidden != text:
            with suppress(ValueError):
                self._handlers.unhidden = parse_line(text, self._limits.nesting)
        self._wire.receive(hidden.encode())
        self._handlers.unhidden = None

    def _logged(self, text: str) -> None:
        self._log_tail.append(self._without_keys(text))
        self._wire.diagnose("log", self._log_tail[-1])

    def _time_handshake(self) -> None:
        """The time-out comes through the inbox, behind an answer that is already there."""
        if self._wire.agent or self._wire.loss is not None:
            if self._handshake_timer:
                self._handshake_timer.cancel()
            self._handshake_timer = self._handshake_deadline = None
        elif self._handshake_timer is None and self._handshake_deadline is not None:
            seconds = min(self._handshake_deadline - monotonic(), threading.TIMEOUT_MAX)
            self._handshake_timer = threading.Timer(seconds, self._inbox.post, [self._time_out])
            self._handshake_timer.daemon = True
            self._handshake_timer.start()

    def _time_out(self) -> None:
        if self._wire.agent is None:
            seconds, said = self._limits.handshake_seconds, " ".join(self._log_tail)[-1000:]
            reason = f"The agent did not answer `initialize` in {seconds:g} s. Does it speak ACP?"
            self._lose(f"{reason} It said: {said}" if said else reason)

    def _lose(self, reason: str) -> None:
        """However the connection ends, every reply is failed and the transport is closed."""
        if self._wire.loss is not None:
            return
        transport, self._transport = self._transport, None
        self._inbox.shut()
        reason = self._without_keys(reason)
        self._wire.lose(reason)
        self._replies.fail_all(reason)
        self._handlers.clean_up(*self._handlers.cleanups)
        for member in list(self._rounds.members.values()):
            member.advance()
        self._time_handshake()
        try:
            if transport:
                transport.close()
        except Exception as error:
            self._replies.report(error)


def agent_path(folder: str | os.PathLike[str]) -> str:
    """The agent may run on another kind of system, so a path that is absolute on either stays."""
    path = os.fspath(folder)
    return path if re.match(r"/|\\\\|[A-Za-z]:[/\\]", path) else os.path.abspath(path)
