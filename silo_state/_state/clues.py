"""Which tool a call is of, and whether it starts a worker, however its agent spells that.

Keys are written here as `arguments` gives them: lower-case letters and digits only.
"""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from silo_state._state.frozen import dig_text, encodable, freeze
from silo_state._state.rows import InputClue, NameClue, TextBlock, ToolCall

Arguments: TypeAlias = dict[str, Any]

_LONGEST_KEY = 100
_LONGEST_JSON_STRING = 200_000
_PARENT_KEYS = ("parenttoolcallid", "parenttooluseid")
_MCP_KEYS = ("ismcptoolcall", "mcpservername", "servername", "serverid")
_NAMESPACE_KEYS = (
    "mcpservername",
    "servername",
    "serverid",
    "server",
    "extensionname",
    "namespace",
)
_TOOL_KEYS = ("tool", "toolcall")
_HEAD_END = re.compile(r": | · | \(")
_NAMESPACED = re.compile(r"(?:mcp[_.:/]+)?@?([\w-]+?)(?:__|[./:]+)([\w.-]+)")
_TOOL_AS_TITLE = re.compile(r"(?:[\w-]+[./])?[a-zA-Z]+(?:_+[a-zA-Z0-9]+)+|[a-z]+(?=: [{\[]| · )")

LONGEST_NAME = 200
_DISPATCH_NAME = re.compile(
    r"((spawn|launch|start|run|invoke|use|call|dispatch|delegate to) )?sub ?agents?"
    r"|(spawn|launch|invoke|dispatch|delegate to) (agent|worker)s?"
    r"|(sub ?)?agents? (spawn|launch|invoke|dispatch|delegate)"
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
_TO_DO_KEYS = {"todos", "subject", "status", "priority", "done"}
_OTHER_TOOLS_KEYS = {"url", "command", "commands", "cmd", "commandline"}
_ACTION_KEYS = {"action", "operation", "op"}
_STARTING_ACTIONS = ("spawn", "start", "run", "launch", "delegate", "dispatch")

_BACKGROUND_KEYS = {"runinbackground", "background", "isbackground", "async", "isasync"}
_BACKGROUND_WORDS = ("background", "async", "async_launched")
_UNFINISHED_WORDS = ("running", "started", "dispatched")
_STARTED = re.compile(r"(Started|Launched|Spawned) .*")
_VAGUE_KINDS = (None, "other", "think")


@lru_cache(maxsize=1024)
def plain(key: str) -> str:
    """`example.com/Tool_name` is spelled `toolname`."""
    return re.sub("[^a-z0-9]", "", re.split("[/.]", key[-_LONGEST_KEY:])[-1].lower())


def parsed(sent: object) -> Any:
    """An object may come as its JSON text."""
    if (
        type(sent) is str
        and sent[:1] == "{"
        and "}" in sent[-3:]
        and len(sent) <= _LONGEST_JSON_STRING
    ):
        try:
            return freeze(json.loads(sent))
        except (ValueError, RecursionError):
            pass
    return sent


def arguments(sent: object) -> Arguments:
    sent = parsed(sent) if type(sent) is str else sent
    return dict(zip(map(plain, sent), sent.values(), strict=True)) if isinstance(sent, dict) else {}


def namespaces(meta: Any) -> list[Arguments]:
    """The `_meta` itself and each object in it."""
    return [arguments(each) for each in (meta, *meta.values()) if isinstance(each, dict)]


def parent_call(meta: object) -> str | None:
    """The tool call that started the worker which sent this `_meta`."""
    for each in (meta, *meta.values()) if isinstance(meta, dict) else ():
        for key in each if isinstance(each, dict) else ():
            if plain(key) in _PARENT_KEYS and (parent := dig_text(each, key)):
                return parent
    return None


def tool_in(metas: list[Arguments]) -> tuple[str | None, str | None]:
    """The namespace and the name that a `_meta` gives."""
    for each in metas:
        for key, value in each.items():
            beside = each
            if key in _TOOL_KEYS:
                beside = arguments(value)
                value = beside.get("toolname") or beside.get("name")
            elif not key.endswith("toolname") or "parent" in key:
                continue
            if value and type(value) is str:
                return namespace_in(beside), encodable(value)
    return None, None


def namespace_in(given: Arguments) -> str | None:
    for key in filter(given.__contains__, _NAMESPACE_KEYS):
        if type(namespace := given[key]) is str:
            return namespace
    return None


def is_mcp_call(metas: list[Arguments]) -> bool:
    return any(any(map(each.get, _MCP_KEYS)) for each in metas)


@lru_cache(maxsize=256)
def split_name(name: str) -> tuple[str | None, str, bool]:
    """Its namespace, its tool, and whether it is written as only a server's tools are."""
    found = _NAMESPACED.fullmatch(name)
    is_mcp = bool(_OF_A_SERVER.search(name)) or words(name).startswith("mcp ")
    return (found[1], found[2], is_mcp) if found else (None, name, is_mcp)


def name_in_title(title: str) -> str | None:
    found = _TOOL_AS_TITLE.match(title)
    if found and (found.end() == len(title) or _HEAD_END.match(title, found.end())):
        return found[0]
    return None


def server_in(label: str, servers: Iterable[str]) -> tuple[str, str] | None:
    """The server that a name or a title has before or after a tool's name, and that tool."""
    for server in sorted(servers, key=len, reverse=True):
        for form in _forms_with(server):
            if found := form.match(label[:LONGEST_NAME]):
                return server, found[1]
    return None


def known_tool_in(label: str, tools: Iterable[tuple[str, str]]) -> tuple[str, str] | None:
    """The server and the tool of a label that names no server: `plot`, `plot(…)` or `plot: {…}`."""
    head = re.split(r"\(|: \{", label, maxsplit=1)[0]
    return next(((server, tool) for tool, server in tools if tool == head), None)


@lru_cache(maxsize=64)
def _forms_with(server: str) -> list[re.Pattern[str]]:
    """Agents respell what is not a letter or a digit. `write_file` is no tool of a `file`."""
    name = r"[\W_]*".join(re.findall(r"[^\W_]+", server)) or re.escape(server)
    start, end = r"(?:(?:tool|run|running|mcp):? )?(?:mcp[\W_]+)?@?", r"(?:$|: | · | ?\()"
    forms = (
        rf"{start}{name}(?:[-_./:]+|: | [-·/>] )([\w-]+(?: [a-z]+)*){end}",
        rf"{start}([\w-]+)(?:__|[./:@]+| [-·/>@] | [(\[]){name}(?: MCP Server)?[)\]]?{end}",
        rf"{start}([^\W_]+[-_][\w-]+)[-_]{name}{end}",
    )
    return [re.compile(each, re.IGNORECASE) for each in forms]


def mean_a_dispatch(name: NameClue | None, given: InputClue | None, kind: str | None) -> bool:
    """A false count is worse than a missed one, so the weaker one clue is, the more it needs."""
    if "ruled_out" in (name, given):
        return False
    if given == "dispatch":
        return kind != "fetch"
    if kind not in (*_VAGUE_KINDS, "execute"):
        return False
    if name == "dispatch":
        return True
    if given == "addressed":
        return name != "unrelated"
    if given == "prompt":
        return name in ("ambiguous", "heading")
    return name == "ambiguous" and given is None and kind in _VAGUE_KINDS


@lru_cache(maxsize=256)
def clue_in_title(title: str) -> NameClue | None:
    if _OF_A_SERVER.search(title):
        return "ruled_out"
    head, *rest = _HEAD_END.split(title, maxsplit=1)
    head = re.sub(r"^(Run|Running) (?=\w+_)", "", head).removesuffix("?")
    clue = clue_in_name(head, is_title=True)
    if clue not in ("ruled_out", "unrelated"):
        return "heading" if clue == "ambiguous" and rest else clue
    # A title may be the model's own words, such as "List the tests", "Read" or "list-tests".
    if " " in head or " " not in words(head):
        return None
    return "unrelated" if "-" in head else clue


@lru_cache(maxsize=256)
def clue_in_name(name: str, *, is_title: bool = False) -> NameClue:
    if name in ("agent", "Agent") and not is_title:
        return "dispatch"
    said = words(name)
    if _OTHER_JOB.search(said) or _OF_A_SERVER.search(name):
        return "ruled_out"
    if _DISPATCH_NAME.fullmatch(said) and re.fullmatch(
        r"[\w -]+" if is_title else r"[\w ./:-]+", name
    ):
        return "dispatch"
    return "ambiguous" if _AMBIGUOUS_NAME.fullmatch(said) else "unrelated"


@lru_cache(maxsize=256)
def words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_./-]+", " ", name).lower()


def tasks_in_title(title: str) -> int:
    return int(counted[1]) if (counted := _TASK_COUNT.search(title)) else 0


def task_in(text_as_json: object) -> Arguments:
    """Nothing, if it may be a worker's progress."""
    shown = arguments(text_as_json)
    return shown if shown.keys() & _PROMPT_KEYS and "status" not in shown else {}


def only_text(call: ToolCall) -> str:
    """Some agents give a call's arguments, and later its result, only as JSON in its text."""
    content = call._content
    return content[0].text if len(content) == 1 and isinstance(content[0], TextBlock) else ""


def clue_in_input(given: Arguments) -> tuple[InputClue, int]:
    """With how many tasks it lists. The first of them speaks for them all."""
    # `items` are tasks only where they fill in a prompt.
    for key in ("items",) if "prompttemplate" in given else _LIST_KEYS:
        if (tasks := given.get(key)) and type(tasks) is tuple:
            clue = _clue_in_task(given | arguments(tasks[0]))
            # A list of tasks with their owners is as likely to be a plan.
            return "prompt" if clue == "addressed" else clue, len(tasks)
    return _clue_in_task(given), 0


def _clue_in_task(given: Arguments) -> InputClue:
    keys = set(filter(given.get, given))
    if keys & _EXISTING_WORKER_KEYS or keys & _LATER_KEYS or keys & _TO_DO_KEYS:
        return "ruled_out"
    if any(given[key] not in _STARTING_ACTIONS for key in keys & _ACTION_KEYS):
        return "ruled_out"
    if others := keys & _OTHER_TOOLS_KEYS:
        # A dispatch may name the slash command that it came from.
        is_dispatch = others == {"command"} and keys >= {"prompt", "subagenttype"}
        return "dispatch" if is_dispatch else "ruled_out"
    if keys & _PROMPT_KEYS and keys & _TYPE_KEYS:
        return "dispatch"
    if keys & _PROMPT_KEYS and keys & _LOOSE_TYPE_KEYS:
        return "addressed"
    return "prompt" if keys & _PROMPT_KEYS or keys & _TYPE_KEYS else "unknown"


def goes_to_background(call: ToolCall, output: Arguments, others: Sequence[Arguments]) -> bool:
    if call.status == "completed":
        text = only_text(call)
        output = output or arguments(text)
        if output.get("status") in _UNFINISHED_WORDS:
            return True
        if _STARTED.fullmatch(text) and any("childsessionid" in each for each in others):
            return True
    for each in (output, *others):
        if each.get("mode") in _BACKGROUND_WORDS or each.get("status") in _BACKGROUND_WORDS:
            return True
        for key in _BACKGROUND_KEYS.intersection(each):
            if each[key] is True:
                return True
    return False
