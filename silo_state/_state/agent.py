"""What an agent says about itself, the controls that it offers and the sessions that it keeps."""

from collections.abc import Mapping
from typing import cast

from attrs import field, frozen

from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.value import Value


@frozen(kw_only=True, field_transformer=freezing)
class AuthMethod(Value):
    """The agent offers this way to sign in."""

    id: str = ""
    """The id to give to `authenticate`."""
    name: str = ""
    """The label to show."""
    description: str | None = None
    """More about it."""
    type: str = "agent"
    """It is usually `agent`. For `terminal`, first run `Connection.sign_in_command`."""
    args: tuple[str, ...] = ()
    """The arguments that a `terminal` method adds to the agent's command."""
    env: Mapping[str, str] = field(default=cast("Mapping[str, str]", NO_JSON), repr=False)
    """The environment variables that a `terminal` method, or one with a `command`, adds."""
    takes_key: bool = False
    """Whether `authenticate` takes a `key` for it."""
    command: tuple[str, ...] = ()
    """A program and its arguments, if the agent names one to sign in with. Show it to the user
    before you run its `Connection.sign_in_command`."""
    _raw: Mapping[str, Json] = field(default=NO_JSON, alias="_raw", eq=False, repr=False)


@frozen(kw_only=True, field_transformer=freezing)
class Capabilities(Value):
    """These say what the agent advertises, in the same way for both protocol versions."""

    image: bool = False
    """Whether a prompt may hold an `ImageBlock`."""
    audio: bool = False
    """Whether a prompt may hold an `AudioBlock`."""
    embedded_context: bool = False
    """Whether a prompt may hold a `Resource`."""
    prompt_queueing: bool = False
    """Whether the agent takes a prompt during a turn, so that the store need not hold it."""
    mcp_http: bool = False
    """Whether it takes an `HttpMcpServer` of type `http`."""
    mcp_sse: bool = False
    """Whether it takes an `HttpMcpServer` of type `sse`."""
    list_sessions: bool = False
    """Whether `Connection.list_sessions` can be used."""
    load_session: bool = False
    """Whether `SessionStore.load_session` can be used."""
    resume_session: bool = False
    """Whether `SessionStore.resume_session` can be used."""
    close_session: bool = False
    """Whether `SessionStore.close_session` can be used."""
    delete_session: bool = False
    """Whether `Connection.delete_session` can be used."""
    logout: bool = False
    """Whether `Connection.logout` can be used."""
    fork_session: bool = False
    """Whether `SessionStore.fork_session` can be used."""
    rename_session: bool = False
    """Whether `SessionStore.rename_session` can be used."""
    additional_directories: bool = False
    """Whether a store may be given `additional_directories`."""
    system_prompt: bool = False
    """Whether a store may be given a `system_prompt`."""
    raw: Mapping[str, Json] = NO_JSON
    """The capabilities as the agent sent them."""


@frozen(kw_only=True, field_transformer=freezing)
class AgentInfo(Value):
    """The agent says this about itself in the handshake."""

    name: str | None = None
    """The name of its program."""
    title: str | None = None
    """Its name as a user should see it."""
    version: str | None = None
    """The version of its program."""
    protocol_version: int = 1
    """The version of the protocol that is spoken, 1 or 2."""
    capabilities: Capabilities = Capabilities()
    """What it can do."""
    auth_methods: tuple[AuthMethod, ...] = ()
    """The ways to sign in to it."""


@frozen(kw_only=True)
class SessionInfo(Value):
    """The agent keeps this session. `Connection.list_sessions` gives these."""

    session_id: str = ""
    """The id to give to a new `SessionStore`, to reopen the session."""
    cwd: str = ""
    """The session's folder."""
    title: str | None = None
    """The session's title, if it has one."""
    updated_at: str | None = None
    """When it was last active, as ISO 8601 text."""


@frozen(kw_only=True)
class ConfigChoice(Value):
    """The user may choose this value for a `select` option, or for a question's field."""

    value: str = ""
    """What to send when it is chosen."""
    name: str = ""
    """The label to show."""
    description: str | None = None
    """More about it, as for a tooltip."""
    group: str | None = None
    """The name of the group that the agent listed it in, if any."""


@frozen(kw_only=True, field_transformer=freezing)
class ConfigOption(Value):
    """The agent offers this control. Change it with `SessionStore.set_config_option`."""

    id: str = ""
    """The id to give to `SessionStore.set_config_option`."""
    name: str = ""
    """The label to show."""
    description: str | None = None
    """More about it, as for a tooltip."""
    category: str | None = None
    """What it controls, such as `mode`, `model` or `thought_level`, if the agent says."""
    type: str = "select"
    """It is `select` or `boolean`. An option of any other type is hidden."""
    current_value: str | bool | None = None
    """The value that the agent has confirmed."""
    options: tuple[ConfigChoice, ...] = ()
    """The choices of a `select`, in the agent's order."""
    pending_value: str | bool | None = None
    """The value that was sent and is not yet confirmed, or `None`."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The option's `_meta`. It takes no part in equality."""

    @property
    def shown_value(self) -> str | bool | None:
        """What a control should show: the pending value if there is one, else the current."""
        return self.current_value if self.pending_value is None else self.pending_value


DRAWN_TYPES = ("select", "boolean")
# The categories that older agents write through a method of their own.
LEGACY_CATEGORIES = ("mode", "model")
EFFORT = "thought_level"


def offers(option: ConfigOption, value: object) -> bool:
    if option.type == "boolean":
        return isinstance(value, bool)
    return option.type == "select" and any(choice.value == value for choice in option.options)
