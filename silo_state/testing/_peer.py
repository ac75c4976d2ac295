"""The two ends of an in-memory wire: the agent's, and what any store would make of it."""

import json
from typing import Any

from silo_state import Diagnostic, Limits, Message, Receiver, SessionStore, Transport, UsageError
from silo_state._acp import updates, user_requests
from silo_state._acp.fields import Fields
from silo_state._acp.jsonrpc import parse
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state.frozen import dig, dig_text
from silo_state._state.queries import has_ended
from silo_state._state.snapshot import rows_of
from silo_state.testing._shapes import encoded


class Peer:
    def __init__(self) -> None:
        self.sent: list[dict[str, Any]] = []
        """Every message that the client has sent, parsed, in order."""
        self.is_closed: bool = False
        """Whether the client has closed this transport."""
        self._receiver: Receiver | None = None
        self._store: SessionStore | None = None

    def start(self, receiver: Receiver) -> None:
        """`Transport.start`."""
        self._receiver, self.is_closed = receiver, False

    def send(self, message: bytes) -> None:
        """`Transport.send`: what the client sends is parsed and kept in `sent`."""
        self.sent.append(json.loads(message))

    def close(self) -> None:
        """`Transport.close`."""
        self.is_closed = True

    def sent_params(self, method: str) -> list[dict[str, Any]]:
        """The parameters of each message of this method that the client has sent."""
        return [each["params"] for each in self.sent if each.get("method") == method]

    def _connect(self, transport: Transport | None, **options: Any) -> SessionStore:
        self._store = SessionStore(transport, **options)
        self._pump()
        return self._store

    def _deliver(self, message: object) -> None:
        self._started().message(encoded(message))

    def _started(self) -> Receiver:
        if self._receiver is None:
            raise UsageError("No store is connected to this yet; call connect() first.")
        return self._receiver

    def _pump(self) -> None:
        while self._store and self._store.pump():
            pass


class Watcher:
    """It folds both sides' messages as a replay would, to tell what any store makes of them."""

    def __init__(self) -> None:
        self.wire = Wire(Limits())
        self._skipped: list[Diagnostic] = []
        first = Session()
        first.diagnostics = self._skipped
        self.wire.follow(first)

    def streaming_id(self, session_id: str, role: str) -> str | None:
        """The id of the last row, if that is a message that more text would continue."""
        address = self.wire.router.find(session_id)
        rows = rows_of(address[0].snapshot(), address[1]) if address else ()
        last = rows[-1] if rows else None
        # No public field says whether a message is still open.
        if isinstance(last, Message) and last.role == role and last._takes_chunks:  # noqa: SLF001
            return last.message_id
        return None

    def check(self, data: bytes) -> None:
        """Raise for what a store drops without a diagnostic, or keeps for later."""
        for message in parse(data.decode(errors="replace"), Limits().nesting, Limits().values, []):
            if type(params := dig(message, "params")) is dict:
                self._check_call(dig_text(message, "method") or "", params)

    def raise_skipped(self) -> None:
        faults = " ".join(dict.fromkeys(map(str, self._skipped)))
        self._skipped.clear()
        if faults:
            raise UsageError(f"A store would not take all of this. {faults}")

    def _check_call(self, method: str, params: dict[str, Any]) -> None:
        if "sessionId" not in params:
            return
        address = self.wire.router.find(dig_text(params, "sessionId"))
        if address is None or has_ended(address[0].state):
            raise UsageError(
                f"There is no open session or known worker {params['sessionId']!r}. "
                "Call connect(), drive() or start_worker() first."
            )
        session, worker = address
        session.diagnostics = self._skipped
        problems: list[str] = []
        kind = dig_text(params, "update", "sessionUpdate")
        # A kind that starts with an underscore is a vendor's own, for `on_update` and extensions.
        if method == updates.METHOD and kind is not None and not kind.startswith("_"):
            events = updates.decode(Fields(params["update"], problems), worker, self.wire.version)
        elif user_requests.kind_of(method):
            events = user_requests.asked(method, Fields(params, problems), "", worker)
        else:
            return
        if problems or not events:
            cause = " ".join(dict.fromkeys(problems)) or "Check its name, fields and sender."
            raise UsageError(
                f"A store would ignore all or part of this {kind or method!r}. {cause}"
            )
