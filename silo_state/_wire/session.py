"""One session's state as its events are folded, and the taps through which others follow that."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from silo_state._errors import UsageError
from silo_state._events import Chunk, Event
from silo_state._protocol import jsonrpc, local_events, updates
from silo_state._protocol.fields import Object
from silo_state._reducers import reduce, reduce_text, takes_text_whole
from silo_state._state.frozen import FrozenDict, replace
from silo_state._state.ledger import Owner
from silo_state._state.queries import looks_different
from silo_state._state.record import record
from silo_state._state.reports import Diagnostic, Update, WireMessage
from silo_state._state.snapshot import Snapshot

Extension: TypeAlias = Callable[[Any, WireMessage], object]


@record
class LastChunk:
    """The last update, if it was just a chunk."""

    update: Object
    event: Chunk
    owner: Owner  # Whose session id it had.


class Session:
    def __init__(self, extensions: Mapping[str, Extension] | None = None) -> None:
        self.extensions = dict(extensions or {})
        if not all(map(callable, self.extensions.values())):
            raise UsageError("Each of extensions is a function, reduce(state, message).")
        self.state = self._snapshot = Snapshot(extensions=dict.fromkeys(self.extensions))
        # What extensions have raised, until somebody reports it.
        self.faults: list[Exception] = []
        # Each tap is `None` while nobody listens, so that no work is done for it.
        # The recorder takes a line of a journal, or a message of the agent's as it came.
        self.recorder: Callable[[Object | bytes], None] | None = None
        self.updates: list[Update] | None = None
        self.diagnostics: list[Diagnostic] | None = None
        # The wire's list of sessions that have something to publish, once this one has joined it.
        self.changed: dict[Session, None] = {}
        self._keys: Counter[str] = Counter()
        self.last_chunk: LastChunk | None = None
        self._pattern: Object | None = None
        self.frame: updates.Frame | None = None
        self._joined: list[str] = []

    @property
    def id(self) -> str:
        return self.state.session_id or ""

    def apply(self, events: Iterable[Event]) -> None:
        if self.last_chunk:
            if self._joined:
                self._reduce_joined()
            self.last_chunk = self._pattern = self.frame = None
        before = self.state
        for event in events:
            self.state = reduce(self.state, event)
        if self.recorder or self.state is not before:  # It takes a round to write the journal.
            self.changed[self] = None

    def apply_local(self, line: Object) -> None:
        if event := local_events.decode(line):
            if self.recorder:
                self.recorder({"from": "local"} | line)
            self.apply([event])

    def takes_more_text(self) -> bool:
        """Whether text that continues the last chunk may be joined before it is reduced."""
        return self.last_chunk is not None and takes_text_whole(self.state, self.last_chunk.event)

    def continue_text(self, update: Object, owner: Owner) -> bool:
        """Take an update that only continues the last one's text, to be reduced with its like."""
        if self.last_chunk is None or self.last_chunk.owner != owner:
            return False
        if self._pattern is None:
            last = self.last_chunk.update
            if update["sessionUpdate"] != last["sessionUpdate"] or not self.takes_more_text():
                return False
            self._pattern = updates.as_pattern(last)
        text = updates.text_like(update, self._pattern)
        if text:
            self._joined.append(text)
        self.changed[self] = None
        return text is not None

    def continue_text_in(self, line: bytes) -> bool:
        """Like `continue_text`, for a line in the `frame` of the last. It need not be parsed."""
        if self.frame is None or self.updates is not None or self.extensions:
            return False
        text = updates.text_in(line, self.frame)
        if not text:
            return False
        if self.recorder:
            self.recorder(line)
        self._joined.append(text)
        self.changed[self] = None
        return True

    def record(
        self,
        sender: str,
        message: Object,
        request: Object | None = None,
        *,
        key: str | None = None,
    ) -> None:
        """Extensions get just what a journal keeps, so that their state comes back from it."""
        if self.recorder:
            self.recorder({"from": sender, "message": message} | ({"key": key} if key else {}))
        if self.extensions:
            self._extend(jsonrpc.as_value(sender, message, request or message))

    def _extend(self, message: WireMessage) -> None:
        states = self.state.extensions
        for name, extension in self.extensions.items():
            try:
                state: Any = extension(states[name], message)
            except Exception as error:
                self.faults.append(error)
            else:
                if state is not states[name]:
                    states = FrozenDict({**states, name: state})
        if states is not self.state.extensions:
            self.state = replace(self.state, extensions=states)
        self.changed[self] = None

    def report(self, update: Update) -> None:
        if self.updates is not None:
            self.updates.append(update)
            self.changed[self] = None

    def diagnose(self, kind: str, text: str) -> None:
        if self.diagnostics is not None:
            self.diagnostics.append(Diagnostic(kind=kind, text=text))
            self.changed[self] = None

    def peek_key(self, prefix: str) -> str:
        return f"{prefix}-{self._keys[prefix] + 1}"

    def take_key(self, prefix: str) -> str:
        key = self.peek_key(prefix)
        self._keys[prefix] += 1
        return key

    def snapshot(self) -> Snapshot:
        """The state; but the same object as last time if only the bookkeeping has changed."""
        if self._joined:
            self._reduce_joined()
        state, last = self.state, self._snapshot
        if state is not last and looks_different(last, state):
            self._snapshot = state
        return self._snapshot

    def _reduce_joined(self) -> None:
        if self.last_chunk:
            chunk = self.last_chunk.event
            chunk.content = "".join(self._joined)
            self._joined.clear()
            self.state = reduce_text(self.state, chunk)
