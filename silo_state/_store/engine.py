"""What runs under a `Connection` and its stores: a wire, with a transport and a pump around it."""

import logging
import threading

# The public module turns each handler into an enum, which costs more than parsing a line.
from _signal import SIGINT, getsignal, signal  # type: ignore[import-not-found]
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from threading import current_thread, main_thread
from time import monotonic, perf_counter
from types import FrameType
from typing import Any

from reactivex.disposable import Disposable

from silo_state._acp import jsonrpc
from silo_state._acp.fields import Object
from silo_state._acp.secrets import TrafficHider
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state.errors import UsageError
from silo_state._state.frozen import encodable
from silo_state._state.queries import is_open
from silo_state._state.settings import Limits
from silo_state._store.attach import SharedWakeup
from silo_state._store.inbox import Inbox
from silo_state._store.publishing import Rounds, log_subscriber_error
from silo_state._transports.interface import SingleUse, Transport, facts_of
from silo_state._transports.streams import start_thread

_ASLEEP = "The agent was put to sleep."

_wire_log = logging.getLogger("silo_state.wire")
_connection_numbers = count(1)


class Engine:
    def __init__(self, limits: Limits, offers: Sequence[Object]) -> None:
        self.limits = limits
        self.wire = Wire(limits)
        self.rounds = Rounds(self.wire.changed, lambda: self.inbox.rearm())
        self.inbox = Inbox(limits.inbox_bytes, self._log, self._lose)
        # It is given what the app's own code raises.
        self.report: Callable[[Exception], None] = log_subscriber_error
        # Each is told the reason whenever a transport ends, by a loss, a reconnect or `close`.
        self.on_closing: list[Callable[[str], None]] = []
        # What handlers want done when a session ends, or with `None`, the transport.
        self.cleanups: dict[Session | None, list[Callable[[], object]]] = {}
        self.is_cleaning_up = False
        # What a pump runs last, outside any round, so that an event loop nested in it can pump.
        self.errands: deque[Callable[[], None]] = deque()
        self.transport: Transport | None = None
        self.make_transport: Callable[[], Transport] | None = None
        # Whether the agent runs only while a store is awake, or one of `awaited` is unanswered.
        self.is_on_demand = False
        self.awaited: set[object] = set()
        self._leaving: threading.Thread | None = None  # It closes the last transport.
        self._unsent: list[Object] = []  # For a transport that waits until that is done.
        self._offers = offers
        self._number = 0  # Of its latest transport, for the wire's log.
        self._hider = TrafficHider(self.wire.secrets)
        self._interrupts = HeldInterrupts()
        self._log_tail: deque[str] = deque(maxlen=3)
        self._handshake_deadline: float | None = None
        self._handshake_timer: threading.Timer | None = None
        self._deadlines: dict[Callable[[], None], float] = {}
        self._is_closed = False

    @property
    def is_live(self) -> bool:
        """Whether it has a way to reach an agent. That of a fed store has not."""
        return self.make_transport is not None

    @property
    def may_block(self) -> bool:
        """An event loop must not wait for an agent to leave, but a script loses nothing by it."""
        return self.inbox.wakeup is None

    def check_usable(self, *, even_if_closed: bool = False) -> None:
        self.rounds.check_thread()
        if not self.is_live:
            raise UsageError("This store has no transport, so it can only be fed, not commanded.")
        if self._is_closed and not even_if_closed:
            raise UsageError("The connection is closed.")

    def begin(self, make_transport: Callable[[], Transport], *, is_on_demand: bool) -> None:
        self.make_transport, self.is_on_demand = make_transport, is_on_demand
        if is_on_demand:
            self.wire.lose(_ASLEEP)
        else:
            self._start()

    def wake(self) -> None:
        if self.wire.loss is not None:
            self._start()

    def is_needed(self, *, without: Session | None = None) -> bool:
        others = (each for each in self.wire.router.sessions if each is not without)
        return not self.is_on_demand or bool(self.awaited) or any(others)

    def sleep_if_unneeded(self) -> None:
        if not self.is_needed() and not self._is_closed:
            self._lose(_ASLEEP)
            if self.wire.loss is not None:  # A clean-up may have woken a store.
                self._renew_inbox()  # Timers still have to reach the app.

    def _renew_inbox(self) -> Inbox:
        old, self.inbox = self.inbox, Inbox(self.limits.inbox_bytes, self._log, self._lose)
        self.inbox.wakeup = old.wakeup
        if self._deadlines or self.errands:  # Word of them may have gone with the old one.
            self.inbox.post(lambda: None)
        return self.inbox

    def _start(self) -> None:
        assert self.make_transport is not None
        inbox = self._renew_inbox()
        self._number = next(_connection_numbers)
        self._log_tail.clear()
        try:
            transport = self.make_transport()
            facts = facts_of(transport)
            self.wire.secrets.add_all(facts.secrets)
            self.wire.is_overheard = facts.is_overheard
        except Exception as error:
            inbox.closed(f"The transport could not start: {error}")
        else:
            if self._leaving and self._leaving.is_alive():  # It may hold the session's files.
                start_thread(_post_after, self._leaving, inbox, partial(self._launch, transport))
            else:
                self._launch(transport)
        self.wire.connect(self._send, self._offers, self._lose)
        for session, member in list(self.rounds.members.items()):
            if session in self.wire.router.sessions:
                member.reopen()
        # An answer from inside `send` needs no timer; if it is none, the pump starts one.
        if not inbox.items:
            self._time_handshake()

    def _launch(self, transport: Transport) -> None:
        self.transport = transport
        try:
            transport.start(self.inbox)
        except Exception as error:
            if isinstance(error, UsageError):  # It is in use elsewhere, so not ours to close.
                self.transport = None
            self.inbox.closed(f"The transport could not start: {error}")
        self._handshake_deadline = monotonic() + self.limits.handshake_seconds
        unsent, self._unsent = self._unsent, []
        for message in unsent:
            self._send(message)

    def pump(self, budget: float | None) -> bool:
        rounds = self.rounds
        rounds.check_thread()
        if rounds.is_running:
            rounds.refused_a_pump = True
            return False
        try:
            with self._interrupts:
                self._apply_waiting(budget)
                if self._handshake_deadline is not None:
                    self._time_handshake()
                if self.wire.changed:
                    rounds.prepare()
            rounds.run()
            if self.errands:
                self._run_errands(budget)
            if self._deadlines:
                self._call_due()
        finally:
            is_more_waiting = self.inbox.rearm()
        return is_more_waiting

    def _run_errands(self, budget: float | None) -> None:
        began = perf_counter()
        try:
            while self.errands:
                self.inbox.rearm()
                self.errands.popleft()()
                self.rounds.run()
                if budget is not None and perf_counter() - began >= budget:
                    break
        finally:
            if self.errands:
                self.inbox.post(lambda: None)  # It brings another pump.

    def call_after(self, seconds: float, fn: Callable[[], None]) -> Disposable:
        """Have the first pump after that time call `fn`, and wake the app for it."""
        self._deadlines[fn] = deadline = monotonic() + seconds

        def make_due() -> None:  # A timer may be a little early by the other clock.
            if self._deadlines.get(fn) == deadline:
                self._deadlines[fn] = 0

        def call_off() -> None:
            timer.cancel()
            self._deadlines.pop(fn, None)

        timer = threading.Timer(seconds, lambda: self.inbox.post(make_due))
        timer.daemon = True
        timer.start()
        return Disposable(call_off)

    def _call_due(self) -> None:
        for fn, deadline in list(self._deadlines.items()):
            if deadline <= monotonic() and self._deadlines.pop(fn, None) is not None:
                fn()

    def keep_arrived(self, *leaving: Session) -> None:
        """Apply what waits, which would go with these sessions. Nothing is started for them."""
        if any(is_open(each.state) for each in leaving) and self.inbox.items:
            self.wire.requests.unserved = leaving
            try:
                with self._interrupts:
                    self._apply_waiting(None)
            finally:
                self.wire.requests.unserved = ()

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        old, self.inbox.wakeup = self.inbox.wakeup, fn
        if isinstance(old, SharedWakeup) and old is not fn:
            old.end()
        self.inbox.rearm()

    def restart(self) -> None:
        self.keep_arrived(*self.rounds.members)
        self._lose("The transport was replaced.")
        if self.is_needed():
            self._start()
        self.rounds.run()

    def close(self) -> None:
        self.rounds.check_thread()
        if self._is_closed:
            return
        self._is_closed = True
        try:
            self.keep_arrived(*self.rounds.members)
            for member in list(self.rounds.members.values()):
                member.close()
        finally:
            self._lose("The connection was closed.")
            self.set_wakeup(None)
            if self._leaving:
                self._leaving.join()
        self.rounds.run()

    def clean_up(self, *sessions: Session | None) -> None:
        due = [fn for each in sessions for fn in self.cleanups.pop(each, ())]
        with self.rounds.calling_out():
            for fn in due:
                self.is_cleaning_up = True
                try:
                    fn()
                except Exception as error:
                    self.report(error)
                finally:
                    self.is_cleaning_up = False

    def _apply_waiting(self, budget: float | None) -> None:
        items = self.inbox.items
        deadline = None if budget is None else perf_counter() + budget
        due = len(items)  # What comes later is for the next pump, or a flood would keep us here.
        while due and items and not self._interrupts.is_pending:
            item, due = items.popleft(), due - 1
            if isinstance(item, bytes):
                due += self._receive(item)
            else:
                item()
            if deadline is not None and perf_counter() >= deadline:
                break

    def _receive(self, line: bytes) -> int:
        """The rest of a batch goes back into the inbox, for a budget to split. Give its length."""
        text = line.decode(errors="replace")
        if _wire_log.isEnabledFor(logging.DEBUG):
            for each in jsonrpc.parse(text, self.limits.nesting, self.limits.values, []) or [text]:
                self._log_message("agent", text if type(each) is jsonrpc.Unreadable else each)
        if not (batch := self.wire.begin_line("agent", text)):
            return 0
        first, *rest = (partial(self.wire.take, "agent", each) for each in batch)
        self.inbox.items.extendleft(reversed(rest))
        first()
        return len(rest)

    def _send(self, message: Object) -> None:
        try:
            if self.transport:
                if _wire_log.isEnabledFor(logging.DEBUG):
                    self._log_message("client", message)
                self.transport.send(jsonrpc.serialise(message))
            elif self.wire.loss is None:
                self._unsent.append(message)
        except Exception as error:
            self.inbox.closed(f"The transport could not send: {error}")

    def _log_message(self, sender: str, message: object) -> None:
        hidden = self._hider.hide({"from": sender, "message": message})["message"]
        text = self.wire.secrets.hide(jsonrpc.serialise(hidden).decode())
        _wire_log.debug("#%d %s %s", self._number, "->" if sender == "client" else "<-", text)

    def _log(self, text: str) -> None:
        self._log_tail.append(encodable(self.wire.secrets.hide_in_excerpt(text)))
        self.wire.diagnose("log", self._log_tail[-1])

    def _time_handshake(self) -> None:
        """The time-out comes through the inbox, behind an answer that is already there."""
        if self.wire.agent or self.wire.loss is not None:
            if self._handshake_timer:
                self._handshake_timer.cancel()
            self._handshake_timer = self._handshake_deadline = None
        elif self._handshake_timer is None and self._handshake_deadline is not None:
            seconds = min(self._handshake_deadline - monotonic(), threading.TIMEOUT_MAX)
            self._handshake_timer = threading.Timer(seconds, self.inbox.post, [self._time_out])
            self._handshake_timer.daemon = True
            self._handshake_timer.start()

    def _time_out(self) -> None:
        if self.wire.agent is None:
            seconds, said = self.limits.handshake_seconds, " ".join(self._log_tail)[-1000:]
            reason = f"The agent did not answer `initialize` in {seconds:g} s. Does it speak ACP?"
            self._lose(f"{reason} It said: {said}" if said else reason)

    def _lose(self, reason: str) -> None:
        """However the connection ends, everyone is told and the transport is closed."""
        if self.wire.loss is not None:
            return
        transport, self.transport = self.transport, None
        self.inbox.shut()
        if isinstance(transport, SingleUse) and not (self.may_block or self._is_closed):
            self._leaving = threading.Thread(target=transport.close, name="silo_state_end")
            self._leaving.start()
            transport = None
        reason = encodable(self.wire.secrets.hide_in_excerpt(reason))
        self.wire.lose(reason)
        self._unsent.clear()
        for tell in self.on_closing:
            tell(reason)
        self.clean_up(*self.cleanups)
        for member in list(self.rounds.members.values()):
            member.advance()
        self._time_handshake()
        try:
            if transport:
                transport.close()
        except Exception as error:
            self.report(error)


def _post_after(thread: threading.Thread, inbox: Inbox, action: Callable[[], None]) -> None:
    thread.join()
    inbox.post(action)


class HeldInterrupts:
    """The first Ctrl-C waits for the end of this context. A second does not, in case we hang."""

    def __init__(self) -> None:
        self.is_pending = False
        self._is_main_thread = current_thread() is main_thread()
        self._handler: Any = None
        self._depth = 0

    def __enter__(self) -> None:
        if not self._depth and self._is_main_thread and callable(handler := getsignal(SIGINT)):
            self._handler = handler
            signal(SIGINT, self._hold)
        self._depth += 1

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if not self._depth and (handler := self._handler):
            signal(SIGINT, handler)
            self._handler = None
            if self.is_pending:
                self.is_pending = False
                handler(SIGINT, None)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self.is_pending = not self.is_pending
        if not self.is_pending:
            self._handler(number, frame)
