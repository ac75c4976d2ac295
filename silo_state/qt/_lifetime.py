"""Ending a subscription when a Qt object is destroyed."""

from qtpy.QtCore import QObject
from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable, Disposable

# PyQt lets the collector empty a slot and then calls it as the object dies, which crashes.
# Held here, a disposable and all that it reaches stay whole until then, as they do with PySide.
_waiting: set[DisposableBase] = set()


def dispose_with(widget: QObject, disposable: DisposableBase) -> DisposableBase:
    """Dispose of `disposable` when `widget`, or any `QObject`, is destroyed.

    Disposing of the result does so sooner. A window that is only closed is not destroyed, unless
    it has `WA_DeleteOnClose`. Nor is one that is dropped while `disposable` still refers to it.
    """
    both = CompositeDisposable(disposable)
    _waiting.add(both)
    # A bound method, since PyQt forgets any other slot of an object that is being collected.
    hook = widget.destroyed.connect(both.dispose)

    def unhook() -> None:
        _waiting.remove(both)
        QObject.disconnect(hook)

    both.add(Disposable(unhook))
    return both
