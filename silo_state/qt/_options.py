"""The session's options, as flat controls that wrap."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QPainter, QPaintEvent, QWheelEvent
from qtpy.QtWidgets import QComboBox, QWidget
from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import ChatModel, ChatState, Control
from silo_state.qt._card_list import discard, order_tabs
from silo_state.qt._chat_widget import ChatWidget
from silo_state.qt._layouts import Flow
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._look import Look
from silo_state.qt._plain import Button
from silo_state.qt._tooltips import plain_tooltip


class OptionBar(ChatWidget):
    """A control for each of the session's config options."""

    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(source, parent)
        self._flow = Flow(self._body, spacing=0)
        self._shape: list[object] = []
        self._widgets: list[Button | _ChoiceBox] = []
        dispose_with(self, self.model.on_state_changed.subscribe(self._draw))

    def _draw(self, state: ChatState) -> None:
        shape: list[object] = [(each.key, each.is_switch) for each in state.controls]
        if shape != self._shape:
            for widget in self._widgets:
                self._flow.removeWidget(widget)
                discard(widget)
            self._shape = shape
            self._widgets = [self._make(*each) for each in enumerate(state.controls)]
            order_tabs(self._widgets)
        for widget, control in zip(self._widgets, state.controls, strict=True):
            widget.setEnabled(control.is_enabled)
            widget.setToolTip(plain_tooltip(control.hint) or "")
            if isinstance(widget, _ChoiceBox):
                widget.draw(control)
            else:
                widget.relabel(f"{'✓' if control.selected == 1 else '○'} {control.name}")
                widget.setAccessibleName(control.name)
                widget.setChecked(control.selected == 1)

    def _make(self, position: int, control: Control) -> "Button | _ChoiceBox":
        widget: Button | _ChoiceBox
        if control.is_switch:
            widget = Button("", lambda: self._pick(position, self._other_state(position)), "flat")
            widget.setCheckable(True)
        else:
            widget = _ChoiceBox(lambda: self._look)
            widget.activated.connect(partial(self._pick, position))
        self._flow.addWidget(widget)
        return widget

    def _other_state(self, position: int) -> int:
        return int(self.model.state.controls[position].selected != 1)

    def _pick(self, position: int, index: int) -> None:
        self.model.state.controls[position].pick(index)
        self._draw(self.model.state)  # A pick that fails at once may leave the state as it was.


class _ChoiceBox(QComboBox):
    """Its name, dim, and then its value; as wide as those."""

    def __init__(self, look: Callable[[], Look]) -> None:
        super().__init__()
        self._look = look
        self._choices: tuple[str, ...] = ()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def draw(self, control: Control) -> None:
        if control.choices != self._choices:  # Refilling would disturb a list that is open.
            self._choices = control.choices
            self.clear()
            self.addItems(control.choices)
            self.view().setMinimumWidth(min(480, self.view().sizeHintForColumn(0) + 32))
        self.setAccessibleName(control.name)
        self.setCurrentIndex(control.selected)
        self.updateGeometry()

    @override
    def sizeHint(self) -> QSize:
        metrics, text = self.fontMetrics(), f"{self.accessibleName()} {self.currentText()} ▾"
        return QSize(metrics.horizontalAdvance(text) + 14, metrics.height() + 6)

    @override
    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past must not change the agent's mode.

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        look, metrics, area = self._look(), self.fontMetrics(), self.rect().adjusted(7, 0, 0, 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus() or self.underMouse():
                painter.setPen(look["accent" if self.hasFocus() else "surface"])
                painter.setBrush(look["surface"])
                painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 5, 5)
            value = self.currentText(), "text" if self.isEnabled() else "dim"
            for text, ink in (f"{self.accessibleName()} ", "dim"), value, (" ▾", "dim"):
                shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
                painter.setPen(look[ink])
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)
                area.setLeft(area.left() + metrics.horizontalAdvance(shown))
