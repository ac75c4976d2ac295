"""The files that were changed: the app's writes, and the count that is kept up as edits arrive.

A call that comes after all others on its files is counted on top of them. Otherwise those files
are counted again, and if the history itself has changed, all are.
"""

from collections.abc import Iterator
from typing import Any, TypeGuard

from silo_state._state.events import FileWritten
from silo_state._state.ledger import Edit, FileLedger, FilesLedger, Place, Revision, WorkerId
from silo_state._state.persistent import to_series
from silo_state._state.progress import FileWrite, Turn
from silo_state._state.queries import ancestry
from silo_state._state.reading import use_of
from silo_state._state.reducers.rows import call_at
from silo_state._state.rows import FINISHED, Diff, Dispatch, Row, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace
from silo_state._state.views import edits
from silo_state._state.views.edits import diffs_of, full_path

_UNTOUCHED = FileLedger()
_Address = tuple[WorkerId, int]


class _OutOfOrderError(Exception):
    """What was counted no longer stands."""


def file_written(state: Snapshot, event: FileWritten) -> Snapshot:
    """Writes outlast a replay, which does not repeat them."""
    write = FileWrite(path=event.path, diffs=event.diffs, turn=_turn_of(state, event.worker))
    return replace(state, writes=to_series(state.writes).plus(write))


def _turn_of(state: Snapshot, worker: WorkerId) -> int | None:
    """A worker's edits belong to the turn that started or resumed it."""
    if worker is not None:
        *_, topmost = ancestry(state, worker)
        rows = rows_of(state, None)
        for index in reversed(range(len(rows))):
            if isinstance(row := rows[index], Dispatch) and row.subagent_id == topmost:
                return next((t._index for t in reversed(state.turns) if t.first_row <= index), None)
    if state._ledger.turns:  # Any others wait behind the first.
        return state._ledger.turns[0].index
    return len(state.turns) - 1 if state.turns else None


def kept_up(before: Snapshot, state: Snapshot) -> Snapshot:
    """Bring the count up to date with whatever an event has changed."""
    files = before._files
    try:
        files = files and _followed(files, before, state)
    except _OutOfOrderError:
        files = None
    if files is None and not (state._ledger.opening and state.writes):  # A replay moves turns.
        files = counted(state)
    if files is state._files:
        return state
    kept: dict[str, Any] = {"_files": files}  # The constructor does not take it.
    return replace(state, **kept)


def counted(state: Snapshot) -> FilesLedger:
    files, calls = FilesLedger(), []
    for worker in (None, *state.worker_transcripts):
        for index, row in enumerate(rows_of(state, worker)):
            if isinstance(row, Dispatch):
                files = _with_run(files, row, worker, index)
            elif _paths_of(state, worker, index):
                calls.append((worker, index))
    placed = [(place, call[0]) for call in calls if (place := _place_of(files, *call))]
    for place, worker in sorted(placed):
        files = _with_call(files, state, place, worker, _paths_of(state, worker, place[-1]))
    return _with_writes(files, state, 0)


def _followed(files: FilesLedger, before: Snapshot, state: Snapshot) -> FilesLedger:
    if state.cwd != before.cwd:
        raise _OutOfOrderError
    workers: list[WorkerId] = [] if state.transcript is before.transcript else [None]
    if state._worker_transcripts is not before._worker_transcripts:
        workers += state._worker_transcripts.changed_since(before._worker_transcripts)
    due: list[_Address] = []
    for worker in workers:
        was, now = rows_of(before, worker), rows_of(state, worker)
        if not now.continues(was):
            raise _OutOfOrderError
        for index, old, new in now.changed_since(was):
            if type(new) is ToolCall and new.running and getattr(old, "running", not old):
                continue  # It has not counted, and does not yet.
            if type(new) is Dispatch or type(old) is Dispatch:
                files = _after_dispatch(files, state, (worker, index), old, new)
            if _is_about_files(new) or _is_about_files(old):
                due.append((worker, index))
    # Outside a replay, a turn begins or ends only with a change to the ledger.
    may_have_moved = state._ledger is not before._ledger or bool(before._history.replayed_turns)
    if may_have_moved or state.permissions is not before.permissions:
        due += ((None, index) for index in _left_open(before, state))
    for worker, index in due:
        files = _after_call(files, state, worker, index)
    if state.writes is not before.writes:
        files = _with_writes(files, state, len(before.writes))
    return files


def _left_open(before: Snapshot, state: Snapshot) -> Iterator[int]:
    """The unfinished calls whose turn has ended or moved, or whose request has come or gone."""
    rows: list[int | None] = []
    if len(state.turns) < len(before.turns):
        raise _OutOfOrderError
    for _, old, new in to_series(state.turns).changed_since(to_series(before.turns)):
        if old and _outline(old) == _outline(new):
            continue
        is_live = new.open if old is None else old.open and old.first_row == new.first_row
        if state.writes and not is_live:
            raise _OutOfOrderError
        for turn in (old, new):
            if turn and _ended_well(turn):
                rows += range(len(state.transcript))[turn.first_row : turn.end_row]
    if state.permissions is not before.permissions:
        asked = (each.tool_call for each in before.permissions + state.permissions)
        rows += (rows_of(state, None).find(call.tool_call_id) for call in asked if call)
    for index in rows:
        if index is not None and getattr(state.transcript[index], "status", None) not in FINISHED:
            yield index


def _outline(turn: Turn) -> tuple[int, int | None, bool]:
    return turn.first_row, turn.end_row, _ended_well(turn)


def _ended_well(turn: Turn) -> bool:
    return turn.stop_reason == "end_turn" and not turn.cancel_requested


def _is_about_files(row: Row | None) -> TypeGuard[ToolCall]:
    if not isinstance(row, ToolCall) or row.refused:
        return False
    use = use_of(row)
    return not use.failed and (bool(use.diffs) or row.kind in ("read", "edit", "delete"))


def _paths_of(state: Snapshot, worker: WorkerId, index: int) -> tuple[str, ...]:
    """The files that a row read or edited, if it is a call that took effect."""
    call = rows_of(state, worker)[index]
    if not _is_about_files(call):
        return ()
    if call.status != "completed" and (worker or not _stands_unfinished(state, call, index)):
        return ()
    paths = edits.read_by(call)
    for diff in diffs_of(call):
        paths.append(diff.path)
        if diff.operation == "move" and diff.old_path:
            paths.append(diff.old_path)
    return tuple(dict.fromkeys(full_path(path, state.cwd) for path in paths)) if paths else ()


def _stands_unfinished(state: Snapshot, call: ToolCall, index: int) -> bool:
    """Some agents never finish a call. It stands if its turn came to a proper end."""
    if call.status in FINISHED:
        return False
    rows, later = range(len(state.transcript)), None
    for turn in reversed(state.turns):
        if _ended_well(turn) and index in rows[turn.first_row : turn.end_row]:
            asked = (each.tool_call for each in state.permissions)
            return not any(each and each.key == call.key for each in asked)
        if later and turn.end_row and turn.end_row <= min(index, later.first_row):
            break  # It was over before the next began, and before this call.
        later = turn
    return False


def _run_of(row: Row | None) -> tuple[str, int] | None:
    if not isinstance(row, Dispatch):
        return None
    return row.subagent_id, row.first_row if row.resumed else 0


def _with_run(files: FilesLedger, row: Dispatch, parent: WorkerId, index: int) -> FilesLedger:
    run = row.first_row if row.resumed else 0, parent or "", index
    runs = tuple(sorted((*(files.runs.get(row.subagent_id) or ()), run)))
    return replace(files, runs=files.runs.with_item(row.subagent_id, runs))


def _after_dispatch(
    files: FilesLedger, state: Snapshot, address: _Address, old: Row | None, new: Row
) -> FilesLedger:
    if (run := _run_of(new)) == _run_of(old):
        return files
    if isinstance(old, Dispatch) or not isinstance(new, Dispatch) or run is None:
        raise _OutOfOrderError
    if any(isinstance(row, ToolCall | Dispatch) for row in state.transcript_of(run[0])[run[1] :]):
        raise _OutOfOrderError
    return _with_run(files, new, *address)


def _place_of(files: FilesLedger, worker: WorkerId, index: int) -> Place | None:
    """A worker's rows come where their run began. It is `None` if no dispatch leads to the row."""
    place, passed = [index], set()
    while worker is not None:
        runs = [run for run in files.runs.get(worker) or () if run[0] <= place[-1]]
        if not runs or runs[-1] in passed:
            return None
        passed.add(runs[-1])
        _, parent, row = runs[-1]
        worker = parent or None
        place.append(row)
    return tuple(reversed(place))


def _after_call(files: FilesLedger, state: Snapshot, worker: WorkerId, index: int) -> FilesLedger:
    were, paths = files.paths_of_calls.get((worker, index)) or (), _paths_of(state, worker, index)
    if not (were or paths) or not (place := _place_of(files, worker, index)):
        return files
    if files.moved and not set(files.moved).isdisjoint(were):
        raise _OutOfOrderError
    later: list[tuple[Place, WorkerId, str]] = []
    rewritten: list[tuple[str, int]] = []
    for path in dict.fromkeys(were + paths):
        file = files.by_path.get(path, _UNTOUCHED)
        if not file.calls or file.calls[-1][0] < place:
            continue
        if path in files.moved:
            raise _OutOfOrderError
        start = file.before_last_call
        if start is None or (start.calls and start.calls[-1][0] >= place):
            start = _UNTOUCHED
            rewritten += [(path, write) for write, _, _ in file.writes]
        later += [(*call, path) for call in file.calls[len(start.calls) :] if call[0] != place]
        files = _with_file(files, path, start)
    known = files.paths_of_calls.with_item((worker, index), paths)
    moved = files.moved
    files = replace(files, paths_of_calls=known)
    for at, who, path in (each for each in later if each[0] < place):
        files = _with_call(files, state, at, who, (path,))
    files = _with_call(files, state, place, worker, paths)
    for at, who, path in (each for each in later if each[0] > place):
        files = _with_call(files, state, at, who, (path,))
    if later and files.moved != moved:
        raise _OutOfOrderError
    for path, write in rewritten:
        files = _with_file(files, path, _with_write(files.by_path[path], state, write))
    return files


def _with_file(files: FilesLedger, path: str, file: FileLedger) -> FilesLedger:
    old = files.by_path.get(path, _UNTOUCHED)
    revision = (
        files.revision if old.edits is file.edits and old.writes is file.writes else Revision()
    )
    return replace(files, by_path=files.by_path.with_item(path, file), revision=revision)


def _with_call(
    files: FilesLedger, state: Snapshot, place: Place, worker: WorkerId, paths: tuple[str, ...]
) -> FilesLedger:
    """Count what a call did to these files, on top of the calls before it."""
    if not paths:
        return files
    address = worker, place[-1]
    call, touched, moved = call_at(state, *address), {}, files.moved
    read = {full_path(path, state.cwd) for path in edits.read_by(call)}
    for path in paths:
        file = files.by_path.get(path, _UNTOUCHED)
        touched[path] = replace(
            file,
            calls=file.calls.plus((place, worker)),
            seen=address if path in read else file.seen,
            before_last_call=replace(file, before_last_call=None),
        )
    for number, diff in enumerate(diffs_of(call)):
        if (path := full_path(diff.path, state.cwd)) not in touched:
            continue
        edit, seen = Edit(worker=worker, place=place, number=number), touched[path].seen
        if diff.operation == "move" and diff.old_path:
            source = full_path(diff.old_path, state.cwd)
            edit, moved = replace(edit, moved_from=source), (*moved, source, path)
            seen = touched[source].seen if source != path else None
            touched[source] = replace(touched[source], seen=None)
        touched[path] = _with_edit(touched[path], state, edit, diff, _text_seen(state, seen))
    for path, file in touched.items():
        files = _with_file(files, path, file)
    known = files.paths_of_calls
    return replace(
        files, moved=moved, paths_of_calls=known.with_item(address, known.get(address) or paths)
    )


def _text_seen(state: Snapshot, seen: str | Edit | _Address | None) -> str | None:
    if isinstance(seen, Edit):
        return diffs_of(call_at(state, seen.worker, seen.place[-1]))[seen.number].new_text or ""
    return edits.text_read(call_at(state, *seen)) if isinstance(seen, tuple) else seen


def _with_edit(
    file: FileLedger, state: Snapshot, edit: Edit, diff: Diff, text: str | None
) -> FileLedger:
    call = call_at(state, edit.worker, edit.place[-1])
    edit = edits.with_evidence(edit, diff, call, text)
    whole = edits.completed(edit, diff, call)
    added, removed = edits.lines_changed(whole)
    writes = (write for write, _, _ in file.writes if _is_told(state, write, edit, whole))
    edit = replace(edit, added=added, removed=removed, write=next(writes, None))
    seen: str | Edit | None = edit
    if diff.operation == "delete":
        seen = None
    elif (old := diff.old_text) and text and old != text and old in text:
        seen = text.replace(old, diff.new_text or "")
    file = replace(file, edits=file.edits.plus(edit), seen=seen)
    return _plus(file, 1, added, removed) if edit.write is None else file


def _plus(file: FileLedger, count: int, added: int, removed: int) -> FileLedger:
    return replace(
        file, count=file.count + count, added=file.added + added, removed=file.removed + removed
    )


def _with_writes(files: FilesLedger, state: Snapshot, start: int) -> FilesLedger:
    for number, write in enumerate(state.writes[start:], start):
        path = full_path(write.path, state.cwd)
        file = _with_write(files.by_path.get(path, _UNTOUCHED), state, number)
        files = _with_file(files, path, file)
    return files


def _with_write(file: FileLedger, state: Snapshot, number: int) -> FileLedger:
    """The app knows the true text, so its write takes the place of the agent's report."""
    write = state.writes[number]
    rows = rows_of_turn(state, write.turn)
    for index in reversed(range(len(file.edits))):
        edit = file.edits[index]
        if edit.place[0] < rows.start:
            break
        if edit.write is None and _is_told(state, number, edit, diff_of(state, edit)):
            file = replace(file, edits=file.edits.with_item(index, replace(edit, write=number)))
            file = _plus(file, -1, -edit.added, -edit.removed)
    counts = [edits.lines_changed(diff) for diff in write.diffs]
    added, removed = sum(each[0] for each in counts), sum(each[1] for each in counts)
    file = replace(file, writes=file.writes.plus((number, added, removed)), before_last_call=None)
    return _plus(file, len(counts), added, removed)


def _is_told(state: Snapshot, number: int, edit: Edit, diff: Diff) -> bool:
    write = state.writes[number]
    return edit.place[0] in rows_of_turn(state, write.turn) and edits.tells_of(diff, write.diffs)


def diff_of(state: Snapshot, edit: Edit) -> Diff:
    call = call_at(state, edit.worker, edit.place[-1])
    return edits.completed(edit, diffs_of(call)[edit.number], call)


def rows_of_turn(state: Snapshot, index: int | None) -> range:
    """With those that came after its end, and before the next turn."""
    turns = state.turns
    following = 0 if index is None else index + 1
    later = (turns[n].first_row for n in range(following, len(turns)) if turns[n].end_row != 0)
    stop = next(later, len(state.transcript))
    if index is None or index >= len(turns):
        return range(stop)
    if turns[index].end_row == 0:  # A replay has left it out, or has not been matched to it.
        return range(len(state.transcript))
    end = turns[index].end_row or len(state.transcript)
    return range(turns[index].first_row, max(stop, end))
