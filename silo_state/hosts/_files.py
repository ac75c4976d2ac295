"""The `fs/*` methods."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from silo_state import AgentRequest
from silo_state._connection.handlers import Handler
from silo_state.hosts import _disk
from silo_state.hosts._params import absolute_path, count, refusing, text
from silo_state.hosts._queue import Steps, on_disk, serve_in_order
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

    Both functions get a path with its links resolved, and run on the store's thread. The disk is
    used on another, and a pump waits for it for at most 0.1 s. A request that cannot be served
    gives the agent an error. This raises `UsageError` unless `roots` are one or more folders that
    exist.

    Gemini CLI 0.72 reads a file before it creates it, and gives up on any error, even "not found".
    For it, delete `fs/read_text_file` from the result, so that it reads the disk itself.
    """
    host = _Files(Roots(roots), read_buffer, on_write, max_bytes)
    return {"fs/read_text_file": host.read, "fs/write_text_file": host.write}


@frozen
class _Files:
    _roots: Roots
    _read_buffer: Callable[[Path], str | None] | None
    _on_write: Callable[[Path, str], object] | None
    _max_bytes: int

    def read(self, request: AgentRequest) -> object:
        with refusing():
            name = absolute_path(request.params.get("path"), "path")
            line = count(request.params.get("line"), "line") or 1
            limit = count(request.params.get("limit"), "limit")
        return serve_in_order(request, self._reading(name, line, limit))

    def write(self, request: AgentRequest) -> object:
        with refusing():
            name = absolute_path(request.params.get("path"), "path")
            content = text(request.params.get("content"), "content")
        return serve_in_order(request, self._writing(request, name, content))

    def _reading(self, name: str, line: int, limit: int | None) -> Steps[object]:
        path = yield from on_disk(lambda: self._roots.resolve(name))
        unsaved = self._read_buffer(path) if self._read_buffer else None
        content = yield from on_disk(lambda: self._load(path, unsaved))
        # Unlike `splitlines`, this counts as editors do: a form feed ends no line.
        lines = io.StringIO(content, newline="").readlines()
        return {"content": "".join(lines[line - 1 :][:limit])}

    def _writing(self, request: AgentRequest, name: str, content: str) -> Steps[None]:
        path = yield from on_disk(lambda: self._save(name, content))
        request.respond()  # The file is written, even if `on_write` raises.
        if self._on_write:
            self._on_write(path, content)

    def _load(self, path: Path, unsaved: str | None) -> str:
        if unsaved is None:
            return _disk.read_text(self._roots.root_of(path), path, self._max_bytes)
        _disk.check_size(path, unsaved.encode(), self._max_bytes)
        return unsaved

    def _save(self, name: str, content: str) -> Path:
        path, data = self._roots.resolve(name), content.encode()
        _disk.check_size(path, data, self._max_bytes)
        _disk.replace(self._roots.root_of(path), path, data)
        return path
