"""A question's fields as inputs."""

from collections.abc import Callable

from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QButtonGroup,
    QCheckBox,
    QLineEdit,
    QRadioButton,
    QWidget,
)
from typing_extensions import override

from silo_state import QuestionField
from silo_state._phrases import Translator
from silo_state._toolkits import labels
from silo_state.chat import Card, Span
from silo_state.qt._layouts import column, row
from silo_state.qt._plain import Label


class Form(QWidget):
    def __init__(self, card: Card, say: Translator) -> None:
        super().__init__()
        self._say = say
        self._card = card
        self._layout = column(self, spacing=4)
        self._readers = {each.name: self._add(each) for each in card.fields}

    def submit(self) -> None:
        self._card.submit({name: read() for name, read in self._readers.items()})

    def _add(self, field: QuestionField) -> Callable[[], object]:
        title = labels.field_title(field)
        self._layout.addSpacing(4)
        if field.type == "boolean":
            flag = QCheckBox()
            self._layout.addWidget(_labelled(flag, title, is_checked=field.default is True))
            self._describe(field)
            return flag.isChecked
        self._layout.addWidget(Label(Span(title), "title", wraps=True))
        self._describe(field)
        defaults = labels.field_defaults(field)
        if field.options:
            return self._choices(field, defaults)
        entry = QLineEdit(", ".join(defaults))
        entry.setAccessibleName(field.title or field.name)
        if field.type == "array":
            entry.setPlaceholderText(self._say("Separate with commas"))
        if field.secret:
            entry.setEchoMode(QLineEdit.EchoMode.Password)
        entry.returnPressed.connect(self.submit)
        self._layout.addWidget(entry)
        return entry.text

    def _describe(self, field: QuestionField) -> None:
        if field.description:
            self._layout.addWidget(Label(Span(field.description, ("dim",)), "small", wraps=True))

    def _choices(self, field: QuestionField, defaults: list[str]) -> Callable[[], object]:
        group, takes_many = QWidget(), field.type == "array"
        layout, buttons = column(group, spacing=3), {}
        together = QButtonGroup(group)
        together.setExclusive(not takes_many)
        for choice in field.options:
            buttons[choice.value] = button = QCheckBox() if takes_many else QRadioButton()
            is_checked = choice.value in defaults
            layout.addWidget(_labelled(button, choice.name or choice.value, is_checked=is_checked))
            together.addButton(button)
            if choice.description:
                text = Label(Span(choice.description, ("dim",)), "small", wraps=True)
                text.setContentsMargins(20, 0, 0, 0)
                layout.addWidget(text)
        self._layout.addWidget(group)

        def read() -> object:
            picked = [value for value, button in buttons.items() if button.isChecked()]
            return picked if takes_many else next(iter(picked), None)

        return read


def _labelled(button: QAbstractButton, label: str, *, is_checked: bool) -> QWidget:
    button.setAccessibleName(label)
    button.setChecked(is_checked)
    caption = _Caption(label, button)
    return row(button, caption, grows=caption)


class _Caption(Label):
    """A button's own text cannot wrap."""

    def __init__(self, text: str, button: QAbstractButton) -> None:
        super().__init__(Span(text), wraps=True)
        self._button = button

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._button.click()
