"""What of a call may be stored: what the state is made from, and nothing that may be secret."""

import re

from attrs import evolve

from silo_state._protocol.calls import INITIALIZE, OPENINGS, RENAME
from silo_state._protocol.fields import Fields, Object, dig_text
from silo_state._protocol.jsonrpc import failure_in
from silo_state._state.failure import Failure, sign_in_verdict

_KEPT_WHOLE = (
    INITIALIZE,
    "session/prompt",
    "session/cancel",
    "session/set_config_option",
    "session/set_mode",
    "session/set_model",
    RENAME,
)


def is_for_extensions(method: str, params: Object) -> bool:
    """Whether it is a vendor's call about a session, which is kept whole for an extension."""
    is_standard = method.partition("/")[0] in (
        "session",
        "fs",
        "terminal",
        "auth",
        "providers",
        "mcp",
    )
    return not is_standard and dig_text(params, "sessionId") is not None


def of_served(message: Object) -> Object:
    """A request for a file or a terminal, or its answer, without what was read, written or run."""
    if "method" in message:
        return message | {"params": _only(message.get("params"), "sessionId", "path", "terminalId")}
    return of_response("", message)


def of_call(method: str, message: Object) -> Object:
    if method in _KEPT_WHOLE:
        return message
    params = _only(message.get("params"), "sessionId", "cwd", "additionalDirectories", "replayFrom")
    return message | {"params": params | ({"mcpServers": []} if method in OPENINGS else {})}


def of_response(method: str, message: Object) -> Object:
    if method in _KEPT_WHOLE:
        return message
    if failure := failure_in(Fields(message, [])):
        return message | {"error": _of_error(failure)}
    return message if method in OPENINGS else message | {"result": {}}


def _of_error(failure: Failure) -> Object:
    """Its data may quote the parameters that it rejects. Only what it says of sign-in stays."""
    kept: Object = {"code": failure.code, "message": failure.message}
    verdict = sign_in_verdict(failure)
    if verdict != sign_in_verdict(evolve(failure, detail=None, data=None)):
        kept["data"] = {"about": "unauthorized" if verdict else "a limit or something missing"}
    return kept


def of_request(message: Object) -> Object:
    """The agent's request, without the part of a URL that may hold a sign-in token."""
    url = dig_text(message, "params", "url")
    if url is None:
        return message
    return message | {"params": message["params"] | {"url": re.split("[?#]", url)[0] or "?"}}


def of_answer(message: Object) -> Object:
    """The user's answer, without what they typed into a form."""
    if "result" not in message:
        return message
    return message | {"result": _only(message["result"], "outcome", "action")}


def _only(value: object, *keys: str) -> Object:
    return {key: value[key] for key in keys if key in value} if isinstance(value, dict) else {}
