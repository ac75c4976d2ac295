"""What the keys do in a prompt box, and the list of commands or paths that it shows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from silo_state import Command
from silo_state.chat._model import ChatModel
from silo_state.chat._text.legible import visible


class _Offer(NamedTuple):
    label: str
    take: Callable[[], str]
    is_typed_out: bool = False  # Then there is nothing to complete, and Enter sends.


class PromptKeys:
    """The rules of one prompt box for the keys `enter`, `tab`, `escape`, `up` and `down`.

    `draw` is given the name of the list to show, its lines and the index of the chosen one.
    `complete` is given the text to put in place of all that is before the cursor.
    """

    def __init__(
        self,
        model: ChatModel,
        draw: Callable[[str, tuple[str, ...], int], object],
        complete: Callable[[str], object],
    ) -> None:
        self._model, self._draw, self._complete = model, draw, complete
        self._offers: tuple[_Offer, ...] = ()
        self._chosen = 0
        self._name = self._before_cursor = ""
        self._recalled: str | None = None

    def edited(self, before_cursor: str) -> None:
        """Say that the box's text has changed, once it is the model's `draft`."""
        model, self._before_cursor = self._model, before_cursor
        if model.draft == self._recalled:  # A recalled command must not take the arrows.
            return
        self._recalled = None
        if before_cursor == model.draft and (commands := model.commands_for(before_cursor)):
            self._name = model.say("Commands")
            self._show(tuple(_offer_of(each, before_cursor) for each in commands))
        else:
            self._name = model.say("Paths")
            attach = partial(model.attach_mention, before_cursor)
            paths = model.mentions_for(before_cursor)
            self._show(tuple(_Offer(visible(path), partial(attach, path)) for path in paths))

    def moved(self, before_cursor: str) -> None:
        """Say where the cursor is. The list goes once it has left the word."""
        if self._offers and before_cursor != self._before_cursor:
            self._show(())

    def uses(self, key: str) -> bool:
        """Whether the key is sure to do something now, so that no shortcut should have it."""
        if self._offers:
            return key in ("enter", "tab", "escape", "up", "down")
        return key == "enter" or (key == "escape" and self._model.state.can_stop)

    def press(self, key: str, *, is_at_edge: bool = False) -> bool:
        """Act on a key, and say whether that was done. If not, it is the toolkit's.

        `is_at_edge` says that an arrow can take the cursor no further.
        """
        offers, model = self._offers, self._model
        if not self.uses(key):
            return key in ("up", "down") and is_at_edge and self._recall(1 if key == "up" else -1)
        if key in ("up", "down"):
            self._show(offers, (self._chosen + (1 if key == "down" else -1)) % len(offers))
        elif key == "escape" and offers:
            self._show(())
        elif key == "escape":
            model.cancel()
        elif key == "tab" or (offers and not offers[self._chosen].is_typed_out):
            self.take(self._chosen)
        else:
            model.send(model.draft)
        return True

    def take(self, index: int) -> None:
        """Complete with that line of the list, as a click on it does."""
        if 0 <= index < len(self._offers):
            self._complete(self._offers[index].take())
            self._show(())

    def _recall(self, steps: int) -> bool:
        if not self._model.recall(steps):
            return False
        self._recalled = self._model.draft
        self._show(())
        return True

    def _show(self, offers: tuple[_Offer, ...], chosen: int = 0) -> None:
        self._offers, self._chosen = offers, chosen
        self._draw(self._name, tuple(each.label for each in offers), chosen)


def _offer_of(command: Command, typed: str) -> _Offer:
    whole = f"/{command.name}"
    words = f"{command.hint or ''} — {command.description}".strip(" —").split()
    label = f"{whole}  ·  {' '.join(words)}".rstrip(" ·")
    return _Offer(label, lambda: f"{whole} ", is_typed_out=typed == whole)
