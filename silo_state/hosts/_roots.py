"""The folders that an agent's paths must stay in."""

import os
from collections.abc import Sequence
from pathlib import Path

from silo_state import UsageError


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
