"""An agent that a test scripts, and that answers the client's other calls by itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import count
from typing import TYPE_CHECKING, Any

from attrs import evolve
from typing_extensions import override

from silo_state import (
    ConfigOption,
    Connection,
    Diff,
    Location,
    PermissionOption,
    PlanEntry,
    Receiver,
    SessionStore,
    Terminal,
    TokenUsage,
    UsageError,
)
from silo_state._acp import jsonrpc
from silo_state.testing import _shapes as shapes
from silo_state.testing._peer import Peer, Watcher
from silo_state.testing._shapes import text_block

if TYPE_CHECKING:
    from silo_state.chat import Workspace

_PROMPT = "session/prompt"
_UNNAMED = "unnamed-"
_CLIENT_METHODS = (
    *("initialize", "authenticate", "logout", "auth/login", "auth/logout"),
    *("session/new", "session/load", "session/resume", "session/fork", "session/list"),
    *("session/prompt", "session/cancel", "session/close", "session/delete", "session/set_title"),
    *("session/set_config_option", "session/set_mode", "session/set_model"),
    *("terminal/cancel", "tool_call/cancel"),
)


class FakeAgent(Peer):
    """A transport that plays the agent. It answers the handshake, sessions and writes by itself.

    A prompt stays open until `end_turn` or a cancel, unless you `hold("session/cancel")`. Each
    scripting call pumps the store that `connect` made or `drive` was given. Use it on the store's
    thread.

    - `options` are the config options that each session starts with.
    - `capabilities` are as on the wire. By default it offers all but prompt queueing, forking,
      renaming, additional directories and a system prompt.
    - `protocol_version` is the newest that it speaks: 1 or 2, or it raises `UsageError`.
    - With `strict`, a scripting call raises `UsageError` if a store would ignore what it sends.
    """

    def __init__(
        self,
        *,
        options: Iterable[ConfigOption] = (),
        capabilities: Mapping[str, object] | None = None,
        protocol_version: int = 1,
        strict: bool = False,
    ) -> None:
        if protocol_version not in (1, 2):
            raise UsageError(f"protocol_version is 1 or 2, not {protocol_version!r}.")
        super().__init__()
        self._version = self._newest_version = protocol_version
        self._options = {option.id: option for option in options}
        self._capabilities = capabilities
        self._session_id = ""
        self._used_ids: set[str] = set()
        # The session or worker that started each worker; `None` is the last session opened.
        self._parents: dict[str, str | None] = {}
        self._errors: dict[str, dict[str, object]] = {}
        self._held_methods = {_PROMPT}
        self._held: list[dict[str, Any]] = []
        self._watcher = Watcher() if strict or protocol_version == 2 else None
        self._is_strict = strict
        self._numbers = count(1)
        self._messages = count(1)
        self._sessions = count(1)
        self._prompts = count(1)
        self._open_requests: set[int] = set()
        self._addressed: str | None = None
        self._driven: SessionStore | Connection | Workspace | None = None

    @property
    def session_id(self) -> str:
        """The session that scripting calls are about: the last opened, unless `addressing`."""
        return self._addressed or self._session_id

    @session_id.setter
    def session_id(self, session_id: str) -> None:
        self._session_id = session_id

    def connect(self, **options: Any) -> SessionStore:
        """A `SessionStore(self, **options)`, pumped as far as the agent has answered."""
        return self._connect(self, **{"protocol_version": self._newest_version} | options)

    def drive(self, target: "SessionStore | Connection | Workspace", /) -> None:
        """Pump the app's store, connection or workspace, now and after each scripting call."""
        self._driven = target
        self._pump()

    @contextmanager
    def addressing(self, session_id: str | None) -> Iterator[None]:
        """Make the scripting calls in a `with` block about one of several sessions.

        Raises `UsageError` for `None`, which is the id of a store whose session is not yet open.
        """
        if not (session_id and isinstance(session_id, str)):
            raise UsageError(f"Give the snapshot.session_id of an open store, not {session_id!r}.")
        outer, self._addressed = self._addressed, session_id
        try:
            yield
        finally:
            self._addressed = outer

    @override
    def start(self, receiver: Receiver) -> None:
        """`Transport.start`. It can be started again, as by `store.reconnect(agent)`."""
        super().start(receiver)
        self._held.clear()
        self._open_requests.clear()

    @override
    def send(self, message: bytes) -> None:
        """`Transport.send`."""
        super().send(message)
        if self._watcher:
            self._watcher.wire.from_client(self.sent[-1])
        self._receive(self.sent[-1])

    # The conversation

    def say(self, text: str, *, worker: str | None = None, message_id: str | None = None) -> None:
        """Stream one chunk of the agent's message, or of a worker's."""
        self._stream("agent_message_chunk", "agent", text, worker, message_id)

    def think(self, text: str, *, worker: str | None = None) -> None:
        """Stream one chunk of the agent's thoughts, or of a worker's."""
        self._stream("agent_thought_chunk", "thought", text, worker, None)

    def plan(self, *entries: PlanEntry | str) -> None:
        """Replace the plan. Text stands for a pending entry."""
        steps = [PlanEntry(content=each) if isinstance(each, str) else each for each in entries]
        listed = [{"content": s.content, "priority": s.priority, "status": s.status} for s in steps]
        if self._version == 1:
            self.update("plan", entries=listed)
        else:
            self.update("plan_update", plan={"type": "items", "planId": "plan", "entries": listed})

    def report_usage(
        self, used: int, size: int, *, cost: float | None = None, currency: str = "USD"
    ) -> None:
        """Report the tokens `used` of the context's `size`, and the session's `cost` so far."""
        spent = None if cost is None else {"amount": cost, "currency": currency}
        self.update("usage_update", used=used, size=size, cost=spent)

    def run_tool(
        self,
        title: str,
        *,
        status: str = "completed",
        kind: str = "execute",
        output: str | None = None,
        diff: Diff | None = None,
        terminal: Terminal | None = None,
        locations: Iterable[Location] = (),
        raw_input: object = None,
        worker: str | None = None,
    ) -> str:
        """Announce a tool call that shows any of `output`, `diff` and `terminal`. Gives its id.

        `locations` and `raw_input` become the `ToolCall`'s fields of those names.
        """
        call_id = f"call-{next(self._numbers)}"
        content = [] if output is None else [{"type": "content", "content": text_block(output)}]
        fields: dict[str, Any] = {
            "toolCallId": call_id,
            "title": title,
            "kind": kind,
            "status": status,
            **shapes.tool_input(raw_input, locations),
        }
        if diff:
            content.append(shapes.diff(diff, self._version))
        if terminal:
            terminal_id = terminal.terminal_id or f"terminal-{call_id}"
            content.append({"type": "terminal", "terminalId": terminal_id})
            if self._version == 1:
                fields["_meta"] = shapes.terminal_meta(terminal_id, terminal)
            else:
                report = shapes.terminal_update(terminal_id, terminal)
                self.update("terminal_update", worker=worker, **report)
        self._announce(worker, content=content, **fields)
        return call_id

    def finish_tool(
        self, call_id: str, status: str = "completed", *, worker: str | None = None
    ) -> None:
        """Report the end of a call that was left `in_progress`."""
        self.update("tool_call_update", worker=worker, toolCallId=call_id, status=status)

    def call_tool(self, name: str, /, **arguments: object) -> Any:
        """Call one of the store's `tools` through the wire, and report the call as a row.

        It gives MCP's result, with `content` and perhaps `isError`, or else the protocol's error.
        It asks no permission. For a tool that answers later it gives `None`, unless `capabilities`
        leave it only HTTP or stdio, where it waits. It raises `UsageError` with no tools.
        It asks no permission, so a `permission_policy` does not see the call.
        """
        session_id, server = self.session_id, self._server_of(self.session_id)
        call_id = self.run_tool(
            f"mcp__{server['name']}__{name}",
            status="in_progress",
            kind="other",
            raw_input=arguments,
        )
        answers = []

        def report(outcome: Mapping[str, Any]) -> None:
            answers.append(answer := outcome.get("result", outcome.get("error")))
            blocks = answer["content"] if "result" in outcome else [text_block(answer["message"])]
            fields = {
                "toolCallId": call_id,
                "status": "failed" if "error" in outcome or "isError" in answer else "completed",
                "content": [{"type": "content", "content": each} for each in blocks],
            }
            self._deliver(shapes.update(session_id, "tool_call_update", fields))

        ids = {"sessionId": session_id, "toolCallId": call_id}
        self._call_tool(server, {"name": name, "arguments": arguments}, ids, report)
        self._pump()
        return answers[0] if answers else None

    def end_turn(self, stop_reason: str = "end_turn", *, usage: TokenUsage | None = None) -> None:
        """Answer the oldest open prompt. `usage` becomes the `Turn`'s."""
        used = {"usage": shapes.token_usage(usage)} if usage else {}
        self.answer(_PROMPT, {"stopReason": stop_reason, **used})

    def fail_turn(self, message: str, code: int = -32603) -> None:
        """Answer the oldest open prompt with an error."""
        self.fail(_PROMPT, message, code)

    def crash(self, reason: str = "The agent exited with code 1.") -> None:
        """End the connection."""
        self._started().closed(reason)
        if self._watcher:
            self._watcher.wire.lose(reason)
        self._pump()

    # Asking the client

    def ask_permission(
        self,
        title: str,
        *,
        kind: str | None = None,
        diff: Diff | None = None,
        locations: Iterable[Location] = (),
        raw_input: object = None,
        options: Iterable[PermissionOption] | None = None,
        worker: str | None = None,
    ) -> int:
        """Ask about a call, which is described as for `run_tool`. Gives the id for `answer_to`.

        By default, a call with a `diff` has the `kind` `edit`, and the `options` have the ids
        `allow` and `reject`.
        """
        call: dict[str, Any] = {"toolCallId": f"call-{next(self._numbers)}", "title": title}
        if diff:
            call |= {"kind": "edit", "content": [shapes.diff(diff, self._version)]}
        if kind:
            call["kind"] = kind
        call |= shapes.tool_input(raw_input, locations)
        params = shapes.permission(call, options, self._version)
        return self.request("session/request_permission", worker=worker, **params)

    def ask_question(
        self, message: str, fields: Mapping[str, object], *, required: Sequence[str] = ()
    ) -> int:
        """Ask for a form; `fields` are JSON Schema properties. Gives the id for `answer_to`."""
        schema = {"type": "object", "properties": fields, "required": list(required)}
        return self.request(
            "elicitation/create", mode="form", message=message, requestedSchema=schema
        )

    def withdraw(self, request_id: int) -> None:
        """Take back a permission, a question or any other request that is still open."""
        is_open = request_id in self._open_requests and self.answer_to(request_id) is None
        if self._is_strict and not is_open:
            raise UsageError(f"The agent has no open request {request_id!r}.")
        self._open_requests.discard(request_id)
        self.emit(jsonrpc.notification("$/cancel_request", {"requestId": request_id}))

    def answer_to(self, request_id: int) -> Any:
        """The client's result or error for a request; `None` while it is open."""
        answers = (m for m in self.sent if "method" not in m and m["id"] == request_id)
        return next((each.get("result", each.get("error")) for each in answers), None)

    # Workers

    def start_worker(
        self, worker: str, *, name: str | None = None, task: str = "", parent: str | None = None
    ) -> None:
        """Report a worker, which can be cancelled."""
        self._parents[worker] = parent or self._addressed
        self._report(
            worker, {"state": "running"}, title=name or worker, capabilities={"cancel": {}}
        )
        if task:
            self.update(
                "session_message",
                worker=worker,
                messageId=f"task-{worker}",
                senderSessionId=parent or self.session_id,
                recipientSessionId=worker,
                content=[text_block(task)],
            )

    def finish_worker(
        self, worker: str, state: str = "completed", *, error: str | None = None
    ) -> None:
        """End a worker as `completed`, `cancelled` or `failed`, which alone may have an `error`.

        Raises `UsageError` for anything else.
        """
        self._report(worker, shapes.worker_ending(state, error))

    def resume_worker(self, worker: str) -> None:
        """Start a finished worker again."""
        self._report(worker, {"state": "running"})

    def hand_off(self, title: str) -> str:
        """Dispatch a background worker whose end nobody will report, as Claude can."""
        call_id = f"call-{next(self._numbers)}"
        launch = {
            "toolName": "Agent",
            "toolResponse": {"isAsync": True, "agentId": f"agent-{call_id}"},
        }
        fields = {"toolCallId": call_id, "title": title, "kind": "think", "status": "completed"}
        self._announce(None, _meta={"claudeCode": launch}, **fields)
        return call_id

    # How it answers

    def offer_options(self, *options: ConfigOption) -> None:
        """Replace the config options, as an agent does when it changes one itself."""
        self._options = {option.id: option for option in options}
        self.update("config_option_update", **self._listed())

    def refuse(
        self,
        method: str = "session/set_config_option",
        message: str = "Refused",
        code: int = -32602,
    ) -> None:
        """Answer `method` with an error from now on. Code -32000 holds until `authenticate`."""
        self._check_method(method)
        self._errors[method] = {"code": code, "message": message}

    def lack(self, method: str) -> None:
        """Answer `method` with "method not found" from now on."""
        self.refuse(method, "Method not found", -32601)

    def allow(self, method: str = "session/set_config_option") -> None:
        """Undo `refuse` or `lack`."""
        self._check_method(method)
        self._errors.pop(method, None)

    def hold(self, method: str) -> None:
        """Leave `method` unanswered from now on, until `answer` or `fail`."""
        self._check_method(method)
        self._held_methods.add(method)

    def answer(self, method: str, result: object = None) -> None:
        """Answer the oldest held call of `method`, by default as the fake would have.

        Raises `UsageError` if there is none.
        """
        call = self._oldest(method)
        self._settle(call, result=self._serve(call) if result is None else result)
        self._pump()

    def fail(self, method: str, message: str = "Failed", code: int = -32603) -> None:
        """Answer the oldest held call of `method` with an error; `UsageError` if there is none."""
        self._settle(self._oldest(method), error={"code": code, "message": message})
        self._pump()

    # Anything else

    def update(self, kind: str, /, *, worker: str | None = None, **fields: object) -> None:
        """Send any `session/update`, with `fields` under their wire names."""
        self.emit(shapes.update(worker or self.session_id, kind, fields))

    def request(self, method: str, /, *, worker: str | None = None, **params: object) -> int:
        """Send any request about the session. Gives the id for `answer_to`."""
        request_id = next(self._numbers)
        self._open_requests.add(request_id)
        params = {"sessionId": worker or self.session_id} | params
        self.emit(jsonrpc.request(request_id, method, params))
        return request_id

    def emit(self, message: object) -> None:
        """Send any JSON, or bytes as they are."""
        if self._is_strict and self._watcher:
            if self.is_closed:
                raise UsageError("The connection is closed, so no store would get this.")
            self._watcher.check(shapes.encoded(message))
        self._deliver(message)
        self._pump()

    def _check_method(self, method: str) -> None:
        """An app may call any method, so only one that is nearly the protocol's is refused."""
        if self._is_strict and method not in _CLIENT_METHODS and not method.startswith("_"):
            for meant in get_close_matches(method, _CLIENT_METHODS, n=1, cutoff=0.85):
                raise UsageError(f"No store calls {method!r}. Did you mean {meant!r}?")

    def _stream(
        self, kind: str, role: str, text: str, worker: str | None, message_id: str | None
    ) -> None:
        if message_id is None and self._watcher and self._version == 2:
            # Version 2 needs an id. A new one starts a row just where version 1 would.
            last = self._watcher.streaming_id(worker or self.session_id, role) or ""
            message_id = last if last.startswith(_UNNAMED) else f"{_UNNAMED}{next(self._messages)}"
        named = {} if message_id is None else {"messageId": message_id}
        self.update(kind, worker=worker, content=text_block(text), **named)

    def _announce(self, worker: str | None, **fields: object) -> None:
        kind = "tool_call" if self._version == 1 else "tool_call_update"
        self.update(kind, worker=worker, **fields)

    def _report(self, worker: str, state: object, **fields: object) -> None:
        if self._is_strict and worker not in self._parents:
            raise UsageError(f"There is no worker {worker!r}; call start_worker() first.")
        parent = self._parent_of(worker)
        self.update("subagent_update", worker=parent, sessionId=worker, state=state, **fields)

    @override
    def _deliver(self, message: object) -> None:
        super()._deliver(message)
        if self._watcher:
            self._watcher.wire.from_text("agent", shapes.encoded(message).decode(errors="replace"))

    @override
    def _pump(self) -> None:
        super()._pump()
        while self._driven and self._driven.pump():
            pass
        # Not in `_deliver`: that also runs inside `send`, where raising would lose the connection.
        if self._is_strict and self._watcher:
            self._watcher.raise_skipped()

    # The client's calls, each of which is served, refused or held

    def _receive(self, call: dict[str, Any]) -> None:
        method = call.get("method")
        self._note_id(call.get("params"))
        if method == "initialize":
            self._version = min(self._newest_version, call["params"]["protocolVersion"])
        if method == "session/cancel" and method not in self._held_methods:
            self._cancel(call["params"]["sessionId"])
        elif method is None or "id" not in call:
            return
        elif method in self._errors:
            self._respond(call, error=self._errors[method])
        elif method in self._held_methods:
            self._held.append(call)
            if method == _PROMPT and self._waiting(_PROMPT, _session_of(call)) == [call]:
                self._begin_turn(call)
        else:
            self._respond(call, result=self._serve(call))

    def _oldest(self, method: str) -> dict[str, Any]:
        if calls := self._waiting(method, self._addressed):
            return calls[0]
        raise UsageError(f"The client has no {method} waiting for an answer.")

    def _settle(self, call: dict[str, Any], **outcome: Any) -> None:
        """End a held call with a `result` or an `error`."""
        self._held.remove(call)
        if self._version == 1 or call["method"] != _PROMPT:
            self._respond(call, **outcome)
            return
        ending = outcome.get("result", {"stopReason": "error", **outcome})
        idle = {"state": "idle", "stopReason": "end_turn", **ending}
        self._deliver(shapes.update(_session_of(call), "state_update", idle))
        for queued in self._waiting(_PROMPT, _session_of(call))[:1]:
            self._begin_turn(queued)

    def _serve(self, call: Mapping[str, Any]) -> object:
        params = call["params"]
        match call["method"]:
            case "initialize":
                return shapes.hello(self._version, self._capabilities)
            case "authenticate" | "auth/login":
                self._errors = {m: e for m, e in self._errors.items() if e["code"] != -32000}
            case "session/new" | "session/load" | "session/resume":
                self._session_id = params.get("sessionId") or self._new_id()
                self._servers[self._session_id] = (params.get("mcpServers") or [{}])[-1]
                return {"sessionId": self._session_id} | self._listed()
            case "session/fork":
                return {"sessionId": self._new_id()}
            case "session/set_config_option":
                option = self._options[params["configId"]]
                self._options[option.id] = evolve(option, current_value=params["value"])
                return self._listed()
            case "session/list":
                return {"sessions": []}
        return {}

    def _parent_of(self, worker: str) -> str:
        return self._parents.get(worker) or self._session_id

    def _listed(self) -> dict[str, Any]:
        return {"configOptions": [shapes.option(o, self._version) for o in self._options.values()]}

    def _note_id(self, fields: object) -> None:
        if isinstance(fields, Mapping) and "sessionId" in fields:
            self._used_ids.add(str(fields["sessionId"]))

    def _new_id(self) -> str:
        used = {*self._used_ids, *self._parents}
        return next(new for number in self._sessions if (new := f"session-{number}") not in used)

    def _begin_turn(self, call: Mapping[str, Any]) -> None:
        """Version 2 answers a prompt when it takes it up, and tells the turn by state."""
        if self._version == 2:
            session_id, named = _session_of(call), {"messageId": f"prompt-{next(self._prompts)}"}
            self._respond(call, result=named)
            echo = named | {"content": call["params"]["prompt"]}
            self._deliver(shapes.update(session_id, "user_message", echo))
            self._deliver(shapes.update(session_id, "state_update", {"state": "running"}))

    def _cancel(self, session_id: str) -> None:
        if session_id in self._parents:
            report = {"sessionId": session_id, "state": shapes.worker_ending("cancelled")}
            self._deliver(shapes.update(self._parent_of(session_id), "subagent_update", report))
        for call in self._waiting(_PROMPT, session_id):
            self._settle(call, result={"stopReason": "cancelled"})

    def _waiting(self, method: str, session_id: str | None) -> list[dict[str, Any]]:
        calls = (each for each in self._held if each["method"] == method)
        return [
            each for each in calls if session_id is None or _session_of(each) in ("", session_id)
        ]

    def _respond(self, call: Mapping[str, Any], **outcome: object) -> None:
        self._note_id(outcome.get("result"))
        self._deliver({"jsonrpc": "2.0", "id": call["id"], **outcome})


def _session_of(call: Mapping[str, Any]) -> str:
    return str(call["params"].get("sessionId", ""))
