"""One session's state as it is folded, and the taps through which others follow the fold."""

from collections import Counter
from collections.abc import Callable, Iterable

from silo_state._events import Event
from silo_state._protocol import local
from silo_state._protocol.fields import Object
from silo_state._reducers import reduce
from silo_state._state.reports import Diagnostic, Update
from silo_state._state.snapshot import Snapshot


class Conversation:
    def __init__(self) -> None:
        self.state = self._snapshot = Snapshot()
        # Each tap is `None` while nobody listens, so that no work is done for it.
        self.recorder: Callable[[Object], None] | None = None
        self.updates: list[Update] | None = None
        self.diagnostics: list[Diagnostic] | None = None
        self._keys: Counter[str] = Counter()
        self._has_grown = False

    def apply(self, events: Iterable[Event]) -> None:
        for event in events:
            self.state = reduce(self.state, event)

    def apply_text(self, chunk: Event) -> None:
        """Apply text that is not blank, after which `snapshot` need not look for a difference."""
        self.state = reduce(self.state, chunk)
        self._has_grown = True

    def apply_local(self, line: Object) -> None:
        if event := local.decode(line):
            if self.recorder:
                self.recorder({"from": "local"} | line)
            self.apply([event])

    def record(self, sender: str, message: Object, **more: object) -> None:
        if self.recorder:
            self.recorder({"from": sender, "message": message} | more)

    def diagnose(self, kind: str, text: str) -> None:
        if self.diagnostics is not None:
            self.diagnostics.append(Diagnostic(kind=kind, text=text))

    def peek_key(self, prefix: str) -> str:
        return f"{prefix}-{self._keys[prefix] + 1}"

    def take_key(self, prefix: str) -> str:
        key = self.peek_key(prefix)
        self._keys[prefix] += 1
        return key

    def snapshot(self) -> Snapshot:
        """The state; but the same object as last time if only the bookkeeping has changed."""
        state = self.state
        if self._has_grown or (state is not self._snapshot and _differs(state, self._snapshot)):
            self._snapshot, self._has_grown = state, False
        return self._snapshot


def _differs(new: Snapshot, old: Snapshot) -> bool:
    if new.transcript is not old.transcript and new.transcript != old.transcript:
        return True
    return new != old or new._ledger.replays != old._ledger.replays
