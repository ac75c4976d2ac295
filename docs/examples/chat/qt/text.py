"""Read-only text, in rows of styled spans."""

from contextlib import contextmanager
from math import ceil

from qtpy.QtCore import Qt
from qtpy.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QPalette,
    QTextCharFormat,
    QTextCursor,
)
from qtpy.QtWidgets import QLabel, QPlainTextEdit

from chat.spans import PAPER, STYLES

_GAP = "\n\n"


class Label(QLabel):
    """A plain `QLabel` guesses whether its text is HTML."""

    def __init__(self, text="", is_bold=False):
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setMinimumWidth(1)  # Or one long word would widen the window.
        self.setText(text)
        font = self.font()
        font.setBold(is_bold)
        self.setFont(font)


class TextView(QPlainTextEdit):
    def __init__(self, height=None):
        """With a `height` in lines it stays at its top, and otherwise follows its end."""
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self._follows = height is None
        if height:
            line = (
                ceil(QFontMetricsF(QFont(_mono_family(), self.font().pointSize())).lineSpacing())
                + 1
            )
            self.setFixedHeight(line * height + 16)
        palette = self.palette()
        palette.setColor(QPalette.ColorRole.Base, QColor(PAPER))
        self.setPalette(palette)
        self._formats = {name: _format(style) for name, style in STYLES.items()}
        self._cursor = QTextCursor(self.document())
        self._lengths = []  # Of each row and the gap after it, in Qt's own units.

    @contextmanager
    def editing(self):
        """Follow the end, unless the user has scrolled away from it."""
        bar = self.verticalScrollBar()
        was_at_end = self._follows and bar.value() >= bar.maximum() - 1
        yield
        if was_at_end:
            bar.setValue(bar.maximum())

    def resizeEvent(self, event):
        with self.editing():
            super().resizeEvent(event)

    def write(self, spans):
        """Insert at the cursor, and give the length that Qt made of it."""
        start = self._cursor.position()
        self._cursor.beginEditBlock()
        for style, text in spans:
            self._cursor.insertText(text, self._formats[style])
        self._cursor.endEditBlock()
        return self._cursor.position() - start

    def clear_rows(self):
        self.clear()
        self._lengths.clear()

    def add_row(self, spans):
        self._cursor.movePosition(QTextCursor.MoveOperation.End)
        self._lengths.append(self.write([*spans, ("agent", _GAP)]))

    def replace_row(self, index, spans):
        end = self._end_of(index)
        self._cursor.setPosition(end + len(_GAP) - self._lengths[index])
        self._cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        self._cursor.removeSelectedText()
        self._lengths[index] = self.write(spans) + len(_GAP)

    def extend_row(self, index, spans):
        self._cursor.setPosition(self._end_of(index))
        self._lengths[index] += self.write(spans)

    def _end_of(self, index):
        return self.document().characterCount() - 1 - sum(self._lengths[index + 1 :]) - len(_GAP)


def _format(style):
    made = QTextCharFormat()
    if style.mono:
        made.setFontFamilies([_mono_family()])
    made.setForeground(QColor(style.colour))
    made.setFontWeight(QFont.Weight.Bold if style.bold else QFont.Weight.Normal)
    made.setFontItalic(style.italic)
    return made


def _mono_family():
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()


def no_mnemonic(text):
    """On a button, a lone ampersand would give the agent a keyboard shortcut."""
    return text.replace("&", "&&")
