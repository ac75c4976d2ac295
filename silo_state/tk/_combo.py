"""A `ttk.Combobox` bound to a config option."""

from collections.abc import Callable
from tkinter import ttk

from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable, Disposable

from silo_state import SessionStore, SiloError
from silo_state._toolkits.choices import Choices, OptionBinding
from silo_state.tk._events import listen
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._loop import stand_by


def bind_option(
    store: SessionStore,
    option_id: str,
    combo: ttk.Combobox,
    *,
    on_error: Callable[[SiloError], object] | None = None,
) -> DisposableBase:
    """Keep `combo` showing an option, and write what is picked in it, until it is destroyed.

    When a write fails the box snaps back, and `on_error` is told why. The box is disabled while
    there is no such option or no open session. It pumps the store, unless the app does.
    """

    def draw(choices: Choices) -> None:
        # `call` hands Tcl a list as it is, where `configure` would quote it into a string.
        labels = tuple(entry.label for entry in choices.entries)
        combo.tk.call(combo, "configure", "-values", labels)
        combo.state(["readonly", "!disabled" if choices.is_enabled else "disabled"])
        if choices.selected < 0:
            combo.set("")
        else:
            combo.current(choices.selected)

    binding = OptionBinding(store, option_id, draw, on_error)
    picks = listen(combo, "<<ComboboxSelected>>", lambda: binding.pick(combo.current()))
    pumping = stand_by(store, combo)
    return dispose_with(combo, CompositeDisposable(picks, Disposable(binding.dispose), pumping))
