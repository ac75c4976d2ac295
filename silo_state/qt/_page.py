"""A read-only page of paragraphs, whose actions answer to the mouse and the keyboard."""

from qtpy.QtCore import QByteArray, QPoint, Qt, QUrl
from qtpy.QtGui import QContextMenuEvent, QCursor, QPainter, QPaintEvent, QResizeEvent
from qtpy.QtWidgets import QApplication, QMenu, QTextBrowser, QToolTip
from typing_extensions import override

from silo_state.chat import Action, Splice
from silo_state.qt._backdrop import paint_backdrop
from silo_state.qt._look import Look
from silo_state.qt._plain import perform
from silo_state.qt._tooltips import plain_tooltip
from silo_state.qt._typesetter import Typesetter


class Page(QTextBrowser):
    def __init__(self, look: Look, name: str, margins: tuple[int, int, int, int]) -> None:
        super().__init__()
        self._look = look
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setUndoRedoEnabled(False)
        self.setTabStopDistance(look.size * 2.2)
        root = self.document().rootFrame()
        shape = root.frameFormat()
        shape.setLeftMargin(margins[0])
        shape.setTopMargin(margins[1])
        shape.setRightMargin(margins[2])
        shape.setBottomMargin(margins[3])
        root.setFrameFormat(shape)
        self._typesetter = Typesetter(self.document(), look)
        self.anchorClicked.connect(self._clicked)
        self.highlighted.connect(self._hint)

    def apply(self, splices: tuple[Splice, ...]) -> None:
        for splice in splices:
            self._typesetter.apply(splice)
        self.viewport().update()  # A box reaches past the lines that changed.

    def restyle(self, look: Look) -> None:
        self._look = look
        self._typesetter.restyle(look)
        paragraphs = self._typesetter.paragraphs
        self.apply((Splice(0, len(paragraphs), paragraphs),))

    @override
    def loadResource(self, type: int, name: QUrl | str) -> QByteArray:
        return QByteArray()  # Given `None`, Qt would look for a file.

    @override
    def focusNextPrevChild(self, forward: bool) -> bool:
        has_moved, cursor = super().focusNextPrevChild(forward), self.textCursor()
        if self.hasFocus():
            cursor.setPosition(cursor.selectionEnd())
            self._hint(QUrl(cursor.charFormat().anchorHref()))
        return has_moved

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        top = self.verticalScrollBar().value()
        # From well outside the view, so that a box that is cut there has no corners.
        first = self.cursorForPosition(QPoint(0, max(-top, -40))).block()
        with QPainter(self.viewport()) as painter:
            painter.translate(-self.horizontalScrollBar().value(), -top)
            paint_backdrop(painter, first, top + self.viewport().height() + 40, self._look)
        super().paintEvent(event)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        # In steps, since each one decodes the images again.
        width = max(120, (self.viewport().width() - 60) // 120 * 120)
        if width != self._typesetter.image_width:
            self._typesetter.image_width = width
            paragraphs = enumerate(self._typesetter.paragraphs)
            self.apply(tuple(Splice(at, 1, (each,)) for at, each in paragraphs if each.image))

    @override
    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Qt's own menu would offer an action's internal name as a link."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy", self.copy).setEnabled(self.textCursor().hasSelection())
        action = self._typesetter.actions.get(self.anchorAt(event.pos()))
        if action and "://" in (target := action.hint):
            menu.addAction("Copy link", lambda: QApplication.clipboard().setText(target))
        menu.addAction("Select all", self.selectAll)
        menu.popup(event.globalPos())

    def _clicked(self, url: QUrl) -> None:
        if action := self._typesetter.actions.get(url.toString()):
            self._perform(action)

    def _perform(self, action: Action) -> None:
        if action.copies is not None:
            QToolTip.showText(self._hint_place(), "Copied", self)
        perform(action)

    def _hint(self, url: QUrl) -> None:
        action = self._typesetter.actions.get(url.toString())
        QToolTip.showText(
            self._hint_place(), plain_tooltip(action.hint if action else "") or "", self
        )

    def _hint_place(self) -> QPoint:
        if self.anchorAt(self.viewport().mapFromGlobal(QCursor.pos())):
            return QCursor.pos()
        return self.viewport().mapToGlobal(self.cursorRect().bottomLeft())
