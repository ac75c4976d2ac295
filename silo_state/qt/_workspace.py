"""`WorkspacePanel`: the list of a workspace's conversations, beside the open one."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy import QtGui, QtWidgets
from qtpy.QtCore import QAbstractListModel, QModelIndex, QRect, QRectF, QSize, Qt, QTimer
from qtpy.QtWidgets import QWidget
from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state.chat import Action, Card, ChatModel, Sidebar, SidebarRow, Span, Workspace
from silo_state.qt._attach import attach, call_later, dispose_with, plain_tooltip
from silo_state.qt._panel import ChatPanel
from silo_state.qt._widgets import (
    ENTER,
    Button,
    Label,
    StyledWidget,
    column,
    discard,
    order_tabs,
    row,
)

_MINUTE_MS = 60_000
_WIDTH = 22  # In the font's size.
_TOP = QModelIndex()


class WorkspacePanel(QWidget):
    """A workspace's conversations, with New, search, Export and Delete, beside the open chat.

    It attaches the workspace until it is destroyed, and never closes it.
    """

    def __init__(self, workspace: Workspace, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.workspace: Workspace = workspace
        """The workspace that it draws."""
        dispose_with(self, attach(workspace))
        self.setBackgroundRole(QtGui.QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self._side = _Side(workspace, self)
        self._layout = column(self, self._side)
        self._layout.setDirection(QtWidgets.QBoxLayout.Direction.LeftToRight)
        self._shown: QWidget | None = None
        dispose_with(self, workspace.on_current_changed.subscribe(self._show))
        if parent is None:
            self.resize(self.sizeHint())
            self.setFocus()

    @override
    def sizeHint(self) -> QSize:
        """`QWidget.sizeHint`."""
        return QSize(1040, 780)

    def _show(self, model: ChatModel | None) -> None:
        old, focused = self._shown, self.window().focusWidget()
        self._shown = ChatPanel(model, self) if model else _Welcome(self._side.sidebar.welcome)
        self._layout.addWidget(self._shown, 1)
        self.setFocusProxy(self._shown)
        if old:
            if focused and old.isAncestorOf(focused):
                self.setFocus()
            discard(old)


class _Welcome(StyledWidget):
    def __init__(self, card: Card) -> None:
        super().__init__()
        buttons = [Button(each) for each in card.actions]
        layout = column(self._body, spacing=8)
        layout.addStretch(2)
        for each in (Label(Span(card.title), "title"), Label(Span(card.text, ("dim",))), *buttons):
            layout.addWidget(each, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.insertSpacing(3, 8)
        layout.addStretch(3)
        for button in buttons:
            button.setMinimumWidth(14 * self._look.size)
        if buttons:
            self.setFocusProxy(buttons[0])


class _Side(StyledWidget):
    def __init__(self, workspace: Workspace, panel: QWidget) -> None:
        super().__init__(panel)
        say, self._panel = workspace.say, panel
        self.sidebar = sidebar = Sidebar(workspace, partial(call_later, self), self._draw)
        dispose_with(self, Disposable(sidebar.dispose))
        self._box = box = QtWidgets.QLineEdit()
        box.setPlaceholderText(say("Search"))
        box.setAccessibleName(say("Search all conversations"))
        box.textChanged.connect(lambda text: sidebar.search(text))
        self._new = Button(Action(say("New"), self._offer_agents), "primary")
        self._menu = QtWidgets.QMenu(self._body)
        self._note, self._list = Label(style="small"), _List(self)
        self._note.setContentsMargins(16, 2, 8, 4)
        self._list.setAccessibleName(say("Conversations"))
        self._list.clicked.connect(lambda index: self.open(index.row()))
        self._card: Card | None = None
        self._card_widget: QWidget | None = None
        self._card_holder, gap = QWidget(), QWidget()
        self._card_place = column(self._card_holder, margins=(8, 4, 8, 8))
        export = Button(Action(say("Export…"), partial(sidebar.export, self._ask)), "flat")
        delete = Button(Action(say("Delete…"), sidebar.ask_to_delete), "flat")
        top = row(box, self._new, grows=box, margins=(8, 8, 8, 6))
        self._foot = row(export, gap, delete, grows=gap, margins=(8, 6, 8, 6))
        self._foot.setObjectName("footer")
        parts = top, self._note, self._list, self._card_holder, self._foot
        column(self._body, *parts, margins=(0, 0, 1, 0)).setStretchFactor(self._list, 1)
        self._body.setObjectName("sidebar")
        self._card_holder.hide()
        order_tabs([box, self._new, self._list, export, delete])
        clock = QTimer(self)
        clock.timeout.connect(self._list.viewport().update)
        clock.start(_MINUTE_MS)
        self._restyle()

    def open(self, index: int | None = None) -> None:
        if self.sidebar.open(index) and not self._box.text():
            self._panel.setFocus()

    @override
    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._escape()
        elif event.key() in ENTER and self._box.hasFocus():
            self.open()
        elif event.key() in ENTER and isinstance(button := self.focusWidget(), Button):
            button.click()
        elif event.key() == Qt.Key.Key_Down and self._box.hasFocus():
            self._list.setFocus()
            self.sidebar.move(1)
        else:
            super().keyPressEvent(event)

    @override
    def _restyle(self) -> None:
        self.setFixedWidth(_WIDTH * self._look.size)
        self._list.verticalHeader().setDefaultSectionSize(round(4 * self._look.size))
        self._list.look = self._look

    def _escape(self) -> None:
        if self.sidebar.card:
            self.sidebar.dismiss()
        elif self._box.text():
            self._box.clear()
        else:
            self._panel.setFocus()

    def _offer_agents(self) -> None:
        ways = self.sidebar.ways_to_begin()
        if len(ways) == 1:
            self._begin(ways[0])
            return
        self._menu.clear()
        for way in ways:
            line = self._menu.addAction(way.label.replace("&", "&&"))
            line.triggered.connect(lambda _=False, way=way: self._begin(way))
        self._menu.popup(self._new.mapToGlobal(self._new.rect().bottomLeft()))

    def _begin(self, way: Action) -> None:
        self._box.clear()
        way.run()
        self._panel.setFocus()

    def _ask(self, suggestion: Path) -> str:
        return str(QtWidgets.QFileDialog.getSaveFileName(self._panel, "", str(suggestion))[0])

    def _draw(self, wanted: int | None) -> None:
        sidebar = self.sidebar
        self._note.draw(Span(sidebar.note, ("dim",)))
        self._note.setVisible(bool(sidebar.note))
        self._foot.setVisible(bool(sidebar.count))
        self._list.draw(wanted)
        if sidebar.card is not self._card:
            self._draw_card(sidebar.card)

    def _draw_card(self, card: Card | None) -> None:
        if old := self._card_widget:
            if old.isAncestorOf(self.window().focusWidget() or self):
                self._list.setFocus()
            discard(old)
        self._card, self._card_widget = card, None
        self._card_holder.setVisible(bool(card))
        if card:
            self._card_widget, gap = QWidget(), QWidget()
            self._card_widget.setObjectName("card")
            buttons = [Button(each) for each in card.actions]
            title = Label(Span(card.title), "title", wraps=True)
            text = Label(Span(card.text, ("dim",)), wraps=True)
            answers = row(gap, *buttons, grows=gap)
            column(self._card_widget, title, text, answers, spacing=6, margins=(10, 10, 10, 10))
            self._card_place.addWidget(self._card_widget)
            self._card_widget.show()
            order_tabs([self._list, *buttons])
            buttons[-1].setAccessibleDescription(f"{card.title} {card.text}")
            buttons[-1].setFocus()


class _Rows(QAbstractListModel):
    def __init__(self, sidebar: Sidebar, parent: QWidget) -> None:
        super().__init__(parent)
        self._sidebar, self._count = sidebar, 0

    def recount(self) -> None:
        """Only the end changes, so that the view keeps its place."""
        old, new = self._count, self._sidebar.count
        if new > old:
            self.beginInsertRows(_TOP, old, new - 1)
            self._count = new
            self.endInsertRows()
        elif new < old:
            self.beginRemoveRows(_TOP, new, old - 1)
            self._count = new
            self.endRemoveRows()

    @override
    def rowCount(self, parent: Any = _TOP) -> int:
        return 0 if parent.isValid() else self._count

    @override
    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if index.row() >= self._sidebar.count:
            return None
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(self._sidebar.row(index.row()).hint)
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return self._sidebar.row(index.row()).hint
        return None


class _List(QtWidgets.QTableView):
    """A table, since a `QListView` visits every row when it lays them out."""

    def __init__(self, side: _Side) -> None:
        super().__init__()
        self._side, self._sidebar, self.look = side, side.sidebar, side._look  # noqa: SLF001
        self._rows = _Rows(side.sidebar, self)
        self.setModel(self._rows)
        self.setObjectName("clear")
        self.setTabKeyNavigation(False)
        self.setAutoScroll(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()

    def draw(self, wanted: int | None) -> None:
        self._rows.recount()
        if wanted is not None:
            self.setCurrentIndex(self._rows.index(wanted))  # A screen reader follows that.
            self.updateGeometries()
            self.scrollTo(self._rows.index(wanted))
        self.viewport().update()

    @override
    def keyPressEvent(self, event: QtGui.QKeyEvent) -> None:
        key, count = Qt.Key, self._sidebar.count
        page = self.height() // self.verticalHeader().defaultSectionSize()
        steps: dict[int, int] = {
            key.Key_Up: -1,
            key.Key_Down: 1,
            key.Key_PageUp: -page,
            key.Key_PageDown: page,
            key.Key_Home: -count,
            key.Key_End: count,
        }
        if event.key() in steps:
            self._sidebar.move(steps[event.key()])
        elif event.key() in (*ENTER, key.Key_Space):
            self._side.open()
        elif event.key() == key.Key_Delete:
            self._sidebar.ask_to_delete()
        else:
            event.ignore()

    @override
    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        first, height = max(self.rowAt(0), 0), self.verticalHeader().defaultSectionSize()
        with QtGui.QPainter(self.viewport()) as painter:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            for index in range(
                first, min(first + self.height() // height + 2, self._sidebar.count)
            ):
                area = QRect(8, self.rowViewportPosition(index) + 1, self.width() - 18, height - 2)
                self._paint_row(painter, area, self._sidebar.row(index))

    def _paint_row(self, painter: QtGui.QPainter, area: QRect, shown: SidebarRow) -> None:
        look, clear = self.look, QtGui.QColor(0, 0, 0, 0)
        outline = look["border"] if shown.is_open else clear
        painter.setPen(look["accent"] if shown.has_cursor and self.hasFocus() else outline)
        painter.setBrush(look["background"] if shown.is_open else clear)
        painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        small, title = look.text_font(), look.text_font(is_bold=shown.needs_attention)
        small.setPixelSize(look.small)
        line = area.adjusted(8, 6, -8, -area.height() // 2)
        for start, font, ink, end in (
            (shown.title, title, "text", Span(shown.age, ("dim",))),
            (shown.detail, small, "dim", shown.status),
        ):
            painter.setFont(small)
            painter.setPen(look[end.styles[0] if end.styles else "dim"])
            taken = _write(painter, line, end.text, Qt.AlignmentFlag.AlignRight)
            painter.setFont(font)
            painter.setPen(look[ink])
            _write(painter, line.adjusted(0, 0, -taken - 8, 0), start, Qt.AlignmentFlag.AlignLeft)
            line.translate(0, line.height())


def _write(painter: QtGui.QPainter, area: QRect, text: str, side: Qt.AlignmentFlag) -> int:
    """Give the width that it took."""
    metrics = painter.fontMetrics()
    shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter, shown)
    return metrics.horizontalAdvance(shown)
