"""A session's edits in order: those that the agent reported, and those that the app wrote."""

from collections import defaultdict
from collections.abc import Sequence

from attrs import frozen

from silo_state._files.calls import effective_calls
from silo_state._files.comparison import comparison
from silo_state._files.evidence import Evidence, full_path
from silo_state._state.content import Diff
from silo_state._state.progress import FileWrite
from silo_state._state.snapshot import Snapshot

_LINES_COMPARED = 20


@frozen
class Edit:
    path: str
    diff: Diff
    row: int  # Its place in the session's own transcript, or -1 if the app wrote it.
    written_in: int | None = None  # The turn, if the app wrote it.


def edits_of(snapshot: Snapshot) -> list[Edit]:
    """The app knows the true text, so its write takes the place of the agent's report."""
    evidence = Evidence(snapshot.cwd)
    reports = [
        Edit(full_path(diff.path, snapshot.cwd), diff, row)
        for row, call in effective_calls(snapshot)
        for diff in evidence.edits_in(call)
    ]
    reports_on: dict[str, list[int]] = defaultdict(list)
    for number, report in enumerate(reports):
        reports_on[report.path].append(number)
    writes: dict[tuple[str, int | None], list[FileWrite]] = defaultdict(list)
    for write in snapshot.writes:
        writes[full_path(write.path, snapshot.cwd), write.turn].append(write)

    unwritten = dict(enumerate(reports))
    ordered: list[tuple[tuple[int, int], Edit]] = []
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
            ordered += [(place, Edit(path, diff, -1, turn)) for diff in write.diffs]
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
    return range(
        turns[index].first_row, max(stop, turns[index].end_row or len(snapshot.transcript))
    )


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
