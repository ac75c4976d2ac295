"""A widget for each card, which is kept for as long as its card is the same."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLayout, QWidget

from silo_state.chat import Card


class CardList:
    """The Tab key reaches its widgets just after `lead`."""

    def __init__(self, layout: QLayout, make: Callable[[Card], QWidget], lead: QWidget) -> None:
        self._layout, self._make, self._lead = layout, make, lead
        self._cards: Sequence[Card] = ()
        self._widgets: list[QWidget] = []

    def draw(self, cards: Sequence[Card]) -> None:
        if cards == self._cards:
            return
        old = {c.key: (c, w) for c, w in zip(self._cards, self._widgets, strict=True)}
        widgets = [
            old.pop(card.key)[1] if old.get(card.key, [None])[0] == card else self._make(card)
            for card in cards
        ]
        for widget in self._widgets:
            self._layout.removeWidget(widget)
            if widget not in widgets:
                discard(widget)
        self._cards, self._widgets = cards, widgets
        for widget in widgets:
            self._layout.addWidget(widget)
            widget.show()
        order_tabs([self._lead, *(each for w in widgets for each in w.findChildren(QWidget))])


def order_tabs(widgets: Sequence[QWidget]) -> None:
    tab = Qt.FocusPolicy.TabFocus, Qt.FocusPolicy.StrongFocus, Qt.FocusPolicy.WheelFocus
    stops = [each for each in widgets if each.focusPolicy() in tab and not each.focusProxy()]
    for first, second in pairwise(stops):
        if first.window() is second.window():
            QWidget.setTabOrder(first, second)


def discard(widget: QWidget) -> None:
    """Qt would pass its focus to the next button, where a keystroke could approve something."""
    focused = widget.window().focusWidget()
    if focused and widget.isAncestorOf(focused):
        focused.clearFocus()
        owner = widget.parentWidget()
        while owner and not ((proxy := owner.focusProxy()) and owner.isAncestorOf(proxy)):
            owner = owner.parentWidget()
        if owner:
            owner.setFocus()
    widget.hide()
    widget.deleteLater()
