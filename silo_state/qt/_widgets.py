"""What the parts are made of: a look, layouts, and widgets that show any text as it is."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise

from qtpy import QtGui
from qtpy.QtCore import QEvent, QObject, QRect, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QLayoutItem,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QTextBrowser,
    QWidget,
)
from reactivex.disposable import Disposable
from typing_extensions import override

from silo_state import SessionStore
from silo_state.chat import Action, Card, ChatModel, ChatState, Span, colours
from silo_state.qt._attach import attach, dispose_with, plain_tooltip

Margins = tuple[int, int, int, int]

ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_ARROWS = (Qt.Key.Key_Up, Qt.Key.Key_Down)
_LEAPS = (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End)
_SHEET = """
* {{ color: {text}; font-family: "{family}"; font-size: {size}px; }}
QScrollArea, QTextEdit, QListWidget, #clear {{ background: transparent; border: none; }}
QMenu, QToolTip, QComboBox QAbstractItemView {{
    background: {background}; border: 1px solid {border}; padding: 3px; }}
QMenu::item:selected, QListWidget::item:selected {{ background: {user}; color: {text}; }}
QListWidget::item {{ padding: 3px 4px; border-radius: 4px; }}
#title {{ font-weight: bold; }}
#small, #badge, #flat, #toggle, QComboBox {{ font-size: {small}px; }}
#badge {{ background: {user}; color: {accent}; border-radius: 8px; padding: 2px 8px; }}
#header {{ border-bottom: 1px solid {border}; }}
#footer {{ border-top: 1px solid {border}; }}
#sidebar {{ background: {surface}; border-right: 1px solid {border}; }}
#section, #chip {{ background: {surface}; border-radius: 7px; }}
#card, #box {{ background: {background}; border: 1px solid {border}; border-radius: 9px; }}
#box[focused="true"] {{ border-color: {accent}; }}
QLineEdit {{ background: {background}; border: 1px solid {border}; border-radius: 5px;
    padding: 4px; }}
QPushButton {{ background: {surface}; border: 1px solid {border}; border-radius: 6px;
    padding: 4px 12px; outline: none; }}
QPushButton:hover {{ background: {border}; }}
#jump {{ background: {background}; border-color: {dim}; border-radius: 14px; padding: 0; }}
#jump:hover {{ background: {user}; }}
#primary {{ background: {accent}; border-color: {accent}; color: {background}; }}
#primary:disabled {{ background: {surface}; border-color: {surface}; color: {dim}; }}
#flat, #toggle {{ background: transparent; border-color: transparent; color: {dim};
    padding: 2px 6px; }}
#flat:hover, #toggle:hover {{ color: {text}; }}
#flat:hover {{ background: {border}; }}
#flat:checked {{ background: {user}; color: {accent}; }}
#toggle {{ text-align: left; padding: 4px 8px; }}
QPushButton:focus, QLineEdit:focus, #flat:focus, #toggle:focus {{ border-color: {accent}; }}
#primary:focus {{ border: 2px solid {text}; padding: 3px 11px; }}
QRadioButton::indicator, QCheckBox::indicator {{ width: 12px; height: 12px;
    border: 1px solid {dim}; border-radius: 3px; }}
QRadioButton::indicator {{ border-radius: 7px; }}
QRadioButton::indicator:checked, QCheckBox::indicator:checked {{ width: 6px; height: 6px;
    border: 4px solid {accent}; }}
QScrollBar {{ background: transparent; width: 10px; height: 10px; }}
QScrollBar::handle {{ background: {border}; border-radius: 3px; margin: 2px;
    min-height: 24px; min-width: 6px; }}
QScrollBar::handle:horizontal {{ min-height: 6px; min-width: 24px; }}
QAbstractScrollArea::corner {{ background: transparent; border: none; }}
QScrollBar::handle:hover {{ background: {dim}; }}
QScrollBar::handle:disabled {{ background: transparent; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
"""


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


class Look:
    def __init__(self, widget: QWidget) -> None:
        def rgb(role: QtGui.QPalette.ColorRole) -> tuple[int, int, int]:
            colour = widget.palette().color(QtGui.QPalette.ColorGroup.Active, role)
            return colour.red(), colour.green(), colour.blue()

        role = QtGui.QPalette.ColorRole
        link, highlight = rgb(role.Link), rgb(role.Highlight)
        self.names = colours(rgb(role.Base), rgb(role.Text), [link, highlight], [highlight, link])
        self.font, self.density = widget.font(), widget.devicePixelRatioF()
        self.size = QtGui.QFontInfo(self.font).pixelSize()
        self.sheet = _SHEET.format(
            **self.names, family=self.font.family(), size=self.size, small=self.small
        ) + "".join(f'*[ink="{name}"] {{ color: {ink}; }}' for name, ink in self.names.items())

    @property
    def small(self) -> int:
        return round(self.size * 0.92)

    def zoomed(self, pixels: int) -> "Look":
        """For a page whose text is larger by that much. The style sheet stays as it is."""
        look = copy(self)
        look.size += pixels
        return look

    def text_font(self, *, is_bold: bool = False) -> QtGui.QFont:
        font = QtGui.QFont(self.font)
        font.setPixelSize(self.size)
        font.setBold(is_bold)
        return font

    def code_font(self) -> QtGui.QFont:
        font = QtGui.QFontDatabase.systemFont(QtGui.QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(self.small)
        return font

    def __getitem__(self, name: str) -> QtGui.QColor:
        return QtGui.QColor(self.names[name])


class StyledWidget(QWidget):
    """Only `_body` has the style sheet, since a styled widget no longer inherits a palette."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._look = Look(self)
        self._body = QWidget(self)  # Given a parent later, it would be styled twice.
        self._body.setStyleSheet(self._look.sheet)
        column(self, self._body)

    @override
    def changeEvent(self, event: QEvent) -> None:
        """Follow the palette and the font."""
        super().changeEvent(event)
        is_look = event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange)
        if is_look and self.layout() and (look := Look(self)).sheet != self._look.sheet:
            self._look = look
            self._body.setStyleSheet(look.sheet)
            self._restyle()

    @override
    def event(self, event: QEvent) -> bool:
        """Keep the keys that it has a use for from the window's shortcuts."""
        is_asked = event.type() == QEvent.Type.ShortcutOverride
        if is_asked and isinstance(event, QtGui.QKeyEvent) and self._uses(event):
            event.accept()
            return True
        return super().event(event)

    def _uses(self, event: QtGui.QKeyEvent) -> bool:
        """Qt's widgets claim only the keys that edit text."""
        focused, key = self.focusWidget(), event.key()
        if isinstance(focused, QTextBrowser):
            if event.matches(QtGui.QKeySequence.StandardKey.Copy) or key in ENTER:
                return focused.textCursor().hasSelection()
            if event.matches(QtGui.QKeySequence.StandardKey.SelectAll) or key == Qt.Key.Key_Tab:
                return True
        if key in ENTER:
            return isinstance(focused, QLineEdit)
        if event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        if key == Qt.Key.Key_Space:
            return isinstance(focused, QAbstractButton | QComboBox)
        return key in _ARROWS + _LEAPS and isinstance(focused, QAbstractScrollArea | QComboBox)

    def _restyle(self) -> None:
        """Draw again whatever the style sheet does not reach."""


class ChatWidget(StyledWidget):
    def __init__(self, source: ChatModel | SessionStore, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.model: ChatModel = ChatModel.of(source)
        """The model that it draws: `source`, or its own if that is a store."""
        self._say = self.model.say
        if self.model is not source:
            dispose_with(self, Disposable(self.model.dispose))
        dispose_with(self, attach(self.model.store))

    def _watch(self, draw: Callable[[ChatState], None]) -> None:
        dispose_with(self, self.model.on_state_changed.subscribe(draw))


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
    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        area = self.contentsRect()
        if self.wordWrap():  # `QLabel` would cut off a long word, such as a path.
            with QtGui.QPainter(self) as painter:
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
        with QtGui.QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)


class Button(QPushButton):
    """It is never a default, has no mnemonic, and a click leaves the focus where it was."""

    def __init__(self, action: Action, style: str = "", name: str = "") -> None:
        super().__init__()
        self.setObjectName(style)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        hint = action.hint or (action.label if len(action.label) > 30 else "")
        self.setToolTip(plain_tooltip(hint) or "")
        self.draw(action, name)
        self.clicked.connect(lambda: perform(self._action))

    def draw(self, action: Action, name: str = "") -> None:
        """A screen reader says `name` in place of the label."""
        self._action = action
        self.setText(action.label.replace("&", "&&").replace("\n", " "))
        self.setAccessibleName(name or action.label)

    @override
    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(96, 1000))

    @override
    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        option = QStyleOptionButton()
        self.initStyleOption(option)
        if self.sizeHint().width() > self.width():
            option.text = self.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, self.width() - 20
            )
        with QtGui.QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButton, option, painter, self)


class CardList:
    """The Tab key reaches its widgets just after `lead`."""

    def __init__(self, layout: QLayout, make: Callable[[Card], QWidget], lead: QWidget) -> None:
        self._layout, self._make, self._lead = layout, make, lead
        self.cards: Sequence[Card] = ()
        self._widgets: list[QWidget] = []

    def draw(self, cards: Sequence[Card]) -> None:
        if cards == self.cards:
            return
        old = {c.key: (c, w) for c, w in zip(self.cards, self._widgets, strict=True)}
        widgets = [
            old.pop(card.key)[1] if old.get(card.key, [None])[0] == card else self._make(card)
            for card in cards
        ]
        for widget in self._widgets:
            self._layout.removeWidget(widget)
            if widget not in widgets:
                discard(widget)
        self.cards, self._widgets = cards, widgets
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


def buttons_of(card: Card) -> list[Button]:
    buttons = [Button(each, "flat") for each in card.actions]
    for button in buttons:
        button.setAccessibleDescription(card.title)
    return buttons
