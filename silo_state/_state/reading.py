"""Reading a tool call's name, input and result into its `ToolUse`. Nothing else reads them.

Its fields come over several reports, and each is read again only when it has changed. A false edit
or worker is worse than a missed one, so a shape that other tools have too needs a second sign.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias
from urllib.parse import unquote

from silo_state._state import clues
from silo_state._state.clues import Arguments, arguments, plain
from silo_state._state.frozen import FrozenDict, Json, dig_text, freeze, merged
from silo_state._state.ledger import Servers
from silo_state._state.rows import FINISHED, Diff, ToolCall, ToolUse
from silo_state._state.value import patch, replace
from silo_state._state.views.diffs import diffs_in_patch, hunks, with_own_patches

_Result: TypeAlias = tuple[tuple[str, ...], int | None, bool]

_NO_RESULT: _Result = (), None, False
_BLANK, _UNREAD = ToolCall(), ToolUse()
_FILE_ADDRESS = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[A-Za-z](?::|%3[Aa])))?(.+)")
_FILE_NAME = re.compile(r"\S+\.\w{1,4}")

# What each key of an input holds.
_ROLES = {
    key: role
    for role, keys in {
        "command": "command commands cmd commandline",
        "folder": "cwd workdir workingdir workingdirectory",
        "path": "path filepath file filename targetfile absolutepath",
        "paths": "paths filepaths files",
        "query": "query pattern regex",
        "address": "url uri",
        "plan": "plan",
        "old": "oldstring oldstr oldtext oldcontent",
        "new": "newstring newstr newtext newcontent",
        "before": "before search find old",
        "after": "after replace replacement new",
        "whole": "content contents filetext filecontent",
        "text": "text",
        "edits": "edits changes replacements",
        "patch": "patch patchtext diff input",
        "insertion": "insertline append",
        "elsewhere": "dryrun repo owner bucket",
    }.items()
    for key in keys.split()
}
_CHANGES = frozenset({"new", "after", "whole", "text", "edits", "patch"})
_ACTING_KINDS = ("execute", "edit", "delete", "move")
_EDITOR_COMMANDS = ("view", "create", "str_replace", "insert", "undo_edit")
_WRITES = re.compile(r"\b(writ|edit|creat|sav|patch|replac|overwrit|insert|append|appl|modif)")

_EXISTED = ("exists", "existed", "fileexists", "fileexisted", "prevexist", "overwritten")
_IS_NEW = ("isnewfile", "newfile", "filecreated")
_BEFORE = ("previouscontent", "originalcontent", "originalfile", "oldcontent", "before")
_PATCHES = ("diff", "patch", "filediff", "detailedcontent")
_WORDS = ("message", "output", "result", "text")
_CREATED = re.compile(r"File created|Created |Successfully created")
_OVERWRITTEN = re.compile(r"The file .* has been updated|Updated |(Successfully o|O)verwr[io]t")
_FAILURE = re.compile(r"(Error|Failed)\b")

# The first of these that has text says it all, but that `stderr` goes with `stdout`.
_TEXTS = (
    *("stdout", "stderr", "combinedoutput", "aggregatedoutput", "formattedoutput"),
    *("output", "content", "text", "result"),
)
_EXIT_CODES = ("exitcode", "exit", "returncode")
_EXIT_TAG = re.compile(r"<[^<>]+ with exit code (-?\d{1,10})>")
_EXIT_STATUS = re.compile(r"\n\*\*Status:\*\* [\w ]+ exit code (-?\d{1,10})(?:\n\n_.+_)?\Z")
_JOB_KEYS = frozenset({"query", "result", "success"})
_EXCERPT = 150  # Characters, for what is looked for at one end of a text.
_DEEPEST = 4
_NO_SERVERS = Servers()


def use_of(call: ToolCall) -> ToolUse:
    """A call that was stored, or made by hand, is read when it is first asked about."""
    if call._use is None:
        object.__setattr__(call, "_use", _read(_BLANK, call, call.meta, _NO_SERVERS)["_use"])
    return call._use or _UNREAD


def outcome_of(call: ToolCall) -> str:
    """Its status, unless the user refused it or its result says that it failed."""
    if call.refused:
        return "refused"
    return "failed" if call.status == "completed" and use_of(call).failed else call.status


def amended(
    call: ToolCall,
    changes: Mapping[str, Any],
    servers: Servers = _NO_SERVERS,
    *,
    patches_meta: bool = False,
) -> ToolCall:
    """The call after a report on it."""
    if meta := changes.get("meta"):
        meta = freeze(meta)
        if patches_meta:
            both = {**call.meta, **meta}
            whole: Json = FrozenDict({key: both[key] for key in both if both[key] is not None})
        else:
            whole = merged(call.meta, meta) if call.meta else meta
        changes = {**changes, "meta": whole}
    after = patch(call, **changes)
    if after is not call:
        use_of(call)
        found = _read(call, after, meta, servers)
        if "_returns_early" in changes:  # A dialect knows better.
            found.pop("_returns_early", None)
        for name, value in found.items():
            object.__setattr__(after, name, value)  # Nobody else has it yet.
    return after


def has_diff(call: ToolCall) -> bool:
    return Diff in map(type, call._content)


def plain_path(path: str) -> str:
    found = _FILE_ADDRESS.fullmatch(path) if path.startswith("file:/") else None
    return unquote(found[1]) if found else path


def overwriting(diff: Diff, texts_before: Sequence[str]) -> Diff:
    """A diff that looks like a new file's, for a file that was there."""
    new = diff.new_text
    if new is None and (sides := hunks(diff.patch or "")):
        new = "".join(added for _, added in sides)
    return Diff(path=diff.path, old_text=texts_before[0] if texts_before else None, new_text=new)


def _read(was: ToolCall, call: ToolCall, meta: Json, servers: Servers) -> dict[str, Any]:
    """The attributes of `call` that follow from how it differs from `was`."""
    known = was._use or _UNREAD
    use = replace(known)
    found: dict[str, Any] = {}
    metas = clues.namespaces(meta) if meta and call.meta is not was.meta else []
    if metas or call.title is not was.title or call.name is not was.name:
        found = _identify(use, was, call, metas, servers)
    server = found.get("mcp_server", call.mcp_server)
    if server and not use.is_named and _runs_a_command(call):
        # An app's policy may trust a server, and the model may have written the title.
        server = found["mcp_server"] = None
    if offered := [tool for tool, its in servers.tools if its == server]:
        found |= _own_name(use, was, call, server or "", offered, found.get("name"))
    has_new_content = call._content is not was._content
    has_new_result = call.raw_output is not was.raw_output

    # An edit's shape is weighed with the tool's kind and name.
    is_another_tool = call.kind is not was.kind or server != was.mcp_server
    is_another_tool |= use.tool != known.tool or use.is_mcp != known.is_mcp
    given: Arguments = {}
    if call.raw_input is not was.raw_input or (is_another_tool and call.raw_input):
        given = _read_input(use, call, clues.parsed(call.raw_input), server)
    if has_new_content and call.status not in FINISHED:
        given = _read_streamed_input(use, call, server) or given
    if given:
        use.input_clue, listed = clues.clue_in_input(given)
        use.tasks_listed = listed or use.tasks_listed

    if has_new_result or (has_new_content and use.exit_code is not None):
        use.output, use.exit_code, use.failed = _result(_jobs_in(use, call) or call.raw_output)
    if call.kind == "execute" and call.status == "completed" and use.exit_code is None:
        use.exit_code = _exit_code_told(call, use.command)
        use.failed |= bool(use.exit_code)
    is_news = has_new_content or has_new_result or call.status is not was.status
    if use.input_diffs or known.diffs or (has_new_content and has_diff(call)):
        if is_news or metas or is_another_tool or use.input_diffs is not known.input_diffs:
            _read_changes(use, call, server)
    elif is_news and call.kind == "read" and _could_not_read(call, use.paths):
        use.failed = True

    use.is_dispatch = not server and (call._starts_worker or _looks_like_a_dispatch(use, call))
    if use.is_dispatch and not was._returns_early:
        if not known.is_dispatch:
            given, metas = given or arguments(call.raw_input), clues.namespaces(call.meta)
        output = arguments(call.raw_output) if has_new_result or not known.is_dispatch else {}
        if clues.goes_to_background(call, output, [given, *metas]):
            found["_returns_early"] = True
    found["_use"] = use
    return found


def _looks_like_a_dispatch(use: ToolUse, call: ToolCall) -> bool:
    name, given = use.name_clue, use.input_clue
    return not use.is_mcp and clues.mean_a_dispatch(name, given, call.kind)


def _could_not_read(call: ToolCall, paths: Sequence[str]) -> bool:
    """A file may begin with such a word too, but would hardly be one line that names itself."""
    text = clues.only_text(call)
    return bool(_FAILURE.match(text)) and "\n" not in text and any(p in text for p in paths)


def _identify(
    use: ToolUse, was: ToolCall, call: ToolCall, metas: list[Arguments], servers: Servers
) -> dict[str, Any]:
    """Note which tool it is, and give its `name` and `mcp_server` if those are news."""
    found: dict[str, Any] = {}
    namespace, name = clues.tool_in(metas)
    if call.name is not was.name:
        name = call.name
    title = call.title[: clues.LONGEST_NAME]
    if name:
        use.is_named = True
        use.name_clue = clues.clue_in_name(name[: clues.LONGEST_NAME])
    elif call.title is not was.title and not use.is_named and not use.is_dispatch:
        # So a title that changes its form takes no count back.
        use.name_clue = clues.clue_in_title(title) or use.name_clue
        name, is_mcp = clues.name_in_title(title), clues.split_name(title)[2]
        if (name or is_mcp) and _is_subject(title, call):
            name, is_mcp = None, False
        use.is_mcp |= is_mcp
    if use.name_clue == "dispatch":
        use.tasks_listed = clues.tasks_in_title(title) or use.tasks_listed
    if name:
        found["name"] = name
        within, use.tool, is_mcp = clues.split_name(name[: clues.LONGEST_NAME])
        use.namespace = namespace or within
        use.is_mcp |= is_mcp
    if metas and clues.is_mcp_call(metas):
        use.is_mcp = True
    if servers.names and not call.mcp_server:
        named = clues.server_in(name, servers.names) if name and use.is_named else None
        titled = None if _is_subject(title, call) else clues.server_in(title, servers.names)
        if titled and use.is_named and plain(titled[1]) != plain(use.tool):
            titled = None  # The model's own words, as in "app: fix the links".
        listed = [plain(tool) for tool, server in servers.tools if titled and server == titled[0]]
        if titled and listed and plain(titled[1]) not in listed:
            titled = None
        if listed and use.is_named and not use.is_mcp and call.kind in _ACTING_KINDS:
            titled = None  # The agent's own tool has the name of one of the app's.
        label = (name or call.name or "") if use.is_named else title
        # With a kind, it may be the agent's own tool of that name, or the model's own words.
        is_vague = call.kind in (None, "other") and not use.namespace
        known = clues.known_tool_in(label, servers.tools) if is_vague else None
        if served := named or titled or known:
            use.namespace, use.tool = served
        if use.namespace in servers.names:
            found["mcp_server"] = use.namespace
            found["name"] = name or call.name or use.tool
    return found


def _own_name(
    use: ToolUse, was: ToolCall, call: ToolCall, server: str, offered: list[str], name: str | None
) -> dict[str, str | None]:
    """The app's function, however the agent spells it. A policy may trust that name."""
    served = clues.server_in((name or "") if use.is_named else call.title, [server])
    said = served[1] if served else use.tool
    if was.mcp_server and not served and not use.is_named:
        said = use_of(was).tool  # Its title has turned into other words.
    alike = (
        [said]
        if said in offered
        else [each for each in offered if plain(each) == plain(said or "")]
    )
    if len(alike) != 1:
        return {}
    use.tool = alike[0]
    return {"name": None if _may_be_the_agents_own(use, call, server) else alike[0]}


def _may_be_the_agents_own(use: ToolUse, call: ToolCall, server: str) -> bool:
    """Whether it looks like a command or an edit, and only its title says otherwise."""
    given = arguments(call.raw_input)
    if use.is_named and use.is_mcp:
        return False
    if has_diff(call) or (call.kind != "other" and "command" in _keys_by_role(given)):
        return True
    if use.is_named or call.kind not in _ACTING_KINDS:
        return False
    is_addressed = given.keys() == {"server", "tool", "arguments"} and given["server"] == server
    return not (is_addressed or clues.is_mcp_call(clues.namespaces(call.meta)))


def _runs_a_command(call: ToolCall) -> bool:
    given = call.raw_input if isinstance(call.raw_input, dict) else {}
    return call.kind == "execute" and "command" in _keys_by_role(given)


def _is_subject(title: str, call: ToolCall) -> bool:
    """A title may be only a file or a command, such as `app/run_tests`."""
    if call.kind not in ("read", "edit", "delete", "execute"):
        return False
    if _FILE_NAME.fullmatch(title):
        return True
    given = call.raw_input.values() if isinstance(call.raw_input, dict) else ()
    texts = (*given, *(each.path for each in call.locations))
    return any(type(each) is str and each.endswith(title) for each in texts)


def _read_streamed_input(use: ToolUse, call: ToolCall, server: str | None) -> Arguments:
    """Some agents give the input as JSON in the call's text, which may as well be its progress."""
    text = clues.only_text(call)
    sent = clues.parsed(text)
    if not isinstance(sent, dict):
        return {}
    if sent == call.raw_input:
        use.input_text = text
    if call.raw_input:
        return {}
    if call.status == "pending":
        use.input_text, use.other_input = text, sent
        if call.kind in ("edit", "execute"):  # Any other's is only shown.
            _read_input(use, call, sent, server)
    return clues.task_in(sent) if use.name_clue in ("dispatch", "ambiguous", "heading") else {}


def _read_input(use: ToolUse, call: ToolCall, sent: Json, server: str | None) -> Arguments:
    inside: Mapping[str, Any] = sent if isinstance(sent, dict) else {"patch": sent}
    # The arguments may all be in one object, as in `{"request": {...}}`.
    if len(inside) == 1 and isinstance(inner := next(iter(inside.values())), dict):
        inside = inner
    given = arguments(inside) if isinstance(sent, dict) else {}
    if inside.keys() == {"tool", "arguments"} and isinstance(inside["arguments"], dict):
        inside = {"tool": inside["tool"], **inside["arguments"]}
    if type(kind := given.get("kind")) is str and kind.startswith("MCP"):
        use.is_mcp = True
    keys = _keys_by_role(inside)
    texts = {role: inside[key] for role, key in keys.items() if type(inside[key]) is str}
    if "path" in texts and texts.get("command") in _EDITOR_COMMANDS:
        del keys["command"]
    use.command, use.paths, use.plan, use.input_diffs = "", (), "", ()
    use.folder, use.query = texts.get("folder", ""), texts.get("query", "")
    use.address = texts.get("address", "")
    if texts.get("path"):
        use.paths = (plain_path(texts["path"]),)
    elif "paths" in keys:
        use.paths = _paths_in(inside[keys["paths"]])
    if call.kind == "switch_mode":
        use.plan = texts.get("plan", "")
    shown = []
    if "command" in keys and inside[key := keys["command"]]:
        use.command, shown = _command_in(inside[key], key), [key]
    elif not _CHANGES.isdisjoint(keys) and not server and (call.kind == "edit" or not use.is_mcp):
        parts = {role: inside[key] for role, key in keys.items()}
        diffs, roles = _edits_in(parts, texts, call, use.tool)
        edits = parts["edits"] if type(parts.get("edits")) is tuple else ()
        use.input_diffs, shown = tuple(diffs), [keys[role] for role in roles]
        use.replaces_all = any(arguments(each).get("replaceall") for each in (inside, *edits))
        is_appended = inside.get("mode") == "append"
        use.is_insertion = is_appended or parts.get("insertion", False) is not False
    use.other_input = sent
    if use.input_text and clues.parsed(use.input_text) != sent:
        use.input_text = ""
    if shown:
        use.other_input = FrozenDict({key: inside[key] for key in inside if key not in shown})
    return given


def _keys_by_role(sent: Mapping[str, Json]) -> dict[str, str]:
    keys: dict[str, str] = {}
    for key, value in sent.items():
        if value is not None and (role := _ROLES.get(plain(key))):
            keys.setdefault(role, key)
    return keys


def _paths_in(listed: Json) -> tuple[str, ...]:
    items = listed if isinstance(listed, tuple) else ()
    paths = (each.get("path") if isinstance(each, dict) else each for each in items)
    return tuple(plain_path(each) for each in paths if each and isinstance(each, str))


def _command_in(value: Any, key: str) -> str:
    if type(value) is tuple and all(type(each) is str for each in value):
        return "\n".join(value) if plain(key) == "commands" else shlex.join(value)
    return value if type(value) is str else json.dumps(value, indent=2, ensure_ascii=False)


def _edits_in(
    parts: Arguments, texts: Mapping[str, str], call: ToolCall, tool: str | None
) -> tuple[Sequence[Diff], Sequence[str]]:
    """The diffs that a call's arguments spell, and the roles of those that they show in full."""
    path = plain_path(texts.get("path", ""))
    if parts.get("elsewhere"):
        return (), ()
    if path and "old" in texts and "new" in texts:
        diff = Diff(path=path, old_text=texts["old"], new_text=texts["new"])
        return [diff], ("path", "old", "new")
    if not (path or "patch" in texts) or (call.kind in ("read", "search", "fetch") and not tool):
        return (), ()
    label = clues.words(tool or call.title[: clues.LONGEST_NAME].partition(" ")[0])
    is_writer = call.kind == "edit" or _WRITES.search(label)
    if patch_text := texts.get("patch"):
        is_sure = is_writer or (not tool and patch_text.startswith("*** Begin Patch"))
        if is_sure and (diffs := diffs_in_patch(patch_text, path)):
            return [patch(each, path=plain_path(each.path)) for each in diffs], ("patch",)
    if path and type(listed := parts.get("edits")) is tuple:
        pairs = [_pair_in(each) for each in listed]
        diffs = [Diff(path=path, old_text=pair[0], new_text=pair[1]) for pair in pairs if pair]
        if diffs and len(diffs) == len(listed):
            is_all = all(sum(value is not False for value in each.values()) == 2 for each in listed)
            return diffs, ("path", "edits") if is_all else ("path",)
    if path and is_writer and "before" in texts and "after" in texts:
        diff = Diff(path=path, old_text=texts["before"], new_text=texts["after"])
        return [diff], ("path", "before", "after")
    for role in ("whole", "new", "text") if path else ():
        if role in texts and (is_writer or (role != "text" and not tool and len(parts) == 2)):
            return [Diff(path=path, new_text=texts[role])], ("path", role)
    return (), ()


def _pair_in(edit: Json) -> tuple[str, str] | None:
    sent = edit if isinstance(edit, dict) else {}
    parts = {role: sent[key] for role, key in _keys_by_role(sent).items()}
    old, new = parts.get("old", parts.get("before")), parts.get("new", parts.get("after"))
    return (old, new) if type(old) is str and type(new) is str else None


def _read_changes(use: ToolUse, call: ToolCall, server: str | None) -> None:
    reported = [each for each in call._content if type(each) is Diff and each.path]
    diffs = with_own_patches(reported) if reported else use.input_diffs
    if server or not diffs:
        use.diffs = ()
        return
    flags, before, patches = [], [], []
    output = clues.parsed(call.raw_output)
    said = [output, call.text]
    for key, value in _members((call.meta, output)):
        if type(value) is bool and (key in _EXISTED or key in _IS_NEW):
            flags.append(value == (key in _EXISTED))
        elif type(value) is str:
            if key in _BEFORE:
                before.append(value)
            elif key in _PATCHES:
                patches.append(value)
            elif key in _WORDS:
                said.append(value)
    words = [each for each in said if type(each) is str]
    existed = None
    if any(flags) or (not flags and (any(before) or any(map(_OVERWRITTEN.match, words)))):
        existed = True
    elif flags or any(map(_CREATED.match, words)):
        existed = False
    use.file_existed, use.texts_before, use.patches = existed, tuple(before), tuple(patches)
    says_failed = any(type(each) is str and _FAILURE.match(each) for each in said[:2])
    use.failed = _result(output)[2] or (says_failed and call.status == "completed")
    if reported or not (use.is_insertion or len(diffs) > 1):
        whole = before if len(diffs) == 1 else ()
        diffs = [_with_operation(each, call.kind, existed, whole) for each in diffs]
    use.diffs = tuple(diffs)


def _members(values: tuple[Json, ...]) -> Iterator[tuple[str, Json]]:
    """At any depth."""
    stack = list(values)
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            yield from zip(map(plain, value), value.values(), strict=True)
            stack += value.values()
        elif isinstance(value, tuple):
            stack += value


def _with_operation(
    diff: Diff, kind: str | None, existed: bool | None, texts_before: Sequence[str]
) -> Diff:
    """Version 1 has no word for it, so agents tell it by a text that is empty or absent."""
    if diff.patch is not None:
        return diff
    if kind == "delete" and not diff.new_text:
        return patch(diff, operation="delete")
    if diff.old_text or diff.new_text is None or diff.operation not in ("add", "modify"):
        return diff
    if existed:
        return overwriting(diff, texts_before)
    return replace(diff, operation="add") if diff.old_text == "" or existed is False else diff


def _jobs_in(use: ToolUse, call: ToolCall) -> tuple[Json, ...]:
    """A replay may give each job's result as a line of JSON.

    A command or a file may give such lines too, but they would hardly begin by quoting the call.
    """
    if type(call.raw_output) is not str or call.raw_output[:1] != "{":
        return ()
    jobs = []
    for job in map(clues.parsed, call.raw_output.split("\n")):
        if not isinstance(job, dict) or not job.keys() >= _JOB_KEYS:
            return ()
        jobs.append(job)
    if call.kind not in ("execute", "read"):
        return tuple(jobs)
    subject = (use.command or "\n".join(use.paths))[:_EXCERPT].partition("\n")[0]
    return tuple(jobs) if subject and str(jobs[0]["query"]).startswith(subject) else ()


def _exit_code_told(call: ToolCall, command: str) -> int | None:
    """A command may print any words, so they count only where the agent has the last one.

    That is in a tag that ends the result's `content`, or below the quoted command and its output.
    """
    content, text = dig_text(call.raw_output, "content") or "", clues.only_text(call)
    found = _EXIT_TAG.fullmatch(content[-_EXCERPT:].rpartition("\n")[2])
    if not found and text.startswith(f"**Command:**\n```bash\n{command}\n```\n"):
        found = _EXIT_STATUS.search(text[-_EXCERPT:])
    return int(found[1]) if found else None


def _result(sent: Json, depth: int = 0) -> _Result:
    """The texts in a raw output, its exit code, and whether it says that the call failed."""
    if depth > _DEEPEST or not sent:
        return _NO_RESULT
    if isinstance(sent, str):
        return (sent,) if sent.strip() else (), None, False
    if isinstance(sent, tuple):
        return _results_in(sent, depth)
    fields = arguments(sent)
    texts: tuple[str, ...] = ()
    for key in filter(fields.get, _TEXTS):
        if not texts or key == "stderr":
            texts += _result(fields[key], depth + 1)[0]
    error, code, failed = fields.get("error"), _exit_code_in(fields), _says_failed(fields)
    if error and type(error) is str and not any(error in each for each in texts):
        texts += (error,) if texts or failed else ()
    # The result may be inside something like `{"type": "Read", "Result": {...}}`.
    if len(fields) - ("type" in fields) == 1 and not texts and code is None:
        [inner] = (value for key, value in fields.items() if key != "type")
        if type(inner) is not str:
            texts, code, has_failed = _result(inner, depth + 1)
            failed = failed or has_failed
    return texts, code, failed or bool(code)


def _results_in(items: tuple[Json, ...], depth: int) -> _Result:
    """Blocks of text, or a result for each of several jobs. Any other list is more than text."""
    for each in items:
        if not isinstance(each, dict) or not (
            "success" in each or len(each.keys() - {"type"}) == 1
        ):
            return _NO_RESULT
    parts = [_result(each, depth + 1) for each in items]
    is_text = all(texts for texts, _, _ in parts)
    texts = tuple(text for each, _, _ in parts for text in each) if is_text else ()
    return texts, None, any(failed for _, _, failed in parts)


def _exit_code_in(fields: Arguments) -> int | None:
    more = fields.get("details") or fields.get("metadata") or fields.get("contents")
    for each in (fields, arguments(more[-1] if type(more) is tuple and more else more)):
        for key in _EXIT_CODES:
            if type(code := each.get(key)) is int:
                return code
    return None


def _says_failed(fields: Arguments) -> bool:
    if type(success := fields.get("success", fields.get("ok"))) is bool:
        return not success
    if fields.get("iserror") is True or fields.get("error"):
        return True
    return fields.get("type") == "failure" or fields.get("status") in ("failed", "error")
