"""What the client's own messages, and the agent's answers to them, mean for a session."""

from collections.abc import Callable

from attrs import define, frozen

from silo_state._acp import dialects, handshake, jsonrpc
from silo_state._acp.fields import Fields
from silo_state._acp.jsonrpc import RequestId
from silo_state._acp.updates import content, overview
from silo_state._state import events
from silo_state._state.agent import SessionInfo
from silo_state._state.errors import RESOURCE_NOT_FOUND, Failure, asks_for_sign_in
from silo_state._state.events import Event
from silo_state._state.frozen import dig, dig_text

INITIALIZE = "initialize"
NEW_SESSION = "session/new"
PROMPT = "session/prompt"
FORK = "session/fork"
RENAME = "session/set_title"
REOPENINGS = ("session/load", "session/resume")
OPENINGS = (NEW_SESSION, *REOPENINGS)

_SIGNED_OUT = Failure(message="You have signed out.")


@define(eq=False)
class Call:
    id: RequestId
    method: str
    params: Fields
    version: int
    predates_sign_in: bool = False

    @property
    def session_id(self) -> str | None:
        return self.params.text("sessionId")


def sent(call: Call) -> list[Event]:
    return _MEANINGS.get(call.method, _Meaning()).sent(call)


def answered(call: Call, result: Fields, error: Failure | None) -> list[Event]:
    meaning = _MEANINGS.get(call.method, _Meaning())
    if error is None:
        return dialects.read_response(result.raw, meaning.succeeded(call, result))
    found = meaning.failed(call, error)
    if asks_for_sign_in(error, if_in_doubt=call.method != PROMPT) and not call.predates_sign_in:
        found.append(events.SignInNeeded(error))
    return found


def failure_in(call: Call, response: Fields) -> Failure | None:
    """Closing or deleting a session that is already gone has done what was wanted."""
    error = jsonrpc.failure_in(response)
    is_gone = error and error.code == RESOURCE_NOT_FOUND and _MEANINGS.get(call.method) is _CLOSE
    return None if is_gone else error


def result_in(call: Call, response: Fields) -> Fields:
    """A vendor's own method may answer with any JSON, so only a known one is held to an object."""
    return response.child("result") if call.method in _MEANINGS else Fields({}, response.problems)


def session_page(page: object, problems: list[str]) -> tuple[list[SessionInfo], str | None]:
    """The sessions on one page of a list, and the cursor of the next."""
    result = Fields({"result": page}, problems).child("result")
    sessions = [
        SessionInfo(
            session_id=session_id,
            cwd=each.text("cwd") or "",
            title=each.text("title"),
            updated_at=each.text("updatedAt"),
        )
        for each in result.children("sessions") or ()
        if (session_id := each.required_name("sessionId"))
    ]
    return sessions, result.text("nextCursor")


def unoffered_version(result: object) -> str:
    version = dig(result, "protocolVersion")
    return f"The agent speaks protocol version {version}, which this client did not offer."


def _initialized(call: Call, result: Fields) -> list[Event]:
    version = handshake.version_in(result)
    if version not in handshake.VERSIONS or version > handshake.version_in(call.params):
        return [events.Lost(Failure(message=unoffered_version(result.raw)))]
    return [events.AgentIdentified(handshake.agent_info(result))]


def _initialize_failed(call: Call, error: Failure) -> list[Event]:
    # A refused offer of version 2 is followed by one of version 1.
    return [events.Lost(error)] if handshake.version_in(call.params) == 1 else []


def _opening(call: Call) -> list[Event]:
    way = "load" if call.params.has("replayFrom") else call.method.removeprefix("session/")
    listed = call.params.json("additionalDirectories")
    more = [each for each in listed if isinstance(each, str)] if isinstance(listed, tuple) else []
    servers = call.params.json("mcpServers")
    names = [dig_text(each, "name") for each in servers] if isinstance(servers, tuple) else []
    return [events.Opening(way, call.params.text("cwd"), tuple(more), tuple(filter(None, names)))]


def _opened(call: Call, result: Fields) -> list[Event]:
    found = overview.config_options(result) + overview.commands(result)
    if call.version == 2 and call.method in REOPENINGS:  # A list that is left out is empty.
        if not result.has("configOptions"):
            found.append(events.OptionsListed(()))
        if not result.has("availableCommands"):
            found.append(events.FieldsReplaced({"commands": ()}))
    if legacy := overview.legacy_options(result):
        found.append(events.LegacyOptionsListed(legacy, overview.legacy_efforts(result)))
    return [*found, events.Opened()]


def _prompt_sent(call: Call) -> list[Event]:
    said = content.blocks(call.params, "prompt") or ()
    context = content.unseen_blocks(call.params, "prompt")
    return [events.PromptSent(call.id, said, call.params.meta(), context)]


def _prompt_answered(call: Call, result: Fields) -> list[Event]:
    if call.version == 2:
        return [events.PromptAccepted(call.id, result.text("messageId"))]
    result.require("stopReason")
    return [events.PromptEnded(call.id, overview.outcome(result))]


def _write_sent(call: Call) -> list[Event]:
    option_id, value = call.params.text("configId"), call.params.json("value")
    if option_id is None or not isinstance(value, str | bool):
        return []
    return [events.WriteSent(call.id, option_id, value)]


def _nothing(*args: object) -> list[Event]:
    return []


@frozen
class _Meaning:
    sent: Callable[[Call], list[Event]] = _nothing
    succeeded: Callable[[Call, Fields], list[Event]] = _nothing
    failed: Callable[[Call, Failure], list[Event]] = _nothing


def _write(sent: Callable[[Call], list[Event]]) -> _Meaning:
    return _Meaning(
        sent,
        lambda call, result: [events.WriteConfirmed(call.id, overview.options_in(result))],
        lambda call, error: [events.WriteFailed(call.id, error, call.version == 1)],
    )


def _mode_sent(call: Call) -> list[Event]:
    return [events.WriteSent(call.id, "mode", call.params.text("modeId") or "", legacy=True)]


def _model_sent(call: Call) -> list[Event]:
    model = call.params.text("modelId") or ""
    effort = dig_text(call.params.meta(), dialects.EFFORTS.key)
    return [events.WriteSent(call.id, "model", model, legacy=True, effort=effort)]


_OPEN = _Meaning(_opening, _opened, lambda call, error: [events.OpenFailed(error)])
_SIGN_IN = _Meaning(succeeded=lambda call, result: [events.SignedIn()])
_SIGN_OUT = _Meaning(succeeded=lambda call, result: [events.SignInNeeded(_SIGNED_OUT)])
_CLOSE = _Meaning(succeeded=lambda call, result: [events.SessionClosed()])

_MEANINGS = {
    INITIALIZE: _Meaning(succeeded=_initialized, failed=_initialize_failed),
    "authenticate": _SIGN_IN,
    "auth/login": _SIGN_IN,
    "logout": _SIGN_OUT,
    "auth/logout": _SIGN_OUT,
    NEW_SESSION: _OPEN,
    "session/load": _OPEN,
    "session/resume": _OPEN,
    "session/close": _CLOSE,
    "session/delete": _CLOSE,
    FORK: _Meaning(),
    RENAME: _Meaning(succeeded=lambda call, result: overview.session_info(result)),
    PROMPT: _Meaning(
        _prompt_sent,
        _prompt_answered,
        lambda call, error: [events.PromptEnded(call.id, events.Outcome(error=error))],
    ),
    "session/cancel": _Meaning(lambda call: [events.CancelSent()]),
    "session/set_config_option": _write(_write_sent),
    "session/set_mode": _write(_mode_sent),
    "session/set_model": _write(_model_sent),
}
