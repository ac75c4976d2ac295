"""The words and the buttons of the bar that Ctrl+F opens."""

from collections.abc import Callable
from functools import partial

from silo_state.chat._values import Action

NAME = "Find"


def buttons(step: Callable[[bool], object], close: Callable[[], object]) -> tuple[Action, ...]:
    """`step` is told whether to go backwards."""
    return (
        Action("↑", partial(step, True), hint="Previous match"),
        Action("↓", partial(step, False), hint="Next match"),
        Action("✕", close, hint="Stop finding"),
    )
