"""Words that both panels put on their own widgets."""

from collections import Counter
from collections.abc import Iterable

from silo_state import Command, QuestionField


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def out_of_view(noun: str, above: int, below: int) -> str:
    sides = {"above": above, "below": below}
    return ", ".join(f"{counted(n, f'more {noun}')} {side}" for side, n in sides.items() if n)


def section_title(name: str, statuses: Iterable[str]) -> str:
    counts = Counter(filter(None, statuses))
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"{name} · {summary}" if summary else name


def command_offer(command: Command) -> str:
    words = f"{command.hint or ''} — {command.description}".strip(" —").split()
    return f"/{command.name}  ·  {' '.join(words)}".rstrip(" ·")


def field_title(field: QuestionField) -> str:
    """A flag always has an answer, so it needs no star."""
    title = field.title or field.name
    return f"{title} *" if field.required and field.type != "boolean" else title


def field_defaults(field: QuestionField) -> list[str]:
    given = field.default if isinstance(field.default, tuple) else (field.default,)
    return [str(each) for each in given if each is not None]
