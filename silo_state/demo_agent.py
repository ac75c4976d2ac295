"""A scripted ACP agent that needs no key or network: `python -m silo_state.demo_agent`.

Every prompt gets the same small job, with a permission request and two workers. A prompt with the
word "question" in it gets a question first. `--fast` leaves out the pauses.

The job is make-believe, but for its edit. If the app serves files, the session's folder has a
`greet.py` with the old greeting, and the user allows it, the agent has the app write that file.

If the app gives it tools, the job is instead to ask for each in turn, and to call it. It gives the
prompt for each text that the tool requires.
"""

import json
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextvars import ContextVar
from functools import partial
from itertools import count
from pathlib import PurePath
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias
from uuid import uuid4

from typing_extensions import override

from silo_state._state.errors import UsageError
from silo_state._transports.interface import USED_ONCE, Receiver, SingleUse, Transport

__all__ = ["transport"]


Json: TypeAlias = dict[str, Any]

# Where lines go. Each agent has a thread, which sets its own.
_sink: ContextVar[Callable[[str], None]] = ContextVar("sink")


# A script yields seconds to pause, or a request whose response it is sent.
_Script: TypeAlias = Generator[float | Json, Any, None]

_STEPS = ["Read the code", "Fix the greeting", "Review the change"]
_WORKERS = {
    "Review the tests": ("Check that the tests cover the greeting.", "Both cases are covered."),
    "Review the docs": ("Check that the README is still true.", "The README needs no change."),
}
_BEFORE = 'def greet(name):\n    return "Hello " + name\n'
_AFTER = 'def greet(name):\n    return f"Hello, {name}!"\n'
_DIFF = {"type": "diff", "path": "greet.py", "oldText": _BEFORE, "newText": _AFTER}
_CHUNK = 7
_SECONDS_TO_END = 1
_THOUGHT = "**Finding the greeting**\n\nIt is probably in `greet.py`, but I should *search* first."
_NUMBERED = "".join(f"{n}\t{line}\n" for n, line in enumerate(_BEFORE.splitlines(), 1))
_TEST_OUTPUT = [
    "test_plain_name \x1b[32mPASSED\x1b[0m\n",
    "test_empty_name \x1b[32mPASSED\x1b[0m\n",
    "\x1b[1;32m2 passed\x1b[0m in 0.02s\n",
]
_SUMMARY = f"""\
**The greeting is fixed.** `greet`, in [greet.py](greet.py:2), now:

- puts a comma before the name
- ends with an exclamation mark

```python
{_AFTER}```

| Name | Before | After |
| --- | --- | --- |
| `"Ada"` | Hello Ada | Hello, Ada! |

"""
_HELLO = {
    "protocolVersion": 1,
    "agentInfo": {"name": "silo-state-demo", "title": "Demo agent", "version": "1"},
    "agentCapabilities": {"sessionCapabilities": {"resume": {}}, "mcpCapabilities": {"acp": True}},
}
_MCP_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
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


def _text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _write(**message: object) -> None:
    _sink.get()(json.dumps({"jsonrpc": "2.0", **message}))


def _update(session: str, kind: str, /, **fields: object) -> None:
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    _write(method="session/update", params=params)


class _Turn:
    """The job, as a script that the agent advances. It touches no file, but may ask the app to.

    Its traffic is as untidy as real agents': calls are named late, some paths are absolute, a read
    fails, and chunks end in the middle of words and of Markdown's marks.
    """

    def __init__(
        self, session: str, request_id: object, prompt: str, setup: Json, has_files: bool
    ) -> None:
        self.session = session
        self.request_id = request_id
        self.workers: list[str] = []
        servers = [each for each in setup.get("mcpServers", ()) if each.get("type") == "acp"]
        self.script = self._use_tools(servers[0], prompt) if servers else self._work(prompt)
        self.due = 0.0
        self.awaited: int | None = None
        self._folder = PurePath(setup.get("cwd", ""))
        self._has_files = has_files
        self._tell = partial(_update, session)
        self._tag = f"{time.time_ns():x}"

    def end_worker(self, worker: str, reason: str) -> None:
        self.workers.remove(worker)
        state = {"state": "idle", "stopReason": reason}
        self._tell("subagent_update", sessionId=worker, state=state)

    def _work(self, prompt: str) -> _Script:
        if "question" in prompt.lower():
            yield from self._ask()
        self._plan(0)
        yield from self._say(_THOUGHT, "thought")
        yield from self._say("I will read the code, fix the greeting, and have it reviewed.")
        yield from self._search()
        yield from self._read("greet.py", "completed", _NUMBERED)
        yield from self._read("STYLE.md", "failed", "File does not exist.\n")
        self._plan(1)
        is_edited = yield from self._edit()
        if is_edited:
            yield from self._test()
        self._plan(2)
        yield from self._review()
        self._plan(3)
        summary = _SUMMARY if is_edited else ""
        yield from self._say(summary + "The reviews are over, and so is the job.")
        cost = {"amount": 0.04, "currency": "USD"}
        self._tell("usage_update", used=12_400, size=200_000, cost=cost)

    def _use_tools(self, server: Json, prompt: str) -> _Script:
        listed = yield from self._mcp(server, "tools/list")
        samples = {"string": prompt, "integer": 1, "number": 1, "boolean": True, "array": []}
        for tool in listed.get("tools", ()):
            name, schema = tool["name"], tool["inputSchema"]
            wanted = {key: schema["properties"][key] for key in schema.get("required", ())}
            given = {key: samples.get(str(each.get("type"))) for key, each in wanted.items()}
            call = {"toolCallId": f"{name}-{self._tag}", "title": f"{server['name']}/{name}"}
            self._tell("tool_call", **call, rawInput=given)
            result: Json = {"isError": True}
            if (yield from self._is_allowed(call)):
                result = yield from self._mcp(server, "tools/call", name=name, arguments=given)
            content = [{"type": "content", "content": each} for each in result.get("content", ())]
            status = "failed" if result.get("isError") else "completed"
            self._tell("tool_call_update", **call, status=status, content=content)
            yield 0.3
        yield from self._say("I have tried each of the app's tools. A real agent would choose.")

    def _mcp(self, server: Json, method: str, **params: object) -> Generator[Json, Any, Json]:
        envelope = {"serverId": server["serverId"], "requestId": uuid4().hex, "method": method}
        message = envelope | {"params": params | {"_meta": _MCP_META}}
        answer = yield {"method": "mcp/message", "params": message}
        result: Json = answer.get("result", {}).get("result", {"isError": True})
        return result

    def _is_allowed(self, call: Json) -> Generator[Json, Any, bool]:
        options = [
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
        ]
        params = {"toolCall": call, "options": options}
        answer = yield {"method": "session/request_permission", "params": params}
        return bool(answer.get("result", {}).get("outcome", {}).get("optionId") == "allow")

    def _ask(self) -> _Script:
        fields = {
            "style": {"type": "string", "title": "Style", "enum": ["formal", "casual"]},
            "note": {"type": "string", "title": "Anything else?"},
        }
        schema = {"type": "object", "properties": fields, "required": ["style"]}
        params = {"mode": "form", "message": "How should it greet?", "requestedSchema": schema}
        answer = yield {"method": "elicitation/create", "params": params}
        style = answer.get("result", {}).get("content", {}).get("style")
        yield from self._say(f"A {style} greeting it is. " if style else "Then I will choose. ")

    def _search(self) -> _Script:
        call = {"toolCallId": f"search-{self._tag}"}
        given = {"pattern": "def greet", "path": str(self._folder), "glob": ["*.py"]}
        self._tell("tool_call", **call, title='"def greet"', kind="search", rawInput=given)
        yield 0.2
        found = {"output": "greet.py:1:def greet(name):\n", "metadata": {"matches": 1}}
        self._tell("tool_call_update", **call, status="completed", rawOutput=found)

    def _read(self, name: str, status: str, output: str) -> _Script:
        call, path = {"toolCallId": f"read-{name}-{self._tag}"}, str(self._folder / name)
        self._tell("tool_call", **call, title="Read File", kind="read", rawInput={})
        yield 0.1
        about = {"title": path, "rawInput": {"file_path": path}, "locations": [{"path": path}]}
        self._tell("tool_call_update", **call, **about, status="in_progress")
        yield 0.2
        content = [{"type": "content", "content": _text_block(f"```\n{output}```")}]
        self._tell("tool_call_update", **call, status=status, content=content, rawOutput=output)

    def _edit(self) -> Generator[float | Json, Any, bool]:
        call = {"toolCallId": f"edit-{self._tag}", "title": "Edit greet.py", "kind": "edit"}
        given = {"file_path": "greet.py", "old_string": _BEFORE, "new_string": _AFTER}
        self._tell("tool_call", **call, status="pending", rawInput=given, content=[_DIFF])
        is_made = yield from self._is_allowed(call)
        if is_made and self._has_files and (fault := (yield from self._edit_through_the_app())):
            self._tell("tool_call_update", **call, rawOutput=fault)
            is_made = False
        self._tell("tool_call_update", **call, status="completed" if is_made else "failed")
        yield from self._say("The edit is made." if is_made else "I left the file alone.")
        return is_made

    def _edit_through_the_app(self) -> Generator[Json, Any, str | None]:
        """Gives the reason if it fails."""
        file = {"path": str(self._folder / "greet.py")}
        read = yield {"method": "fs/read_text_file", "params": file}
        if "error" in read:
            return None  # With no such file, the edit is make-believe, like the rest of the job.
        text = read["result"]["content"]
        if text.count(_BEFORE) != 1:
            return "greet.py does not hold the demo's greeting exactly once."
        edited = file | {"content": text.replace(_BEFORE, _AFTER)}
        written = yield {"method": "fs/write_text_file", "params": edited}
        return str(written["error"].get("message")) if "error" in written else None

    def _test(self) -> _Script:
        call, terminal = {"toolCallId": f"test-{self._tag}"}, {"terminal_id": f"tty-{self._tag}"}
        about = {"title": "Run the tests", "kind": "execute", "rawInput": {"command": "pytest -v"}}
        content = [{"type": "terminal", "terminalId": terminal["terminal_id"]}]
        start = {"status": "in_progress", "content": content, "_meta": {"terminal_info": terminal}}
        self._tell("tool_call", **call, **about, **start)
        for line in _TEST_OUTPUT:
            yield 0.2
            printed = {"terminal_output": terminal | {"data": line}}
            self._tell("tool_call_update", **call, _meta=printed)
        ending = {"terminal_exit": terminal | {"exit_code": 0}}
        self._tell("tool_call_update", **call, status="completed", _meta=ending)

    def _review(self) -> _Script:
        workers = {f"worker-{number}-{self._tag}": name for number, name in enumerate(_WORKERS, 1)}
        for worker, name in workers.items():
            self.workers.append(worker)
            about = {"title": name, "capabilities": {"cancel": {}}, "state": {"state": "running"}}
            self._tell("subagent_update", sessionId=worker, **about)
            parties = {"senderSessionId": self.session, "recipientSessionId": worker}
            task = [_text_block(_WORKERS[name][0])]
            _update(worker, "session_message", messageId="task", content=task, **parties)
            yield 0.4
        for worker, name in workers.items():
            yield 0.9
            if worker in self.workers:
                _update(worker, "agent_message_chunk", content=_text_block(_WORKERS[name][1]))
                self.end_worker(worker, "end_turn")
        yield 0.3

    def _say(self, text: str, role: str = "message") -> _Script:
        for start in range(0, len(text), _CHUNK):
            self._tell(f"agent_{role}_chunk", content=_text_block(text[start : start + _CHUNK]))
            yield 0.04

    def _plan(self, done: int) -> None:
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(_STEPS)
        entries = [
            {"content": step, "priority": "medium", "status": status}
            for step, status in zip(_STEPS, statuses, strict=False)
        ]
        self._tell("plan", entries=entries)


class _Agent:
    def __init__(self, *, fast: bool) -> None:
        self._pace = 0 if fast else 1
        self._values: dict[str, Json] = {}
        self._setups: dict[str, Json] = {}
        self._has_files = False
        self._turns: list[_Turn] = []
        self._ids = count()

    def serve(self, inbox: SimpleQueue[Json | None], emit: Callable[[str], None]) -> None:
        _sink.set(emit)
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
                _write(id=request_id, result=_HELLO)
            case "session/new" | "session/resume":
                defaults = {"mode": "ask", "model": "large", "effort": "medium", "fast": False}
                self._values[session] = defaults
                self._setups[session] = params
                _write(id=request_id, result={"sessionId": session} | self._options(session))
                _update(session, "available_commands_update", availableCommands=_COMMANDS)
            case "session/set_config_option":
                self._values[session][params["configId"]] = params["value"]
                _write(id=request_id, result=self._options(session))
            case "session/prompt":
                said = (each for each in params["prompt"] if "annotations" not in each)
                prompt = " ".join(block.get("text", "") for block in said)
                setup = self._setups.get(session, {})
                self._turns.append(_Turn(session, request_id, prompt, setup, self._has_files))
            case "session/cancel":
                self._cancel(session)
            case _ if request_id is not None:
                _write(id=request_id, error={"code": -32601, "message": "Method not found"})

    def _options(self, session: str) -> Json:
        values = self._values[session]
        selects: list[Json] = [
            {"id": key, "name": name, "category": category, "type": "select"}
            | {"options": [{"value": each, "name": each.title()} for each in choices]}
            for key, (name, category, choices) in _SELECTS.items()
        ]
        options = [*selects, {"id": "fast", "name": "Fast", "type": "boolean"}]
        return {"configOptions": [each | {"currentValue": values[each["id"]]} for each in options]}

    def _advance(self, turn: _Turn | None, answer: Json | None) -> None:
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


def transport(*, fast: bool = False) -> Transport:
    """Return a transport to a new demo agent, which runs on a thread of the app.

    With `fast`, the agent leaves out its pauses. Any thread may call this.
    """
    return _ThreadTransport(fast)


class _ThreadTransport(SingleUse):
    def __init__(self, fast: bool) -> None:
        self._fast = fast
        self._inbox: SimpleQueue[Json | None] = SimpleQueue()
        self._is_used = False
        self._thread: threading.Thread | None = None

    @override
    def __copy__(self) -> Transport:
        return _ThreadTransport(self._fast)

    def start(self, receiver: Receiver) -> None:
        if self._is_used:
            raise UsageError(USED_ONCE)
        self._is_used = True
        self._thread = threading.Thread(target=self._serve, args=[receiver], daemon=True)
        self._thread.start()

    def send(self, message: bytes) -> None:
        self._inbox.put(json.loads(message))

    def close(self) -> None:
        self._is_used = True
        self._inbox.put(None)
        if self._thread:
            self._thread.join(_SECONDS_TO_END)

    def _serve(self, receiver: Receiver) -> None:
        try:
            _Agent(fast=self._fast).serve(self._inbox, lambda line: receiver.message(line.encode()))
        except Exception as error:
            receiver.closed(f"The demo agent failed: {error!r}")


def _main() -> None:
    inbox: SimpleQueue[Json | None] = SimpleQueue()

    def read() -> None:
        try:
            with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
                for line in lines:
                    inbox.put(json.loads(line))
        finally:
            inbox.put(None)

    threading.Thread(target=read, daemon=True).start()
    _Agent(fast="--fast" in sys.argv[1:]).serve(inbox, lambda line: print(line, flush=True))


if __name__ == "__main__":
    _main()
