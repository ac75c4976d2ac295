"""Words that both panels put on their own widgets."""

from collections import Counter
from collections.abc import Iterable

from silo_state import Command, QuestionField
from silo_state._phrases import Translator


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def lines_out_of_view(above: int, below: int, say: Translator) -> str:
    parts = []
    if above:
        parts.append(
            say("1 more line above") if above == 1 else say("{count} more lines above", count=above)
        )
    if below:
        parts.append(
            say("1 more line below") if below == 1 else say("{count} more lines below", count=below)
        )
    return ", ".join(parts)


def requests_out_of_view(above: int, below: int, say: Translator) -> str:
    parts = []
    if above:
        parts.append(
            say("1 more request above")
            if above == 1
            else say("{count} more requests above", count=above)
        )
    if below:
        parts.append(
            say("1 more request below")
            if below == 1
            else say("{count} more requests below", count=below)
        )
    return ", ".join(parts)


def section_title(name: str, statuses: Iterable[str], say: Translator) -> str:
    counts = Counter(filter(None, statuses))
    summary = ", ".join(
        say("{count} {status}", count=count, status=status) for status, count in counts.items()
    )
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
