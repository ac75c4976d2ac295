"""The handshake: what each side can do, and the ways to sign in."""

from collections.abc import Collection, Mapping

from silo_state._acp import dialects
from silo_state._acp.commands import Outgoing
from silo_state._acp.fields import Fields, Object
from silo_state._state.agent import AgentInfo, AuthMethod, Capabilities
from silo_state._state.errors import UsageError
from silo_state._state.frozen import dig, dig_text
from silo_state._version import VERSION

VERSIONS = (1, 2)

_TERMINAL_METHODS = {
    f"terminal/{name}" for name in ("create", "output", "wait_for_exit", "kill", "release")
}


def checked_version(version: int | None) -> int:
    if version is not None and version not in VERSIONS:
        raise UsageError(f"protocol_version is 1 or 2, not {version!r}.")
    return version or 1


def offers(
    version: int | None,
    handled: Collection[str],
    extra: Object,
    client_info: Object | None,
    terminal_auth: bool,
) -> list[Object]:
    """What to offer, and then what to fall back to."""
    info = {"name": "silo_state", "version": VERSION} if client_info is None else client_info
    if not dig_text(info, "name"):
        raise UsageError('client_info is a dictionary, such as {"name": "app", "version": "1.0"}.')
    versions = range(checked_version(version), 0, -1)
    return [
        _offer(each, handled, extra, {"version": ""} | info, terminal_auth) for each in versions
    ]


def _offer(
    version: int, handled: Collection[str], extra: Object, info: Object, terminal_auth: bool
) -> Object:
    """A version 2 offer has the version 1 fields too, for an agent that answers 1."""
    newer: Object = {"elicitation": {"form": {}, "url": {}}}
    capabilities = newer | {
        "session": {"configOptions": {"boolean": {}}, "notices": {}, "compaction": {}},
        "subagents": {},
        "plan": {},
        "_meta": dialects.ADVERTISED,
    }
    reads, writes = "fs/read_text_file" in handled, "fs/write_text_file" in handled
    if reads or writes:
        capabilities["fs"] = {"readTextFile": reads, "writeTextFile": writes}
    if _TERMINAL_METHODS.issubset(handled):
        capabilities["terminal"] = True
    if terminal_auth:
        capabilities["auth"], newer["auth"] = {"terminal": True}, {"terminal": {}}
        capabilities["_meta"] = dialects.ADVERTISED | {TERMINAL_AUTH: True}
    params = {
        "protocolVersion": version,
        "clientInfo": info,
        "clientCapabilities": _merged(capabilities, extra),
    }
    return (
        params if version == 1 else params | {"info": info, "capabilities": _merged(newer, extra)}
    )


def version_in(holder: Fields) -> int:
    version = holder.integer("protocolVersion")
    return 1 if version is None else version


def agent_info(result: Fields) -> AgentInfo:
    version = version_in(result)
    info = result.child("agentInfo" if version == 1 else "info")
    return AgentInfo(
        name=info.text("name"),
        title=info.text("title"),
        version=info.text("version"),
        protocol_version=version,
        capabilities=_capabilities_v1(result) if version == 1 else _capabilities_v2(result),
        auth_methods=tuple(
            method(name, each)
            for each in result.children("authMethods") or ()
            if (name := each.required_name("id" if version == 1 else "methodId"))
        ),
    )


def _capabilities_v1(result: Fields) -> Capabilities:
    offered = result.child("agentCapabilities")
    prompt, mcp = offered.child("promptCapabilities"), offered.child("mcpCapabilities")
    session = offered.child("sessionCapabilities")
    return Capabilities(
        **_common(offered, prompt, mcp, session),
        list_sessions=session.has("list"),
        load_session=offered.has("loadSession"),
        resume_session=session.has("resume"),
        close_session=session.has("close"),
        logout=offered.child("auth").has("logout"),
    )


def _capabilities_v2(result: Fields) -> Capabilities:
    offered = result.child("capabilities")
    session, has_sessions = offered.child("session"), offered.has("session")
    return Capabilities(
        **_common(offered, session.child("prompt"), session.child("mcp"), session),
        list_sessions=has_sessions,
        load_session=has_sessions,
        resume_session=has_sessions,
        close_session=has_sessions,
        logout=bool(result.children("authMethods")),
    )


def _common(offered: Fields, prompt: Fields, mcp: Fields, session: Fields) -> Object:
    return {
        "image": prompt.has("image"),
        "audio": prompt.has("audio"),
        "embedded_context": prompt.has("embeddedContext"),
        "mcp_http": mcp.has("http"),
        "mcp_sse": mcp.has("sse"),
        "delete_session": session.has("delete"),
        "fork_session": session.has("fork"),
        "rename_session": session.has("title"),
        "additional_directories": session.has("additionalDirectories"),
        "system_prompt": session.has("systemPrompt"),
        "raw": offered.raw,
    }


def _merged(ours: Object, theirs: Mapping[str, object]) -> Object:
    """`theirs` laid over `ours`, level by level; `None` withdraws a capability."""
    merged = dict(ours)
    for key, value in theirs.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(key), dict):
            merged[key] = _merged(merged[key], value)
        else:
            merged[key] = value
    return merged


# A key of `_meta`: a method's whole command, and the client's offer to run one.
TERMINAL_AUTH = "terminal-auth"


def method(method_id: str, listed: Fields) -> AuthMethod:
    # Before the protocol had these fields, agents put them in `_meta`.
    is_early_form = dig(listed.raw, "_meta", "type") == "terminal" and not listed.has("type")
    launch = listed.child("_meta") if is_early_form else listed
    kind = launch.text("type") or "agent"
    other = listed.child("_meta").child(TERMINAL_AUTH)
    program = None if kind == "terminal" else other.text("command")
    return AuthMethod(
        id=method_id,
        name=listed.text("name") or method_id,
        description=listed.text("description"),
        type=kind,
        args=_args(launch),
        env=_env(other if program else launch),
        takes_key=dialects.key_meta(listed.raw, "") is not None,
        command=(program, *_args(other)) if program else (),
        _raw=listed.raw,
    )


def _args(launch: Fields) -> tuple[str, ...]:
    args = launch.json("args")
    return tuple(each for each in args if type(each) is str) if type(args) is tuple else ()


def _env(launch: Fields) -> dict[str, str]:
    if type(launch.raw.get("env")) is list:
        pairs = [(each.text("name"), each.text("value")) for each in launch.children("env") or ()]
    else:
        pairs = [(name, launch.child("env").text(name)) for name in launch.child("env").raw]
    return {name: value for name, value in pairs if name and value is not None}


def find(agent: AgentInfo | None, method_id: str) -> AuthMethod:
    listed = agent.auth_methods if agent else ()
    return next((each for each in listed if each.id == method_id), AuthMethod(id=method_id))


def is_done_by_the_app(chosen: AuthMethod) -> bool:
    """Whether the protocol forbids sending it to the agent."""
    return _as_listed(chosen).get("type") == "terminal"


def command(chosen: AuthMethod, key: str | None, version: int) -> Outgoing:
    meta = None if key is None else dialects.key_meta(_as_listed(chosen), key)
    if key is not None and meta is None:
        raise UsageError(f"The sign-in method {chosen.id!r} takes no key.")
    params = {"methodId": chosen.id} | ({"_meta": meta} if meta else {})
    return "authenticate" if version == 1 else "auth/login", params


def _as_listed(chosen: AuthMethod) -> Object:
    # The method keeps the agent's JSON for this module alone.
    return dict(chosen._raw)  # noqa: SLF001
