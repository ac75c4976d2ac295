"""The ways to sign in that an agent lists, and the message for each."""

from silo_state._errors import UsageError
from silo_state._protocol import dialects
from silo_state._protocol.commands import Outgoing
from silo_state._protocol.fields import Fields, Object, dig
from silo_state._state.agent import AgentInfo, AuthMethod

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
