"""The files that a session changed: by the agent's reports, and by the app's own writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from silo_state._state.frozen import freezing
from silo_state._state.persistent import Series, to_catalog, to_series
from silo_state._state.progress import FileWrite, Turn
from silo_state._state.rows import FINISHED, Diff, Dispatch, Row, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import Value
from silo_state._state.views.diffs import comparison
from silo_state._state.views.edits import Evidence, diffs_of, full_path
from silo_state._state.views.undo import brings_a_mark, text_before

_LINES_COMPARED = 20


@frozen(kw_only=True, slots=False, field_transformer=freezing)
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
    found = _edits_of(snapshot)
    if turn is not None:
        index = _index_of(turn, snapshot)
        turn = snapshot.turns[index]
        rows = range(len(snapshot.transcript))[turn.first_row : turn.end_row]
        found = [edit for edit in found if edit.row in rows or edit.written_in == index]
    edits: dict[str, list[Diff]] = {}
    for edit in found:
        if edit.diff.operation == "move" and edit.diff.old_path:
            edits[edit.path] = edits.pop(full_path(edit.diff.old_path, snapshot.cwd), [])
        edits.setdefault(edit.path, []).append(edit.diff)
    return tuple(
        FileChange(
            path=path,
            operation=_net_operation([each.operation for each in diffs]),
            added=sum(comparison(each).added for each in diffs),
            removed=sum(comparison(each).removed for each in diffs),
            diffs=tuple(diffs),
        )
        for path, diffs in edits.items()
    )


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


@frozen
class _Edit:
    path: str
    diff: Diff
    row: int  # Its place in the session's own transcript, or -1 if the app wrote it.
    written_in: int | None = None  # The turn, if the app wrote it.


def _edits_of(snapshot: Snapshot) -> list[_Edit]:
    """The app knows the true text, so its write takes the place of the agent's report."""
    evidence = Evidence(snapshot.cwd)
    reports = [
        _Edit(full_path(diff.path, snapshot.cwd), diff, row)
        for row, call in _effective_calls(snapshot)
        for diff in evidence.edits_in(call)
    ]
    reports_on: dict[str, list[int]] = defaultdict(list)
    for number, report in enumerate(reports):
        reports_on[report.path].append(number)
    writes: dict[tuple[str, int | None], list[FileWrite]] = defaultdict(list)
    for write in snapshot.writes:
        writes[full_path(write.path, snapshot.cwd), write.turn].append(write)

    unwritten = dict(enumerate(reports))
    ordered: list[tuple[tuple[int, int], _Edit]] = []
    last_place: dict[str, tuple[int, int]] = {}
    for (path, turn), written in writes.items():
        rows = _rows_of_turn(snapshot, turn)
        candidates = [n for n in reports_on[path] if n in unwritten and reports[n].row in rows]
        # A write that nobody reported comes straight after the one before.
        place = max(last_place.get(path, (0, -1)), (rows.start, -1))
        for write in written:
            told = [number for number in candidates if _tells_of(reports[number].diff, write.diffs)]
            if told:
                place = max(place, (reports[told[0]].row, told[0]))
            for number in told:
                del unwritten[number]
                candidates.remove(number)
            ordered += [(place, _Edit(path, diff, -1, turn)) for diff in write.diffs]
        last_place[path] = place
    ordered += [((report.row, number), report) for number, report in unwritten.items()]
    return [edit for _, edit in sorted(ordered, key=lambda pair: pair[0])]


def _rows_of_turn(snapshot: Snapshot, index: int | None) -> range:
    """With those that came after its end, and before the next turn."""
    turns = snapshot.turns
    following = 0 if index is None else index + 1
    later = (turns[n].first_row for n in range(following, len(turns)) if turns[n].end_row != 0)
    stop = next(later, len(snapshot.transcript))
    if index is None or index >= len(turns):
        return range(stop)
    if turns[index].end_row == 0:  # A replay has left it out, or has not been matched to it.
        return range(len(snapshot.transcript))
    end = turns[index].end_row or len(snapshot.transcript)
    return range(turns[index].first_row, max(stop, end))


def _tells_of(report: Diff, written: Sequence[Diff]) -> bool:
    """A report may be loose, so it is enough that it has a changed line in common with a write."""
    if report.operation not in ("add", "modify"):
        return False
    lines = (line for line in comparison(report).lines if line.startswith(("+", "-")))
    changed = [line for line in lines if line[1:].strip()][:_LINES_COMPARED]
    if not changed or not written:
        return True
    return any(
        line[1:].strip() in ((diff.new_text if line[0] == "+" else diff.old_text) or "")
        for diff in written
        for line in changed
    )


def _effective_calls(snapshot: Snapshot) -> Iterator[tuple[int, ToolCall]]:
    """Each comes with the index of its row or, for a worker's, of the row that began its run."""
    runs = _worker_runs(snapshot)
    # Some agents never finish a call. It stands if its turn came to a proper end.
    ended_well = {
        row.key
        for each in snapshot.turns
        if each.stop_reason == "end_turn" and not each.cancel_requested
        for row in snapshot.transcript[each.first_row : each.end_row]
    }
    asked_about = {each.tool_call.key for each in snapshot.permissions if each.tool_call}
    for index, own_row in enumerate(snapshot.transcript):
        for row in _with_workers([own_row], runs):
            if isinstance(row, ToolCall) and not row.refused:
                is_left_open = row.status not in FINISHED and row.key not in asked_about
                if row.status == "completed" or (is_left_open and row.key in ended_well):
                    yield index, row


def _worker_runs(snapshot: Snapshot) -> dict[Dispatch, Iterable[Row]]:
    """The rows that follow from each dispatch, up to the same worker's next."""
    transcripts = (snapshot.transcript, *snapshot.worker_transcripts.values())
    dispatches = [row for rows in transcripts for row in rows if isinstance(row, Dispatch)]
    runs: dict[Dispatch, Iterable[Row]] = {}
    ends: dict[str, int] = {}
    dispatches.sort(key=_first_row)
    for dispatch in reversed(dispatches):
        worker, start = dispatch.subagent_id, _first_row(dispatch)
        runs[dispatch] = snapshot.transcript_of(worker)[start : ends.get(worker)]
        ends[worker] = start
    return runs


def _first_row(dispatch: Dispatch) -> int:
    return dispatch.first_row if dispatch.resumed else 0


def _with_workers(rows: Iterable[Row], runs: dict[Dispatch, Iterable[Row]]) -> Iterator[Row]:
    """It keeps a stack of its own, since workers may nest to any depth."""
    stack = [iter(rows)]
    while stack:
        row = next(stack[-1], None)
        if row is None:
            stack.pop()
        elif isinstance(row, Dispatch):
            stack.append(iter(runs.pop(row, ())))
        else:
            yield row


def files_may_differ(before: Snapshot, after: Snapshot) -> bool:
    """If not, both have the same `changed_files`, for the session and for each turn."""
    if before.permissions is not after.permissions or before.writes is not after.writes:
        return True
    if before.cwd != after.cwd or _turns_differ(to_series(before.turns), to_series(after.turns)):
        return True
    old, new = to_catalog(before.worker_transcripts), to_catalog(after.worker_transcripts)
    return any(
        _edits_differ(rows_of(before, worker), rows_of(after, worker))
        for worker in (None, *new.changed_since(old))
    )


def _turns_differ(before: Series[Turn], after: Series[Turn]) -> bool:
    return len(after) != len(before) or any(
        old is None or _outline(old) != _outline(new) for _, old, new in after.changed_since(before)
    )


def _outline(turn: Turn) -> tuple[object, ...]:
    return turn.first_row, turn.end_row, turn.stop_reason, turn.cancel_requested


def _edits_differ(before: Series[Row], after: Series[Row]) -> bool:
    if len(after) < len(before) or after.origin != before.origin:
        return True
    return any(_matters(old) or _matters(new) for _, old, new in after.changed_since(before))


def _matters(row: Row | None) -> bool:
    if isinstance(row, ToolCall):
        is_under_way = row.running and row.status != "completed"
        return not is_under_way and bool(diffs_of(row))
    return isinstance(row, Dispatch)
