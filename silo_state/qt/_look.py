"""The panel's colours and style sheet, made from a widget's palette and font."""

from copy import copy

from qtpy.QtGui import QColor, QFont, QFontDatabase, QFontInfo, QPalette
from qtpy.QtWidgets import QWidget

from silo_state._toolkits.colours import Rgb, colours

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


class Look:
    def __init__(self, widget: QWidget) -> None:
        def rgb(role: QPalette.ColorRole) -> Rgb:
            colour = widget.palette().color(QPalette.ColorGroup.Active, role)
            return colour.red(), colour.green(), colour.blue()

        role = QPalette.ColorRole
        link, highlight = rgb(role.Link), rgb(role.Highlight)
        self.names = colours(rgb(role.Base), rgb(role.Text), [link, highlight], [highlight, link])
        self.font, self.density = widget.font(), widget.devicePixelRatioF()
        self.size = QFontInfo(self.font).pixelSize()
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

    def text_font(self, *, is_bold: bool = False) -> QFont:
        font = QFont(self.font)
        font.setPixelSize(self.size)
        font.setBold(is_bold)
        return font

    def code_font(self) -> QFont:
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(self.small)
        return font

    def __getitem__(self, name: str) -> QColor:
        return QColor(self.names[name])
