"""The files that a session changed."""

from attrs import frozen

from silo_state._files.comparison import comparison
from silo_state._files.evidence import full_path
from silo_state._files.history import edits_of
from silo_state._files.undoing import brings_a_mark, text_before
from silo_state._state.content import Diff
from silo_state._state.frozen import freezing
from silo_state._state.progress import Turn
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import Value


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
    found = edits_of(snapshot)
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
    index = turn._index  # noqa: SLF001 - it is 0 in a turn that was stored
    return (same or ([index] if index else alike) or [0])[-1]


def _net_operation(operations: list[str]) -> str:
    if operations[-1] == "delete":
        return "delete"
    if operations[0] in ("add", "copy"):
        return operations[0]
    return "move" if "move" in operations else "modify"
