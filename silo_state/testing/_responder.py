"""What the fake agent does with the client's calls: it serves, refuses or holds each."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

import attrs

from silo_state import ConfigOption, UsageError
from silo_state.testing import _shapes as shapes

PROMPT = "session/prompt"


class Responder:
    def __init__(
        self,
        deliver: Callable[[object], None],
        options: Iterable[ConfigOption],
        capabilities: Mapping[str, object] | None,
        version: int,
    ) -> None:
        self.version = self.newest_version = version
        self.session_id = ""
        self.options = {option.id: option for option in options}
        self.errors: dict[str, dict[str, object]] = {}
        self.held_methods = {PROMPT}
        self.held: list[dict[str, Any]] = []
        # The session or worker that started each worker; `None` is the last session opened.
        self.parents: dict[str, str | None] = {}
        self._deliver = deliver
        self._capabilities = capabilities
        self._sessions = count(1)
        self._used_ids: set[str] = set()
        self._prompts = count(1)

    def receive(self, call: dict[str, Any]) -> None:
        method = call.get("method")
        self._note_id(call.get("params"))
        if method == "initialize":
            self.version = min(self.newest_version, call["params"]["protocolVersion"])
        if method == "session/cancel" and method not in self.held_methods:
            self._cancel(call["params"]["sessionId"])
        elif method is None or "id" not in call:
            return
        elif method in self.errors:
            self._respond(call, error=self.errors[method])
        elif method in self.held_methods:
            self.held.append(call)
            if method == PROMPT and self._waiting(PROMPT, _session_of(call)) == [call]:
                self._begin_turn(call)
        else:
            self._respond(call, result=self.serve(call))

    def oldest(self, method: str, session_id: str | None) -> dict[str, Any]:
        if calls := self._waiting(method, session_id):
            return calls[0]
        raise UsageError(f"The client has no {method} waiting for an answer.")

    def settle(self, call: dict[str, Any], **outcome: Any) -> None:
        """End a held call with a `result` or an `error`."""
        self.held.remove(call)
        if self.version == 1 or call["method"] != PROMPT:
            self._respond(call, **outcome)
            return
        ending = outcome.get("result", {"stopReason": "error", **outcome})
        idle = {"state": "idle", "stopReason": "end_turn", **ending}
        self._deliver(shapes.update(_session_of(call), "state_update", idle))
        for queued in self._waiting(PROMPT, _session_of(call))[:1]:
            self._begin_turn(queued)

    def serve(self, call: Mapping[str, Any]) -> object:
        params = call["params"]
        match call["method"]:
            case "initialize":
                return shapes.hello(self.version, self._capabilities)
            case "authenticate" | "auth/login":
                self.errors = {m: e for m, e in self.errors.items() if e["code"] != -32000}
            case "session/new" | "session/load" | "session/resume":
                self.session_id = params.get("sessionId") or self._new_id()
                return {"sessionId": self.session_id} | self.listed()
            case "session/fork":
                return {"sessionId": self._new_id()}
            case "session/set_config_option":
                option = self.options[params["configId"]]
                self.options[option.id] = attrs.evolve(option, current_value=params["value"])
                return self.listed()
            case "session/list":
                return {"sessions": []}
        return {}

    def parent_of(self, worker: str) -> str:
        return self.parents.get(worker) or self.session_id

    def listed(self) -> dict[str, Any]:
        return {"configOptions": [shapes.option(o, self.version) for o in self.options.values()]}

    def _note_id(self, fields: object) -> None:
        if isinstance(fields, Mapping) and "sessionId" in fields:
            self._used_ids.add(str(fields["sessionId"]))

    def _new_id(self) -> str:
        used = {*self._used_ids, *self.parents}
        return next(new for number in self._sessions if (new := f"session-{number}") not in used)

    def _begin_turn(self, call: Mapping[str, Any]) -> None:
        """Version 2 answers a prompt when it takes it up, and tells the turn by state."""
        if self.version == 2:
            session_id, named = _session_of(call), {"messageId": f"prompt-{next(self._prompts)}"}
            self._respond(call, result=named)
            echo = named | {"content": call["params"]["prompt"]}
            self._deliver(shapes.update(session_id, "user_message", echo))
            self._deliver(shapes.update(session_id, "state_update", {"state": "running"}))

    def _cancel(self, session_id: str) -> None:
        if session_id in self.parents:
            report = {"sessionId": session_id, "state": shapes.worker_ending("cancelled")}
            self._deliver(shapes.update(self.parent_of(session_id), "subagent_update", report))
        for call in self._waiting(PROMPT, session_id):
            self.settle(call, result={"stopReason": "cancelled"})

    def _waiting(self, method: str, session_id: str | None) -> list[dict[str, Any]]:
        calls = (each for each in self.held if each["method"] == method)
        return [
            each for each in calls if session_id is None or _session_of(each) in ("", session_id)
        ]

    def _respond(self, call: Mapping[str, Any], **outcome: object) -> None:
        self._note_id(outcome.get("result"))
        self._deliver({"jsonrpc": "2.0", "id": call["id"], **outcome})


def _session_of(call: Mapping[str, Any]) -> str:
    return str(call["params"].get("sessionId", ""))
