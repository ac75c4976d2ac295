"""The `fs/*` methods."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from silo_state import AgentRequest
from silo_state._connection.handlers import Handler
from silo_state.hosts import _disk
from silo_state.hosts._params import count, refusing, text
from silo_state.hosts._roots import Roots


def files(
    *roots: str | os.PathLike[str],
    read_buffer: Callable[[Path], str | None] | None = None,
    on_write: Callable[[Path, str], object] | None = None,
    max_bytes: int = 10 * 1024 * 1024,
) -> dict[str, Handler]:
    """Return handlers that let the agent read and write UTF-8 files under `roots`.

    - `read_buffer(path)` returns an editor's unsaved text, or `None` to read the disk.
    - `on_write(path, text)` is called after each write.
    - `max_bytes` is the size of the largest file that is served.

    Both functions get a path with its links resolved. They run on the store's thread, as the reads
    and writes do. A request that cannot be served gives the agent an error. This raises
    `UsageError` unless `roots` are one or more folders that exist.

    Gemini CLI 0.72 reads a file before it creates it, and gives up on any error, even "not found".
    For it, delete `fs/read_text_file` from the result, so that it reads the disk itself.
    """
    allowed = Roots(roots)

    def read(request: AgentRequest) -> object:
        with refusing():
            path = allowed.resolve(text(request.params.get("path"), "path"))
            line = count(request.params.get("line"), "line") or 1
            limit = count(request.params.get("limit"), "limit")
        content = read_buffer(path) if read_buffer else None
        with refusing():
            if content is None:
                content = _disk.read_text(path, max_bytes)
            else:
                _disk.check_size(path, content.encode(), max_bytes)
        # Unlike `splitlines`, this counts as editors do: a form feed ends no line.
        lines = io.StringIO(content, newline="").readlines()
        return {"content": "".join(lines[line - 1 :][:limit])}

    def write(request: AgentRequest) -> None:
        with refusing():
            path = allowed.resolve(text(request.params.get("path"), "path"))
            content = text(request.params.get("content"), "content")
            data = content.encode()
            _disk.check_size(path, data, max_bytes)
            _disk.replace(path, data)
        request.respond()  # The file is written, even if `on_write` raises.
        if on_write:
            on_write(path, content)

    return {"fs/read_text_file": read, "fs/write_text_file": write}
