"""Telling whether a click on a button can have been aimed at it."""

from time import monotonic

_SECONDS = 0.3


class ClickGuard:
    """A press just after a button appears or moves was aimed at something else."""

    def __init__(self) -> None:
        self._place: tuple[int, int] | None = None
        self._since = 0.0

    def note_place(self, x: int, y: int) -> None:
        """The place is within the window."""
        if (x, y) != self._place:
            self._place, self._since = (x, y), monotonic()

    def allows_a_press(self) -> bool:
        return self._place is not None and monotonic() - self._since >= _SECONDS
