"""One session's state as its events are folded, and the taps through which others follow that."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from silo_state._acp import jsonrpc, local_events, updates
from silo_state._acp.fields import Fields, Object, given
from silo_state._acp.updates import text_continuing
from silo_state._state.errors import UsageError
from silo_state._state.events import Chunk, Event
from silo_state._state.frozen import FrozenDict, encodable
from silo_state._state.ledger import Ledger, WorkerId
from silo_state._state.queries import looks_different
from silo_state._state.reducers import reduce, takes_text_whole
from silo_state._state.reports import Diagnostic, Update, WireMessage
from silo_state._state.secrets import Secrets
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import replace


class TextRun:
    """It begins with an update that was decoded to `chunk`, and has been reduced."""

    def __init__(self, update: Object, worker: WorkerId, chunk: Chunk) -> None:
        self.pieces: list[str] = []
        self._update, self._worker, self._chunk = update, worker, chunk
        self._has_joined = False

    def join(self, state: Snapshot, update: Object, worker: WorkerId) -> bool:
        text = text_continuing(self._update, update) if worker == self._worker else None
        if text is None or not (self._has_joined or takes_text_whole(state, self._chunk)):
            return False
        self._has_joined = True
        self.pieces.append(text)
        return True

    def reduced(self, state: Snapshot) -> Snapshot:
        """With the text that has been joined since the last time."""
        text, self.pieces = "".join(self.pieces), []
        return reduce(state, replace(self._chunk, content=text)) if text else state


class Recorder(Protocol):
    def __call__(self, line: Object, text: str | None = None, /) -> None:
        """`text` is the JSON that an agent's message came as, if the line holds just that."""


Extension: TypeAlias = Callable[[Any, WireMessage], object]

_MOST_FAULTS_IN_A_LINE = 5


class Session:
    def __init__(
        self, extensions: Mapping[str, Extension] | None = None, secrets: Secrets | None = None
    ) -> None:
        self.extensions = dict(extensions or {})
        if not all(map(callable, self.extensions.values())):
            raise UsageError("Each of extensions is a function, reduce(state, message).")
        ledger = Ledger(secrets=secrets)
        self.state = Snapshot(extensions=dict.fromkeys(self.extensions), _ledger=ledger)
        self._snapshot = self.state
        # What extensions have raised, until somebody reports it.
        self.faults: list[Exception] = []
        # Each tap is `None` while nobody listens, so that no work is done for it.
        self.recorder: Recorder | None = None
        self.updates: list[Update] | None = None
        self.diagnostics: list[Diagnostic] | None = None
        # The wire's list of sessions that have something to publish, once this one has joined it.
        self.changed: dict[Session, None] = {}
        # Likewise the wire's count of each session's faults in the line that it is reading.
        self.faults_in_line: Counter[Session] = Counter()
        # By worker, the run of it that the app has cancelled.
        self.cancelled_runs: dict[str, str | None] = {}
        # Its journal says that the agent, in an earlier run, read files through the file host.
        self.has_read_files_before = False
        # How many keys have been given out, by prefix.
        self.keys: Counter[str] = Counter()
        self._run: TextRun | None = None

    @property
    def id(self) -> str:
        return self.state.session_id or ""

    def apply(self, events: Iterable[Event]) -> None:
        if self._run and self._run.pieces:
            self.state = self._run.reduced(self.state)
        self._run = None
        before = self.state
        for event in events:
            self.state = reduce(self.state, event)
        if self.recorder or self.state is not before:  # It takes a round to write the journal.
            self.changed[self] = None

    def note(self, event: str, **details: object) -> None:
        """Apply one of `local_events`, by the name and the keys that its line has."""
        self.apply_local({"event": event} | given(**details))

    def apply_local(self, line: Object) -> None:
        if event := local_events.decode(line):
            if self.recorder:
                self.recorder({"from": "local"} | line)
            self.apply([event])

    def apply_update(self, update: Object, worker: WorkerId, version: int) -> Sequence[Event]:
        """Return the events that it was decoded to, unless it only continued the last chunk."""
        if self._run and self._run.join(self.state, update, worker):
            self.changed[self] = None
            return ()
        fields = Fields(update, [])
        happened = updates.decode(fields, worker, version)
        self.apply(happened)
        if fields.problems:
            for problem in dict.fromkeys(fields.problems):
                self.diagnose_input(f"In {encodable(update['sessionUpdate'])}: {problem}")
        elif len(happened) == 1 and type(chunk := happened[0]) is Chunk:
            self._run = TextRun(update, worker, chunk)
        return happened

    def record(
        self,
        sender: str,
        message: Object,
        request: Object | None = None,
        *,
        key: str | None = None,
        text: str | None = None,
    ) -> None:
        """Extensions get just what a journal keeps, so that their state comes back from it."""
        if self.recorder:
            line = {"from": sender, "message": message}
            self.recorder(line | {"key": key} if key else line, text)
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

    def diagnose_input(self, problem: str) -> None:
        """One line can hold a million faults, so only its first few are told."""
        self.faults_in_line[self] += 1
        if self.faults_in_line[self] <= _MOST_FAULTS_IN_A_LINE:
            self.diagnose("skipped", problem)
        elif self.faults_in_line[self] == _MOST_FAULTS_IN_A_LINE + 1:
            self.diagnose("skipped", "The same line has more faults, which are not reported.")

    def peek_key(self, prefix: str) -> str:
        return f"{prefix}-{self.keys[prefix] + 1}"

    def take_key(self, prefix: str) -> str:
        key = self.peek_key(prefix)
        self.keys[prefix] += 1
        return key

    def snapshot(self) -> Snapshot:
        """The state; but the same object as last time if only the bookkeeping has changed."""
        if self._run and self._run.pieces:
            self.state = self._run.reduced(self.state)
        state, last = self.state, self._snapshot
        if state is not last and looks_different(last, state):
            self._snapshot = state
        return self._snapshot
