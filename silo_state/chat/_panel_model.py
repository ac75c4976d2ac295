"""The model of a whole panel, which may be given a model or a store, and its language."""

from collections.abc import Callable

from silo_state import Location, SessionStore, UsageError
from silo_state._phrases import Translator
from silo_state.chat._model import ChatModel


def panel_model(
    source: ChatModel | SessionStore, on_location: Callable[[Location], object] | None
) -> ChatModel:
    if not isinstance(source, ChatModel):
        return ChatModel(source, on_location=on_location)
    if on_location is not None:
        raise UsageError("Give on_location to the ChatModel, and not to a panel that draws it.")
    return source


def carry_draft(old: ChatModel, new: ChatModel) -> None:
    """For a window that goes on to another conversation."""
    new._run(new._composer.adopt, old._composer)  # noqa: SLF001


def translator_of(model: ChatModel) -> Translator:
    """For the words that a toolkit puts on its own widgets."""
    return model._say  # noqa: SLF001 - Our views share it, but an app has its own function.
