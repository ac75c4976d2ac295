"""A store in a tkinter application."""

from silo_state.tk._change_list import ChangeList
from silo_state.tk._combo import bind_option
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._loop import attach
from silo_state.tk._options import OptionBar
from silo_state.tk._panel import ChatPanel
from silo_state.tk._prompt import PromptBox
from silo_state.tk._requests import RequestArea
from silo_state.tk._sections import PlanList, WorkerList
from silo_state.tk._status import StatusLine, TitleBar
from silo_state.tk._transcript import TranscriptView

__all__ = [
    "ChangeList",
    "ChatPanel",
    "OptionBar",
    "PlanList",
    "PromptBox",
    "RequestArea",
    "StatusLine",
    "TitleBar",
    "TranscriptView",
    "WorkerList",
    "attach",
    "bind_option",
    "dispose_with",
]
