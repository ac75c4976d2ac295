"""The buttons of the bar that Ctrl+F opens."""

from collections.abc import Callable
from functools import partial

from silo_state._phrases import Translator
from silo_state.chat._values import Action


def buttons(
    step: Callable[[bool], object], close: Callable[[], object], say: Translator
) -> tuple[Action, ...]:
    """`step` is told whether to go backwards."""
    return (
        Action("↑", partial(step, True), hint=say("Previous match")),
        Action("↓", partial(step, False), hint=say("Next match")),
        Action("✕", close, hint=say("Stop finding")),
    )
