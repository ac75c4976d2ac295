"""The text and the exit code in a call's raw output, whose shape each agent makes up."""

from collections.abc import Mapping

# Keys are compared in lower case, and without underscores.
_STREAMS = ("stdout", "stderr")
# The first of these that has text says it all.
_WHOLES = ("combinedoutput", "aggregatedoutput", "formattedoutput", "output", "content", "text")
_EXIT_CODES = ("exitcode", "exit", "returncode")
_DEEPEST = 4


def texts_in(output: object, depth: int = 0) -> list[str]:
    if isinstance(output, str):
        return [output] if output.strip() else []
    if depth > _DEEPEST:
        return []
    if isinstance(output, tuple):
        # Blocks of text. Any other list, such as of search results, has more to it than its text.
        parts = [texts_in(each, depth + 1) if _is_block(each) else [] for each in output]
        return [text for part in parts for text in part] if all(parts) else []
    fields = _fields(output)
    if not fields:
        return []
    for keys in (_STREAMS, *((key,) for key in _WHOLES)):
        if found := [text for key in keys for text in texts_in(fields.get(key), depth + 1)]:
            error = fields.get("error")
            return [*found, error] if isinstance(error, str) and error else found
    return texts_in(_wrapped(fields), depth + 1)


def exit_code_in(output: object, depth: int = 0) -> int | None:
    if depth > _DEEPEST:
        return None
    fields = _fields(output)
    for key in _EXIT_CODES:
        if type(code := fields.get(key)) is int:
            return code
    inner = fields.get("details") or fields.get("metadata") or _wrapped(fields)
    return exit_code_in(inner, depth + 1)


def _fields(output: object) -> dict[str, object]:
    if not isinstance(output, Mapping):
        return {}
    return {key.lower().replace("_", ""): value for key, value in output.items()}


def _is_block(item: object) -> bool:
    return isinstance(item, Mapping) and len(item.keys() - {"type"}) == 1


def _wrapped(fields: Mapping[str, object]) -> object:
    """The result inside something like `{"type": "Read", "Result": {...}}`."""
    inside = [value for key, value in fields.items() if key != "type"]
    return inside[0] if len(inside) == 1 and not isinstance(inside[0], str) else None
