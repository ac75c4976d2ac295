"""A config option as a list to pick from. The box only ever shows what the snapshot says."""

from collections.abc import Callable
from typing import NamedTuple

from silo_state import ConfigOption, ConfigOptionError, Reply, SessionStore, SiloError, Snapshot
from silo_state._phrases import ENGLISH, Translator


class Choice(NamedTuple):
    value: str | bool
    label: str
    description: str | None = None


class Choices(NamedTuple):
    entries: tuple[Choice, ...] = ()
    selected: int = -1
    is_enabled: bool = False


UNWRITABLE = ("connecting", "disconnected", "closed")


class OptionBinding:
    def __init__(
        self,
        store: SessionStore,
        option_id: str,
        draw: Callable[[Choices], None],
        on_error: Callable[[SiloError], object] | None,
    ) -> None:
        self._store = store
        self._option_id = option_id
        self._draw = draw
        self._on_error = on_error
        self._choices = Choices()
        self._is_drawing = self._is_disposed = False
        self._subscription = store.select(self._relevant).subscribe(self._changed)

    def pick(self, index: int) -> None:
        """Write the entry that the box now shows, unless drawing is what moved it."""
        if self._is_drawing or not 0 <= index < len(self._choices.entries):
            return
        try:
            reply = self._store.set_config_option(
                self._option_id, self._choices.entries[index].value
            )
        except SiloError as error:
            self._settled(error)
        else:
            reply.add_done_callback(self._answered)

    def dispose(self) -> None:
        self._is_disposed = True
        self._subscription.dispose()

    def _relevant(self, snapshot: Snapshot) -> tuple[ConfigOption | None, bool]:
        option = snapshot.config_option(self._option_id)
        return option, option in snapshot.config_options and snapshot.status not in UNWRITABLE

    def _changed(self, relevant: tuple[ConfigOption | None, bool]) -> None:
        option, is_writable = relevant
        self._choices = choices_of(option, is_writable) if option else Choices()
        self._redraw()

    def _answered(self, reply: Reply[None]) -> None:
        self._settled(reply.exception())

    def _settled(self, error: SiloError | None) -> None:
        if not self._is_disposed:
            self._redraw()  # A write that was never sent changes no snapshot, but the box moved.
        # A refusal hides the option, so the app may have destroyed the box because of it.
        is_wanted = not self._is_disposed or isinstance(error, ConfigOptionError)
        if error and is_wanted and self._on_error:
            self._on_error(error)

    def _redraw(self) -> None:
        self._is_drawing = True
        try:
            self._draw(self._choices)
        finally:
            self._is_drawing = False


def choices_of(option: ConfigOption, is_writable: bool, say: Translator = ENGLISH) -> Choices:
    entries = (
        [Choice(False, say("Off")), Choice(True, say("On"))] if option.type == "boolean" else []
    )
    for choice in option.options:
        name = choice.name or choice.value
        label = f"{choice.group}: {name}" if choice.group else name
        entries.append(Choice(choice.value, label, choice.description))
    is_enabled = is_writable and bool(entries)
    shown, values = option.shown_value, [entry.value for entry in entries]
    if shown is None:
        return Choices(tuple(entries), -1, is_enabled)
    if shown in values:
        return Choices(tuple(entries), values.index(shown), is_enabled)
    # Agents report values that they do not list, such as a model named in a settings file.
    return Choices((*entries, Choice(shown, str(shown))), len(entries), is_enabled)
