"""Config options as controls, which only ever show what the snapshot says."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from reactivex import Observable

from silo_state import ConfigOption, ConfigOptionError, Reply, SessionStore, SiloError, Snapshot
from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state.chat._user import ENDED, Moment, User, without
from silo_state.chat._values import Card, Control
from silo_state.chat._words import PROBLEM

_UNWRITABLE = ("connecting", *ENDED)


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
            reply.add_done_callback(lambda done: self._settled(done.exception()))

    def dispose(self) -> None:
        """Stop following the store."""
        self._is_disposed = True
        self._subscription.dispose()

    def _relevant(self, snapshot: Snapshot) -> tuple[ConfigOption | None, bool]:
        option = snapshot.config_option(self._option_id)
        return option, option in snapshot.config_options and snapshot.status not in _UNWRITABLE

    def _changed(self, relevant: tuple[ConfigOption | None, bool]) -> None:
        option, is_writable = relevant
        self._choices = _choices_of(option, is_writable) if option else Choices()
        self._redraw()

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


def _choices_of(option: ConfigOption, is_writable: bool, say: Translator = ENGLISH) -> Choices:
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


def controls(user: User) -> Observable[tuple[Control, ...]]:
    def make(now: Moment) -> tuple[Control, ...]:
        options, is_writable = _shown_options(now)
        return tuple(_control(user, each, is_writable) for each in options)

    return user.select(_shown_options, make)


def refusal_cards(user: User, now: Moment) -> Iterator[Card]:
    """Each stays until it is answered, since it is the only way back to its control."""
    for option_id, reason in now.done.refusals.items():
        option = now.snapshot.config_option(option_id)
        actions = [user.action(user.say("Dismiss"), _dismiss, user, option_id)]
        if option in now.snapshot.hidden_config_options:
            label = user.say("Bring the control back")
            actions.append(user.action(label, _bring_back, user, option_id))
        yield Card(
            key=f"refusal {option_id}",
            title=user.say("{name} was not changed", name=(option and option.name) or option_id),
            mark=PROBLEM,
            text=reason,
            actions=tuple(actions),
        )


def _shown_options(now: Moment) -> tuple[tuple[ConfigOption, ...], bool]:
    snapshot, done = now
    back = tuple(each for each in snapshot.hidden_config_options if each.id in done.brought_back)
    return snapshot.config_options + back, snapshot.status not in _UNWRITABLE


def _control(user: User, option: ConfigOption, is_writable: bool) -> Control:
    entries, selected, is_enabled = _choices_of(option, is_writable, user.say)
    name = option.name or option.id

    def pick(index: int) -> None:
        failing = user.say("{name} was not changed", name=name)
        user.run(_write, user, option.id, entries[index].value, failing=failing)

    return Control(
        key=option.id,
        name=name,
        hint=option.description or "",
        choices=tuple(each.label for each in entries),
        values=tuple(each.value for each in entries),
        selected=selected,
        is_switch=option.type == "boolean",
        is_enabled=is_enabled,
        pick=pick,
    )


def _write(user: User, option_id: str, value: str | bool) -> None:
    def answered(reply: Reply[None]) -> None:
        if (error := reply.exception()) and user.store.snapshot.status not in _UNWRITABLE:
            user.note(
                refusals={**user.done.refusals, option_id: str(error)},
                brought_back=user.done.brought_back - {option_id},
            )

    _dismiss(user, option_id)
    user.store.set_config_option(option_id, value).add_done_callback(answered)


def _dismiss(user: User, option_id: str) -> None:
    user.note(refusals=without(user.done.refusals, option_id))


def _bring_back(user: User, option_id: str) -> None:
    _dismiss(user, option_id)
    user.note(brought_back=user.done.brought_back | {option_id})
