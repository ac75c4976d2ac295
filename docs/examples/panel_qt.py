"""A full chat panel in Qt: python panel_qt.py [--new] [agent command]"""

from chat.launch import open_chat
from chat.qt.window import Window
from qtpy.QtWidgets import QApplication

if __name__ == "__main__":
    app = QApplication([])
    chat = open_chat()
    with chat.store:
        window = Window(chat)
        window.show()
        app.exec()
