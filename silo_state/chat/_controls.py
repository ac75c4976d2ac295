"""Config options as controls, and the cards that say why one was not changed."""

from collections.abc import Callable, Iterator
from functools import partial

from silo_state import ConfigOption, Reply, SessionStore, Snapshot
from silo_state._phrases import Translator
from silo_state._toolkits.choices import UNWRITABLE, choices_of
from silo_state.chat._values import Action, Card, Control
from silo_state.chat._wording import PROBLEM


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
