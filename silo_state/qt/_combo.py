"""A `QComboBox` bound to a config option."""

from collections.abc import Callable

from qtpy.QtCore import QObject, Qt
from qtpy.QtWidgets import QComboBox
from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable, Disposable

from silo_state import SessionStore, SiloError
from silo_state._toolkits.choices import Choice, Choices, OptionBinding
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._loop import stand_by
from silo_state.qt._tooltips import plain_tooltip


def bind_option(
    store: SessionStore,
    option_id: str,
    combo: QComboBox,
    *,
    on_error: Callable[[SiloError], object] | None = None,
) -> DisposableBase:
    """Keep `combo` showing an option, and write what is picked in it, until it is destroyed.

    When a write fails the box snaps back, and `on_error` is told why. The box is disabled while
    there is no such option or no open session. It pumps the store, unless the app does.
    """
    listed: tuple[Choice, ...] | None = None

    def draw(choices: Choices) -> None:
        nonlocal listed
        if choices.entries != listed:  # Refilling would disturb a list that is open.
            listed = choices.entries
            combo.clear()
            for index, entry in enumerate(listed):
                combo.addItem(entry.label, entry.value)
                tooltip = plain_tooltip(entry.description)
                combo.setItemData(index, tooltip, Qt.ItemDataRole.ToolTipRole)
        combo.setCurrentIndex(choices.selected)
        combo.setEnabled(choices.is_enabled)

    binding = OptionBinding(store, option_id, draw, on_error)
    hook = combo.currentIndexChanged.connect(lambda index: binding.pick(index))

    def unbind() -> None:
        binding.dispose()
        QObject.disconnect(hook)

    return dispose_with(combo, CompositeDisposable(Disposable(unbind), stand_by(store)))
