"""Drops windows that refer to themselves, and collects. A fault here ends the process."""

import gc

from qtpy.QtWidgets import QApplication, QComboBox, QMainWindow

from silo_state import qt
from silo_state.testing import FakeAgent


class Window(QMainWindow):
    def __init__(self, fill):
        super().__init__()
        self.itself = self
        self.store = FakeAgent().connect()
        fill(self)


def panel(window):
    window.setCentralWidget(qt.ChatPanel(window.store, on_location=lambda _: window.close()))


def panel_that_does_not_refer_to_it(window):
    window.setCentralWidget(qt.ChatPanel(window.store))


def model(window):
    window.model = qt.TranscriptModel(window.store, window)


def bound_box(window):
    qt.bind_option(window.store, "mode", QComboBox(window), on_error=lambda _: window.close())


app = QApplication([])
for fill in (panel, panel_that_does_not_refer_to_it, model, bound_box):
    for closes_store in (True, False):
        window = Window(fill)
        window.show()
        app.processEvents()
        window.close()
        if closes_store:
            window.store.close()
        del window
        gc.collect()
        app.processEvents()
