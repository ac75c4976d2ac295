"""Ending a subscription when a Qt object is destroyed."""

from qtpy.QtCore import QObject
from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable, Disposable


def dispose_with(widget: QObject, disposable: DisposableBase) -> DisposableBase:
    """Dispose of `disposable` when `widget`, or any `QObject`, is destroyed.

    Disposing of the result does so sooner. A window that is only closed is not destroyed, unless
    it has `WA_DeleteOnClose`.
    """
    both = CompositeDisposable(disposable)
    hook = widget.destroyed.connect(lambda: both.dispose())

    def unhook() -> None:
        QObject.disconnect(hook)

    both.add(Disposable(unhook))
    return both
