"""Answering the client, and advancing each turn when its pause or request is over."""

import time
from collections.abc import Callable
from itertools import count
from queue import Empty, SimpleQueue

from silo_state.demo_agent._job import Turn
from silo_state.demo_agent._output import Json, sink, update, write

_HELLO = {
    "protocolVersion": 1,
    "agentInfo": {"name": "silo-state-demo", "title": "Demo agent", "version": "1"},
    "agentCapabilities": {"sessionCapabilities": {"resume": {}}},
}
_SELECTS = {
    "mode": ("Mode", "mode", ["ask", "plan", "code"]),
    "model": ("Model", "model", ["small", "large"]),
    "effort": ("Effort", "thought_level", ["low", "medium", "high"]),
}
_COMMANDS = [
    {"name": "fix", "description": "Fix the greeting"},
    {"name": "question", "description": "Ask how to greet, and then fix it"},
]


class Agent:
    def __init__(self, *, fast: bool) -> None:
        self._pace = 0 if fast else 1
        self._values: dict[str, Json] = {}
        self._folders: dict[str, str] = {}
        self._has_files = False
        self._turns: list[Turn] = []
        self._ids = count()

    def serve(self, inbox: SimpleQueue[Json | None], emit: Callable[[str], None]) -> None:
        sink.set(emit)
        while True:
            paused = [turn for turn in self._turns if turn.awaited is None]
            soonest = min(paused, key=lambda turn: turn.due, default=None)
            try:
                message = inbox.get(
                    timeout=max(0, soonest.due - time.monotonic()) if soonest else None
                )
            except Empty:
                self._advance(soonest, None)
                continue
            if message is None:
                return
            if "method" in message:
                self._called(message.get("id"), message["method"], message.get("params", {}))
            else:
                asker = next((t for t in self._turns if t.awaited == message["id"]), None)
                self._advance(asker, message)

    def _called(self, request_id: object, method: str, params: Json) -> None:
        session = params.get("sessionId") or f"demo-{time.time_ns():x}"
        match method:
            case "initialize":
                offered = params.get("clientCapabilities", {}).get("fs", {})
                self._has_files = bool(offered.get("readTextFile") and offered.get("writeTextFile"))
                write(id=request_id, result=_HELLO)
            case "session/new" | "session/resume":
                defaults = {"mode": "ask", "model": "large", "effort": "medium", "fast": False}
                self._values[session] = defaults
                self._folders[session] = params.get("cwd", "")
                write(id=request_id, result={"sessionId": session} | self._options(session))
                update(session, "available_commands_update", availableCommands=_COMMANDS)
            case "session/set_config_option":
                self._values[session][params["configId"]] = params["value"]
                write(id=request_id, result=self._options(session))
            case "session/prompt":
                prompt = " ".join(block.get("text", "") for block in params["prompt"])
                folder = self._folders.get(session, "")
                self._turns.append(Turn(session, request_id, prompt, folder, self._has_files))
            case "session/cancel":
                self._cancel(session)
            case _ if request_id is not None:
                write(id=request_id, error={"code": -32601, "message": "Method not found"})

    def _options(self, session: str) -> Json:
        values = self._values[session]
        selects: list[Json] = [
            {"id": key, "name": name, "category": category, "type": "select"}
            | {"options": [{"value": each, "name": each.title()} for each in choices]}
            for key, (name, category, choices) in _SELECTS.items()
        ]
        options = [*selects, {"id": "fast", "name": "Fast", "type": "boolean"}]
        return {"configOptions": [each | {"currentValue": values[each["id"]]} for each in options]}

    def _advance(self, turn: Turn | None, answer: Json | None) -> None:
        if turn is None:
            return
        step = None
        try:
            step = turn.script.send(answer)
        except StopIteration:
            self._end(turn, "end_turn")
        if isinstance(step, dict):
            turn.awaited = next(self._ids)
            params = step["params"] | {"sessionId": turn.session}
            write(id=turn.awaited, method=step["method"], params=params)
        elif step is not None:
            turn.awaited, turn.due = None, time.monotonic() + step * self._pace

    def _cancel(self, session: str) -> None:
        for turn in list(self._turns):
            for worker in list(turn.workers):
                if session in (worker, turn.session):
                    turn.end_worker(worker, "cancelled")
            if session == turn.session:
                self._end(turn, "cancelled")

    def _end(self, turn: Turn, reason: str) -> None:
        self._turns.remove(turn)
        write(id=turn.request_id, result={"stopReason": reason})
