"""Config options as controls, which only ever show what the snapshot says."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from silo_state import ConfigOption, ConfigOptionError, Reply, SessionStore, SiloError, Snapshot
from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state.chat._values import Action, Card, Control
from silo_state.chat._words import PROBLEM


class Choice(NamedTuple):
    """This is one entry of a config option's box."""

    value: str | bool
    """What picking it sets the option to."""
    label: str
    """The words to show."""
    description: str | None = None
    """More about it, as for a tooltip."""


class Choices(NamedTuple):
    """This is what a config option's box shows."""

    entries: tuple[Choice, ...] = ()
    """Each has a `value`, a `label` and perhaps a `description`."""
    selected: int = -1
    """The index of the entry to show, or -1 for none."""
    is_enabled: bool = False
    """Whether the user can change it now."""


UNWRITABLE = ("connecting", "disconnected", "closed")


class OptionBinding:
    """It keeps a box like one config option, by calling `draw` now and after each change.

    `on_error` is given the reason if a pick fails.
    """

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
        """Stop following the store."""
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


class Controls:
    """A refusal's card stays until it is answered, since it is the only way back to its control."""

    def __init__(
        self,
        store: SessionStore,
        run: Callable[..., bool],
        refresh: Callable[[], None],
        say: Translator,
    ) -> None:
        self._say = say
        self._store = store
        self._run = run
        self._refresh = refresh
        self._reasons: dict[str, str] = {}
        self._brought_back: set[str] = set()
        self._sources: tuple[object, ...] = ()
        self._made: tuple[Control, ...] = ()

    def of(self, snapshot: Snapshot) -> tuple[Control, ...]:
        back = tuple(o for o in snapshot.hidden_config_options if o.id in self._brought_back)
        options, is_writable = snapshot.config_options + back, snapshot.status not in UNWRITABLE
        if (options, is_writable) != self._sources:
            self._sources = options, is_writable
            self._made = tuple(self._control(each, is_writable) for each in options)
        return self._made

    def refusals(self, snapshot: Snapshot) -> Iterator[Card]:
        for option_id, reason in self._reasons.items():
            option = snapshot.config_option(option_id)
            actions = [
                Action(self._say("Dismiss"), partial(self._run, self._reasons.pop, option_id, None))
            ]
            if option in snapshot.hidden_config_options:
                bring_back = partial(self._run, self._bring_back, option_id)
                actions.append(Action(self._say("Bring the control back"), bring_back))
            yield Card(
                key=f"refusal {option_id}",
                title=self._say(
                    "{name} was not changed", name=(option and option.name) or option_id
                ),
                mark=PROBLEM,
                text=reason,
                actions=tuple(actions),
            )

    def _control(self, option: ConfigOption, is_writable: bool) -> Control:
        entries, selected, is_enabled = choices_of(option, is_writable, self._say)
        name = option.name or option.id
        return Control(
            key=option.id,
            name=name,
            hint=option.description or "",
            choices=tuple(each.label for each in entries),
            values=tuple(each.value for each in entries),
            selected=selected,
            is_switch=option.type == "boolean",
            is_enabled=is_enabled,
            pick=lambda index: self._run(
                self._write,
                option.id,
                entries[index].value,
                failing=self._say("{name} was not changed", name=name),
            ),
        )

    def _write(self, option_id: str, value: str | bool) -> None:
        self._reasons.pop(option_id, None)
        reply = self._store.set_config_option(option_id, value)
        reply.add_done_callback(partial(self._answered, option_id))

    def _answered(self, option_id: str, reply: Reply[None]) -> None:
        if (error := reply.exception()) and self._store.snapshot.status not in UNWRITABLE:
            self._reasons[option_id] = str(error)
            self._brought_back.discard(option_id)
            self._refresh()

    def _bring_back(self, option_id: str) -> None:
        self._reasons.pop(option_id, None)
        self._brought_back.add(option_id)
