"""A model on loopback that says what a test tells it to, in Anthropic's or OpenAI's format.

Prompts carry a cue, such as `<<greet>>`. A request gets the next answer for the last cue that it
was prompted with, so an agent and its workers each follow their own script.
"""

import json
import re
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

CUE = re.compile(r"<<\w+>>")


@dataclass
class Answer:
    text: str = ""
    calls: tuple = ()  # Pairs of a tool's name and its input.
    until: threading.Event | None = None  # The answer stays unfinished until this is set.
    is_error: bool = False


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = defaultdict(list)
        self._scripts = defaultdict(deque)
        self._gates = []

    def on(self, cue, *answers):
        """Script the answers to a cue, and give the cue to prompt with."""
        self._scripts[cue].extend(answers)
        return cue

    def gate(self):
        self._gates.append(threading.Event())
        return self._gates[-1]

    def stop(self):
        for gate in self._gates:
            gate.set()
        self.shutdown()

    def answer(self, request):
        if _is_housekeeping(request):
            return Answer('{"title": "A live test"}')
        cues = CUE.findall(" ".join(_prompts(request)))
        cue = cues[-1] if cues else None
        self.requests[cue].append(request)
        script = self._scripts[cue]
        if not script:
            return Answer("Nothing to add.")
        return script[0] if script[0].is_error else script.popleft()  # A retry fails too.


def _items(request):
    return request.get("messages") or request.get("input") or []


def _is_housekeeping(request):
    """Agents also ask for titles and summaries, with no tools or with a schema to fill in."""
    has_tools = request.get("tools") or any(
        item.get("type") == "additional_tools" for item in _items(request)
    )
    schema = (request.get("output_config") or request.get("text") or {}).get("format")
    return bool(schema) or not has_tools


def _prompts(request):
    for item in _items(request):
        if item.get("role") == "user" or item.get("type") == "agent_message":
            content = item["content"]
            for part in [{"text": content}] if isinstance(content, str) else content:
                yield part.get("text") or part.get("encrypted_content") or ""


def _new_id(kind):
    return f"{kind}_{uuid4().hex}"


def _anthropic_events(answer, request):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": []}
    yield "message_start", {"message": message | {"model": request["model"], "usage": usage}}
    blocks = [
        (
            {"type": "tool_use", "id": _new_id("toolu"), "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for name, arguments in answer.calls
    ]
    if answer.text:
        blocks.insert(
            0, ({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text})
        )
    for index, (block, delta) in enumerate(blocks):
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        _hold(answer)
        yield "content_block_stop", {"index": index}
    stop_reason = "tool_use" if answer.calls else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": stop_reason}, "usage": usage}
    yield "message_stop", {}


def _openai_events(answer, request):
    response = {"id": _new_id("resp")}
    yield "response.created", {"response": response}
    if answer.text:
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": []}
        yield "response.output_item.added", {"item": item}
        yield "response.output_text.delta", {"item_id": item["id"], "delta": answer.text}
        _hold(answer)
        content = [{"type": "output_text", "text": answer.text}]
        yield "response.output_item.done", {"item": item | {"content": content}}
    for path, arguments in answer.calls:
        namespace, name = path.split(".")
        item = {"call_id": _new_id("call"), "namespace": namespace, "name": name}
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
        yield "response.output_item.done", {"item": item}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield "response.completed", {"response": response | {"usage": usage}}


def _hold(answer):
    if answer.until:
        answer.until.wait()


_FORMATS = {"/v1/messages": _anthropic_events, "/v1/responses": _openai_events}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        events = _FORMATS.get(self.path.partition("?")[0])
        with suppress(ConnectionError):  # A cancelled agent hangs up.
            if events is None:
                self.send_error(404)
            else:
                self._respond(json.loads(body), events)

    def _respond(self, request, events):
        answer = self.server.answer(request)
        if answer.is_error:
            _hold(answer)
            self._begin(400, "application/json")
            error = {"type": "invalid_request_error", "message": answer.text}
            self.wfile.write(json.dumps({"type": "error", "error": error}).encode())
            return
        self._begin(200, "text/event-stream")
        for kind, fields in events(answer, request):
            data = json.dumps({"type": kind} | fields)
            self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def _begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *arguments):
        pass
