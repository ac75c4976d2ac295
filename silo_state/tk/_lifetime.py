"""Ending a subscription when a Tk widget is destroyed."""

import tkinter

from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable

from silo_state.tk._events import listen


def dispose_with(widget: tkinter.Misc, disposable: DisposableBase) -> DisposableBase:
    """Dispose of `disposable` when `widget` is destroyed, or sooner through the result."""
    both = CompositeDisposable(disposable)
    both.add(listen(widget, "<Destroy>", lambda: both.dispose()))
    return both
