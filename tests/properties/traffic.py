"""Conversations for Hypothesis: few ids, so that they collide, and now and then a wrong type."""

import copy
import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from silo_state import SessionStore, SiloError
from silo_state.testing import FakeAgent
from tests.support.views import select, text

SEEDED = settings(
    max_examples=120,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

SESSION = "session-1"
_WORKERS = ["w1", "w2", "w1:generation:2"]
_TEXTS = ["a", "Go", " ", "", "é\u2028", "\ud83d", "\ude00", "[MODE_UPDATE] plan", "x" * 500]
_JUNK = [None, True, -1, 1.5, 10**30, "", "\ud800", [], [None], [{}], {}, {"type": []}]
_CALL = {"toolCallId": ["t1", "t2"], "status": ["pending", "in_progress", "completed", "failed"]}
_CONTENT = [
    *map(text, _TEXTS),
    {"type": "image", "data": "AA", "mimeType": "image/png"},
    {"type": "resource", "resource": {"uri": "a", "text": "b"}},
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
]
_INPUT = [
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
    message = copy.deepcopy(random.choice([_update] * 14 + [_request] * 2 + [_withdrawal])(random))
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
    store.load_session()
    agent.answer("session/load")
    if store.snapshot.turn and store.snapshot.turn.has_output:
        store.prompt("a")
    agent.update("user_message_chunk", content=text("Go"))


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
    "close and resume": lambda agent, store: store.close_session() and store.resume_session(),
    "answer": _answer,
}


def steps(random):
    """Each step is a message from the agent, or the name of something that a side does."""
    return [
        random.choice(["prompt", "end turn", "answer", *_ACTIONS])
        if random.random() < 0.2
        else _message(random)
        for _ in range(random.randrange(60))
    ]


# A seed is all that Hypothesis draws: drawing each field is a hundred times slower.
conversations = st.tuples(st.sampled_from([1, 2]), st.randoms(use_true_random=True).map(steps))


class Talk:
    """A live store whose agent's messages wait until it is pumped."""

    def __init__(self, version, **options):
        self.errors = []
        self.agent = FakeAgent(options=[select("mode", "ask", "plan", category="mode")])
        self.agent.hold("initialize")
        self.agent.hold("session/load")
        self.store = SessionStore(
            self.agent, protocol_version=version, on_subscriber_error=self.errors.append, **options
        )
        hello = {"protocolVersion": 2, "capabilities": {"session": {}}}
        self.agent.answer("initialize", hello if version == 2 else None)
        self.store.ready.result()

    def take(self, step):
        if not isinstance(step, str):
            self.agent.emit(json.dumps(step).encode())
            return
        self.settle()
        try:
            _ACTIONS[step](self.agent, self.store)
        except SiloError:  # Such as ending a turn when none is open.
            return
        self.settle()

    def settle(self):
        while self.store.pump():
            pass
        assert not self.errors

    def snapshots(self, steps):
        for step in steps:
            self.take(step)
            self.settle()
            yield self.store.snapshot
