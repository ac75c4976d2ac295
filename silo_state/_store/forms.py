"""A question's answers: reading what the user typed, and checking it against the fields."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from math import isfinite
from typing import TypeAlias

from silo_state._state.errors import UsageError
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
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "([01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"[T ]{_CLOCK}:([0-5][0-9]|60)(\.[0-9]+)?(Z|[+-]{_CLOCK})"
_FORMATS: dict[str, Callable[[str], object]] = {
    "email": re.compile(r"[^@\s]+@[^@\s]+").fullmatch,
    "uri": re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+").fullmatch,
    # Python reads more of ISO 8601 than RFC 3339 allows, and neither leap seconds nor lower case.
    "date": lambda text: re.fullmatch(_DATE, text) and date.fromisoformat(text),
    "date-time": lambda text: (
        re.fullmatch(_DATE + _TIME, text, re.IGNORECASE) and date.fromisoformat(text[:10])
    ),
}
_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}

# Alternatives, each a sequence of a character or a group, and how few and how many times it comes.
_Group: TypeAlias = "list[list[tuple[re.Pattern[str] | _Group, int, float]]]"

_TOKEN = re.compile(
    r"\\(?:u\w{4}|x\w{2}|.)|\[(?:\\.|[^\]\\])*\]|\(\?(?:<?[:=!]|<\w+>)|(?:[*+?]|\{\d+,?\d*\})\??|.",
    re.DOTALL,
)
_IN_PYTHON = {"$": r"\Z", ".": r"[^\n\r\u2028\u2029]"}
# JavaScript's `\s` takes these too, though its `\w` and `\d` are ASCII.
_WIDE_SPACE = re.compile(r"[\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]")
_MOST_STEPS = 10**7
_MOST_COUNTING = 10**5


def check_answers(question: Question, answers: Mapping[str, object]) -> None:
    if not isinstance(answers, Mapping):
        raise UsageError("Answers are a dictionary by field name, or None to decline.")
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
        if field.pattern and not may_match(field.pattern, value):
            return f"must match {field.pattern}"
    return None


def _has_format(text: str, name: str | None) -> bool:
    try:
        return name not in _FORMATS or bool(_FORMATS[name](text))
    except ValueError:
        return False


def parse_answer(field: QuestionField, typed: str) -> object:
    """Whether the value is one that the field allows is for the store to say."""
    try:
        match field.type:
            case "integer":
                return int(typed)
            case "number":
                return float(typed)
            case "boolean":
                return _YES_OR_NO[typed.strip().lower()]
            case "array":
                return split_list(typed)
    except (ValueError, KeyError):
        raise UsageError(f"{field.title} takes a value of type {field.type}.") from None
    return typed


def split_list(typed: str) -> list[str]:
    return [each.strip() for each in typed.split(",") if each.strip()]


def may_match(pattern: str, text: str) -> bool:
    """False only if it is sure not to. What is too costly or too foreign is left to the agent.

    The pattern is JavaScript's, and must not backtrack for seconds. So the ways to reach each
    position in the text are counted first, which bounds the steps of the match.
    """
    if r"\s" in pattern.lower() and _WIDE_SPACE.search(text):
        return True
    tokens = [
        re.sub(r"^\(\?<(?=\w)", "(?P<", _IN_PYTHON.get(t, t)) for t in _TOKEN.findall(pattern)
    ]
    try:
        _Counting(text).walk(_parse(iter(tokens)), Counter(range(len(text) + 1)))
        return re.search("".join(tokens), text, re.ASCII) is not None
    except (re.error, OverflowError, RecursionError, IndexError):
        return True


def _parse(tokens: Iterator[str]) -> _Group:
    group: _Group = [[]]
    for token in tokens:
        if token == ")":
            break
        if token == "|":
            group.append([])
        elif token[0] in "*+?" or (token[0] == "{" and token != "{"):
            braces = {"*": "{0,}", "+": "{1,}", "?": "{0,1}"}.get(token[0], token)
            bounds = braces.strip("{}?").split(",")
            group[-1][-1] = group[-1][-1][0], int(bounds[0]), float(bounds[-1] or "inf")
        elif token[0] != "(":
            group[-1].append((re.compile(token, re.ASCII), 1, 1))
        elif token[-1] in "=!":  # A look-around costs its steps, but need not move on.
            group[-1].append((_parse(tokens), 0, 1))
        else:
            group[-1].append((_parse(tokens), 1, 1))
    return group


class _Counting:
    def __init__(self, text: str) -> None:
        self._text = text
        self._steps = self._counting = 0

    def walk(self, part: "re.Pattern[str] | _Group", ways: Counter[int]) -> Counter[int]:
        """From the ways to reach each position before `part`, those after it."""
        self._steps += ways.total()
        self._counting += len(ways) + 1
        if self._steps > _MOST_STEPS or self._counting > _MOST_COUNTING:
            raise OverflowError
        if isinstance(part, re.Pattern):
            return Counter({m.end(): ways[at] for at in ways if (m := part.match(self._text, at))})
        ends: Counter[int] = Counter()
        for sequence in part:
            reached = ways
            for item, fewest, most in sequence:
                after, reached, times = reached, reached.copy() if fewest == 0 else Counter(), 0
                while after and times < min(most, fewest + len(self._text)):
                    after, times = self.walk(item, after), times + 1
                    if times >= fewest:
                        reached.update(after)
            ends.update(reached)
        return ends
