"""A scripted ACP agent that needs no key or network: `python -m silo_state.demo_agent`.

Every prompt gets the same small job, with a permission request and two workers. A prompt with the
word "question" in it gets a question first. `--fast` leaves out the pauses.
"""

import json
import sys
import threading
import time
from collections.abc import Generator
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

__all__: list[str] = []

_Json: TypeAlias = dict[str, Any]
# A script yields seconds to pause, or a request whose result it is sent.
_Script: TypeAlias = Generator[float | _Json, Any, None]

_SELECTS = {
    "mode": ("Mode", "mode", ["ask", "plan", "code"]),
    "model": ("Model", "model", ["small", "large"]),
    "effort": ("Effort", "thought_level", ["low", "medium", "high"]),
}
_STEPS = ["Read the code", "Fix the greeting", "Review the change"]
_WORKERS = {
    "Review the tests": ("Check that the tests cover the greeting.", "Both cases are covered."),
    "Review the docs": ("Check that the README is still true.", "The README needs no change."),
}
_DIFF = {
    "type": "diff",
    "path": "greet.py",
    "oldText": 'def greet(name):\n    return "Hello " + name\n',
    "newText": 'def greet(name):\n    return f"Hello, {name}!"\n',
}


def _text(text: str) -> _Json:
    return {"type": "text", "text": text}


def _write(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _update(session: str, kind: str, /, **fields: object) -> None:
    update = {"sessionUpdate": kind, **fields}
    _write(method="session/update", params={"sessionId": session, "update": update})


class _Turn:
    """The job, as a script that the agent advances."""

    def __init__(self, session: str, request_id: object, prompt: str) -> None:
        self.session = session
        self.request_id = request_id
        self.workers: list[str] = []
        self.script = self._work(prompt)
        self.due = 0.0
        self.awaited: int | None = None
        self._tag = f"{time.time_ns():x}"

    def end_worker(self, worker: str, reason: str) -> None:
        self.workers.remove(worker)
        state = {"state": "idle", "stopReason": reason}
        _update(self.session, "subagent_update", sessionId=worker, state=state)

    def _work(self, prompt: str) -> _Script:
        if "question" in prompt.lower():
            yield from self._ask()
        self._plan(0)
        yield from self._say("The greeting is in greet.py, so I will start there.", "thought")
        yield from self._say("I will read the code, fix the greeting, and have it reviewed.")
        read = {"toolCallId": f"read-{self._tag}"}
        self._tell("tool_call", **read, title="Read greet.py", kind="read", status="in_progress")
        yield 0.4
        self._tell("tool_call_update", **read, status="completed")
        self._plan(1)
        yield from self._edit()
        self._plan(2)
        yield from self._review()
        self._plan(3)
        yield from self._say("The reviews are over, and so is the job.")
        self._tell("usage_update", used=12_400, size=200_000)

    def _ask(self) -> _Script:
        fields = {
            "style": {"type": "string", "title": "Style", "enum": ["formal", "casual"]},
            "note": {"type": "string", "title": "Anything else?"},
        }
        schema = {"type": "object", "properties": fields, "required": ["style"]}
        params = {"mode": "form", "message": "How should it greet?", "requestedSchema": schema}
        answer = yield {"method": "elicitation/create", "params": params}
        style = answer.get("content", {}).get("style")
        yield from self._say(f"A {style} greeting it is. " if style else "Then I will choose. ")

    def _edit(self) -> _Script:
        call = {"toolCallId": f"edit-{self._tag}", "title": "Edit greet.py", "kind": "edit"}
        self._tell("tool_call", **call, status="pending", content=[_DIFF])
        options = [
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
        ]
        params = {"toolCall": call, "options": options}
        answer = yield {"method": "session/request_permission", "params": params}
        is_allowed = answer.get("outcome", {}).get("optionId") == "allow"
        self._tell("tool_call_update", **call, status="completed" if is_allowed else "failed")
        yield from self._say("The edit is made." if is_allowed else "I left the file alone.")

    def _review(self) -> _Script:
        workers = {f"worker-{number}-{self._tag}": name for number, name in enumerate(_WORKERS, 1)}
        for worker, name in workers.items():
            self.workers.append(worker)
            about = {"title": name, "capabilities": {"cancel": {}}, "state": {"state": "running"}}
            self._tell("subagent_update", sessionId=worker, **about)
            parties = {"senderSessionId": self.session, "recipientSessionId": worker}
            task = [_text(_WORKERS[name][0])]
            _update(worker, "session_message", messageId="task", content=task, **parties)
            yield 0.4
        for worker, name in workers.items():
            yield 0.9
            if worker in self.workers:
                _update(worker, "agent_message_chunk", content=_text(_WORKERS[name][1]))
                self.end_worker(worker, "end_turn")
        yield 0.3

    def _say(self, text: str, role: str = "message") -> _Script:
        for position, word in enumerate(text.split(" ")):
            self._tell(f"agent_{role}_chunk", content=_text(" " * bool(position) + word))
            yield 0.04

    def _plan(self, done: int) -> None:
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(_STEPS)
        entries = [
            {"content": step, "priority": "medium", "status": status}
            for step, status in zip(_STEPS, statuses, strict=False)
        ]
        self._tell("plan", entries=entries)

    def _tell(self, kind: str, /, **fields: object) -> None:
        _update(self.session, kind, **fields)


class _Agent:
    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._values: dict[str, _Json] = {}
        self._turns: list[_Turn] = []
        self._ids = count()

    def serve(self, inbox: SimpleQueue[_Json | None]) -> None:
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
                self._advance(asker, message.get("result", {}))

    def _called(self, request_id: object, method: str, params: _Json) -> None:
        session = params.get("sessionId") or f"demo-{time.time_ns():x}"
        match method:
            case "initialize":
                _write(id=request_id, result=_HELLO)
            case "session/new" | "session/resume":
                defaults = {"mode": "ask", "model": "large", "effort": "medium", "fast": False}
                self._values[session] = defaults
                _write(id=request_id, result={"sessionId": session} | self._options(session))
            case "session/set_config_option":
                self._values[session][params["configId"]] = params["value"]
                _write(id=request_id, result=self._options(session))
            case "session/prompt":
                prompt = " ".join(block.get("text", "") for block in params["prompt"])
                self._turns.append(_Turn(session, request_id, prompt))
            case "session/cancel":
                self._cancel(session)
            case _ if request_id is not None:
                _write(id=request_id, error={"code": -32601, "message": "Method not found"})

    def _options(self, session: str) -> _Json:
        values = self._values[session]
        selects: list[_Json] = [
            {"id": key, "name": name, "category": category, "type": "select"}
            | {"options": [{"value": each, "name": each.title()} for each in choices]}
            for key, (name, category, choices) in _SELECTS.items()
        ]
        options = [*selects, {"id": "fast", "name": "Fast", "type": "boolean"}]
        return {"configOptions": [each | {"currentValue": values[each["id"]]} for each in options]}

    def _advance(self, turn: _Turn | None, answer: _Json | None) -> None:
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
            _write(id=turn.awaited, method=step["method"], params=params)
        elif step is not None:
            turn.awaited, turn.due = None, time.monotonic() + step * self._pace

    def _cancel(self, session: str) -> None:
        for turn in list(self._turns):
            for worker in list(turn.workers):
                if session in (worker, turn.session):
                    turn.end_worker(worker, "cancelled")
            if session == turn.session:
                self._end(turn, "cancelled")

    def _end(self, turn: _Turn, reason: str) -> None:
        self._turns.remove(turn)
        _write(id=turn.request_id, result={"stopReason": reason})


_HELLO = {
    "protocolVersion": 1,
    "agentInfo": {"name": "silo-state-demo", "title": "Demo agent", "version": "1"},
    "agentCapabilities": {"sessionCapabilities": {"resume": {}}},
}


def _main() -> None:
    inbox: SimpleQueue[_Json | None] = SimpleQueue()

    def read() -> None:
        try:
            with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
                for line in lines:
                    inbox.put(json.loads(line))
        finally:
            inbox.put(None)

    threading.Thread(target=read, daemon=True).start()
    _Agent(pace=0 if "--fast" in sys.argv else 1).serve(inbox)


if __name__ == "__main__":
    _main()
