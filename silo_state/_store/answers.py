"""Sending the user's answer to a permission request or a question."""

from collections.abc import Mapping

from silo_state._errors import UsageError
from silo_state._protocol import asks, jsonrpc
from silo_state._protocol.fields import Object
from silo_state._protocol.parsing import checked_json
from silo_state._store.forms import check_answers
from silo_state._store.session import Session


def answer_permission(session: Session, key: str, option_id: str) -> bool:
    request = next((each for each in session.state.permissions if each.key == key), None)
    if request is None:
        return False
    offered = [option.option_id for option in request.options]
    if option_id not in offered:
        raise UsageError(f"The request's options are {', '.join(offered)}; not {option_id!r}.")
    return _send(session, key, asks.selected(option_id))


def answer_question(session: Session, key: str, answers: Mapping[str, object] | None) -> bool:
    question = next((each for each in session.state.questions if each.key == key), None)
    if question is None:
        return False
    if answers is None:
        return _send(session, key, asks.declined())
    if not isinstance(answers, Mapping):
        raise UsageError("Answers are a dictionary by field name, or None to decline.")
    check_answers(question, answers)
    return _send(session, key, checked_json(asks.accepted(question, answers)))


def _send(session: Session, key: str, result: Object) -> bool:
    requests = session.link.router.requests
    asked = requests.with_key(session.conversation, key)
    return asked is not None and requests.answer(asked, jsonrpc.success(asked.id, result))
