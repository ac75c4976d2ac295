"""Playing a recording into a live store, whose wire takes each line as a replay's would."""

import os
from collections import deque
from typing import Any

from typing_extensions import override

from silo_state import Limits, SessionStore
from silo_state._acp.calls import INITIALIZE, NEW_SESSION, OPENINGS
from silo_state._acp.jsonrpc import kind_of
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state.frozen import dig, dig_text
from silo_state._store.connection import engine_of
from silo_state._store.journal.replay import play, read
from silo_state.testing._peer import Peer


class Playback(Peer):
    """A transport that plays a recording, a line for each `step`. It leaves the store open.

    At a line of the user's, such as a prompt or an answer, it goes on if the UI under test has
    done the same. Otherwise it does that itself, in the store that `connect` made.
    """

    # Those of the store that `connect` made.
    _wire: Wire
    _session: Session

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self._lines = deque(line for line in read(path, Limits()) if _is_played(line))
        if self._lines and self._lines[-1].get("event") == "closed":
            self._lines.pop()
        self._unmatched: list[dict[str, Any]] = []
        self._live_ids: dict[object, object] = {}
        self._is_fed = False

    def connect(self, **options: Any) -> SessionStore:
        """A `SessionStore(self, **options)` that opens the session as the recording does."""
        calls = [line.get("message") for line in self._lines if line["from"] == "client"]
        hello = next((each for each in calls if dig(each, "method") == INITIALIZE), None)
        opening = next((each for each in calls if dig(each, "method") in OPENINGS), None)
        recorded = {
            "protocol_version": dig(hello, "params", "protocolVersion"),
            "session_id": dig(opening, "params", "sessionId"),
            "cwd": dig_text(opening, "params", "cwd"),
        }
        # What a fed store journalled has no handshake for a live one to take part in.
        self._is_fed = bool(self._lines) and self._lines[0].get("event") == "watching"
        store = self._connect(None if self._is_fed else self, **recorded | options)
        engine = engine_of(store.connection)
        self._wire = engine.wire
        (self._session,) = engine.rounds.members
        return store

    @override
    def send(self, message: bytes) -> None:
        """`Transport.send`."""
        super().send(message)
        if "method" in self.sent[-1]:
            self._unmatched.append(self.sent[-1])

    def step(self) -> bool:
        """Play one line. `False` at the end, or when only the app can do what comes next."""
        if not self._lines:
            return False
        line, store = self._lines[0], self._store
        is_call = kind_of(line.get("message")) in ("request", "notification")
        if line["from"] == "agent" and not self._is_fed:
            self._play_agent(line)
        elif line["from"] == "client" and is_call and not self._is_fed:
            if not self._match(line["message"]) and not self._make_call(line["message"]):
                return False
        elif line.get("event") == "lost" and len(self._lines) == 1 and not self._is_fed:
            self._started().closed(str(line.get("reason")))
        elif store:
            play(line, self._wire, self._session)
        self._lines.popleft()
        self._pump()
        return True

    def play(self) -> None:
        """Step for as long as that is possible."""
        while self.step():
            pass

    def _play_agent(self, line: dict[str, Any]) -> None:
        if "message" not in line:
            self._deliver(line["text"].encode(errors="replace"))
        elif isinstance(line["message"], list):
            self._deliver([self._with_live_id(each) for each in line["message"]])
        else:
            self._deliver(self._with_live_id(line["message"]))

    def _with_live_id(self, message: Any) -> Any:
        if kind_of(message) != "response":
            return message
        return message | {"id": self._live_ids.pop(message["id"], message["id"])}

    def _make_call(self, call: dict[str, Any]) -> bool:
        store, command = self._store, (call["method"], call.get("params") or {})
        if store is None:
            return False
        if command == ("session/cancel", {"sessionId": store.snapshot.session_id}):
            store.cancel()
        elif "id" in call:
            # Other calls name their session. A new one is the store's, if that has none.
            is_own = call["method"] == NEW_SESSION and not self._session.id
            self._wire.call(command, self._session if is_own else None, None)
        else:
            self._wire.notify(command)
        self._match(call)
        return True

    def _match(self, call: dict[str, Any]) -> bool:
        methods = OPENINGS if call["method"] in OPENINGS else (call["method"],)
        live = next((each for each in self._unmatched if each["method"] in methods), None)
        if live:
            self._unmatched.remove(live)
            self._live_ids[call.get("id")] = live.get("id")
        return live is not None


def _is_played(line: dict[str, Any]) -> bool:
    if line.get("from") == "local":
        return "event" in line
    has_content = "message" in line or isinstance(line.get("text"), str)
    return has_content and line.get("from") in ("agent", "client")
