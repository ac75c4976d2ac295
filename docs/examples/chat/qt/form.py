"""A question's fields as inputs."""

from qtpy.QtWidgets import QCheckBox, QComboBox, QLineEdit, QVBoxLayout, QWidget

from chat import forms
from chat.qt.text import Label, no_mnemonic


class Form(QWidget):
    def __init__(self, fields):
        super().__init__()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._readers = {field.name: self._add(field) for field in fields}

    def entries(self):
        return {name: read() for name, read in self._readers.items()}

    def _add(self, field):
        if field.type == "boolean":
            return self._tick(forms.label_of(field), field.default is True).isChecked
        self._layout.addWidget(Label(forms.label_of(field)))
        if field.options and field.type == "array":
            ticks = {
                choice.value: self._tick(forms.name_of(choice), forms.is_default(field, choice))
                for choice in field.options
            }
            return lambda: [value for value, tick in ticks.items() if tick.isChecked()]
        if field.options:
            combo = QComboBox()
            combo.setMinimumWidth(1)
            combo.addItem("", "")
            for choice in field.options:
                combo.addItem(forms.name_of(choice), choice.value)
            combo.setCurrentIndex(max(0, combo.findData(forms.default_text(field))))
            self._layout.addWidget(combo)
            return combo.currentData
        line = QLineEdit(forms.default_text(field))
        if field.secret:
            line.setEchoMode(QLineEdit.EchoMode.Password)
        self._layout.addWidget(line)
        return line.text

    def _tick(self, label, is_checked):
        tick = QCheckBox(no_mnemonic(label), checked=is_checked)
        self._layout.addWidget(tick)
        return tick
