"""`Connection`: one agent, and the commands that are for no one session."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from reactivex.disposable import CompositeDisposable

from silo_state._acp import calls, commands, handshake
from silo_state._acp.commands import Outgoing, check_advertised, checked_json, checked_text
from silo_state._state.agent import AgentInfo, SessionInfo
from silo_state._state.errors import INTERNAL_ERROR, AgentError, Failure, UsageError
from silo_state._state.frozen import Json, freeze
from silo_state._state.settings import Limits
from silo_state._store.attach import Alarm, Attachment, SharedWakeup
from silo_state._store.engine import Engine
from silo_state._store.handlers import Handler, serve_with
from silo_state._store.reply import Replies, Reply
from silo_state._transports.interface import TransportSource, maker_of
from silo_state._transports.stdio import SignInCommand, sign_in_command

# For a store, which starts its own connection once it has joined it, or never if it is fed.
NOT_YET: Any = object()

_MOST_PAGES = 10_000


class Connection:
    """A connection reaches one agent, and several stores can share it.

    Making one starts `transport` and the handshake, but returns at once. As a context manager, it
    closes on leaving.

    - `transport` may be a function that makes one, which is called at each start of the agent.
    - `start="on_demand"` runs the agent only while a store is awake or a command needs it.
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
        transport: TransportSource,
        *,
        start: Literal["now", "on_demand"] = "now",
        protocol_version: int = 1,
        handlers: Mapping[str, Handler] | None = None,
        capabilities: Mapping[str, object] | None = None,
        limits: Limits | None = None,
        terminal_auth: bool = False,
        client_info: Mapping[str, str] | None = None,
    ) -> None:
        offers = handshake.offers(
            protocol_version,
            handlers or (),
            checked_json(capabilities or {}),
            checked_json(client_info),
            terminal_auth,
        )
        self._engine = engine = Engine(limits or Limits(), offers)
        self._wire, self._rounds = engine.wire, engine.rounds
        self._replies = Replies(engine, lambda error: engine.report(error))
        engine.on_closing.append(self._replies.fail_all)
        serve_with(dict(handlers or {}), engine)
        if transport is not NOT_YET:
            engine.begin(maker_of(transport), is_on_demand=is_on_demand(start))

    @property
    def agent(self) -> AgentInfo | None:
        """What the agent says about itself. It is `None` before the handshake and after a loss."""
        return self._wire.agent

    def pump(self, budget: float | None = None) -> bool:
        """Apply the input that waits, publish to every store's subscribers, and never block.

        With a `budget`, it stops applying after about that many seconds. It returns whether more is
        waiting. Inside a subscriber it does nothing, and returns `False`.
        """
        return self._engine.pump(budget)

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        """Have `fn` called, on any thread, when there is something to pump.

        If input is already waiting, it is called at once. It must neither block nor pump. It
        replaces the one before, and `None` removes it.
        """
        self._engine.set_wakeup(fn)

    def attach(
        self,
        make_alarm: Callable[[Callable[[], None]], Alarm],
        *,
        is_dead: Callable[[], bool] = lambda: False,
        is_standby: bool = False,
    ) -> CompositeDisposable:
        """Have an event loop pump in short slices, until the result is disposed of.

        Closing and `set_wakeup` dispose of it too, as does a later call once it `is_dead`. A
        standby pumps only while there is no other attachment or wake-up.
        """
        self._engine.rounds.check_thread()
        wakeup = self._engine.inbox.wakeup
        if not isinstance(wakeup, SharedWakeup):
            if wakeup and is_standby:
                return CompositeDisposable()
            wakeup = SharedWakeup(self.pump, self.set_wakeup)
        return wakeup.add(Attachment(make_alarm, is_dead, is_standby))

    def authenticate(self, method_id: str, *, key: str | None = None) -> Reply[None]:
        """Sign in by one of the agent's `auth_methods`, after which whatever waited goes on.

        Give `key` to a method that `takes_key`; with any other, a key fails the reply with
        `UsageError`. For a method that has a `sign_in_command`, call this once that has exited
        with 0. It raises `UsageError` if a key would cross a network unencrypted.
        """
        checked_text(method_id, "A sign-in method's id")
        if key is not None:
            key = checked_text(key, "A key").strip()
            self._wire.entrust(key)

        def send(reply: Reply[None]) -> None:
            chosen = handshake.find(self.agent, method_id)
            if self._wire.version == 2 and self.agent and chosen not in self.agent.auth_methods:
                raise UsageError(f"The agent lists no sign-in method {method_id!r}.")
            if handshake.is_done_by_the_app(chosen):
                self._wire.sign_in_elsewhere()
                self._replies.settle(reply)
            else:
                self._call(handshake.command(chosen, key, self._wire.version), reply)

        # An agent may keep a sign-in only while it runs, so it is left running.
        return self._command(send)

    def sign_in_command(self, method_id: str) -> SignInCommand:
        """Return what to run in a terminal for a method of type `terminal`, or with a `command`.

        It raises `UsageError` for any other method. A `terminal` method runs the agent's own
        program, so it also does for one of those if no `StdioTransport` started the agent.
        """
        chosen = handshake.find(self.agent, method_id)
        if chosen.type != "terminal" and not chosen.command:
            raise UsageError(f"The agent lists no terminal sign-in method {method_id!r}.")
        return sign_in_command(self._engine.transport, chosen.command, chosen.args, chosen.env)

    def logout(self) -> Reply[None]:
        """Sign out, which leaves every session in `needs_auth`.

        It raises `UsageError` if the agent does not advertise `logout`.
        """
        return self._errand(
            lambda reply: self._call(commands.logout(self._wire.version), reply), needs="logout"
        )

    def delete_session(self, session_id: str) -> Reply[None]:
        """Have the agent delete a session that it keeps.

        It raises `UsageError` if the agent does not advertise `delete_session`.
        """
        checked_text(session_id, "A session's id")
        command = commands.delete_session(session_id)
        return self._errand(lambda reply: self._call(command, reply), needs="delete_session")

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
        return self._errand(
            lambda reply: self._call(first_page, reply, turn_page), needs="list_sessions"
        )

    def request(self, method: str, params: Mapping[str, object] | None = None) -> Reply[Json]:
        """Send a request that the library has no command for, such as a vendor's own.

        The reply gives the agent's result. It raises `UsageError` if `params` is not JSON.
        """
        command, settle = commands.custom(method, params), self._replies.settle
        return self._errand(
            lambda reply: self._call(command, reply, lambda _, got: settle(reply, freeze(got)))
        )

    def notify(self, method: str, params: Mapping[str, object] | None = None) -> None:
        """Send a notification that the library has no command for.

        It raises `UsageError` if `params` is not JSON.
        """
        command = commands.custom(method, params)
        self._engine.check_usable()
        self._wake()
        self._wire.after_handshake(lambda: self._wire.notify(command))
        self._rounds.run()

    def reconnect(self, transport: TransportSource | None = None) -> None:
        """Replace the transport. Every store keeps its subscribers and rows, and reopens if awake.

        Pending replies fail with `DisconnectedError`. With no transport given, the same command or
        address is tried again, and a transport of the app's own is started a second time. It raises
        `UsageError` for what is not a transport.
        """
        self._engine.check_usable()
        if transport is not None:
            self._engine.make_transport = maker_of(transport)
        self._engine.restart()

    def close(self) -> None:
        """Close every store and the transport. Closing twice is harmless."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wake(self) -> None:
        if self._engine.is_on_demand:
            self._engine.wake()

    def _errand(self, call: Callable[[Reply[Any]], None], needs: str | None = None) -> Reply[Any]:
        """A command for which an agent on demand runs until it has answered."""

        def let_go(reply: Reply[Any]) -> None:
            self._engine.awaited.discard(reply)
            self._engine.sleep_if_unneeded()

        reply = self._command(call, needs)
        self._engine.awaited.add(reply)
        reply.add_done_callback(let_go)
        return reply

    def _command(self, call: Callable[[Reply[Any]], None], needs: str | None = None) -> Reply[Any]:
        self._engine.check_usable()
        check_advertised(self.agent, needs)
        self._wake()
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


def engine_of(connection: Connection) -> Engine:
    # Without its underscore, the attribute would be public.
    return connection._engine  # noqa: SLF001


def is_on_demand(start: str) -> bool:
    if start not in ("now", "on_demand"):
        raise UsageError(f'start is "now" or "on_demand", not {start!r}.')
    return start == "on_demand"


def agent_path(folder: str | os.PathLike[str]) -> str:
    """The agent may run on another kind of system, so a path that is absolute on either stays."""
    path = os.fspath(folder)
    return path if commands.is_absolute(path) else os.path.abspath(path)
