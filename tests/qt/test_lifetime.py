import gc
import subprocess
import sys
from pathlib import Path

from reactivex.disposable import Disposable


def test_collecting_a_dropped_window_does_not_crash(qt_user):
    script = Path(__file__).with_name("drop_windows.py")
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    assert "Traceback" not in run.stderr


def test_widget_that_the_collector_destroys_ends_its_subscription(qt_user):
    window, subscription = qt_user.window(), Disposable()
    window.itself = window
    qt_user.shell.dispose_with(window, subscription)
    del window
    gc.collect()
    assert subscription.is_disposed
