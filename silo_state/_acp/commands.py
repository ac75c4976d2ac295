"""Each message that the client sends, and the checks on what an app gives for it."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from attrs import frozen

from silo_state._acp import dialects
from silo_state._acp.fields import Fields, Object, given
from silo_state._acp.jsonrpc import as_object
from silo_state._acp.updates import content
from silo_state._state.agent import AgentInfo
from silo_state._state.errors import UsageError
from silo_state._state.frozen import dig, dig_text
from silo_state._state.progress import BackgroundTask
from silo_state._state.rows import Block, TextBlock
from silo_state._state.settings import HttpMcpServer, McpServer, StdioMcpServer

Outgoing: TypeAlias = tuple[str, Object]


@frozen
class Setup:
    """What the app says about a session, each time that it is opened."""

    cwd: str
    additional_directories: Sequence[str]
    servers: list[Object]
    system_prompt: str | None
    meta: Object | None
    has_secrets: bool
    # Finds a program, given its name, the variables that it adds and its folder.
    locate: Callable[[str, Mapping[str, str], str], str | None]


def open_session(way: str, session_id: str | None, setup: Setup, version: int) -> Outgoing:
    """`way` is `new`, `load`, `resume` or `fork`."""
    servers = [each | given(command=_command_of(each, setup)) for each in setup.servers]
    instructions = setup.system_prompt
    params = given(
        sessionId=session_id,
        cwd=setup.cwd,
        mcpServers=servers if version == 1 else [{"type": "stdio"} | s for s in servers],
        additionalDirectories=list(setup.additional_directories) or None,
        _meta=setup.meta,
    )
    if instructions:
        params["systemPrompt"] = {"mode": "append", "content": prompt_blocks(instructions)}
    if way == "load" and version == 2:
        return "session/resume", params | {"replayFrom": {"type": "start"}}
    return f"session/{way}", params


def rename_session(session_id: str, title: str) -> Outgoing:
    return "session/set_title", {"sessionId": session_id, "title": title}


def close_session(session_id: str) -> Outgoing:
    return "session/close", {"sessionId": session_id}


def delete_session(session_id: str) -> Outgoing:
    return "session/delete", {"sessionId": session_id}


def list_sessions(cwd: str | None, cursor: str | None) -> Outgoing:
    return "session/list", given(cwd=cwd, cursor=cursor)


def logout(version: int) -> Outgoing:
    return "logout" if version == 1 else "auth/logout", {}


def prompt(session_id: str, blocks: list[Object], meta: Object | None) -> Outgoing:
    return "session/prompt", given(sessionId=session_id, prompt=blocks, _meta=meta)


def cancel(session_id: str) -> Outgoing:
    return "session/cancel", {"sessionId": session_id}


def set_option(session_id: str, option_id: str, value: str | bool, version: int) -> Outgoing:
    kind = "boolean" if isinstance(value, bool) else "id" if version == 2 else None
    params = given(sessionId=session_id, configId=option_id, type=kind, value=value)
    return "session/set_config_option", params


def set_legacy_option(session_id: str, category: str, value: str | bool) -> Outgoing:
    return f"session/set_{category}", {"sessionId": session_id, f"{category}Id": value}


def set_legacy_effort(session_id: str, model: object, effort: str | bool) -> Outgoing:
    params = {"sessionId": session_id, "modelId": model, "_meta": {dialects.EFFORTS.key: effort}}
    return "session/set_model", params


def stop_task(session_id: str, task: BackgroundTask) -> Outgoing:
    """A task that a worker has listed is stopped on the worker's session."""
    worker, stop = task._worker, task._stop  # noqa: SLF001 (Apps have no use for these.)
    session_id = worker or session_id
    if stop:
        return stop.method, {"sessionId": session_id, **stop.params}
    cancel_it = cancel_tool_call if task.kind == "tool_call" else cancel_terminal
    return cancel_it(session_id, task.task_id)


def cancel_tool_call(session_id: str, tool_call_id: str) -> Outgoing:
    return "tool_call/cancel", {"sessionId": session_id, "toolCallId": tool_call_id}


def cancel_terminal(session_id: str, terminal_id: str) -> Outgoing:
    return "terminal/cancel", {"sessionId": session_id, "terminalId": terminal_id}


def custom(method: str, params: Mapping[str, object] | None) -> Outgoing:
    return checked_text(method, "A method"), checked_json(params or {})


def unaccepted(setup: Setup, agent: AgentInfo) -> str | None:
    """What in `setup` the agent does not take, if anything."""
    offered, is_first = agent.capabilities, agent.protocol_version == 1
    for server in setup.servers:
        kind, name = str(server.get("type", "stdio")), server.get("name")
        if not takes_servers(agent, kind):
            return f"MCP servers of type {kind!r}"
        if kind == "stdio":
            command = _command_of(server, setup)
            if command is None:
                return f"the MCP server {name!r}, whose command was not found"
            if not is_first and not is_absolute(command):
                return f"the MCP server {name!r} unless its command is an absolute path"
    if setup.system_prompt and not offered.system_prompt:
        return "a system_prompt"
    if setup.additional_directories and not offered.additional_directories:
        return "additional_directories"
    return None


def takes_servers(agent: AgentInfo, kind: str) -> bool:
    if agent.protocol_version == 1:
        offered = kind == "stdio" or dig(agent.capabilities.raw, "mcpCapabilities", kind)
    else:
        offered = dig(agent.capabilities.raw, "session", "mcp", kind)
    return offered not in (None, False)


def _command_of(server: Object, setup: Setup) -> str | None:
    command = dig_text(server, "command")
    if not command or is_absolute(command):
        return command or None
    pairs = Fields(server, []).children("env") or ()
    env = {name: each.text("value") or "" for each in pairs if (name := each.text("name"))}
    return setup.locate(command, env, setup.cwd)


def is_absolute(path: str) -> bool:
    """On either kind of system, since the agent's may not be ours."""
    return bool(re.match(r"/|\\\\|[A-Za-z]:[/\\]", path))


def prompt_blocks(prompt: object) -> list[Object]:
    is_single = isinstance(prompt, str | Block | Mapping)
    items = [prompt] if is_single or not isinstance(prompt, Sequence) else prompt
    blocks = []
    for item in items:
        block = TextBlock(text=item) if isinstance(item, str) else item
        encoded = content.encode_block(block) if isinstance(block, Block) else block
        if not isinstance(encoded, Mapping) or not isinstance(encoded.get("type"), str):
            raise UsageError(f"A prompt is text or a list of content blocks, not {item!r}.")
        blocks.append(checked_json(encoded))
    if not blocks:
        raise UsageError("A prompt needs at least one block.")
    return blocks


def mcp_servers(servers: Sequence[McpServer]) -> list[Object]:
    return [checked_json(_server(each)) for each in servers]


def _server(server: McpServer) -> Mapping[str, object]:
    if isinstance(server, HttpMcpServer):
        headers = _pairs(server.headers)
        return {"type": server.type, "name": server.name, "url": server.url, "headers": headers}
    if isinstance(server, StdioMcpServer):
        env = _pairs(server.env)
        return {"name": server.name, "command": server.command, "args": server.args, "env": env}
    if not isinstance(server, Mapping):
        raise UsageError("An MCP server is a StdioMcpServer, an HttpMcpServer or a dictionary.")
    return server


def _pairs(values: Mapping[str, str]) -> list[Object]:
    return [{"name": name, "value": value} for name, value in values.items()]


def checked_json(value: object, *, else_as_text: bool = False) -> Any:
    """A plain copy of something that the app wants sent."""

    def convert(odd: object) -> object:
        return str(odd) if else_as_text and not isinstance(odd, Mapping) else as_object(odd)

    try:
        return json.loads(json.dumps(value, default=convert, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"This cannot be sent as JSON: {error}") from error


def checked_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise UsageError(f"{what} is text, not {type(value).__name__}.")
    return value


def checked_meta(meta: Mapping[str, object] | None) -> Object | None:
    if meta is not None and not isinstance(meta, Mapping):
        raise UsageError(f"meta is a dictionary, not {type(meta).__name__}.")
    return checked_json(meta) or None


def check_advertised(agent: AgentInfo | None, capability: str | None) -> None:
    if agent and capability and not getattr(agent.capabilities, capability):
        raise UsageError(f"This agent does not advertise {capability}; see agent.capabilities.")


def check_blocks(blocks: list[Object], agent: AgentInfo | None) -> None:
    needs = {"image": "image", "audio": "audio", "resource": "embedded_context"}
    for kind in (each["type"] for each in blocks):
        if agent and kind in needs and not getattr(agent.capabilities, needs[kind]):
            raise UsageError(f"This agent does not take {kind} blocks in a prompt.")
