"""A scrolling column of cards. One that did not change keeps its widgets, and what was typed."""

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QBoxLayout, QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from chat.cards import Button, are_wide, height_in_lines
from chat.qt.form import Form
from chat.qt.text import Label, TextView, no_mnemonic


class CardStack(QScrollArea):
    def __init__(self, max_height=None):
        """With `max_height`, it is only as tall as its cards."""
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._max_height = max_height
        self._frames = {}
        column = QWidget()
        self._layout = QVBoxLayout(column)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addStretch()
        self.setWidget(column)

    def show_cards(self, cards):
        old, self._frames = self._frames, {}
        for index, card in enumerate(dict.fromkeys(cards)):
            self._frames[card] = frame = old.pop(card, None) or _frame(card)
            self._layout.removeWidget(frame)
            self._layout.insertWidget(index, frame)
        for frame in old.values():
            frame.hide()
            frame.deleteLater()
        if self._max_height:
            self.setVisible(bool(cards))

    def eventFilter(self, watched, event):
        """A scroll area watches its content, which is how it learns of a new size."""
        if self._max_height and event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self.setFixedHeight(min(self._max_height, max(0, watched.heightForWidth(self.width()))))
        return super().eventFilter(watched, event)


def _frame(card):
    frame = QFrame(frameShape=QFrame.Shape.StyledPanel)
    layout = QVBoxLayout(frame)
    layout.addWidget(Label(card.title, is_bold=True))
    if card.text:
        layout.addWidget(Label(card.text))
    if card.spans:
        detail = TextView(height_in_lines(card))
        detail.write(card.spans)
        layout.addWidget(detail)
    buttons = card.buttons
    if card.submit:
        form = Form(card.fields)
        layout.addWidget(form)
        buttons = (Button("Submit", lambda: card.submit(form.entries())), *buttons)
    directions = QBoxLayout.Direction
    row = QBoxLayout(directions.TopToBottom if are_wide(buttons) else directions.LeftToRight)
    for button in buttons:
        widget = QPushButton(no_mnemonic(button.label))
        widget.clicked.connect(lambda *_, press=button.press: press())
        row.addWidget(widget)
    if buttons:
        row.addStretch()
        layout.addLayout(row)
    return frame
