"""The list that a prompt box shows as the user types: the agent's commands, or the app's paths."""

from collections.abc import Callable
from functools import partial

from attrs import frozen

from silo_state import (
    Command,
)
from silo_state.chat import _words
from silo_state.chat._model import ChatModel
from silo_state.chat._text.legible import visible


@frozen
class Offer:
    label: str
    take: Callable[[], str]
    """It gives the text to put in place of all that is before the cursor."""
    is_command: bool = False
    is_typed_out: bool = False
    """If so there is nothing to complete, and Enter sends."""


def offers_for(model: ChatModel, before_cursor: str) -> tuple[Offer, ...]:
    if before_cursor == model.draft and (commands := model.commands_for(before_cursor)):
        return tuple(_of_command(each, before_cursor) for each in commands)
    return tuple(
        Offer(visible(path), partial(model.attach_mention, before_cursor, path))
        for path in model.mentions_for(before_cursor)
    )


def _of_command(command: Command, typed: str) -> Offer:
    whole = f"/{command.name}"
    return Offer(
        _words.command_offer(command),
        lambda: f"{whole} ",
        is_command=True,
        is_typed_out=typed == whole,
    )
