"""What keeps a conversation from going on, as cards that each offer a way past it."""

import re
from collections.abc import Iterator
from functools import partial

from reactivex.disposable import Disposable, SerialDisposable

from silo_state import AuthMethod, Message, QuestionField, SiloError, Snapshot
from silo_state._state.errors import RESOURCE_NOT_FOUND, Failure
from silo_state._state.queries import is_stopping
from silo_state._state.views.phrases import phrase
from silo_state._store.connection import engine_of
from silo_state._store.store import takes_commands
from silo_state.chat import _words as words
from silo_state.chat._cards.requests import NEEDS_YOU, code_lines, with_legible_labels
from silo_state.chat._prompt.composer import Composer
from silo_state.chat._text.legible import legible_text
from silo_state.chat._user import Moment, User
from silo_state.chat._values import Action, Card
from silo_state.chat._words import PROBLEM

_PATIENCE = 10  # Seconds.
# Agents have no common code or wording for a session that they have dropped.
_ABOUT_THE_SESSION = re.compile("session|thread|conversation", re.IGNORECASE)


class Patience:
    """It times each wait for the agent, so that a usual one passes with no card."""

    def __init__(self, user: User) -> None:
        self._user = user
        self._wait: tuple[object, ...] | None = None
        self._deadline = SerialDisposable()

    def follow(self, snapshot: Snapshot) -> None:
        user = self._user
        title = _delay(snapshot) if takes_commands(user.store) else None
        wait = (title, user.store.ready) if title else None
        if wait != self._wait:
            self._wait, self._deadline.disposable = wait, Disposable()
            user.note(is_tired_of_waiting=False)
            if wait:
                engine = engine_of(user.store.connection)
                self._deadline.disposable = engine.call_after(_PATIENCE, self._run_out)

    def cut_short(self) -> None:
        if self._wait:
            self._user.note(is_tired_of_waiting=True)

    def dispose(self) -> None:
        self._deadline.dispose()

    def _run_out(self) -> None:
        self._user.note(is_tired_of_waiting=True, needs_attention=True)


def obstacle_cards(user: User, now: Moment) -> Iterator[Card]:
    """What keeps a prompt from reaching the agent."""
    store, say, snapshot = user.store, user.say, now.snapshot
    if snapshot.status == "needs_auth":
        yield from (with_legible_labels(each, say) for each in _ways_to_sign_in(user, snapshot))
    elif snapshot.status == "disconnected":
        title, actions = say("The agent is gone"), [user.action(say("Reconnect"), store.reconnect)]
        if store.connection.agent:
            title = say("The session could not be opened")
            actions.insert(0, _new_session(user))
        reason = str(snapshot.error or "")
        yield Card(key="lost", title=title, mark=PROBLEM, text=reason, actions=tuple(actions))
    elif snapshot.status == "closed" and takes_commands(store):
        ways = (*_reopen(user), _new_session(user))
        yield Card(key="closed", title=say("The session is closed"), actions=ways)
    elif now.done.is_tired_of_waiting and (delay := _delay(snapshot)):
        can_leave = snapshot.session_id and store.connection.agent
        yield Card(
            key="delay",
            title=say(delay),
            mark=NEEDS_YOU,
            text=say("You can wait, or go on without its answer. The history stays here."),
            actions=(_restart(user), _new_session(user)) if can_leave else (_restart(user),),
        )


def retry_cards(user: User, now: Moment, composer: Composer) -> Iterator[Card]:
    """An agent's own reason, which may be long, is only in the transcript."""
    snapshot, say = now.snapshot, user.say
    turn, number = snapshot.turn, len(snapshot.turns)
    is_ready = snapshot.status in ("idle", "asleep") and user.can_send(snapshot)
    if not (turn and turn.error and is_ready) or number == now.done.dismissed_turn:
        return
    if turn.cancel_requested and turn.error.code is None:  # The user stopped it by force.
        return
    rows = snapshot.transcript[turn.first_row : min(turn.first_row + 1, turn.end_row or 0)]
    if rows and isinstance(prompt := rows[0], Message) and prompt.role == "user":

        def send_again() -> None:  # It drops the reply, whose error would be shown twice.
            user.store.prompt(composer.with_context(prompt.blocks))

        actions = (
            user.action(say("Retry"), send_again, is_primary=True),
            *_ways_past(user, snapshot, turn.error),
            user.action(say("Dismiss"), partial(user.note, dismissed_turn=number)),
        )
        yield Card(
            key=f"retry {number}",
            title=say("The turn failed"),
            mark=PROBLEM,
            text=legible_text(turn.error.message, say) if turn.error.code is None else "",
            actions=actions,
        )


def problem_cards(user: User, now: Moment) -> Iterator[Card]:
    if now.done.problem:
        title, text = now.done.problem
        dismiss = Action(user.say("Dismiss"), partial(user.note, problem=None))
        yield Card(key="problem", title=title, mark=PROBLEM, text=text, actions=(dismiss,))


def _delay(snapshot: Snapshot) -> str | None:
    """What the agent owes, if no prompt can be sent until it comes."""
    if snapshot.status == "connecting":
        return phrase("The agent has not opened the session yet")
    if is_stopping(snapshot):
        return phrase("The agent has not stopped yet")
    if snapshot.status == "idle" and snapshot.queued_prompts:
        return phrase("The agent has not confirmed a setting yet")
    return None


def _ways_past(user: User, snapshot: Snapshot, error: Failure) -> tuple[Action, ...]:
    """More than Retry, if the agent may fail every prompt of this session alike."""
    is_repeated = any(each.error for each in snapshot.turns[-2:-1])
    is_forgotten = error.code == RESOURCE_NOT_FOUND or _ABOUT_THE_SESSION.search(str(error))
    if error.code is None or not (is_repeated or is_forgotten):
        return ()
    return *_reopen(user), _new_session(user), _restart(user)


def _reopen(user: User) -> Iterator[Action]:
    store, label = user.store, user.say("Reopen")
    if (agent := store.snapshot.agent) and agent.capabilities.resume_session:
        yield user.action(label, store.resume_session)
    elif agent and agent.capabilities.load_session:
        yield user.action(label, store.load_session)


def _new_session(user: User) -> Action:
    return user.action(user.say("New session"), user.store.new_session)


def _restart(user: User) -> Action:
    return user.action(user.say("Restart the agent"), user.store.reconnect)


def _ways_to_sign_in(user: User, snapshot: Snapshot) -> Iterator[Card]:
    store, say = user.store, user.say
    methods = snapshot.agent.auth_methods if snapshot.agent else ()
    plain = [each for each in methods if not _needs_a_card(each)]
    ways = [user.action(each.name or each.id, store.authenticate, each.id) for each in plain]
    # Reconnecting is for one who has signed in with the agent's own program.
    actions = (*ways, user.action(say("Reconnect"), store.reconnect))
    described = [
        f"{each.name or each.id}: {each.description}" for each in plain if each.description
    ]
    text = legible_text("\n".join([str(snapshot.error or ""), *described]), say)
    yield Card(key="sign in", title=say("Sign in"), mark=NEEDS_YOU, text=text, actions=actions)
    yield from (_sign_in(user, each) for each in methods if each not in plain)


def _sign_in(user: User, method: AuthMethod) -> Card:
    authenticate, say = partial(user.store.authenticate, method.id), user.say
    card = partial(Card, key=f"sign in {method.id}", title=words.one_line(method.name or method.id))
    text = legible_text(method.description or "", say)
    if method.takes_key:
        return card(
            text=text,
            fields=(QuestionField(name="key", title=say("Key"), required=True, secret=True),),
            submit=lambda entries: user.run(partial(authenticate, key=str(entries["key"]))),
        )
    try:
        command = user.store.connection.sign_in_command(method.id).command
    except SiloError as error:
        return card(text=f"{text}\n{error}".strip())
    line = words.sign_in_line(method, command)
    return card(
        text="\n".join([text, say("Run this in a terminal:")]).strip(),
        detail=code_lines(line, say),
        actions=(
            Action(say("Copy"), copies=line),
            user.action(say("I have signed in"), authenticate),
        ),
    )


def _needs_a_card(method: AuthMethod) -> bool:
    return method.takes_key or method.type == "terminal" or bool(method.command)
