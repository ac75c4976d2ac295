"""Runs `silo-state chat`, and closes its window as a user would once the agent is streaming."""

import sys

from silo_state._cli.main import main
from silo_state.chat import Workspace


def close_qt():
    from qtpy.QtCore import QTimer
    from qtpy.QtWidgets import QApplication

    QTimer.singleShot(0, QApplication.closeAllWindows)


def close_tk():
    import tkinter

    root = tkinter._default_root
    root.tk.call("after", 0, root.protocol("WM_DELETE_WINDOW"))


def new_and_watched(workspace, new=Workspace.new):
    def close(is_streaming):
        if is_streaming:
            print("closing")
            close_qt() if toolkit == "qt" else close_tk()

    model = new(workspace)
    model.store.select(lambda snapshot: bool(snapshot.transcript)).subscribe(close)
    return model


ending, toolkit, *agent = sys.argv[1:]
Workspace.new = new_and_watched
if ending == "left open":
    Workspace.__exit__ = lambda *_: None
sys.exit(main(["chat", "--toolkit", toolkit, "--", *agent]))
