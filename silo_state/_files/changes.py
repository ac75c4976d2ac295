"""The files that a session changed."""

import ntpath
import posixpath

from attrs import frozen

from silo_state._files.call_diffs import diffs_of
from silo_state._files.calls import effective_calls
from silo_state._files.comparison import comparison
from silo_state._files.undoing import text_before
from silo_state._state.content import Diff
from silo_state._state.frozen import freezing
from silo_state._state.progress import Turn
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import Value


@frozen(kw_only=True, slots=False, field_transformer=freezing)
class FileChange(Value):
    """This is all that the agent and its workers have reported doing to one file."""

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
            if before is None:
                return None
            text = before
        return text


def changed_files(snapshot: Snapshot, turn: Turn | int | None = None) -> tuple[FileChange, ...]:
    """Return a `FileChange` for each file that the agent or its workers reported changing.

    `turn` narrows it to one of `snapshot.turns`, given as itself or by its index. Calls that
    failed, were refused or are still under way are left out.
    """
    if isinstance(turn, int):
        turn = snapshot.turns[turn]
    elif turn and turn.open:  # It may have ended since the caller took it.
        turn = next((t for t in reversed(snapshot.turns) if t.first_row == turn.first_row), turn)
    edits: dict[str, list[Diff]] = {}
    for call in effective_calls(snapshot, turn):
        for diff in diffs_of(call):
            path = _full_path(diff.path, snapshot.cwd)
            if diff.operation == "move" and diff.old_path:
                edits[path] = edits.pop(_full_path(diff.old_path, snapshot.cwd), [])
            edits.setdefault(path, []).append(diff)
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


def _full_path(path: str, cwd: str | None) -> str:
    """The agent's machine need not be of this one's kind."""
    if not cwd or path.startswith("/") or ntpath.isabs(path):
        return path
    paths = posixpath if cwd.startswith("/") else ntpath
    return str(paths.normpath(paths.join(cwd, path)))


def _net_operation(operations: list[str]) -> str:
    if operations[-1] == "delete":
        return "delete"
    if operations[0] in ("add", "copy"):
        return operations[0]
    return "move" if "move" in operations else "modify"
