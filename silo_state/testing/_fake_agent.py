"""A scripted agent that speaks protocol version 1."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import attrs

from silo_state import ConfigOption, Receiver, SessionStore, UsageError
from silo_state.testing._peer import Peer
from silo_state.testing._shapes import CAPABILITIES, PERMISSION_OPTIONS, option_on_wire, text_block

_STOP_REASONS = {"completed": "end_turn", "cancelled": "cancelled", "failed": "error"}


class FakeAgent(Peer):
    """A transport that plays the agent. It answers the handshake, sessions and writes by itself.

    A prompt stays open until `end_turn`. Each scripting call pumps the store that `connect` made.
    `capabilities` is the wire's `agentCapabilities`; by default all but prompt queueing.
    """

    def __init__(
        self,
        *,
        options: Iterable[ConfigOption] = (),
        capabilities: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__()
        self.session_id = ""
        self._options = {option.id: option for option in options}
        self._capabilities = CAPABILITIES if capabilities is None else capabilities
        self._numbers = count(1)
        self._sessions = count(1)
        self._errors: dict[str, dict[str, object]] = {}
        self._held_methods = {"session/prompt"}
        self._held: list[dict[str, Any]] = []
        self._parents: dict[str, str | None] = {}

    def connect(self, **options: Any) -> SessionStore:
        """A `SessionStore(self, **options)`, pumped as far as the agent has answered."""
        return self._connect(self, **options)

    def start(self, receiver: Receiver) -> None:
        """`Transport.start`. It can be started again, as by `store.reconnect(agent)`."""
        super().start(receiver)
        self._held.clear()

    def send(self, message: bytes) -> None:
        """`Transport.send`."""
        super().send(message)
        call = self.sent[-1]
        method = call.get("method")
        if method == "session/cancel" and method not in self._held_methods:
            self._cancel(call["params"]["sessionId"])
        elif method is None or "id" not in call:
            return
        elif method in self._errors:
            self._respond(call, error=self._errors[method])
        elif method in self._held_methods:
            self._held.append(call)
        else:
            self._respond(call, result=self._serve(method, call["params"]))

    # The conversation

    def say(self, text: str, *, worker: str | None = None, message_id: str | None = None) -> None:
        """Stream one chunk of the agent's message, or of a worker's."""
        named = {} if message_id is None else {"messageId": message_id}
        self.update("agent_message_chunk", worker=worker, content=text_block(text), **named)

    def run_tool(
        self,
        title: str,
        *,
        status: str = "completed",
        kind: str = "execute",
        output: str | None = None,
        worker: str | None = None,
    ) -> str:
        """Announce a tool call, and give its id."""
        call_id = f"call-{next(self._numbers)}"
        content = [] if output is None else [{"type": "content", "content": text_block(output)}]
        fields = {"toolCallId": call_id, "title": title, "kind": kind, "status": status}
        self.update("tool_call", worker=worker, content=content, **fields)
        return call_id

    def finish_tool(
        self, call_id: str, status: str = "completed", *, worker: str | None = None
    ) -> None:
        """Report the end of a call that was left `in_progress`."""
        self.update("tool_call_update", worker=worker, toolCallId=call_id, status=status)

    def end_turn(self, stop_reason: str = "end_turn") -> None:
        """Answer the oldest open prompt."""
        self.answer("session/prompt", {"stopReason": stop_reason})

    def fail_turn(self, message: str, code: int = -32603) -> None:
        """Answer the oldest open prompt with an error."""
        self._respond(self._take("session/prompt"), error={"code": code, "message": message})
        self._pump()

    def crash(self, reason: str = "The agent exited with code 1.") -> None:
        """End the connection."""
        self._started().closed(reason)
        self._pump()

    # Asking the client

    def ask_permission(self, title: str, *, worker: str | None = None) -> int:
        """Ask with the options `allow` and `reject`. Gives the id for `answer_to`."""
        call = {"toolCallId": f"call-{next(self._numbers)}", "title": title}
        params = {"toolCall": call, "options": PERMISSION_OPTIONS}
        return self.request("session/request_permission", worker=worker, **params)

    def ask_question(
        self, message: str, fields: Mapping[str, object], *, required: Sequence[str] = ()
    ) -> int:
        """Ask for a form; `fields` are JSON Schema properties. Gives the id for `answer_to`."""
        schema = {"type": "object", "properties": fields, "required": list(required)}
        return self.request(
            "elicitation/create", mode="form", message=message, requestedSchema=schema
        )

    def answer_to(self, request_id: int) -> Any:
        """The client's result or error for a request; `None` while it is open."""
        answers = (m for m in self.sent if "method" not in m and m["id"] == request_id)
        return next((each.get("result", each.get("error")) for each in answers), None)

    # Workers

    def start_worker(
        self, worker: str, *, name: str | None = None, task: str = "", parent: str | None = None
    ) -> None:
        """Report a worker, which can be cancelled."""
        self._parents[worker] = parent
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

    def finish_worker(self, worker: str, state: str = "completed") -> None:
        """End a worker as `completed`, `failed` or `cancelled`."""
        if state not in _STOP_REASONS:
            raise UsageError(f"A worker ends as {', '.join(_STOP_REASONS)}; not {state!r}.")
        self._report(worker, {"state": "idle", "stopReason": _STOP_REASONS[state]})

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
        self.update("tool_call", _meta={"claudeCode": launch}, **fields)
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
        self._errors[method] = {"code": code, "message": message}

    def lack(self, method: str) -> None:
        """Answer `method` with "method not found" from now on."""
        self.refuse(method, "Method not found", -32601)

    def allow(self, method: str = "session/set_config_option") -> None:
        """Undo `refuse` or `lack`."""
        self._errors.pop(method, None)

    def hold(self, method: str) -> None:
        """Leave `method` unanswered from now on, until `answer`."""
        self._held_methods.add(method)

    def answer(self, method: str, result: object = None) -> None:
        """Answer the oldest held call of `method`, by default as the fake would have."""
        call = self._take(method)
        self._respond(
            call, result=self._serve(method, call["params"]) if result is None else result
        )
        self._pump()

    # Anything else

    def update(self, kind: str, /, *, worker: str | None = None, **fields: object) -> None:
        """Send any `session/update`, with `fields` under their wire names."""
        self.emit(self._update(kind, worker, fields))

    def request(self, method: str, /, *, worker: str | None = None, **params: object) -> int:
        """Send any request about the session. Gives the id for `answer_to`."""
        request_id = next(self._numbers)
        params = {"sessionId": worker or self.session_id} | params
        self.emit({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def emit(self, message: object) -> None:
        """Send any JSON, or bytes as they are."""
        self._deliver(message)
        self._pump()

    def _update(self, kind: str, worker: str | None, fields: Mapping[str, object]) -> object:
        params = {
            "sessionId": worker or self.session_id,
            "update": {"sessionUpdate": kind, **fields},
        }
        return {"jsonrpc": "2.0", "method": "session/update", "params": params}

    def _report(self, worker: str, state: object, **fields: object) -> None:
        self.emit(self._worker_update(worker, state, fields))

    def _worker_update(self, worker: str, state: object, fields: Mapping[str, object]) -> object:
        report = {"sessionId": worker, "state": state, **fields}
        return self._update("subagent_update", self._parents.get(worker), report)

    def _serve(self, method: str, params: Mapping[str, Any]) -> object:
        match method:
            case "initialize":
                return {
                    "protocolVersion": 1,
                    "agentInfo": {"name": "fake-agent", "version": "1"},
                    "agentCapabilities": self._capabilities,
                    "authMethods": [{"id": "sign-in", "name": "Sign in"}],
                }
            case "authenticate":
                self._errors = {m: e for m, e in self._errors.items() if e["code"] != -32000}
            case "session/new" | "session/load" | "session/resume":
                self.session_id = params.get("sessionId") or f"session-{next(self._sessions)}"
                return {"sessionId": self.session_id} | self._listed()
            case "session/set_config_option":
                option = self._options[params["configId"]]
                self._options[option.id] = attrs.evolve(option, current_value=params["value"])
                return self._listed()
            case "session/list":
                return {"sessions": []}
        return {}

    def _listed(self) -> dict[str, Any]:
        return {"configOptions": [option_on_wire(each) for each in self._options.values()]}

    def _cancel(self, session_id: str) -> None:
        if session_id in self._parents:
            ending = {"state": "idle", "stopReason": "cancelled"}
            self._deliver(self._worker_update(session_id, ending, {}))
        for call in list(self._held):
            if call["method"] == "session/prompt" and call["params"]["sessionId"] == session_id:
                self._held.remove(call)
                self._respond(call, result={"stopReason": "cancelled"})

    def _take(self, method: str) -> dict[str, Any]:
        call = next((each for each in self._held if each["method"] == method), None)
        if call is None:
            raise UsageError(f"The client has no {method} waiting for an answer.")
        self._held.remove(call)
        return call

    def _respond(self, call: Mapping[str, Any], **outcome: object) -> None:
        self._deliver({"jsonrpc": "2.0", "id": call["id"], **outcome})
