"""Every decision of a chat panel, with no toolkit. `qt.ChatPanel` and `tk.ChatPanel` draw it."""

from silo_state._state.views.phrases import Translator
from silo_state._store.attach import Alarm
from silo_state.chat._cards.lists import Section
from silo_state.chat._cards.options import Choices, OptionBinding
from silo_state.chat._look import ClickGuard, colours
from silo_state.chat._model import ChatModel
from silo_state.chat._prompt.keys import PromptKeys
from silo_state.chat._sidebar import Sidebar, SidebarRow
from silo_state.chat._transcript.rows import changed_workers
from silo_state.chat._values import Action, Card, ChatState, Control, Paragraph, Span, Splice
from silo_state.chat._workspace import SearchMatch, Workspace

__all__ = [
    "Action",
    "Alarm",
    "Card",
    "ChatModel",
    "ChatState",
    "Choices",
    "ClickGuard",
    "Control",
    "OptionBinding",
    "Paragraph",
    "PromptKeys",
    "SearchMatch",
    "Section",
    "Sidebar",
    "SidebarRow",
    "Span",
    "Splice",
    "Translator",
    "Workspace",
    "changed_workers",
    "colours",
]
