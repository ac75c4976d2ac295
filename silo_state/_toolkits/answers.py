"""What a user has typed for a question's field, as a value of the field's type."""

from silo_state import QuestionField, UsageError

_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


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
