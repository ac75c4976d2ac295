"""The smallest useful Qt panel: python small_qt.py [agent command]"""

import sys

from qtpy import QtWidgets as W

from silo_state import SessionStore, StdioTransport, qt


def ask(requests):
    while buttons.count():
        buttons.takeAt(0).widget().deleteLater()
    for request in requests[:1]:
        for option in request.options:
            button = W.QPushButton(f"{option.name}: {request.title:.60}".replace("&", "&&"))
            answer = request.key, option.option_id
            button.clicked.connect(lambda *_, answer=answer: store.answer_permission(*answer))
            buttons.addWidget(button)


app = W.QApplication([])
window, log, mode = W.QWidget(), W.QListView(wordWrap=True), W.QComboBox()
workers, entry, buttons = W.QLabel(), W.QLineEdit(), W.QHBoxLayout()
layout = W.QFormLayout(window)
for part in (mode, log, buttons, workers, entry):
    layout.addRow(part)

command = sys.argv[1:] or [sys.executable, "-m", "silo_state.demo_agent"]
with SessionStore(StdioTransport(command)) as store:
    qt.attach(store)
    qt.bind_option(store, "mode", mode)
    log.setModel(qt.TranscriptModel(store, log))
    log.model().dataChanged.connect(log.doItemsLayout)
    store.on_transcript_changed.subscribe(lambda _: log.scrollToBottom())
    store.on_permissions_changed.subscribe(ask)
    store.select(lambda s: f"{s.delegation_counts.dispatched} workers").subscribe(workers.setText)
    entry.returnPressed.connect(lambda: (store.prompt(entry.text()), entry.clear()))
    window.resize(520, 480)
    window.show()
    app.exec()
