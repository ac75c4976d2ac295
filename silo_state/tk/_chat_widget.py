"""What every part of a panel does with its source."""

import tkinter
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from reactivex import operators
from reactivex.disposable import Disposable

from silo_state import SessionStore
from silo_state.chat import ChatModel, ChatState
from silo_state.chat._panel_model import translator_of
from silo_state.tk._lifetime import dispose_with
from silo_state.tk._loop import attach
from silo_state.tk._theme import paint


class ChatWidget(tkinter.Frame):
    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master)
        self.model: ChatModel = source if isinstance(source, ChatModel) else ChatModel(source)
        """The model that it draws: the one that it was given, or its own for a store."""
        self._say = translator_of(self.model)
        if self.model is not source:
            dispose_with(self, Disposable(self.model.dispose))
        attach(self.model.store, self)
        paint(self).columnconfigure(0, weight=1)

    def _watch(self, draw: Callable[[Any], None], *names: str) -> None:
        """Call `draw` with those fields of the state, now and when they change."""
        read: Callable[[ChatState], object] = attrgetter(*names)
        values = operators.map(read)(self.model.on_state_changed)
        dispose_with(self, values.pipe(operators.distinct_until_changed()).subscribe(draw))
