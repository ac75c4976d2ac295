"""A store in a tkinter application."""

from silo_state.tk._combo import bind_option
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._loop import attach

__all__ = ["attach", "bind_option", "dispose_with"]
