"""What keeps a conversation from going on, as cards that each offer a way past it."""

from collections.abc import Iterator
from functools import partial

from silo_state import (
    AuthMethod,
    Message,
    QuestionField,
    SiloError,
    Snapshot,
)
from silo_state.chat import _words as words
from silo_state.chat._cards.requests import NEEDS_YOU, code_lines, with_legible_labels
from silo_state.chat._text.legible import (
    legible_text,
)
from silo_state.chat._user import Moment, User
from silo_state.chat._values import Action, Card
from silo_state.chat._words import PROBLEM


def obstacle_cards(user: User, snapshot: Snapshot) -> Iterator[Card]:
    """What keeps the session from opening."""
    store, say = user.store, user.say
    if snapshot.status == "needs_auth":
        yield from (with_legible_labels(each, say) for each in _ways_to_sign_in(user, snapshot))
    elif snapshot.status == "disconnected":
        title, actions = say("The agent is gone"), [user.action(say("Reconnect"), store.reconnect)]
        if store.connection.agent:
            title = say("The session could not be opened")
            actions.insert(0, user.action(say("New session"), store.new_session))
        reason = str(snapshot.error or "")
        yield Card(key="lost", title=title, mark=PROBLEM, text=reason, actions=tuple(actions))


def retry_cards(user: User, now: Moment) -> Iterator[Card]:
    """The transcript has the reason."""
    snapshot, say = now.snapshot, user.say
    turn, number = snapshot.turn, len(snapshot.turns)
    is_ready = snapshot.status == "idle" and user.can_send(snapshot)
    if not (turn and turn.error and is_ready) or number == now.done.dismissed_turn:
        return
    rows = snapshot.transcript[turn.first_row : min(turn.first_row + 1, turn.end_row or 0)]
    if rows and isinstance(prompt := rows[0], Message) and prompt.role == "user":

        def send_again() -> None:  # It drops the reply, whose error would be shown twice.
            user.store.prompt(prompt.blocks)

        actions = (
            user.action(say("Retry"), send_again, is_primary=True),
            user.action(say("Dismiss"), partial(user.note, dismissed_turn=number)),
        )
        yield Card(
            key=f"retry {number}", title=say("The turn failed"), mark=PROBLEM, actions=actions
        )


def problem_cards(user: User, now: Moment) -> Iterator[Card]:
    if now.done.problem:
        title, text = now.done.problem
        dismiss = Action(user.say("Dismiss"), partial(user.note, problem=None))
        yield Card(key="problem", title=title, mark=PROBLEM, text=text, actions=(dismiss,))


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
