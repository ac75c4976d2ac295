"""Writing config options, through the older methods where the agent has no generic one."""

from collections.abc import Collection

from silo_state._acp import commands, local_events
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state import queries
from silo_state._state.agent import DRAWN_TYPES, EFFORT, LEGACY_CATEGORIES, ConfigOption, offers
from silo_state._state.errors import (
    METHOD_NOT_FOUND,
    AgentError,
    ConfigOptionError,
    Failure,
    OptionRefusedError,
    asks_for_sign_in,
)
from silo_state._store.reply import Replies, Reply

# Any other option, such as a mode, may grant the agent more than it would have now.
_RESTORED_UNASKED = ("model", "model_config", EFFORT)


class Options:
    def __init__(
        self,
        wire: Wire,
        session: Session,
        replies: Replies,
        restores: bool | Collection[str] | None,
    ) -> None:
        self._wire = wire
        self._session = session
        self._replies = replies
        self._last_writes: dict[str, Reply[None]] = {}
        self._restores = restores
        self._to_restore: dict[str, str | bool] = {}
        self._restoring: Reply[None] | None = None

    def begin_restoring(self) -> None:
        self._to_restore = queries.chosen_options(self._session.state)

    def _is_restored(self, option: ConfigOption) -> bool:
        if self._restores is None:
            return (option.category or option.id) in _RESTORED_UNASKED
        return self._restores if isinstance(self._restores, bool) else option.id in self._restores

    def restore(self) -> None:
        """Write the next of the app's values that the agent has forgotten."""
        if not self._to_restore or (self._restoring and self._restoring in self._replies):
            return
        # One at a time, and the model first, since that decides what the others offer.
        offered = sorted(self._session.state.config_options, key=lambda o: o.category != "model")
        for option in offered:
            value = self._to_restore.get(option.id) if self._is_restored(option) else None
            if value is not None and value != option.shown_value and offers(option, value):
                self._restoring = self._replies.issue()
                self.write(option.id, value, self._restoring)
                self.restore()
                return
        self._to_restore.clear()

    def is_restoring(self) -> bool:
        return bool(self._to_restore or (self._restoring and self._restoring in self._replies))

    def is_confirmed(self, option_id: str, value: str | bool) -> bool:
        option = self._checked(option_id, value)
        # An earlier choice that the agent forgot must be overwritten, or it would be restored.
        chosen = queries.chosen_options(self._session.state).get(option_id, value)
        return option.pending_value is None and option.current_value == value == chosen

    def write(self, option_id: str, value: str | bool, reply: Reply[None]) -> None:
        session, option = self._session, self._checked(option_id, value)
        self._to_restore.pop(option_id, None)
        session_id, last = session.id, self._last_writes.get(option_id)
        if self.is_confirmed(option_id, value):
            self._replies.settle(reply)
            return
        if option.pending_value == value and last and last in self._replies:
            # The same value is on its way, so this write shares that one's fate.
            last.add_done_callback(lambda done: self._replies.settle(reply, error=done.exception()))
            return

        def answered(result: object, failure: Failure | None) -> None:
            is_lacking = failure is not None and failure.code == METHOD_NOT_FOUND
            is_ignored = failure is None and queries.is_legacy_option(session.state, option_id)
            if (
                (is_lacking or is_ignored)
                and session.id == session_id
                and self._has_legacy_write(option)
            ):
                self._write_legacy(option, value, reply)
            else:
                self._settle(reply, failure)

        self._last_writes[option_id] = reply
        if option.category == EFFORT and queries.is_legacy_option(session.state, option_id):
            model = queries.shown_model(session.state)
            command = commands.set_legacy_effort(session_id, model, value)
            self._wire.call(command, session, lambda _, failure: self._settle(reply, failure))
        elif not queries.can_skip_generic_write(session.state):
            command = commands.set_option(session_id, option_id, value, self._wire.version)
            self._wire.call(command, session, answered)
        elif self._has_legacy_write(option):
            self._write_legacy(option, value, reply)
        else:
            session.apply_local(local_events.option_unwritable(option_id))
            message = f"The agent has no method that sets option {option_id!r}."
            self._settle(reply, Failure(code=METHOD_NOT_FOUND, message=message))

    def _checked(self, option_id: str, value: object) -> ConfigOption:
        state = self._session.state
        option = state.config_option(option_id)
        if option is None:
            known = ", ".join(each.id for each in state.config_options) or "none"
            raise ConfigOptionError(f"There is no option {option_id!r}; the agent offers {known}.")
        if option.type not in DRAWN_TYPES:
            raise ConfigOptionError(f"Option {option_id!r} has the unknown type {option.type!r}.")
        if not offers(option, value) and value != option.shown_value:
            values = ", ".join(each.value for each in option.options) or "True or False"
            raise ConfigOptionError(f"Option {option_id!r} takes {values}; not {value!r}.")
        return option

    def _has_legacy_write(self, option: ConfigOption) -> bool:
        return self._wire.version == 1 and option.category in LEGACY_CATEGORIES

    def _write_legacy(self, option: ConfigOption, value: str | bool, reply: Reply[None]) -> None:
        if reply in self._replies:
            command = commands.set_legacy_option(self._session.id, option.category or "", value)
            self._wire.call(command, self._session, lambda _, failure: self._settle(reply, failure))

    def _settle(self, reply: Reply[None], failure: Failure | None) -> None:
        refusal = AgentError if failure and asks_for_sign_in(failure) else OptionRefusedError
        self._replies.settle_by(reply, failure, refusal=refusal)
