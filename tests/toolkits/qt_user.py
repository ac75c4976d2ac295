"""Someone who uses Qt widgets. `TkUser` has the same methods, so one test serves both."""

from types import SimpleNamespace

from qtpy import QtWidgets as W
from qtpy.compat import isalive
from qtpy.QtCore import QEvent, QEventLoop, Qt, QTimer

from silo_state import qt


class QtUser:
    name = "qt"
    shell = qt

    def __init__(self, qtbot):
        self._bot = qtbot

    def leave(self):
        for window in W.QApplication.topLevelWidgets():
            if isalive(window) and window.parent() is None:
                self.destroy(window)

    # The event loop

    def attach(self, store):
        return qt.attach(store)

    def wait_until(self, condition):
        self._bot.waitUntil(lambda: bool(condition()), timeout=20_000)

    def let_frames_pass(self, count):
        """Run a loop, as a modal dialog does."""
        loop = QEventLoop()
        QTimer.singleShot(16 * count, loop.quit)
        loop.exec()

    def replace_main_loop(self, monkeypatch, act):
        """Have a script use this application, and call `act` with its window."""

        def run():
            act(next(w for w in W.QApplication.topLevelWidgets() if w.isVisible()))

        script_app = SimpleNamespace(exec=run)
        real = W.QApplication

        def application(arguments):
            monkeypatch.setattr(W, "QApplication", real)
            return script_app

        monkeypatch.setattr(W, "QApplication", application)

    # Making widgets

    def window(self):
        return W.QWidget()

    def combo(self):
        return W.QComboBox()

    def destroy(self, widget):
        widget.deleteLater()
        W.QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    # Reading them

    def read(self, window):
        """All the text that is on show."""
        texts = [each.text() for each in _shown(window, W.QLabel, W.QAbstractButton)]
        texts += [each.toPlainText() for each in _shown(window, W.QPlainTextEdit, W.QTextEdit)]
        for model in (view.model() for view in _shown(window, W.QListView, W.QTableView)):
            texts += [model.index(row, 0).data() for row in range(model.rowCount())]
        return "\n".join(texts)

    def title(self, window):
        return window.windowTitle()

    def combos(self, window):
        return _shown(window, W.QComboBox)

    def labels(self, combo):
        return [combo.itemText(index) for index in range(combo.count())]

    def picked(self, combo):
        return combo.currentText()

    def is_enabled(self, widget):
        return widget.isEnabled()

    # Using them

    def pick(self, combo, label):
        combo.setCurrentIndex(self.labels(combo).index(label))

    def press(self, window, label):
        def find():
            buttons = _shown(window, W.QAbstractButton)
            return next((b for b in buttons if b.text() == label and b.isEnabled()), None)

        self.wait_until(find)
        find().click()

    def send(self, window, text):
        boxes = _shown(window, W.QPlainTextEdit, W.QTextEdit, W.QLineEdit)
        box = [each for each in boxes if not each.isReadOnly()][-1]
        self._bot.keyClicks(box, text)
        self._bot.keyClick(box, Qt.Key.Key_Return)


def _shown(window, *kinds):
    children = [window, *window.findChildren(W.QWidget)]
    return [each for each in children if isinstance(each, kinds) and each.isVisible()]
