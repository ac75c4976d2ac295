"""Rows, columns, rows that wrap, and an area that scrolls only once it is too tall."""

from qtpy.QtCore import QEvent, QObject, QRect, QSize, Qt
from qtpy.QtWidgets import (
    QBoxLayout,
    QLayout,
    QLayoutItem,
    QScrollArea,
    QSizePolicy,
    QWidget,
)
from typing_extensions import override

Margins = tuple[int, int, int, int]


def column(
    owner: QWidget, *widgets: QWidget, spacing: int = 0, margins: Margins = (0, 0, 0, 0)
) -> QBoxLayout:
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, owner)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def row(*widgets: QWidget, grows: QWidget, margins: Margins = (0, 0, 0, 0)) -> QWidget:
    owner = QWidget()
    layout = column(owner, *widgets, spacing=6, margins=margins)
    layout.setDirection(QBoxLayout.Direction.LeftToRight)
    layout.setStretchFactor(grows, 1)
    return owner


class Flow(QLayout):
    def __init__(self, owner: QWidget, spacing: int = 6) -> None:
        self._items: list[QLayoutItem] = []
        super().__init__(owner)
        self.setContentsMargins(0, 0, 0, 0)
        self.setSpacing(spacing)

    @override
    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    @override
    def count(self) -> int:
        return len(self._items)

    @override
    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    @override
    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    @override
    def hasHeightForWidth(self) -> bool:
        return True

    @override
    def heightForWidth(self, width: int) -> int:
        return max((place.bottom() + 1 for place in self._places(width)), default=0)

    @override
    def sizeHint(self) -> QSize:
        return QSize(0, max((item.sizeHint().height() for item in self._items), default=0))

    @override
    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        for item, place in zip(self._items, self._places(rect.width()), strict=True):
            item.setGeometry(place.translated(rect.topLeft()))

    def _places(self, width: int) -> list[QRect]:
        places, x, y, bottom = [], 0, 0, 0
        least = self.sizeHint().height()
        for item in self._items:
            wanted = min(item.sizeHint().width(), width)
            if x and x + wanted > width:
                x, y = 0, bottom + self.spacing()
            height = max(least, item.heightForWidth(wanted))
            places.append(QRect(x, y, wanted, height))
            x, bottom = x + wanted + self.spacing(), max(bottom, y + height)
        return places


class CappedScrollArea(QScrollArea):
    """As tall as `inner`, up to so many `lines` of text. It may be squeezed to the `least`."""

    def __init__(self, inner: QWidget, lines: int, name: str, least: int = 3) -> None:
        super().__init__()
        self._inner, self._lines, self._least = inner, lines, least
        self.setAccessibleName(name)
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.viewport().setObjectName("clear")
        inner.setObjectName("clear")
        self.setWidget(inner)

    @override
    def sizeHint(self) -> QSize:
        inner = self._inner
        height = inner.heightForWidth(self.viewport().width())
        height = inner.sizeHint().height() if height < 0 else height
        return QSize(0, min(height, self._lines * self.fontMetrics().height()))

    @override
    def minimumSizeHint(self) -> QSize:
        return QSize(0, min(self.sizeHint().height(), self._least * self.fontMetrics().height()))

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self.updateGeometry()
        return super().eventFilter(watched, event)
