"""The bounds that a connection keeps. Those on bytes in transit belong to each transport."""

from attrs import frozen

from silo_state._errors import UsageError
from silo_state._state.value import Value

# Comparing and pickling a value recurse a few frames for each level.
DEEPEST_NESTING = 200
# The protocol's own messages nest about half as deep as this.
_SHALLOWEST_NESTING = 16


@frozen(kw_only=True)
class Limits(Value):
    """These bound how much a connection takes from an agent, and how long it waits for one.

    Making one raises `UsageError` if a limit is out of range or not above zero.
    """

    nesting: int = 100
    """How deep JSON may nest, from 16 to 200. A deeper part becomes `None`."""
    values: int = 1_000_000
    """How many JSON values one message may hold. A message with more is dropped."""
    inbox_bytes: int = 32 * 2**20
    """How much input may wait to be pumped before the transport stops reading."""
    handshake_seconds: float = 60.0
    """How long the agent has to answer `initialize` before it counts as lost."""

    def __attrs_post_init__(self) -> None:
        if not _SHALLOWEST_NESTING <= self.nesting <= DEEPEST_NESTING:
            raise UsageError(f"nesting must be from {_SHALLOWEST_NESTING} to {DEEPEST_NESTING}.")
        if type(self.values) is not int or self.values <= 0:
            raise UsageError("values must be a whole number above zero.")
        if self.inbox_bytes <= 0 or self.handshake_seconds <= 0:
            raise UsageError("inbox_bytes and handshake_seconds must be above zero.")
