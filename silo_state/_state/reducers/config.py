"""Config options. The two public lists are always derived afresh from the ledger."""

from collections.abc import Hashable, Sequence
from operator import is_not

from attrs import asdict

from silo_state._state import events
from silo_state._state.agent import DRAWN_TYPES, EFFORT, LEGACY_CATEGORIES, ConfigOption, offers
from silo_state._state.errors import METHOD_NOT_FOUND, UNREADABLE, asks_for_sign_in
from silo_state._state.ledger import ConfigLedger, Write
from silo_state._state.queries import is_legacy_option, is_open
from silo_state._state.reducers.rows import with_ledger
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import patch, replace


def options_listed(state: Snapshot, event: events.OptionsListed) -> Snapshot:
    return show(state, replace(state._ledger.config, listed=event.options))


def legacy_options_listed(state: Snapshot, event: events.LegacyOptionsListed) -> Snapshot:
    config, efforts = state._ledger.config, tuple(event.efforts.items())
    return show(state, replace(config, legacy=event.options, efforts=efforts, effort_model=None))


def mode_changed(state: Snapshot, event: events.ModeChanged) -> Snapshot:
    config = state._ledger.config
    option = _of_category(config, "mode", event.mode)
    option_id = option.id if option else config.modes_option_id
    return show(state, _with_value(config, option_id, event.mode)) if option_id else state


def write_sent(state: Snapshot, event: events.WriteSent) -> Snapshot:
    config = state._ledger.config
    if event.legacy:
        option = _of_category(config, event.target, event.value)
    else:
        option = state.config_option(event.target)
    asked = [(option, event.value)]
    if event.effort:
        then = _with_value(config, option.id, event.value) if option else config
        is_written = option and any(each.option_id == option.id for each in config.writes)
        if option and option.current_value == event.value and not is_written:
            asked.clear()  # The model is named only because the method requires one.
        asked.append((_of_category(then, EFFORT, event.effort), event.effort))
    writes = tuple(
        Write(request=event.request, option_id=option.id, value=value, legacy=event.legacy)
        for option, value in asked
        if option and offers(option, value)
    )
    return show(state, replace(config, writes=config.writes + writes)) if writes else state


def write_confirmed(state: Snapshot, event: events.WriteConfirmed) -> Snapshot:
    config, writes = _take_writes(state._ledger.config, event.request)
    listed = {name for each in event.options or () for name in (each.id, each.category)}
    for write in writes:
        is_listed = write.option_id in listed or not is_legacy_option(state, write.option_id)
        if not write.legacy and not is_listed:
            continue  # An agent with only legacy options may accept it, and do nothing.
        chosen = dict(config.chosen) | {write.option_id: write.value}
        refused = config.refused - {write.option_id}
        config = replace(config, refused=refused, chosen=tuple(chosen.items()))
        config = _with_value(config, write.option_id, write.value)
    if event.options is not None:
        config = replace(config, listed=event.options)
    return show(state, config)


def write_failed(state: Snapshot, event: events.WriteFailed) -> Snapshot:
    config, writes = _take_writes(state._ledger.config, event.request)
    write = writes[0] if len(writes) == 1 else None  # Of two, either may be at fault.
    option = write and state.config_option(write.option_id)
    if not write or not option:
        return show(state, config)
    if event.error.code != METHOD_NOT_FOUND:
        refused = event.error.code != UNREADABLE and not asks_for_sign_in(event.error)
    elif write.legacy:
        refused = config.lacks_generic_write or is_legacy_option(state, option.id)
    else:
        config = replace(config, lacks_generic_write=True)
        refused = not (event.has_legacy_writes and option.category in LEGACY_CATEGORIES)
    if refused and offers(option, write.value):
        config = replace(config, refused=config.refused | {option.id})
    return show(state, config)


def option_unwritable(state: Snapshot, event: events.OptionUnwritable) -> Snapshot:
    config = state._ledger.config
    return show(state, replace(config, refused=config.refused | {event.option_id}))


def show(state: Snapshot, config: ConfigLedger) -> Snapshot:
    config = _without_covered_legacy(_with_models_effort(config))
    pending = {write.option_id: write.value for write in config.writes}
    shown = {option.id: option for option in state.config_options + state.hidden_config_options}
    drawn: list[ConfigOption] = []
    hidden: list[ConfigOption] = []
    chosen = config.chosen
    for option in config.listed + config.legacy:
        if option.id in pending:
            option = replace(option, pending_value=pending[option.id])
        if old := shown.get(option.id):
            is_same = option is old or (option == old and option.meta == old.meta)
            option = old if is_same else patch(old, **asdict(option, recurse=False))
            # Once the agent has moved off the app's choice, as out of a plan mode, that is over.
            if option.current_value != old.current_value and is_open(state):
                chosen = tuple(each for each in chosen if each != (old.id, old.current_value))
        is_drawn = option.type in DRAWN_TYPES and option.id not in config.refused
        (drawn if is_drawn else hidden).append(option)
    if _have_changed(state.config_options, drawn):
        state = replace(state, config_options=tuple(drawn))
    if _have_changed(state.hidden_config_options, hidden):
        state = replace(state, hidden_config_options=tuple(hidden))
    return with_ledger(state, config=replace(config, chosen=chosen))


def _with_models_effort(config: ConfigLedger) -> ConfigLedger:
    model = _of_category(config, "model", None) if config.efforts else None
    if model is None or model.current_value == config.effort_model:
        return config
    legacy = [each for each in config.legacy if each.category != EFFORT]
    legacy += [effort for name, effort in config.efforts if name == model.current_value]
    return replace(config, legacy=tuple(legacy), effort_model=model.current_value)


def _without_covered_legacy(config: ConfigLedger) -> ConfigLedger:
    """A legacy option goes for good once a real one covers it; later it would be stale."""
    if not config.legacy:
        return config
    covered = {name for option in config.listed for name in (option.id, option.category)}
    modes = next((each for each in config.legacy if each.category == "mode"), None)
    if modes and "mode" not in covered:
        for option in config.listed:
            if _values_of(option) == _values_of(modes):
                config = replace(config, modes_option_id=option.id)
                covered.add("mode")
                break
    return replace(config, legacy=tuple(o for o in config.legacy if o.category not in covered))


def _values_of(option: ConfigOption) -> set[str]:
    return {choice.value for choice in option.options}


def _have_changed(old: Sequence[ConfigOption], new: Sequence[ConfigOption]) -> bool:
    """By identity, since equality passes over `meta`."""
    return len(old) != len(new) or any(map(is_not, old, new))


def _of_category(config: ConfigLedger, category: str, value: object) -> ConfigOption | None:
    options = [
        option
        for option in config.listed + config.legacy
        if (option.category or option.id) == category and option.type == "select"
    ]
    return min(options, key=lambda option: not offers(option, value), default=None)


def _with_value(config: ConfigLedger, option_id: str, value: str | bool) -> ConfigLedger:
    def moved(options: tuple[ConfigOption, ...]) -> tuple[ConfigOption, ...]:
        return tuple(
            replace(option, current_value=value) if option.id == option_id else option
            for option in options
        )

    config = replace(config, listed=moved(config.listed), legacy=moved(config.legacy))
    return _with_models_effort(config)


def _take_writes(config: ConfigLedger, request: Hashable) -> tuple[ConfigLedger, list[Write]]:
    taken = [each for each in config.writes if each.request == request]
    return replace(config, writes=tuple(each for each in config.writes if each not in taken)), taken
