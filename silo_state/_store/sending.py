"""Sending a session's commands, each in its turn: the opening, then options, then prompts."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from attrs import evolve, frozen

from silo_state._acp import commands
from silo_state._acp.commands import check_advertised
from silo_state._acp.fields import Object
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state import queries
from silo_state._state.agent import DRAWN_TYPES, EFFORT, LEGACY_CATEGORIES, ConfigOption, offers
from silo_state._state.errors import (
    METHOD_NOT_FOUND,
    AgentError,
    ConfigOptionError,
    DisconnectedError,
    Failure,
    OptionRefusedError,
    SiloError,
    UsageError,
    asks_for_sign_in,
)
from silo_state._state.progress import Turn
from silo_state._state.rows import Block
from silo_state._state.secrets import OVERHEARD
from silo_state._store.reply import Replies, Reply

if TYPE_CHECKING:
    from silo_state._store.tools import Toolbox

Prompt: TypeAlias = str | Sequence[str | Block | Mapping[str, object]]

_NEVER_SENT = Turn(stop_reason="cancelled", cancel_requested=True, end_row=0)
_NO_FAILURE = (None, "end_turn", "cancelled", "max_tokens", "max_turn_requests")
_NO_WAY_TO_REOPEN = "This agent can neither resume nor load a session; call new_session() to go on."
_ID_IS_TAKEN = "The agent has given this session's id to another; call new_session() to go on."
# Any other option, such as a mode, may grant the agent more than it would have now.
_RESTORED_UNASKED = ("model", "model_config", EFFORT)


def _has_failed(turn: Turn) -> bool:
    is_done = turn.error is None and turn.stop_reason in _NO_FAILURE
    return not (is_done or turn.cancel_requested)


class Opener:
    """It tries each way that the agent offers in turn, and keeps the commands that wait."""

    def __init__(
        self,
        wire: Wire,
        session: Session,
        replies: Replies,
        setup: commands.Setup,
        toolbox: "Toolbox | None",
        on_opened: Callable[[], None],
    ) -> None:
        self.ready: Reply[None] = replies.already(None)
        self._wire = wire
        self._session = session
        self._replies = replies
        self._setup = setup
        self._toolbox = toolbox
        self._on_opened = on_opened
        self._ways: list[str] = []
        self._attempt: object = None  # It stands for the call whose answer is awaited.
        self._waiting: list[tuple[Reply[Any], Callable[[], object]]] = []

    def open_by_default(self) -> None:
        """Resuming keeps the rows that we have; with none, loading fetches them."""
        state = self._session.state
        # An agent may reopen a session that it closed unprompted, and then never answer in it.
        was_left_unused = queries.is_unused(state) and self._wire.router.is_retired(
            state.session_id
        )
        if state.session_id is None or was_left_unused:
            self._ways = ["new"]
        else:
            self._ways = ["resume", "load"] if state.transcript else ["load", "resume"]
            if queries.is_unused(state):  # An agent may not keep it, and it has nothing to lose.
                self._ways.append("new")
        self._attempt = None
        self.ready = self._replies.issue()
        self._wire.after_handshake(self.advance)

    def stand_down(self) -> None:
        """A sleeping store takes commands as it is, so it counts as ready."""
        self._attempt, self.ready = None, self._replies.already(None)

    def check_can_open(self, way: str) -> None:
        state = self._session.state
        if self._wire.loss is not None and not queries.is_asleep(state):
            raise UsageError(f"The agent is gone; call reconnect() first. {self._wire.loss}")
        if way == "new" and state.session_id and (self._attempt or queries.is_stopping(state)):
            return  # The agent may never answer, and a late answer names the session that was left.
        if self._attempt or (queries.is_in_turn(state) and not queries.has_ended(state)):
            raise UsageError("The session is still opening or in a turn; wait for that to end.")
        if way != "new":
            check_advertised(state.agent, f"{way}_session")
            if state.session_id is None:
                raise UsageError("There is no session to reopen; call new_session().")

    def open_by(self, way: str) -> Reply[None]:
        """`check_can_open` comes first."""
        if way == "new":
            self._abandon()
        self._ways = [way]
        if self.ready not in self._replies:
            self.ready = self._replies.issue()
        if self._wire.agent:
            self._try_next_way()
        else:
            self._wire.after_handshake(self.advance)
        return self.ready

    def when_open(self, action: Callable[[Reply[Any]], object]) -> Reply[Any]:
        """Run `action` now, where misuse raises, or once open, where misuse fails its reply."""
        reply = self._replies.issue()
        if queries.is_open(self._session.state) and not self._waiting:
            try:
                action(reply)
            except SiloError as error:
                self._replies.settle(reply, error=error)
                raise
        else:
            self._waiting.append((reply, lambda: action(reply)))
        return reply

    def advance(self) -> None:
        state = self._session.state
        is_blocked = self._attempt or queries.needs_sign_in(state) or queries.is_in_turn(state)
        if self._ways and not is_blocked and self.ready in self._replies:
            self._try_next_way()

    def release_waiting(self) -> None:
        """The session is open, or it has ended and their replies have failed."""
        waiting, self._waiting = self._waiting, []
        for reply, action in waiting:
            if reply in self._replies:
                with self._replies.failing(reply):
                    action()

    def _try_next_way(self) -> None:
        if self._wire.agent is None:
            return
        # An agent that closes a session slowly would take down the one that it has reopened.
        if self._ways != ["new"] and self._wire.wait_for_closing(self._session.id, self.advance):
            return
        offered = self._wire.agent.capabilities
        self._ways = [way for way in self._ways if getattr(offered, f"{way}_session", True)]
        holder, _ = self._wire.router.find(self._session.id) or (self._session, None)
        if is_taken := holder is not self._session:  # The agent numbers them afresh in each run.
            self._session.note("session_abandoned")
            self._ways = ["new"] if "new" in self._ways else []
        if self._wire.version == 2 and not offered.resume_session:  # They come all or none.
            self._give_up(UsageError("This agent does not advertise sessions."))
        elif what := commands.unaccepted(self._setup, self._wire.agent):
            self._give_up(UsageError(f"This agent does not take {what}."))
        elif self._setup.has_secrets and self._wire.is_overheard:
            self._give_up(UsageError(f"An MCP server's settings hold a secret. {OVERHEARD}"))
        elif not self._ways:
            self._give_up(DisconnectedError(_ID_IS_TAKEN if is_taken else _NO_WAY_TO_REOPEN))
        else:
            self._open(self._ways[0])

    def _open(self, way: str) -> None:
        if way == "new" and self._session.id:
            self._abandon()
        try:
            ours = [self._toolbox.open()] if self._toolbox else []
        except UsageError as error:
            self._give_up(error)
            return
        setup = evolve(self._setup, servers=self._setup.servers + ours)
        self._attempt, session_id = object(), self._session.state.session_id
        command = commands.open_session(way, session_id, setup, self._wire.version)
        self._wire.call(command, self._session, partial(self._answered, self._attempt))

    def _answered(self, attempt: object, result: object, failure: Failure | None) -> None:
        if attempt is not self._attempt:
            return
        self._attempt = None
        if self.ready not in self._replies or (failure and asks_for_sign_in(failure)):
            return
        self._ways = self._ways[1:] if failure else []
        if self._ways:
            self._try_next_way()
        else:
            self._replies.settle_by(self.ready, failure)
            if failure is None:
                self._on_opened()

    def _abandon(self) -> None:
        if self._toolbox:
            self._toolbox.close()
        self._wire.release(self._session)
        self._session.note("session_abandoned")

    def _give_up(self, error: SiloError) -> None:
        self._ways = []
        self._session.note("open_failed", reason=str(error))
        self._replies.settle(self.ready, error=error)


class Options:
    """It writes config options, through the older methods where the agent has no generic one."""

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
        if not self._to_restore or self._restoring in self._replies:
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
        return bool(self._to_restore) or self._restoring in self._replies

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
            session.note("option_unwritable", option_id=option_id)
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


@frozen
class _Unsent:
    blocks: list[Object]
    meta: Object | None
    reply: Reply[Turn]


class Prompts:
    """It sends prompts in order, each when the agent can take it, and answers with its turn."""

    def __init__(
        self, wire: Wire, session: Session, replies: Replies, is_held_up: Callable[[], bool]
    ) -> None:
        self._wire = wire
        self._session = session
        self._replies = replies
        self._is_held_up = is_held_up
        self._queue: dict[str, _Unsent] = {}
        self._sent: dict[Hashable, Reply[Turn]] = {}
        self._is_behind_a_turn = False

    def submit(self, blocks: list[Object], meta: Object | None) -> Reply[Turn]:
        unsent = _Unsent(blocks, meta, self._replies.issue())
        # Even after a demand for sign-in, since the user may have done that elsewhere.
        self._send_next()
        if not self._queue and self._can_send():
            self._send(unsent)
        elif not queries.has_ended(self._session.state):
            self._enqueue(self._new_key(), unsent)
        return unsent.reply

    def replace(self, key: str, prompt: Prompt) -> bool:
        blocks = self.checked(prompt)
        if unsent := self._queue.get(key):
            self._enqueue(key, evolve(unsent, blocks=blocks))
        elif is_held := self._is_held(key):
            self._session.note("prompt_queued", key=key, prompt=blocks)
        return unsent is not None or is_held

    def withdraw(self, key: str) -> bool:
        if key in self._queue:
            self._replies.settle(self._unqueue(key).reply, _NEVER_SENT)
        elif self._is_held(key):
            self._session.note("prompt_unqueued", key=key)
        else:
            return False
        return True

    def advance(self) -> None:
        while not queries.needs_sign_in(self._session.state) and self._send_next():
            pass

    def answer_ended(self) -> None:
        for request, turn in queries.ended_turns(self._session.state):
            if reply := self._sent.pop(request, None):
                self._replies.settle_by(reply, turn.error, turn)

    def hold_after_failure(self) -> None:
        """What is queued may depend on the turn before it, so the user must decide."""
        state = self._session.state
        was_behind, self._is_behind_a_turn = self._is_behind_a_turn, queries.is_in_turn(state)
        if was_behind and state.turn and _has_failed(state.turn):
            self.hold_queued()

    def abandon_sent(self) -> None:
        sent, self._sent, self._is_behind_a_turn = self._sent, {}, False
        for reply in sent.values():
            self._replies.settle(reply, error=DisconnectedError("The session was left."))

    def drop_queued(self) -> None:
        for key in list(self._queue):
            self.withdraw(key)

    def hold_queued(self) -> None:
        """A loss or a close has held them already; a refusal or a failed turn has not."""
        queue, self._queue = self._queue, {}
        for key, unsent in queue.items():
            if not self._is_held(key):
                self._session.note("prompt_queued", key=key, prompt=unsent.blocks, held=True)
            self._replies.settle(unsent.reply, _NEVER_SENT)

    def _is_held(self, key: str) -> bool:
        return any(each.key == key for each in self._session.state.held_prompts)

    def _new_key(self) -> str:
        """A held prompt may have its key from an earlier run."""
        while self._is_held(key := self._session.take_key("prompt")):
            pass
        return key

    def checked(self, prompt: Prompt) -> list[Object]:
        blocks = commands.prompt_blocks(prompt)
        commands.check_blocks(blocks, self._wire.agent)
        return blocks

    def _can_send(self) -> bool:
        state = self._session.state
        agent_queues = state.agent is not None and state.agent.capabilities.prompt_queueing
        is_free = agent_queues or not queries.is_in_turn(state)
        is_writing = queries.expects_write_fallback(state) or self._is_held_up()
        return is_free and queries.is_open(state) and not is_writing

    def _send_next(self) -> bool:
        if not self._queue or not self._can_send():
            return False
        unsent = self._unqueue(next(iter(self._queue)))
        with self._replies.failing(unsent.reply):
            commands.check_blocks(unsent.blocks, self._wire.agent)
            self._send(unsent)
        return True

    def _enqueue(self, key: str, unsent: _Unsent) -> None:
        self._queue[key] = unsent
        self._session.note("prompt_queued", key=key, prompt=unsent.blocks)

    def _unqueue(self, key: str) -> _Unsent:
        self._session.note("prompt_unqueued", key=key)
        return self._queue.pop(key)

    def _send(self, unsent: _Unsent) -> None:
        self.answer_ended()  # Sending clears the list of ended turns.
        command = commands.prompt(self._session.id, unsent.blocks, unsent.meta)
        self._sent[self._wire.call(command, self._session, None)] = unsent.reply
        self._is_behind_a_turn = True
