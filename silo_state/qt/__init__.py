"""A store in a Qt application, through qtpy: PySide6, PyQt6 or PyQt5. Needs the `qt` extra."""

try:
    import qtpy  # noqa: F401
except ImportError as error:
    error.add_note("Install 'silo-state[qt]' and a binding, such as PySide6.")
    raise

from silo_state.qt._change_list import ChangeList
from silo_state.qt._combo import bind_option
from silo_state.qt._lifetime import dispose_with
from silo_state.qt._loop import attach
from silo_state.qt._model import TranscriptModel
from silo_state.qt._options import OptionBar
from silo_state.qt._panel import ChatPanel
from silo_state.qt._prompt import PromptBox
from silo_state.qt._requests import RequestArea
from silo_state.qt._sections import PlanList, WorkerList
from silo_state.qt._status import StatusLine, TitleBar
from silo_state.qt._transcript import TranscriptView

__all__ = [
    "ChangeList",
    "ChatPanel",
    "OptionBar",
    "PlanList",
    "PromptBox",
    "RequestArea",
    "StatusLine",
    "TitleBar",
    "TranscriptModel",
    "TranscriptView",
    "WorkerList",
    "attach",
    "bind_option",
    "dispose_with",
]
