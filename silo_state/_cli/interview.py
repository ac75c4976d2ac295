"""Putting the agent's permission requests and questions to the user, one line at a time."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import TypeVar

from silo_state import (
    ConfigChoice,
    PermissionRequest,
    Question,
    QuestionField,
    SessionStore,
    UsageError,
)
from silo_state._cli import wording
from silo_state._cli.echo import hidden_typing
from silo_state._cli.screen import Screen
from silo_state._toolkits.answers import parse_answer, split_list
from silo_state.chat._legible import literal_line

T = TypeVar("T")


class Interview:
    def __init__(self, store: SessionStore, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._subject: PermissionRequest | Question | None = None
        self._answers: dict[str, object] = {}
        self._position = 0
        self._hiding = ExitStack()

    @property
    def wants_a_secret(self) -> bool:
        subject = self._subject
        fields = subject.fields if isinstance(subject, Question) else ()
        return bool(fields) and fields[self._position].secret

    def close(self) -> None:
        """Show what is typed again, if a secret was being asked for."""
        self._hiding.close()

    def ask(self) -> None:
        """Put the oldest open request, unless it has been put already."""
        snapshot = self._store.snapshot
        subject = next(iter(snapshot.permissions + snapshot.questions), None)
        if subject is self._subject:
            return
        self._hiding.close()
        self._subject, self._answers, self._position = subject, {}, 0
        if isinstance(subject, PermissionRequest):
            self._ask_permission(subject)
        elif subject:
            address = literal_line(subject.url or "")
            self._screen.line(f"question: {subject.message} {address} (- declines)")
            self._ask_field(subject)

    def answer(self, line: str) -> None:
        subject = self._subject
        if isinstance(subject, PermissionRequest):
            option_ids = [option.option_id for option in subject.options]
            self._store.answer_permission(subject.key, picked(line, option_ids, "Answer with"))
        elif subject and line == "-":
            self._store.answer_question(subject.key, None)
        elif subject:
            if line and subject.fields:
                field = subject.fields[self._position]
                self._answers[field.name] = _value(line, field)
            self._hiding.close()
            self._position += 1
            if self._position < len(subject.fields):
                self._ask_field(subject)
            else:
                self._subject = None  # So that it is put again if the answers are refused.
                self._store.answer_question(subject.key, self._answers)

    def _ask_permission(self, request: PermissionRequest) -> None:
        title = literal_line(request.title)
        quoted = wording.to_approve(request, self._store.snapshot)
        self._screen.line(f"permission: {title}")
        self._screen.quote(quoted)
        self._screen.note_overflow(f"{title}\n{quoted}", len(request.options))
        for number, option in enumerate(request.options, 1):
            self._screen.line(f"{number}) {literal_line(option.name or option.option_id)}")

    def _ask_field(self, question: Question) -> None:
        if not question.fields:
            self._screen.line("Press Enter to accept.")
            return
        field = question.fields[self._position]
        kind = field.type
        if field.secret and self._hiding.enter_context(hidden_typing()):
            kind += ", not shown"
        self._screen.line(f"{field.title} ({kind}) {field.description or ''}")
        for label, choice in _labelled(field).items():
            self._screen.line(f"{label}) {choice.name}")


def _value(line: str, field: QuestionField) -> object:
    if field.type == "array":
        return [_choice(each, field) for each in split_list(line)]
    return parse_answer(field, _choice(line, field))


def _labelled(field: QuestionField) -> dict[str, ConfigChoice]:
    """By what to type for each. Among choices that are numbers, a position would pass for one."""
    if any(each.value.isdigit() or each.name.isdigit() for each in field.options):
        return {each.value: each for each in field.options}
    return _numbered(field.options)


def _choice(typed: str, field: QuestionField) -> str:
    values = {label: each.value for label, each in _labelled(field).items()}
    complaint = f"{field.title} takes one of {', '.join(values)}."
    return _look_up(typed, values, complaint) if values else typed


def picked(typed: str, values: list[str], advice: str) -> str:
    return _look_up(typed, _numbered(values), f"{advice} a number from 1 to {len(values)}.")


def _numbered(choices: Iterable[T]) -> dict[str, T]:
    return {str(number): each for number, each in enumerate(choices, 1)}


def _look_up(typed: str, values: dict[str, str], complaint: str) -> str:
    """A choice is given by its label or its value."""
    if typed not in (*values, *values.values()):
        raise UsageError(complaint)
    return values.get(typed, typed)
