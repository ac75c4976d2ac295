"""Labels and buttons that show any text as it is, and fit any width."""

from collections.abc import Callable

from qtpy.QtCore import QRect, QSize, Qt
from qtpy.QtGui import QPainter, QPaintEvent
from qtpy.QtWidgets import (
    QApplication,
    QLabel,
    QPushButton,
    QStyle,
    QStyleOptionButton,
    QWidget,
)
from typing_extensions import override

from silo_state.chat import Action, Span
from silo_state.qt._tooltips import plain_tooltip


def perform(action: Action) -> None:
    if action.copies is not None:
        QApplication.clipboard().setText(action.copies)
    action.run()


def mark(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects by."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def wrapped(widget: QWidget, text: str, width: int) -> tuple[int, int]:
    """The flags to draw with, and the height. Words are broken only if one is too wide."""
    for wrap in (Qt.TextFlag.TextWordWrap, Qt.TextFlag.TextWrapAnywhere):
        flags = int(getattr(wrap, "value", wrap))  # The bindings differ.
        area = widget.fontMetrics().boundingRect(QRect(0, 0, max(width, 1), 0), flags, text)
        if area.width() <= width:
            break
    return flags, area.height()


class Label(QLabel):
    """One line that ends in an ellipsis when it must, unless it `wraps`."""

    def __init__(self, span: Span = Span(""), style: str = "", *, wraps: bool = False) -> None:  # noqa: B008
        super().__init__()
        self.setObjectName(style)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wraps)
        self.setMinimumWidth(1)
        self.draw(span)

    def draw(self, span: Span) -> None:
        self.setText(span.text if self.wordWrap() else " ".join(span.text.split()))
        mark(self, "ink", span.styles[0] if span.styles else None)

    @override
    def heightForWidth(self, width: int) -> int:
        if not self.wordWrap():
            return super().heightForWidth(width)
        return wrapped(self, self.text(), width - self.contentsMargins().left())[1]

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        if self.wordWrap():  # `QLabel` would cut off a long word, such as a path.
            with QPainter(self) as painter:
                painter.drawText(area, wrapped(self, self.text(), area.width())[0], self.text())
            return
        is_cut = self.sizeHint().width() > self.width()
        self.setToolTip((is_cut and plain_tooltip(self.text())) or "")
        if not is_cut:
            super().paintEvent(event)
            return
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, area.width()
        )
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)


class Button(QPushButton):
    """It is never a default, has no mnemonic, and a click leaves the focus where it was."""

    def __init__(self, label: str, run: Callable[[], object], style: str = "", hint: str = ""):
        super().__init__()
        self.setObjectName(style)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if not hint and len(label) > 30:
            hint = label
        self.setToolTip(plain_tooltip(hint) or "")
        self.relabel(label)
        self.clicked.connect(lambda: run())

    def relabel(self, label: str) -> None:
        self.setText(label.replace("&", "&&").replace("\n", " "))
        self.setAccessibleName(label)

    @override
    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(96, 1000))

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionButton()
        self.initStyleOption(option)
        if self.sizeHint().width() > self.width():
            option.text = self.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, self.width() - 20
            )
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButton, option, painter, self)
