"""A transcript as a Qt list model. It keeps its own rows, so they move only as it signals."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

from qtpy.QtCore import (
    QAbstractListModel,
    QByteArray,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)
from typing_extensions import override

from silo_state import (
    Delegation,
    Dispatch,
    Message,
    Notice,
    Reset,
    Row,
    RowAdded,
    RowChanged,
    SessionStore,
    ToolCall,
    TranscriptChange,
)
from silo_state.chat import changed_workers
from silo_state.qt._attach import Alarm, dispose_with, plain_tooltip

_ROOT = QModelIndex()


class TranscriptModel(QAbstractListModel):
    """The rows of a store's transcript, or of a worker's, for item views and QML.

    It follows the store until either is gone, and pumps it unless the app does. All text is plain,
    and the tooltip is escaped.
    """

    class Role(IntEnum):
        """The roles beside Qt's own. QML knows them in camel case, such as `subagentId`."""

        KEY = int(Qt.ItemDataRole.UserRole) + 1
        KIND = KEY + 1
        TEXT = KEY + 2
        DETAIL = KEY + 3
        STATUS = KEY + 4
        RUNNING = KEY + 5
        SUBAGENT_ID = KEY + 6
        ITEM = KEY + 7

    def __init__(
        self, store: SessionStore, parent: QObject | None = None, *, subagent_id: str | None = None
    ) -> None:
        super().__init__(parent)
        self._store = store
        self._subagent_id = subagent_id
        self._rows: list[Row] = []
        self._dispatches: dict[str, list[int]] = {}
        self._workers: Mapping[str, Delegation] = store.snapshot.delegations
        dispose_with(self, store.on_delegations_changed.subscribe(self._workers_changed))
        dispose_with(self, store.watch_transcript(subagent_id).subscribe(self._rows_changed))
        dispose_with(self, store.connection.attach(Alarm, is_standby=True))

    @override
    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        """`QAbstractItemModel.rowCount`."""
        return 0 if parent.isValid() else len(self._rows)

    @override
    def roleNames(self) -> dict[int, QByteArray]:
        """`QAbstractItemModel.roleNames`."""
        names = {role.value: QByteArray(_camel_case(role.name).encode()) for role in self.Role}
        return super().roleNames() | names

    @override
    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        """`QAbstractItemModel.data`. A role that does not apply to a row gives `""` or `False`."""
        if role not in _ANSWERED:  # A list view asks every row for seven more, at each layout.
            return None
        rows, at = self._rows, index.row()
        if not 0 <= at < len(rows):
            return None
        row = rows[at]
        if role in _TEXT_ROLES:
            return self._text(row)
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(f"{self._text(row)}\n{self._detail(row)}".strip())
        # It can be long, so it is put together only when asked for.
        return self._detail(row) if role == self.Role.DETAIL else self._short_fields(row).get(role)

    def _text(self, row: Row) -> str:
        if isinstance(row, Dispatch):
            return self._worker(row).name or row.subagent_id
        return row.text if isinstance(row, Message) else row.title

    def _detail(self, row: Row) -> str:
        match row:
            case ToolCall():
                return row.text
            case Dispatch():
                return self._worker(row).task or ""
            case Notice():
                return row.error or row.description or ""
        return ""

    def _short_fields(self, row: Row) -> dict[int, object]:
        status, worker_id, is_running = "", "", False
        match row:
            case Message():
                kind = row.role
            case ToolCall():
                kind, status = "tool_call", row.status
                is_running, worker_id = row.running, row.subagent_id or ""
            case Dispatch():
                kind, status, worker_id = "dispatch", self._worker(row).state, row.subagent_id
                is_running = status == "started"
            case Notice():
                kind, status = "notice", row.status or row.severity
        return {
            self.Role.KEY: row.key,
            self.Role.KIND: kind,
            self.Role.STATUS: status,
            self.Role.RUNNING: is_running,
            self.Role.SUBAGENT_ID: worker_id,
            self.Role.ITEM: row,
        }

    def _worker(self, row: Dispatch) -> Delegation:
        return self._workers.get(row.subagent_id, Delegation())

    def _rows_changed(self, changes: tuple[TranscriptChange, ...]) -> None:
        held, added = self._rows, []  # Reading an attribute of a Qt object is slow.
        for change in changes:
            if isinstance(change, RowAdded):
                added.append(change.row)
            elif isinstance(change, Reset):
                self.beginResetModel()
                held.clear()
                self._dispatches.clear()
                self._extend(change.rows)
                self.endResetModel()
            else:
                at = change.index
                held[at] = change.row if isinstance(change, RowChanged) else self._current()[at]
                self._touch(at)
        if added:
            self.beginInsertRows(_ROOT, len(held), len(held) + len(added) - 1)
            self._extend(added)
            self.endInsertRows()

    def _current(self) -> Sequence[Row]:
        snapshot, worker = self._store.snapshot, self._subagent_id
        return snapshot.transcript if worker is None else snapshot.transcript_of(worker)

    def _workers_changed(self, workers: Mapping[str, Delegation]) -> None:
        before, self._workers = self._workers, workers
        for worker_id in changed_workers(before, workers):
            for index in self._dispatches.get(worker_id, ()):
                self._touch(index)

    def _extend(self, rows: Sequence[Row]) -> None:
        held = self._rows
        for row in rows:
            if isinstance(row, Dispatch):
                self._dispatches.setdefault(row.subagent_id, []).append(len(held))
            held.append(row)

    def _touch(self, row: int) -> None:
        index = self.createIndex(row, 0)
        self.dataChanged.emit(index, index)


_TEXT_ROLES = frozenset({Qt.ItemDataRole.DisplayRole, TranscriptModel.Role.TEXT})
_ANSWERED = frozenset(
    {Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole, *TranscriptModel.Role}
)


def _camel_case(name: str) -> str:
    first, *rest = name.lower().split("_")
    return first + "".join(map(str.title, rest))
