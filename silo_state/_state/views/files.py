"""The files that a session changed: by the agent's reports, and by the app's own writes."""

from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter
from weakref import WeakKeyDictionary

from attrs import frozen

from silo_state._state.frozen import freezing
from silo_state._state.ledger import Edit, FileLedger, FilesLedger, Place, Revision
from silo_state._state.progress import Turn
from silo_state._state.reducers.files import counted, rows_of_turn
from silo_state._state.reducers.rows import call_at
from silo_state._state.rows import Diff
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import Value
from silo_state._state.views.edits import completed, diffs_of
from silo_state._state.views.undo import brings_a_mark, text_before


@frozen(kw_only=True, field_transformer=freezing)
class FileChange(Value):
    """This is all that the agent and its workers are known to have done to one file."""

    path: str = ""
    """The file's path on the agent's machine. For a file that was moved, it is the new one."""
    operation: str = "modify"
    """What the edits come to: `add`, `modify`, `delete`, `move` or `copy`."""
    added: int = 0
    """How many lines its diffs add, in sum."""
    removed: int = 0
    """How many lines its diffs remove, in sum."""
    diffs: tuple[Diff, ...] = ()
    """Its edits, oldest first. A `patch` here covers this file alone."""

    def undo(self, text: str) -> str | None:
        """Return what `text`, the file's present text, was before these edits.

        It is `None` if that cannot be told for certain. A file that does not exist counts as
        `""`, both here and in the result. No file is touched.
        """
        for diff in reversed(self.diffs):
            before = text_before(diff, text)
            if before is None or brings_a_mark(before, text):
                return None
            text = before
        return text


def changed_files(snapshot: Snapshot, turn: Turn | int | None = None) -> tuple[FileChange, ...]:
    """Return a `FileChange` for each file that the agent reported changing, or had the app write.

    `turn` narrows it to one of `snapshot.turns`, given as itself or by its index. Calls that
    failed, were refused or are still under way are left out, but not what the app wrote for them.
    """
    if turn == -1 and not snapshot.turns:
        return ()
    files, span = files_of(snapshot), None
    if turn is not None:
        index = _index_of(turn, snapshot)
        span = index, snapshot.turns[index].first_row, snapshot.turns[index].end_row
    answers = _answers.setdefault(files.revision, {})
    if span not in answers:
        answers[span] = tuple(file_changes(snapshot, listed(snapshot, files, span)))
    return answers[span]


@frozen(eq=False)
class _Step:
    """An edit that the agent reported, or the index of a write."""

    order: tuple[Place, int, int]
    path: str
    source: Edit | int
    added: int
    removed: int


_Span = tuple[int, int, int | None]  # A turn's index, first row and end row.
Listing = tuple[str, list[_Step]]
# What a ledger comes to never changes, so each is worked out once.
_answers: WeakKeyDictionary[Revision, dict[_Span | None, tuple[FileChange, ...]]] = (
    WeakKeyDictionary()
)
_steps: WeakKeyDictionary[FileLedger, list[_Step]] = WeakKeyDictionary()
_diffs: WeakKeyDictionary[Edit, Diff] = WeakKeyDictionary()
_changes: WeakKeyDictionary[_Step, tuple[list[_Step], FileChange]] = WeakKeyDictionary()


def files_of(snapshot: Snapshot) -> FilesLedger:
    return snapshot._files or counted(snapshot)


def totals(snapshot: Snapshot, files: FilesLedger) -> tuple[int, int, int]:
    """How many files were changed, and lines added and removed. No row is read."""
    moved = dict.fromkeys(files.moved)
    after_moves = _by_file(snapshot, files, moved, None)
    plain = [file for path, file in files.by_path.items() if file.count and path not in moved]
    parts: list[FileLedger | _Step] = [*plain, *(s for _, steps in after_moves for s in steps)]
    added, removed = sum(each.added for each in parts), sum(each.removed for each in parts)
    return len(plain) + len(after_moves), added, removed


def listed(snapshot: Snapshot, files: FilesLedger, span: _Span | None = None) -> list[Listing]:
    """The files in order, without reading their diffs."""
    return _by_file(snapshot, files, files.by_path, span)


def _by_file(
    snapshot: Snapshot, files: FilesLedger, paths: Iterable[str], span: _Span | None
) -> list[Listing]:
    moved, found = set(files.moved), []
    among_moves: list[_Step] = []
    for path in paths:
        file = files.by_path[path]
        if span and not file.writes and not (file.edits and file.edits[-1].place[0] >= span[1]):
            continue
        steps = _steps_of(snapshot, path, file)
        if span:
            steps = [step for step in steps if _is_in(span, step, snapshot)]
        if path in moved:
            among_moves += steps
        elif steps:
            found.append((steps[0].order, path, steps))
    entries: dict[str, tuple[tuple[Place, int, int], list[_Step]]] = {}
    for step in sorted(among_moves, key=attrgetter("order")):
        if isinstance(step.source, Edit) and step.source.moved_from:
            _, earlier = entries.pop(step.source.moved_from, (None, []))
            entries[step.path] = entries.get(step.path, (step.order,))[0], earlier
        entries.setdefault(step.path, (step.order, []))[1].append(step)
    found += [(order, path, steps) for path, (order, steps) in entries.items()]
    return [(path, steps) for _, path, steps in sorted(found)]


def _is_in(span: _Span, step: _Step, snapshot: Snapshot) -> bool:
    index, first_row, end_row = span
    if isinstance(step.source, int):
        return snapshot.writes[step.source].turn == index
    return step.source.place[0] in range(len(snapshot.transcript))[first_row:end_row]


def _steps_of(snapshot: Snapshot, path: str, file: FileLedger) -> list[_Step]:
    if (steps := _steps.get(file)) is not None:
        return steps
    steps = []
    told: dict[int, tuple[Place, int]] = {}
    for edit in file.edits:
        if edit.write is None:
            steps.append(_Step((edit.place, edit.number, -1), path, edit, edit.added, edit.removed))
        else:
            told.setdefault(edit.write, (edit.place, edit.number))
    # A write that nobody reported comes straight after the one before.
    place: tuple[Place, int] = (0,), -1
    for number, added, removed in file.writes:
        write = snapshot.writes[number]
        place = max(
            place, ((rows_of_turn(snapshot, write.turn).start,), -1), told.get(number, place)
        )
        if write.diffs:
            steps.append(_Step((*place, number), path, number, added, removed))
    steps = _steps[file] = sorted(steps, key=attrgetter("order"))
    return steps


def file_changes(snapshot: Snapshot, listings: Iterable[Listing]) -> Iterator[FileChange]:
    reported = cache(lambda worker, row: diffs_of(call_at(snapshot, worker, row)))

    def diffs_in(source: Edit | int) -> tuple[Diff, ...]:
        if isinstance(source, int):
            return snapshot.writes[source].diffs
        if source not in _diffs:
            row = source.worker, source.place[-1]
            _diffs[source] = completed(
                source, reported(*row)[source.number], call_at(snapshot, *row)
            )
        return (_diffs[source],)

    for path, steps in listings:
        # By the last step, which is held apart so that the entry does not keep its own key alive.
        earlier, change = _changes.get(steps[-1], (None, None))
        if change is None or earlier != steps[:-1]:
            diffs = tuple(diff for step in steps for diff in diffs_in(step.source))
            change = FileChange(
                path=path,
                operation=_net_operation([each.operation for each in diffs]),
                added=sum(step.added for step in steps),
                removed=sum(step.removed for step in steps),
                diffs=diffs,
            )
            _changes[steps[-1]] = steps[:-1], change
        yield change


def _index_of(turn: Turn | int, snapshot: Snapshot) -> int:
    """A turn may have ended, or have moved in a replay, since the caller took it."""
    turns = snapshot.turns
    if isinstance(turn, int):
        return range(len(turns))[turn]
    same = [n for n, each in enumerate(turns) if each is turn]
    alike = [n for n, each in enumerate(turns) if each.first_row == turn.first_row]
    index = turn._index
    return (same or ([index] if index else alike) or [0])[-1]


def _net_operation(operations: list[str]) -> str:
    if operations[-1] == "delete":
        return "delete"
    if operations[0] in ("add", "copy"):
        return operations[0]
    return "move" if "move" in operations else "modify"
