"""Checking what a user entered against a question's fields."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from math import isfinite

from silo_state._errors import UsageError
from silo_state._state.requests import Question, QuestionField

_TYPES: dict[str, tuple[Callable[[object], bool], str]] = {
    "string": (lambda value: isinstance(value, str), "text"),
    "boolean": (lambda value: isinstance(value, bool), "True or False"),
    "integer": (lambda value: type(value) is int, "a whole number"),
    "number": (
        lambda value: type(value) is int or (type(value) is float and isfinite(value)),
        "a number",
    ),
    "array": (
        lambda value: isinstance(value, list | tuple) and all(isinstance(v, str) for v in value),
        "a list of texts",
    ),
}
_FORMATS: dict[str, Callable[[str], object]] = {
    "email": re.compile(r"[^@\s]+@[^@\s]+").fullmatch,
    "uri": re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+").fullmatch,
    "date": date.fromisoformat,
    "date-time": datetime.fromisoformat,
}


def check_answers(question: Question, answers: Mapping[str, object]) -> None:
    fields = {field.name: field for field in question.fields}
    faults = [f"There is no field {name!r}." for name in answers if name not in fields]
    for name, field in fields.items():
        if name in answers:
            fault = _fault_in(answers[name], field)
        else:
            fault = "needs an answer" if field.required else None
        if fault:
            faults.append(f"{field.title or name} ({name}) {fault}.")
    if faults:
        raise UsageError(" ".join(faults))


def _fault_in(value: object, field: QuestionField) -> str | None:
    if field.type not in _TYPES:
        return None
    fits, expected = _TYPES[field.type]
    if not fits(value):
        return f"takes {expected}"
    allowed = [choice.value for choice in field.options]
    chosen = value if isinstance(value, list | tuple) else [value]
    if allowed and any(each not in allowed for each in chosen):
        return f"takes one of {', '.join(allowed)}"
    size = len(value) if isinstance(value, str | list | tuple) else value
    unit = {"string": " characters", "array": " choices"}.get(field.type, "")
    if isinstance(size, int | float):
        if field.minimum is not None and size < field.minimum:
            return f"takes at least {field.minimum}{unit}"
        if field.maximum is not None and size > field.maximum:
            return f"takes at most {field.maximum}{unit}"
    if isinstance(value, str):
        if not _has_format(value, field.format):
            return f"takes a valid {field.format}"
        if field.pattern and not _matches(value, field.pattern):
            return f"must match {field.pattern}"
    return None


def _has_format(text: str, name: str | None) -> bool:
    try:
        return name not in _FORMATS or bool(_FORMATS[name](text))
    except ValueError:
        return False


def _matches(text: str, pattern: str) -> bool:
    """The pattern is the agent's. One that could backtrack for seconds is left to the agent."""
    outside_classes = re.sub(r"\\.|\[[^\]]*\]|\{\d+\}", "x", pattern)
    repeats = sum(map(outside_classes.count, "*+{"))
    branches = sum(map(outside_classes.count, "?|"))
    if re.search(r"\)[*+{]", pattern) or (len(text) + 1) ** (repeats + 1) * 2**branches > 10**7:
        return True
    try:
        return re.search(pattern, text) is not None
    except (re.error, OverflowError, RecursionError):  # The schema's dialect is JavaScript's.
        return True
