"""One control for each of the agent's options, whatever they are."""

from textwrap import fill

from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from chat.qt.text import Label
from chat.wording import controls, is_on
from silo_state import qt


class Options(QWidget):
    def __init__(self, chat):
        super().__init__()
        self._chat = chat
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        qt.dispose_with(self, chat.store.select(controls).subscribe(self._rebuild))

    def _rebuild(self, listed):
        while self._layout.rowCount():
            row = self._layout.takeRow(0)
            for item in (row.labelItem, row.fieldItem):
                item.widget().hide()
                item.widget().deleteLater()  # Not now: its own signal may be what led here.
        for option_id, name, kind in listed:
            control = self._switch(option_id) if kind == "boolean" else self._combo(option_id)
            label = Label(fill(name, 16))
            label.setWordWrap(False)
            self._layout.addRow(label, control)

    def _combo(self, option_id):
        combo = QComboBox()
        combo.setMinimumWidth(120)
        qt.bind_option(self._chat.store, option_id, combo, on_error=self._chat.complain)
        return combo

    def _switch(self, option_id):
        store, box = self._chat.store, QCheckBox()

        def write(is_checked):
            self._chat.run(store.set_config_option, option_id, is_checked)
            box.setChecked(is_on(store.snapshot, option_id))

        box.clicked.connect(write)
        qt.dispose_with(box, store.select(lambda s: is_on(s, option_id)).subscribe(box.setChecked))
        return box
