"""Reading a request's parameters and paths. What is wrong becomes the protocol's errors."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from silo_state import AgentError, Json, UsageError
from silo_state._state.errors import INTERNAL_ERROR, INVALID_PARAMS, RESOURCE_NOT_FOUND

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
        message = f"Resource not found: {error.filename or error}"
        raise AgentError(RESOURCE_NOT_FOUND, message) from error
    except OSError as error:
        raise AgentError(INTERNAL_ERROR, str(error)) from error
    except ValueError as error:
        raise AgentError(INVALID_PARAMS, str(error)) from error


def text(value: object, name: str) -> str:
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


class Roots:
    def __init__(self, roots: Sequence[str | os.PathLike[str]]) -> None:
        if not roots or not all(map(os.path.isdir, roots)):
            raise UsageError(f"Give one or more folders that exist as roots, not {list(roots)}.")
        self.folders = [Path(os.path.realpath(root)) for root in roots]
        self._drives = {
            Path(os.path.abspath(root)).drive.lower() for root in (*roots, *self.folders)
        }

    def resolve(self, path: str) -> Path:
        """Where an absolute `path` really leads. Use only that: it is what was checked."""
        # On Windows, merely resolving `\\host\share` would sign in to that host.
        if Path(path).drive.lower() in self._drives:
            real = Path(os.path.realpath(path))
            # At a loop of links `realpath` gives up, and leaves later links unresolved.
            is_resolved = real == Path(os.path.realpath(real))
            if is_resolved and any(map(real.is_relative_to, self.folders)):
                return real
        allowed = ", ".join(map(str, self.folders))
        raise ValueError(f"{path} is outside the allowed folders: {allowed}")

    def root_of(self, resolved: Path) -> Path:
        """The outermost, since a root inside another could itself be swapped for a link."""
        return min(filter(resolved.is_relative_to, self.folders))
