"""An error as a value that a snapshot can hold."""

from attrs import frozen

from silo_state._state.frozen import Json

SIGN_IN_REQUIRED = -32000
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
UNREADABLE = -32700
REQUEST_CANCELLED = -32800


@frozen(kw_only=True)
class Failure:
    """Why something failed. `code` is `None` unless the agent answered with an error.

    `str()` gives a sentence to show: the message, and the `detail` found in `data`.
    """

    code: int | None = None
    message: str = ""
    detail: str | None = None
    data: Json = None

    def __str__(self) -> str:
        return f"{self.message}: {self.detail}" if self.detail else self.message
