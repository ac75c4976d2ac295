"""Reading a request's parameters, and turning what is wrong into the protocol's errors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from silo_state import AgentError, Json
from silo_state._state.failure import INTERNAL_ERROR

NOT_FOUND = -32002
INVALID_PARAMS = -32602
# Resolving a path takes a time that is quadratic in its depth.
_MOST_PATH_CHARACTERS = 4096
_MOST_PATH_PARTS = 256


@contextmanager
def refusing() -> Iterator[None]:
    """A bad request or a refusal by the system is the agent's to hear of, and no bug of the app."""
    try:
        yield
    except FileNotFoundError as error:
        # Some agents know a missing file by these words, not by the code.
        raise AgentError(NOT_FOUND, f"Resource not found: {error.filename or error}") from error
    except OSError as error:
        raise AgentError(INTERNAL_ERROR, str(error)) from error
    except ValueError as error:
        raise AgentError(INVALID_PARAMS, str(error)) from error


def text(value: Json, name: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f"`{name}` must be a string.")
    return value


def absolute_path(value: Json, name: str) -> str:
    path = text(value, name)
    if len(path) > _MOST_PATH_CHARACTERS:
        raise ValueError(f"`{name}` is over the limit of {_MOST_PATH_CHARACTERS:,} characters.")
    if len(Path(path).parts) > _MOST_PATH_PARTS:
        raise ValueError(f"`{name}` is over the limit of {_MOST_PATH_PARTS} levels.")
    if not Path(path).is_absolute() or "\0" in path:
        raise ValueError(f"{path!r} is not an absolute path.")
    return path


def count(value: Json, name: str) -> int | None:
    if value is None or (type(value) is int and value >= 0):
        return value
    raise ValueError(f"`{name}` must be a whole number, 0 or more.")


def items(value: Json, name: str) -> tuple[Json, ...]:
    if value is None or isinstance(value, tuple):
        return value or ()
    raise ValueError(f"`{name}` must be a list.")


def variable(value: Json) -> tuple[str, str]:
    entry = value if isinstance(value, Mapping) else {}
    return text(entry.get("name"), "env[].name"), text(entry.get("value"), "env[].value")
