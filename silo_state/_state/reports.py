"""What observers are told as it happens, and a snapshot does not keep."""

from collections.abc import Mapping

from attrs import frozen

from silo_state._state.delegation import Delegation
from silo_state._state.frozen import NO_JSON, Json


@frozen(kw_only=True)
class Update:
    """One update as the agent sent it. For any other notification, `kind` is its method."""

    kind: str = ""
    session_id: str | None = None
    subagent_id: str | None = None
    delegation: Delegation | None = None
    raw: Mapping[str, Json] = NO_JSON


@frozen(kw_only=True)
class Diagnostic:
    """A transport's `log` line (stderr), input that was `skipped`, or a `journal` fault."""

    kind: str = "skipped"
    text: str = ""

    def __str__(self) -> str:
        return self.text
