"""Playing a recording into a live store."""

import json
import os
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from silo_state import SessionStore, replay
from silo_state.testing._peer import Peer

_OPENINGS = ("session/new", "session/load", "session/resume")


class Playback(Peer):
    """A transport that plays a recording's first connection, a line for each `step`.

    At a line of the user's, such as a prompt or an answer, it goes on if the UI under test has
    done the same. Otherwise it does that itself, in the store that `connect` made.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        deque(replay(path), maxlen=0)  # Raises if the file is no recording.
        self._lines = _first_connection(Path(path))
        self._matched: set[int] = set()
        self._live_ids: dict[object, object] = {}
        self._keys: dict[object, list[str]] = {}

    def connect(self, **options: Any) -> SessionStore:
        """A `SessionStore(self, **options)` that opens the session as the recording does."""
        calls = [line["message"] for line in self._lines if line["from"] == "client"]
        hello: Any = next((each for each in calls if each.get("method") == "initialize"), {})
        opening: Any = next((each for each in calls if each.get("method") in _OPENINGS), {})
        recorded = {
            "protocol_version": hello.get("params", {}).get("protocolVersion"),
            "session_id": opening.get("params", {}).get("sessionId"),
        }
        return self._connect(self, **recorded | options)

    def step(self) -> bool:
        """Play one line. `False` at the end, or when only the app can do what comes next."""
        if not self._lines:
            return False
        line = self._lines[0]
        if line["from"] == "agent":
            self._play_agent(line)
        elif "method" not in line["message"]:
            self._play_answer(line["message"])
        elif not self._play_call(line["message"]):
            return False
        self._lines.popleft()
        self._pump()
        return True

    def play(self) -> None:
        """Step for as long as that is possible."""
        while self.step():
            pass

    def _play_agent(self, line: dict[str, Any]) -> None:
        message = line.get("message")
        if message is None:
            self._deliver(line["text"].encode(errors="replace"))
        elif not isinstance(message, dict) or "id" not in message:
            self._deliver(message)
        elif "method" not in message:
            self._deliver(message | {"id": self._live_ids.get(message["id"], message["id"])})
        else:
            before = self._open_keys()
            self._deliver(message)
            self._pump()
            self._keys.setdefault(message["id"], []).extend(self._open_keys() - before)

    def _play_call(self, call: dict[str, Any]) -> bool:
        if self._match(call):
            return True
        if self._store is None:
            return False
        connection = self._store.connection
        if call["method"] == "session/cancel" and (
            call["params"]["sessionId"] == self._store.snapshot.session_id
        ):
            self._store.cancel()
        elif "id" in call:
            connection.request(call["method"], call.get("params"))
        else:
            connection.notify(call["method"], call.get("params"))
        return self._match(call)

    def _match(self, call: dict[str, Any]) -> bool:
        methods = _OPENINGS if call["method"] in _OPENINGS else (call["method"],)
        for position, live in enumerate(self.sent):
            if live.get("method") in methods and position not in self._matched:
                self._matched.add(position)
                self._live_ids[call.get("id")] = live.get("id")
                return True
        return False

    def _play_answer(self, response: dict[str, Any]) -> None:
        keys = self._keys.get(response["id"])
        if not keys or self._store is None:
            return
        key, result = keys.pop(0), response.get("result") or {}
        if option_id := result.get("outcome", {}).get("optionId"):
            self._store.answer_permission(key, option_id)
        elif result.get("action") == "accept" and "content" in result:
            self._store.answer_question(key, result["content"])
        else:
            self._store.answer_question(key, None)

    def _open_keys(self) -> set[str]:
        if self._store is None:
            return set()
        snapshot = self._store.snapshot
        return {each.key for each in snapshot.permissions + snapshot.questions}


def _first_connection(path: Path) -> deque[dict[str, Any]]:
    lines: deque[dict[str, Any]] = deque()
    for data in path.read_bytes().split(b"\n"):
        with suppress(ValueError):  # A blank or torn line; `replay` has refused any other.
            line = json.loads(data)
            if line.get("from") == "client" and isinstance(line.get("message"), dict):
                is_hello = line["message"].get("method") == "initialize"
                if is_hello and any(each["from"] == "client" for each in lines):
                    break
                lines.append(line)
            elif line.get("from") == "agent" and ("message" in line or "text" in line):
                lines.append(line)
    return lines
