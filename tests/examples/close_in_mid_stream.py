"""Runs a panel's script, and closes its window as a user would once the agent is streaming."""

import runpy
import sys
from pathlib import Path

from silo_state import SessionStore


def close_qt():
    from qtpy.QtCore import QTimer
    from qtpy.QtWidgets import QApplication

    QTimer.singleShot(0, QApplication.closeAllWindows)


def close_tk():
    import tkinter

    root = tkinter._default_root
    root.tk.call("after", 0, root.protocol("WM_DELETE_WINDOW"))


def watch(store):
    def close(is_streaming):
        if is_streaming:
            print("closing")
            close_qt() if script.stem.endswith("qt") else close_tk()

    store.select(lambda snapshot: bool(snapshot.transcript)).subscribe(close)
    return store


ending, script = sys.argv[1], Path(sys.argv[2])
SessionStore.__enter__ = watch
if ending == "left open":
    SessionStore.__exit__ = lambda *_: None
sys.argv = sys.argv[2:]
sys.path.insert(0, str(script.parent))
runpy.run_path(str(script), run_name="__main__")
