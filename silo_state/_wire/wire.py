"""What the parts of a router share: the sessions, the protocol version and the faults found."""

from typing import Protocol

from silo_state._protocol.fields import Fields, Object
from silo_state._protocol.jsonrpc import RequestId
from silo_state._protocol.parsing import excerpt, serialise
from silo_state._state.agent import AgentInfo
from silo_state._state.failure import Failure
from silo_state._wire.conversation import Conversation
from silo_state._wire.directory import Directory


class Host(Protocol):
    """The live connection behind a router. A router that only watches has none."""

    def send(self, message: Object) -> None: ...

    def answered(self, request_id: RequestId, result: object, error: Failure | None) -> None: ...


class Wire:
    def __init__(self, host: Host | None, follower: Conversation | None) -> None:
        self.host = host
        self.directory = Directory(follower)
        self.version = 1
        self.agent: AgentInfo | None = None
        self.problems: list[str] = []

    def params_of(self, message: Object) -> Fields:
        return Fields(message, self.problems).child("params")

    def skip(self, what: str, message: object) -> None:
        self.problems.append(f"Skipped {what}: {excerpt(serialise(message).decode())}")

    def diagnose(self, kind: str, text: str) -> None:
        for conversation in self.directory.conversations:
            conversation.diagnose(kind, text)

    def report_problems(self) -> None:
        for problem in dict.fromkeys(self.problems):
            self.diagnose("skipped", problem)
        self.problems.clear()
