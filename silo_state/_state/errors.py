"""What can go wrong: a `Failure`, which a snapshot can hold, and the exceptions."""

import re
from collections.abc import Mapping

from attrs import frozen
from typing_extensions import override

from silo_state._state.frozen import Json, freezing
from silo_state._state.value import Value

SIGN_IN_REQUIRED = -32000
METHOD_NOT_FOUND = -32601
RESOURCE_NOT_FOUND = -32002
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNREADABLE = -32700
REQUEST_CANCELLED = -32800


@frozen(kw_only=True, field_transformer=freezing)
class Failure(Value):
    """This says why something failed. It is a value and is never raised.

    `str()` gives a sentence to show, made of `message` and `detail`.
    """

    code: int | None = None
    """The JSON-RPC error code, or `None` if the agent did not answer with an error."""
    message: str = ""
    """What went wrong."""
    detail: str | None = None
    """A further explanation that was found in `data`, if any."""
    data: Json = None
    """Any further JSON that came with the error."""

    @override
    def __str__(self) -> str:
        if self.detail and self.detail not in self.message:
            return f"{self.message}: {self.detail}"
        return self.message


def asks_for_sign_in(error: Failure, *, if_in_doubt: bool = True) -> bool:
    verdict = sign_in_verdict(error)
    return if_in_doubt if verdict is None else verdict


def sign_in_verdict(error: Failure) -> bool | None:
    """Agents use the sign-in code for other errors too, so its words have the last say."""
    if error.code == INTERNAL_ERROR:
        return _wraps_a_sign_in_error(error)
    if error.code != SIGN_IN_REQUIRED:
        return False
    words = f"{error.message[:1000]} {str(error.data)[:1000]}".lower()
    return next((verdict for pattern, verdict in _WORDINGS if re.search(pattern, words)), None)


def _wraps_a_sign_in_error(error: Failure) -> bool:
    """Any fault has this code, so a mere mention of signing in is not enough."""
    reason = (error.detail or "")[:1000].lower()
    if re.search(_ANOTHER_CAUSE, reason):
        return False
    values = error.data.values() if isinstance(error.data, Mapping) else ()
    is_labelled = any(isinstance(each, str) and each.lower() in _SIGN_IN_LABELS for each in values)
    return is_labelled or re.search(_SIGN_IN_DEMAND, reason) is not None


_SIGN_IN_LABELS = ("unauthorized", "unauthenticated", "authentication_failed")
_SIGN_IN_DEMAND = r"\b(sign|log) ?in again\b|^authentication required\b|^not (logged|signed) in\b"
_ANOTHER_CAUSE = r"limit|quota|overload|\bmcp\b|\btool\b"
_WORDINGS = (
    (r"authenticat|\bo?auth(\b|_|req)|unauthori[sz]|credential|\b(log|sign)\w*.?(in|out)\b", True),
    (r"limit|quota|overload|\b(session|resource|model)\b.{0,80}not found|unknown session", False),
    (r"api.?key|token.{0,20}(expired|revoked)|(expired|invalid) \w* ?token|\b401\b", True),
)


class SiloError(Exception):
    """Every error of the library derives from this one."""


class UsageError(SiloError):
    """The app asked for something that cannot be done here, or now. The text says why."""


class ConfigOptionError(SiloError):
    """A config option was not written. If the agent refused, this is an `AgentError` too."""


class AgentError(SiloError):
    """The agent answered a request with a JSON-RPC error.

    A handler may raise one to answer the agent with that error.
    """

    def __init__(self, code: int, message: str, data: Json = None) -> None:
        super().__init__(code, message, data)
        self.code: int = code
        """The JSON-RPC error code, such as -32601 for a method that is not found."""
        self.message: str = message
        """The error's message, which is also what `str()` gives."""
        self.data: Json = data
        """Any further JSON that came with the error."""

    @override
    def __str__(self) -> str:
        return str(self.message)


class OptionRefusedError(ConfigOptionError, AgentError):
    """The agent refused a write, so a handler for either parent catches it."""


class DisconnectedError(SiloError):
    """The agent or the session is gone, so no answer will come."""


class RecordingError(SiloError):
    """A recording or a journal cannot be read or written."""
