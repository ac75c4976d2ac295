"""Whether a toolkit can open a window here. Qt aborts a process where it cannot, so ask another."""

import os
import subprocess
import sys
from functools import cache

_PROBES = {
    "qt": "from qtpy.QtWidgets import QApplication; QApplication([])",
    "tk": "import tkinter; tkinter.Tk()",
}
_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


@cache
def obstacle(toolkit):
    """Why not, or `None`."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAYS)):
        return "There is no display; run under xvfb-run"
    probe = subprocess.run(
        [sys.executable, "-c", _PROBES[toolkit]], capture_output=True, text=True, timeout=60
    )
    if probe.returncode == 0:
        return None
    lines = probe.stderr.strip().splitlines() or [f"exit code {probe.returncode}"]
    cause = lines[-1] if lines[0].startswith("Traceback") else lines[0]
    return f"{toolkit.title()} cannot open a window: {cause}"
