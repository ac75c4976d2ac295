"""A store in a Qt application, through qtpy: PySide6 or PyQt6. Needs the `qt` extra."""

try:
    import qtpy  # noqa: F401
except ImportError as error:
    error.add_note("Install 'silo-state[qt]' and a binding, such as PySide6.")
    raise

from silo_state.qt._attach import attach, bind_option, dispose_with
from silo_state.qt._list_model import TranscriptModel
from silo_state.qt._lists import ChangeList, OptionBar, PlanList, WorkerList
from silo_state.qt._page import TranscriptView
from silo_state.qt._panel import ChatPanel, StatusLine, TitleBar
from silo_state.qt._prompt import PromptBox
from silo_state.qt._requests import RequestArea
from silo_state.qt._workspace import WorkspacePanel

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
    "WorkspacePanel",
    "attach",
    "bind_option",
    "dispose_with",
]
