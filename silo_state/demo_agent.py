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
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import PurePath
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias
from uuid import uuid4

from typing_extensions import override

from silo_state._transports.interface import Receiver, SingleUse, Transport

__all__ = ["transport"]


Json: TypeAlias = dict[str, Any]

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


class _CancelledError(Exception):
    """The user has cancelled the turn."""


class _Turn(threading.Thread):
    """The job, on a thread of its own. It touches no file, but may ask the app to.

    Its traffic is as untidy as real agents': calls are named late, some paths are absolute, a read
    fails, and chunks end in the middle of words and of Markdown's marks.
    """

    def __init__(self, agent: "_Agent", request: Json) -> None:
        super().__init__(daemon=True)
        # The client's answers and cancels, to any turn, and `None` when it has gone.
        self.inbox: SimpleQueue[Json | None] = SimpleQueue()
        self._agent = agent
        self._request = request
        self._session: str = request["params"]["sessionId"]
        self._setup = agent.setups.get(self._session, {})
        self._workers: list[str] = []
        self._folder = PurePath(self._setup.get("cwd", ""))
        self._tell = partial(agent.update, self._session)
        self._tag = f"{time.time_ns():x}"

    @override
    def run(self) -> None:
        end = partial(self._agent.write, id=self._request["id"])
        try:
            said = (each for each in self._request["params"]["prompt"] if "annotations" not in each)
            prompt = " ".join(block.get("text", "") for block in said)
            servers = self._setup.get("mcpServers", ())
            if server := next((each for each in servers if each.get("type") == "acp"), None):
                self._use_tools(server, prompt)
            else:
                self._work(prompt)
            end(result={"stopReason": "end_turn"})
        except _CancelledError:
            end(result={"stopReason": "cancelled"})
        except EOFError:
            return  # The client has gone.
        except Exception as error:
            end(error={"code": -32603, "message": f"The demo agent failed: {error!r}"})

    def _pause(self, seconds: float) -> None:
        with suppress(Empty):
            while True:
                self._hear(0 if self._agent.is_fast else seconds)

    def _call(self, method: str, params: Json) -> Json:
        request_id = uuid4().hex
        self._agent.write(
            id=request_id, method=method, params=params | {"sessionId": self._session}
        )
        while (answer := self._hear(None)).get("id") != request_id:
            pass
        return answer

    def _hear(self, seconds: float | None) -> Json:
        message = self.inbox.get(timeout=seconds)
        if message is None:
            raise EOFError
        cancelled = message.get("params", {}).get("sessionId")
        for worker in list(self._workers):
            if cancelled in (worker, self._session):
                self._end_worker(worker, "cancelled")
        if cancelled == self._session:
            raise _CancelledError
        return message

    def _end_worker(self, worker: str, reason: str) -> None:
        self._workers.remove(worker)
        state = {"state": "idle", "stopReason": reason}
        self._tell("subagent_update", sessionId=worker, state=state)

    def _work(self, prompt: str) -> None:
        if "question" in prompt.lower():
            self._ask()
        self._plan(0)
        self._say(_THOUGHT, "thought")
        self._say("I will read the code, fix the greeting, and have it reviewed.")
        self._search()
        self._read("greet.py", "completed", _NUMBERED)
        self._read("STYLE.md", "failed", "File does not exist.\n")
        self._plan(1)
        is_edited = self._edit()
        if is_edited:
            self._test()
        self._plan(2)
        self._review()
        self._plan(3)
        summary = _SUMMARY if is_edited else ""
        self._say(summary + "The reviews are over, and so is the job.")
        cost = {"amount": 0.04, "currency": "USD"}
        self._tell("usage_update", used=12_400, size=200_000, cost=cost)

    def _use_tools(self, server: Json, prompt: str) -> None:
        listed = self._mcp(server, "tools/list")
        samples = {"string": prompt, "integer": 1, "number": 1, "boolean": True, "array": []}
        for tool in listed.get("tools", ()):
            name, schema = tool["name"], tool["inputSchema"]
            wanted = {key: schema["properties"][key] for key in schema.get("required", ())}
            given = {key: samples.get(str(each.get("type"))) for key, each in wanted.items()}
            call = {"toolCallId": f"{name}-{self._tag}", "title": f"{server['name']}/{name}"}
            self._tell("tool_call", **call, rawInput=given)
            result: Json = {"isError": True}
            if self._is_allowed(call):
                result = self._mcp(server, "tools/call", name=name, arguments=given)
            content = [{"type": "content", "content": each} for each in result.get("content", ())]
            status = "failed" if result.get("isError") else "completed"
            self._tell("tool_call_update", **call, status=status, content=content)
            self._pause(0.3)
        self._say("I have tried each of the app's tools. A real agent would choose.")

    def _mcp(self, server: Json, method: str, **params: object) -> Json:
        envelope = {"serverId": server["serverId"], "requestId": uuid4().hex, "method": method}
        message = envelope | {"params": params | {"_meta": _MCP_META}}
        answer = self._call("mcp/message", message)
        result: Json = answer.get("result", {}).get("result", {"isError": True})
        return result

    def _is_allowed(self, call: Json) -> bool:
        options = [
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
        ]
        params = {"toolCall": call, "options": options}
        answer = self._call("session/request_permission", params)
        return bool(answer.get("result", {}).get("outcome", {}).get("optionId") == "allow")

    def _ask(self) -> None:
        fields = {
            "style": {"type": "string", "title": "Style", "enum": ["formal", "casual"]},
            "note": {"type": "string", "title": "Anything else?"},
        }
        schema = {"type": "object", "properties": fields, "required": ["style"]}
        params = {"mode": "form", "message": "How should it greet?", "requestedSchema": schema}
        answer = self._call("elicitation/create", params)
        style = answer.get("result", {}).get("content", {}).get("style")
        self._say(f"A {style} greeting it is. " if style else "Then I will choose. ")

    def _search(self) -> None:
        call = {"toolCallId": f"search-{self._tag}"}
        given = {"pattern": "def greet", "path": str(self._folder), "glob": ["*.py"]}
        self._tell("tool_call", **call, title='"def greet"', kind="search", rawInput=given)
        self._pause(0.2)
        found = {"output": "greet.py:1:def greet(name):\n", "metadata": {"matches": 1}}
        self._tell("tool_call_update", **call, status="completed", rawOutput=found)

    def _read(self, name: str, status: str, output: str) -> None:
        call, path = {"toolCallId": f"read-{name}-{self._tag}"}, str(self._folder / name)
        self._tell("tool_call", **call, title="Read File", kind="read", rawInput={})
        self._pause(0.1)
        about = {"title": path, "rawInput": {"file_path": path}, "locations": [{"path": path}]}
        self._tell("tool_call_update", **call, **about, status="in_progress")
        self._pause(0.2)
        content = [{"type": "content", "content": _text_block(f"```\n{output}```")}]
        self._tell("tool_call_update", **call, status=status, content=content, rawOutput=output)

    def _edit(self) -> bool:
        call = {"toolCallId": f"edit-{self._tag}", "title": "Edit greet.py", "kind": "edit"}
        given = {"file_path": "greet.py", "old_string": _BEFORE, "new_string": _AFTER}
        self._tell("tool_call", **call, status="pending", rawInput=given, content=[_DIFF])
        is_made = self._is_allowed(call)
        if is_made and self._agent.has_files and (fault := self._edit_through_the_app()):
            self._tell("tool_call_update", **call, rawOutput=fault)
            is_made = False
        self._tell("tool_call_update", **call, status="completed" if is_made else "failed")
        self._say("The edit is made." if is_made else "I left the file alone.")
        return is_made

    def _edit_through_the_app(self) -> str | None:
        """Gives the reason if it fails."""
        file = {"path": str(self._folder / "greet.py")}
        read = self._call("fs/read_text_file", file)
        if "error" in read:
            return None  # With no such file, the edit is make-believe, like the rest of the job.
        text = read["result"]["content"]
        if text.count(_BEFORE) != 1:
            return "greet.py does not hold the demo's greeting exactly once."
        edited = file | {"content": text.replace(_BEFORE, _AFTER)}
        written = self._call("fs/write_text_file", edited)
        return str(written["error"].get("message")) if "error" in written else None

    def _test(self) -> None:
        call, terminal = {"toolCallId": f"test-{self._tag}"}, {"terminal_id": f"tty-{self._tag}"}
        about = {"title": "Run the tests", "kind": "execute", "rawInput": {"command": "pytest -v"}}
        content = [{"type": "terminal", "terminalId": terminal["terminal_id"]}]
        start = {"status": "in_progress", "content": content, "_meta": {"terminal_info": terminal}}
        self._tell("tool_call", **call, **about, **start)
        for line in _TEST_OUTPUT:
            self._pause(0.2)
            printed = {"terminal_output": terminal | {"data": line}}
            self._tell("tool_call_update", **call, _meta=printed)
        ending = {"terminal_exit": terminal | {"exit_code": 0}}
        self._tell("tool_call_update", **call, status="completed", _meta=ending)

    def _review(self) -> None:
        workers = {f"worker-{number}-{self._tag}": name for number, name in enumerate(_WORKERS, 1)}
        for worker, name in workers.items():
            self._workers.append(worker)
            about = {"title": name, "capabilities": {"cancel": {}}, "state": {"state": "running"}}
            self._tell("subagent_update", sessionId=worker, **about)
            parties = {"senderSessionId": self._session, "recipientSessionId": worker}
            task = [_text_block(_WORKERS[name][0])]
            self._agent.update(worker, "session_message", messageId="task", content=task, **parties)
            self._pause(0.4)
        for worker, name in workers.items():
            self._pause(0.9)
            if worker in self._workers:
                self._agent.update(
                    worker, "agent_message_chunk", content=_text_block(_WORKERS[name][1])
                )
                self._end_worker(worker, "end_turn")
        self._pause(0.3)

    def _say(self, text: str, role: str = "message") -> None:
        for start in range(0, len(text), _CHUNK):
            self._tell(f"agent_{role}_chunk", content=_text_block(text[start : start + _CHUNK]))
            self._pause(0.04)

    def _plan(self, done: int) -> None:
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(_STEPS)
        entries = [
            {"content": step, "priority": "medium", "status": status}
            for step, status in zip(_STEPS, statuses, strict=False)
        ]
        self._tell("plan", entries=entries)


class _Agent(SingleUse):
    """It is its own transport. It answers a call at once, but for a prompt."""

    emit: Callable[[bytes], None]

    def __init__(self, *, fast: bool) -> None:
        self.is_fast = fast
        self.has_files = False
        self.setups: dict[str, Json] = {}
        self._values: dict[str, Json] = {}
        self._turns: list[_Turn] = []

    @override
    def __copy__(self) -> Transport:
        return _Agent(fast=self.is_fast)

    def start(self, receiver: Receiver) -> None:
        self._begin_use()
        self.emit = receiver.message

    def send(self, message: bytes) -> None:
        heard = json.loads(message)
        self._turns = [turn for turn in self._turns if turn.is_alive()]
        if heard.get("method") in (None, "session/cancel"):
            for turn in self._turns:
                turn.inbox.put(heard)
        elif heard["method"] == "session/prompt":
            self._turns.append(_Turn(self, heard))
            self._turns[-1].start()
        else:
            self._called(heard.get("id"), heard["method"], heard.get("params", {}))

    def close(self) -> None:
        self._is_closed = True
        for turn in self._turns:
            turn.inbox.put(None)
            turn.join(_SECONDS_TO_END)

    def write(self, **message: object) -> None:
        self.emit(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def update(self, session: str, kind: str, /, **fields: object) -> None:
        params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
        self.write(method="session/update", params=params)

    def _called(self, request_id: object, method: str, params: Json) -> None:
        session = params.get("sessionId") or f"demo-{time.time_ns():x}"
        match method:
            case "initialize":
                offered = params.get("clientCapabilities", {}).get("fs", {})
                self.has_files = bool(offered.get("readTextFile") and offered.get("writeTextFile"))
                self.write(id=request_id, result=_HELLO)
            case "session/new" | "session/resume":
                defaults = {"mode": "ask", "model": "large", "effort": "medium", "fast": False}
                self._values[session] = defaults
                self.setups[session] = params
                self.write(id=request_id, result={"sessionId": session} | self._options(session))
                self.update(session, "available_commands_update", availableCommands=_COMMANDS)
            case "session/set_config_option":
                self._values[session][params["configId"]] = params["value"]
                self.write(id=request_id, result=self._options(session))
            case _ if request_id is not None:
                self.write(id=request_id, error={"code": -32601, "message": "Method not found"})

    def _options(self, session: str) -> Json:
        values = self._values[session]
        selects: list[Json] = [
            {"id": key, "name": name, "category": category, "type": "select"}
            | {"options": [{"value": each, "name": each.title()} for each in choices]}
            for key, (name, category, choices) in _SELECTS.items()
        ]
        options = [*selects, {"id": "fast", "name": "Fast", "type": "boolean"}]
        return {"configOptions": [each | {"currentValue": values[each["id"]]} for each in options]}


def transport(*, fast: bool = False) -> Transport:
    """Return a transport to a new demo agent, which runs on a thread of the app.

    With `fast`, the agent leaves out its pauses. Any thread may call this.
    """
    return _Agent(fast=fast)


def _main() -> None:
    def emit(line: bytes) -> None:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()

    with closing(_Agent(fast="--fast" in sys.argv[1:])) as agent:
        agent.emit = emit
        for line in sys.stdin.buffer:
            agent.send(line)


if __name__ == "__main__":
    _main()
