"""Writing config options, through the older methods where the agent has no generic one."""

from silo_state._connection.link import error_from
from silo_state._connection.reply import Reply
from silo_state._errors import ConfigOptionError, OptionRefusedError
from silo_state._protocol import commands, local
from silo_state._state.config import DRAWN_TYPES, LEGACY_CATEGORIES, ConfigOption, offers
from silo_state._state.failure import METHOD_NOT_FOUND, SIGN_IN_REQUIRED, Failure
from silo_state._store.session import Session


class Options:
    def __init__(self, session: Session) -> None:
        self._session = session

    def write(self, option_id: str, value: str | bool) -> Reply[None]:
        session = self._session
        if session.is_ready and self._checked(option_id, value).shown_value == value:
            return session.replies.already(None)
        reply: Reply[None] = session.replies.issue()
        session.when_ready(reply, lambda: self._begin(option_id, value, reply))
        return reply

    def expects_fallback(self) -> bool:
        """Whether a write will probably be sent again, which a prompt must not overtake."""
        config = self._session.state._ledger.config
        legacy = {option.id for option in config.legacy}
        return any(write.option_id in legacy and not write.legacy for write in config.writes)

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

    def _begin(self, option_id: str, value: str | bool, reply: Reply[None]) -> None:
        session, option = self._session, self._checked(option_id, value)

        session_id, config = session.id, session.state._ledger.config
        # Those on their way will fall back in order, and this one must not overtake them.
        is_behind_others = any(not write.legacy for write in config.writes)

        def answered(result: object, failure: Failure | None) -> None:
            is_lacking = failure is not None and failure.code == METHOD_NOT_FOUND
            if is_lacking and session.id == session_id and self._has_legacy_write(option):
                self._write_legacy(option, value, reply)
            else:
                self._settle(reply, failure)

        if option.shown_value == value:
            session.replies.settle(reply)
        elif is_behind_others or not config.lacks_generic_write:
            version = session.link.wire.version
            session.call(commands.set_option(session.id, option_id, value, version), answered)
        elif self._has_legacy_write(option):
            self._write_legacy(option, value, reply)
        else:
            session.conversation.apply_local(local.option_unwritable(option_id))
            message = f"The agent has no method that sets option {option_id!r}."
            self._settle(reply, Failure(code=METHOD_NOT_FOUND, message=message))

    def _has_legacy_write(self, option: ConfigOption) -> bool:
        return self._session.link.wire.version == 1 and option.category in LEGACY_CATEGORIES

    def _write_legacy(self, option: ConfigOption, value: str | bool, reply: Reply[None]) -> None:
        if reply in self._session.replies:
            command = commands.set_legacy_option(self._session.id, option.category or "", value)
            self._session.call(command, lambda _, failure: self._settle(reply, failure))

    def _settle(self, reply: Reply[None], failure: Failure | None) -> None:
        if failure is None or failure.code is None or failure.code == SIGN_IN_REQUIRED:
            error = error_from(failure)
        else:
            error = OptionRefusedError(failure.code, failure.message, failure.data)
        self._session.replies.settle(reply, error=error)
