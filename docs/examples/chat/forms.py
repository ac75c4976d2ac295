"""Between a question's typed fields and what widgets hold: text, ticks and lists of values."""

from contextlib import suppress

_PARSERS = {
    "integer": int,
    "number": float,
    "array": lambda text: [part.strip() for part in text.split(",")],
}


def label_of(field):
    title = (field.title or field.name) + (" *" if field.required else "")
    return f"{title}: {field.description}" if field.description else title


def name_of(choice):
    name = choice.name or choice.value
    return f"{name}: {choice.description}" if choice.description else name


def default_text(field):
    if isinstance(field.default, tuple):
        return ", ".join(map(str, field.default))
    return "" if field.default is None else str(field.default)


def is_default(field, choice):
    return choice.value in (field.default if isinstance(field.default, tuple) else [field.default])


def answers_from(question, entries):
    """Blank fields are left out. What does not parse stays text, and the store says why."""
    answers = {}
    for field in question.fields:
        entry = entries[field.name]
        if entry in ("", []):
            continue
        if isinstance(entry, str) and field.type in _PARSERS:
            with suppress(ValueError):
                entry = _PARSERS[field.type](entry)
        answers[field.name] = entry
    return answers
