"""Tool calls, and the clues in any agent's that it starts a worker."""

import re
from collections.abc import Callable
from functools import lru_cache

from silo_state._acp import dialects
from silo_state._acp.dialects import any_agent
from silo_state._acp.fields import Fields, Object
from silo_state._acp.updates.content import tool_content
from silo_state._state.events import Event, ToolCallReported
from silo_state._state.frozen import NO_JSON, dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.rows import FINISHED, InputClue, Location, NameClue


def tool_call(
    call: Fields, worker: WorkerId, *, announced: bool = False, null_clears: bool = False
) -> list[Event]:
    """The report on the call, followed by whatever else a vendor put in it."""
    tool_call_id = call.required_text("toolCallId")
    if tool_call_id is None:
        return []
    changes = clues_in(call.raw)
    for key, value in call.raw.items():
        if key in _FIELDS:
            name, read, cleared = _FIELDS[key]
            if value is None:
                if null_clears:
                    changes[name] = cleared
            elif (value := read(call, key)) is not None:
                changes[name] = value
    return dialects.read_tool_call(
        call.raw, ToolCallReported(worker, tool_call_id, changes, announced)
    )


def _as_sent(call: Fields, key: str) -> object:
    return call.raw[key]


def _meta(call: Fields, key: str) -> object:
    return call.raw[key] if type(call.raw[key]) is dict else None


def _locations(call: Fields, key: str) -> tuple[Location, ...] | None:
    listed = call.children(key)
    if listed is None:
        return None
    return tuple(
        Location(path=path, line=each.integer("line"))
        for each in listed
        if (path := each.required_text("path")) is not None
    )


_FIELDS: dict[str, tuple[str, Callable[[Fields, str], object], object]] = {
    "title": ("title", Fields.text, ""),
    "name": ("name", Fields.text, None),
    "kind": ("kind", Fields.text, None),
    "status": ("status", Fields.text, "pending"),
    "content": ("content", tool_content, ()),
    "locations": ("locations", _locations, ()),
    "rawInput": ("raw_input", _as_sent, None),
    "rawOutput": ("raw_output", _as_sent, None),
    "_meta": ("meta", _meta, NO_JSON),
    "capabilities": ("can_cancel", lambda call, key: call.child(key).has("cancel"), False),
}


# The signs, in any agent's tool call, that it starts a worker or leaves one in the background. Keys
# are spelled here as `any_agent.arguments` gives them: lower-case letters and digits only.


_LONGEST_NAME = 200
_DISPATCH_NAME = re.compile(
    r"((spawn|launch|start|run|invoke|use|call|dispatch|delegate to) )?sub ?agents?"
    r"|(spawn|launch|invoke|dispatch|delegate to) (agent|worker)s?"
    r"|delegate( tasks?| batch)?"
    r"|agent swarm|sub agent .+"
)
_AMBIGUOUS_NAME = re.compile(r"((run|start|spawn) )?(task|agent)|spawn|sub ?task")
# A name with one of these words is of a tool that tends a worker, keeps a list, or is a server's.
_OTHER_JOB = re.compile(
    r"\b(wait|await|send|message|write|steer|resume|continue|followup|list|get|read|status|output"
    r"|result|stop|kill|cancel|close|interrupt|create|define|update|add|assign|todo|cron|schedule"
    r"|mcp)\b"
)
_OF_A_SERVER = re.compile(r"^(\w+: )?@\S+/|^\S+__\S+$|MCP Server\)$")
_TASK_COUNT = re.compile(r"\((\d{1,3}) tasks\)$")

_PROMPT_KEYS = {"prompt", "prompttemplate", "task", "goal", "instruction", "instructions"}
_TYPE_KEYS = {"subagenttype", "agenttype", "subagent", "subagentname"}
_LOOSE_TYPE_KEYS = {"agent", "agentname"}
_LIST_KEYS = ("tasks", "subagents", "agents", "chain")
_EXISTING_WORKER_KEYS = {"resume", "resumefrom", "agentid", "subagentid", "taskid", "sessionid"}
_LATER_KEYS = {"cron", "schedule"}
_OTHER_TOOLS_KEYS = {"url", "cmd", "commandline", "todos", "subject", "status", "priority", "done"}
_ACTION_KEYS = {"action", "operation", "op"}
_STARTING_ACTIONS = ("spawn", "start", "run", "launch", "delegate", "dispatch")

_BACKGROUND_KEYS = {"runinbackground", "background", "isbackground", "async", "isasync"}
_BACKGROUND_WORDS = ("background", "async", "async_launched")
_UNFINISHED_WORDS = ("running", "started", "dispatched")


def clues_in(call: Object) -> Object:
    """What one report on a call adds to its row."""
    clues: Object = {}
    metas = any_agent.namespaces(call["_meta"]) if "_meta" in call else []
    if metas and (parent := any_agent.parent_call(metas)):
        clues["parent_tool_call_id"] = parent
    title = (dig_text(call, "title") or "")[:_LONGEST_NAME] if "title" in call else ""
    if name := _name_clue(call, title, metas):
        clues["_name_clue"] = name
    inputs = _unwrapped(any_agent.arguments(call["rawInput"])) if "rawInput" in call else {}
    if not inputs and name in ("dispatch", "ambiguous", "heading"):
        inputs = _streamed_input(call)
    if inputs:
        tasks = _listed_tasks(inputs)
        clues["_input_clue"] = _input_clue(inputs, tasks)
        if tasks:
            clues["_tasks_listed"] = len(tasks)
    if name == "dispatch" and (counted := _TASK_COUNT.search(title)):
        clues["_tasks_listed"] = int(counted[1])
    if _goes_to_background(call, [inputs, *metas]):
        clues["_returns_early"] = True
    return clues


def _name_clue(call: Object, title: str, metas: list[Object]) -> NameClue | None:
    if metas and any_agent.is_mcp_call(metas):
        return "ruled_out"
    if name := dig_text(call, "name") or any_agent.tool_name(metas):
        return "dispatch" if name in ("agent", "Agent") else _clue_in_name(name[:_LONGEST_NAME])
    return _clue_in_title(title) if title else None


@lru_cache(maxsize=256)  # Each report on a call may repeat its title.
def _clue_in_title(title: str) -> NameClue | None:
    if _OF_A_SERVER.search(title):
        return "ruled_out"
    head, *rest = re.split(r": | · | \(", title, maxsplit=1)
    head = re.sub(r"^(Run|Running) (?=\w+_)", "", head).removesuffix("?")
    clue = _clue_in_name(head)
    if clue not in ("ruled_out", "unrelated"):
        return "heading" if clue == "ambiguous" and rest else clue
    # A title may be the model's own words, such as "List the tests", "Read" or "list-tests".
    if " " in head or " " not in _words(head):
        return None
    return "unrelated" if "-" in head else clue


@lru_cache(maxsize=256)
def _clue_in_name(name: str) -> NameClue:
    words = _words(name)
    if _OTHER_JOB.search(words) or _OF_A_SERVER.search(name):
        return "ruled_out"
    if _DISPATCH_NAME.fullmatch(words) and re.fullmatch(r"[\w -]+", name):
        return "dispatch"
    return "ambiguous" if _AMBIGUOUS_NAME.fullmatch(words) else "unrelated"


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_./-]+", " ", name).lower()


def _unwrapped(inputs: Object) -> Object:
    """The arguments may all be in one object, as in `{"request": {...}}`."""
    if len(inputs) == 1 and isinstance(inner := next(iter(inputs.values())), dict):
        return any_agent.arguments(inner)
    return inputs


def _streamed_input(call: Object) -> Object:
    """A call's text may as well be its progress or its result."""
    shown = {} if dig_text(call, "status") in FINISHED else _shown_as_text(call)
    return shown if shown.keys() & _PROMPT_KEYS and "status" not in shown else {}


def _shown_as_text(call: Object) -> Object:
    """Some agents give a call's arguments, and later its result, only as JSON in its text."""
    match call.get("content"):
        case [{"content": {"text": str(text)}}]:
            return any_agent.arguments(text)
    return {}


def _listed_tasks(inputs: Object) -> list[Object]:
    # `items` are tasks only where they fill in a prompt.
    for key in ("items",) if "prompttemplate" in inputs else _LIST_KEYS:
        listed = inputs.get(key)
        if listed and type(listed) is list:
            return [any_agent.arguments(each) for each in listed]
    return []


def _input_clue(inputs: Object, tasks: list[Object]) -> InputClue:
    """The first of several tasks speaks for them all."""
    inputs = inputs | tasks[0] if tasks else inputs
    keys = {key for key, value in inputs.items() if value}
    if keys & (_EXISTING_WORKER_KEYS | _LATER_KEYS):
        return "ruled_out"
    if any(inputs[key] not in _STARTING_ACTIONS for key in keys & _ACTION_KEYS):
        return "ruled_out"
    if keys & _PROMPT_KEYS and keys & _TYPE_KEYS:
        return "dispatch"
    if keys & _OTHER_TOOLS_KEYS or "command" in keys:
        return "ruled_out"
    if keys & _PROMPT_KEYS and keys & _LOOSE_TYPE_KEYS:
        return "addressed"
    return "prompt" if keys & (_PROMPT_KEYS | _TYPE_KEYS) else "unknown"


def _goes_to_background(call: Object, others: list[Object]) -> bool:
    output = any_agent.arguments(call["rawOutput"]) if "rawOutput" in call else {}
    if call.get("status") == "completed":
        output = output or _shown_as_text(call)
        if output.get("status") in _UNFINISHED_WORDS:
            return True
    for each in (output, *others):
        if each.get("mode") in _BACKGROUND_WORDS or each.get("status") in _BACKGROUND_WORDS:
            return True
        if not _BACKGROUND_KEYS.isdisjoint(each) and any(
            each.get(k) is True for k in _BACKGROUND_KEYS
        ):
            return True
    return False
