"""A store in a tkinter application."""

from silo_state.tk._attach import attach, bind_option, dispose_with
from silo_state.tk._lists import ChangeList, OptionBar, PlanList, WorkerList
from silo_state.tk._page import TranscriptView
from silo_state.tk._panel import ChatPanel, StatusLine, TitleBar
from silo_state.tk._prompt import PromptBox
from silo_state.tk._requests import RequestArea
from silo_state.tk._workspace import WorkspacePanel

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
    "WorkspacePanel",
    "attach",
    "bind_option",
    "dispose_with",
]
