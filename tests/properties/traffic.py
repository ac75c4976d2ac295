"""Conversations for Hypothesis: few ids, so that they collide, and now and then a wrong type."""

import copy
import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from silo_state import Connection, Reply, SessionStore, SiloError
from silo_state.testing import FakeAgent
from tests.support.views import select, text

SEEDED = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # A smaller seed is no simpler a conversation.
    suppress_health_check=list(HealthCheck),
)

SESSION = "session-1"
_WORKERS = ["w1", "w2", "w1:generation:2"]
NAMED_SENDERS = ["t1", "w1"]  # By `_meta`, so they have rows though nobody has reported them.
_TEXTS = ["a", "Go", " ", "", "é\u2028", "\ud83d", "\ude00", "[MODE_UPDATE] plan", "x" * 500]
_JUNK = [None, True, -1, 1.5, 10**30, "", "\ud800", [], [None], [{}], {}, {"type": []}]
_CALL = {"toolCallId": ["t1", "t2"], "status": ["pending", "in_progress", "completed", "failed"]}
_CONTENT = [
    *map(text, _TEXTS),
    {"type": "image", "data": "AA", "mimeType": "image/png"},
    {"type": "resource", "resource": {"uri": "a", "text": "b"}},
    text("a") | {"annotations": {"audience": ["assistant"]}},
]
_TOOL_CONTENT = [
    {"type": "content", "content": text("out")},
    {"type": "terminal", "terminalId": "t1"},
    {"type": "diff", "path": "a", "newText": "b"},
]
_META = [
    {},
    {"claudeCode": {"toolName": "Agent"}},
    {"claudeCode": {"toolName": "Agent", "toolResponse": {"isAsync": True, "agentId": "w1"}}},
    {"claudeCode": {"parentToolUseId": "t1"}},
    {"terminal_output": {"terminal_id": "t1", "data": "x"}, "terminal_exit": {"exit_code": 1}},
    {"toolName": "agent"},
    {"parentToolCallId": "t1"},
    {"backgroundTask": {"toolUseId": "t1", "status": "completed"}},
    {"kiro": {"toolName": "subagent"}},
    {"opencode/child-session": {"id": "w1"}},
    {"hideFromScrollback": True},
]
_OUTPUT = [None, {"status": "background"}, {"status": "failed"}, {"isBackground": True}]
_INPUT = [
    {"description": "a", "prompt": "b"},
    {"stages": [{"name": "a", "prompt_template": "b"}]},
    {"_toolName": "task"},
    {"a": [1]},
    {"agentThreadId": "w2", "activityKind": "started"},
    {"agentThreadId": "w2", "activityKind": "completed"},
    {"receiverThreadIds": ["w2"], "model": "m", "agentsStates": {"w2": {"status": "errored"}}},
]
_STATES = [
    {"state": "running", "background": [{"type": "terminal", "terminalId": "t1"}]},
    {"state": "requires_action"},
    {"state": "unknown"},
    {"state": "idle", "background": []},
    {"state": "idle", "stopReason": "end_turn"},
    {"state": "idle", "stopReason": "error", "error": {"code": -32000, "message": "No"}},
]
_MODE = {"id": "mode", "type": "select", "currentValue": "ask", "options": [{"value": "ask"}]}
_CHUNK = {"content": _CONTENT, "messageId": [None, None, "m1", "m2"]}
_MESSAGE = {"messageId": ["m1", "m2"], "content": [[each] for each in _CONTENT]}
_FULL_CALL = _CALL | {"content": [[c] for c in _TOOL_CONTENT], "_meta": _META, "rawInput": _INPUT}
_FULL_CALL |= {"rawOutput": _OUTPUT}
_PARTIES = {"senderSessionId": [SESSION, "w1"], "recipientSessionId": [SESSION, "w1", "w2"]}

# Each kind of update, with the values that its fields take.
_UPDATES = {
    "agent_message_chunk": _CHUNK,
    "agent_thought_chunk": _CHUNK | {"_meta": _META},
    "user_message_chunk": _CHUNK,
    "agent_message": _MESSAGE,
    "user_message": _MESSAGE,
    "tool_call": _FULL_CALL
    | {"kind": ["think", "read"], "locations": [[{"path": "a", "line": 1}]]},
    "tool_call_update": _FULL_CALL,
    "tool_call_content_chunk": _CALL | {"content": _TOOL_CONTENT},
    "terminal_update": {"terminalId": ["t1"], "output": [{"data": "ww=="}], "exitStatus": [{}]},
    "terminal_output_chunk": {"terminalId": ["t1"], "data": ["qQ==", "?"]},
    "subagent_update": {"sessionId": _WORKERS, "state": _STATES, "capabilities": [{"cancel": {}}]},
    "subagent_spawned": {"subagentSessionId": _WORKERS, "task": _TEXTS},
    "subagent_state_update": {"subagentSessionId": _WORKERS, "state": ["completed", "cancelled"]},
    "session_message": _MESSAGE | _PARTIES,
    "session_message_chunk": _CHUNK,
    "state_update": {"state": ["running", "idle"], "stopReason": [None, "end_turn"]},
    "async_task_spawned": {"asyncTaskId": ["t1"], "canStop": [True]},
    "async_task_state_update": {"asyncTaskId": ["t1"], "state": ["failed"]},
    "config_option_update": {"configOptions": [[], [_MODE]]},
    "current_mode_update": {"currentModeId": ["plan"]},
    "plan": {"entries": [[{"content": "a"}]]},
    "usage_update": {"used": [1], "size": [2], "cost": [{"amount": 1, "currency": "EUR"}]},
    "available_commands_update": {"availableCommands": [[{"name": "a", "input": {"hint": "b"}}]]},
    "notice": {"title": _TEXTS},
    "compaction_update": {"compactionId": ["c"], "status": ["failed"], "summary": [[text("a")]]},
}
_COMMON = ["agent_message_chunk"] * 12 + ["subagent_update", "tool_call_update"] * 4

_ANYONE = {"sessionId": [SESSION, SESSION, "w1"]}
_LISTED = [
    {"sessionId": worker, "sessionName": "a", "status": {"type": status}}
    for worker in _WORKERS[:2]
    for status in ("working", "awaitingInstruction", "terminated")
]
_TODOS = {"todos": [[], *([{"id": each, "content": "a", "status": "pending"}] for each in "12")]}

# Each vendor's own method, likewise.
_VENDOR_MESSAGES = {
    "_qwencode/start_turn": _ANYONE,
    "_qwencode/end_turn": _ANYONE | {"reason": ["end_turn"]},
    "_kiro.dev/subagent/list_update": {"subagents": [[], _LISTED[::3], *([w] for w in _LISTED)]},
    "_kiro.dev/commands/available": _ANYONE | {"commands": [[{"name": "/a"}]]},
    "_kiro.dev/metadata": _ANYONE | {"contextUsagePercentage": [2.5]},
    "opencode/session/child_update": {
        "rootSessionId": [SESSION],
        "parentSessionId": [SESSION, SESSION, "w1"],
        "childSessionId": _WORKERS,
        "status": [None, "running", "completed", "interrupted"],
        "update": [None, {"sessionUpdate": "agent_message_chunk", "content": text("a")}],
    },
}
_VENDOR_REQUESTS = {
    "cursor/task": {"toolCallId": _CALL["toolCallId"], "agentId": _WORKERS},
    "cursor/update_todos": _TODOS | {"merge": [True, False]},
    "cursor/create_plan": _TODOS | {"plan": _TEXTS},
    "cursor/ask_question": {"questions": [[{"id": "a", "options": [{"id": "b", "label": "c"}]}]]},
}


def _vendor_message(random):
    method, fields = random.choice([*_VENDOR_MESSAGES.items(), *_VENDOR_REQUESTS.items()])
    params = {name: random.choice(values) for name, values in fields.items()}
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    return message if method in _VENDOR_MESSAGES else message | {"id": random.choice([0, 1, "1"])}


def _update(random):
    kind = random.choice([*_UPDATES, *_COMMON])
    update = {name: random.choice(values) for name, values in _UPDATES[kind].items()}
    session = random.choice([SESSION] * 8 + _WORKERS)
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **update}}
    return {"jsonrpc": "2.0", "method": "session/update", "params": params}


def _request(random):
    params = {
        "sessionId": random.choice([SESSION, "w1", "stranger"]),
        "toolCall": {name: random.choice(values) for name, values in _CALL.items()},
        "options": [{"optionId": "go"}],
        "requestedSchema": {"properties": {"a": {"type": "array", "items": {"enum": ["b"]}}}},
    }
    method = random.choice(["session/request_permission", "elicitation/create", "_unknown"])
    return {"jsonrpc": "2.0", "id": random.choice([0, 1, "1"]), "method": method, "params": params}


def _withdrawal(random):
    params = {"requestId": random.choice([0, 1, "1"])}
    return {"jsonrpc": "2.0", "method": "$/cancel_request", "params": params}


def _message(random):
    makers = [_update] * 14 + [_vendor_message] * 4 + [_request] * 2 + [_withdrawal]
    message = copy.deepcopy(random.choice(makers)(random))
    if random.random() < 0.2:
        holder, key = random.choice(list(_places(message, "params")))
        holder[key] = random.choice(_JUNK)
    return message


def _places(holder, key):
    yield holder, key
    value = holder[key]
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value, inner)


def _answer(agent, store):
    for request in store.snapshot.permissions[:1]:
        store.answer_permission(request.key, request.options[0].option_id)
    for question in store.snapshot.questions[-1:]:
        store.answer_question(question.key, None)


def _load_at_once(agent, store):
    """So that what follows looks like a late replay."""
    yield store.load_session()
    agent.answer("session/load")
    if store.snapshot.turn and store.snapshot.turn.has_output:
        yield store.prompt("a")
    agent.update("user_message_chunk", content=text("Go"))


def _close_and_resume(agent, store):
    yield store.close_session()
    yield store.resume_session()


def _renew(agent, store):
    """The agent gives the old id again, so that the rest of the traffic still applies."""
    yield store.new_session()
    agent.answer("session/new", {"sessionId": SESSION})


def _reconnect(agent, store):
    yield store.reconnect(agent.line)
    agent.answer("initialize", agent.hello)


# Each gives its reply, or yields several.
_ACTIONS = {
    "prompt": lambda agent, store: store.prompt("Go"),
    "end turn": lambda agent, store: agent.end_turn(),
    "fail turn": lambda agent, store: agent.fail_turn("No"),
    "cancel": lambda agent, store: store.cancel(),
    "cancel worker": lambda agent, store: store.cancel_delegation("w1"),
    "write": lambda agent, store: store.set_config_option("mode", "plan"),
    "load": lambda agent, store: store.load_session(),
    "end load": lambda agent, store: agent.answer("session/load"),
    "load at once": _load_at_once,
    "close and resume": _close_and_resume,
    "renew": _renew,
    "reconnect": _reconnect,
    "stop task": lambda agent, store: store.stop_background_task("t1"),
    "sign in": lambda agent, store: store.authenticate("sign-in"),
    "list": lambda agent, store: store.connection.list_sessions(),
    "answer": _answer,
}


def _stream(random):
    """Like chunks in a row, which can be joined, and which may spell a prompt or a marker."""
    kind = random.choice(["agent_message_chunk", "agent_thought_chunk", "user_message_chunk"])
    update = {"sessionUpdate": kind, "messageId": random.choice(_CHUNK["messageId"])}
    for words in random.choices([*_TEXTS, "G", "o", "Go", "a"], k=random.randint(2, 5)):
        params = {"sessionId": SESSION, "update": update | {"content": text(words)}}
        yield {"jsonrpc": "2.0", "method": "session/update", "params": params}


def steps(random):
    """Each step is a message from the agent, or the name of something that a side does."""
    made = []
    for _ in range(random.randrange(50)):
        if random.random() < 0.25:
            made.append(random.choice(["prompt", "end turn", "answer"] * 2 + [*_ACTIONS]))
        elif random.random() < 0.2:
            made.extend(_stream(random))
        else:
            made.append(_message(random))
    return made


# A seed is all that Hypothesis draws: drawing each field is a hundred times slower.
conversations = st.tuples(st.sampled_from([1, 2]), st.randoms(use_true_random=True).map(steps))


def with_fresh_ids(steps):
    """No two requests share an id, so that an answer shows which one it is for."""
    asked = 0
    for step in steps:
        if isinstance(step, dict) and "id" in step:
            asked += 1
            yield step | {"id": asked}
        elif isinstance(step, dict) and step["method"] == "$/cancel_request":
            yield step | {"params": {"requestId": asked}}
        else:
            yield step


class _Line:
    """A transport to `agent`, whose messages wait in `unread`. `log` has both sides' in order."""

    def __init__(self, agent):
        self.agent, self.unread, self.log = agent, deque(), []

    def start(self, receiver):
        self.receiver = receiver
        self.unread.clear()
        self.agent.start(self)

    def send(self, data):
        self.log.append(("client", json.loads(data)))
        self.agent.send(data)

    def close(self):
        self.agent.close()

    def message(self, data):
        self.unread.append(data)

    def closed(self, reason):
        self.receiver.closed(reason)

    def pass_one(self):
        data = self.unread.popleft()
        self.log.append(("agent", json.loads(data)))
        self.receiver.message(data)


class Talk:
    """A live store whose agent's messages wait until it is settled, one for each pump."""

    def __init__(self, version, *, is_shared=False, handlers=None, journal=None):
        self.errors, self.replies = [], []
        self.agent = FakeAgent(options=[select("mode", "ask", "plan", category="mode")])
        self.agent.hold("initialize")
        self.agent.hold("session/load")
        self.line = self.agent.line = _Line(self.agent)
        options = {"protocol_version": version, "handlers": handlers}
        self.store = SessionStore(
            Connection(self.line, **options) if is_shared else self.line,
            journal=journal,
            on_subscriber_error=self.errors.append,
            **({} if is_shared else options),
        )
        hello = {"protocolVersion": 2, "capabilities": {"session": {}}}
        self.agent.hello = hello if version == 2 else None
        self.agent.answer("initialize", self.agent.hello)
        self.settle()
        if not self.store.ready.done():  # It is reopening a journal's session.
            self.agent.answer("session/load")
            self.settle()
        self.store.ready.result(0)
        self.agent.hold("session/new")

    def take(self, step):
        if not isinstance(step, str):
            self.agent.emit(json.dumps(step).encode())
            return
        self.settle()
        self.act(step)
        self.settle()

    def act(self, name):
        with suppress(SiloError):  # Such as ending a turn when none is open.
            outcome = _ACTIONS[name](self.agent, self.store)
            for each in outcome if isinstance(outcome, Iterator) else [outcome]:
                if isinstance(each, Reply):
                    self.replies.append(each)

    def settle(self):
        while self.store.pump() or self.line.unread:
            if self.line.unread:
                self.line.pass_one()
        assert not self.errors

    def snapshots(self, steps):
        for step in steps:
            self.take(step)
            self.settle()
            yield self.store.snapshot
