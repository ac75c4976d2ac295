"""The `fs/*` methods."""

import os
from collections.abc import Callable
from errno import ENOENT
from pathlib import Path
from weakref import WeakKeyDictionary

from attrs import field, frozen

from silo_state import AgentInfo, AgentRequest
from silo_state._connection.handlers import Handler
from silo_state._protocol.dialects.gemini import needs_missing_file_as_empty
from silo_state.hosts import _disk, _lines
from silo_state.hosts._params import absolute_path, count, refusing, text
from silo_state.hosts._queue import Steps, on_disk, serve_in_order
from silo_state.hosts._roots import Roots
from silo_state.hosts._seen import Contents, Seen, Sight


def files(
    *roots: str | os.PathLike[str],
    read_buffer: Callable[[Path], str | None] | None = None,
    on_write: Callable[[Path, str], object] | None = None,
    max_bytes: int = 10 * 1024 * 1024,
) -> dict[str, Handler]:
    """Return handlers that let the agent read and write UTF-8 files under `roots`.

    - `read_buffer(path)` returns an editor's unsaved text, or `None` to read the disk.
    - `on_write(path, text)` is called after each write, with the text as it is on disk.
    - `max_bytes` is the size of the largest file that is served.

    Both functions get a path with its links resolved, and run on the store's thread. The disk is
    used on another, and a pump waits for it for at most 0.1 s. A request that cannot be served
    gives the agent an error. This raises `UsageError` unless `roots` are one or more folders that
    exist.

    A write is refused if it would replace what the agent has not seen, such as a save since its
    read. It keeps the file's line endings, byte order mark, links, owner and attributes.
    """
    host = _Files(Roots(roots), read_buffer, on_write, max_bytes)
    return {"fs/read_text_file": host.read, "fs/write_text_file": host.write}


@frozen
class _Files:
    _roots: Roots
    _read_buffer: Callable[[Path], str | None] | None
    _on_write: Callable[[Path, str], object] | None
    _max_bytes: int
    _seen: WeakKeyDictionary[object, Seen] = field(factory=WeakKeyDictionary)

    def read(self, request: AgentRequest) -> object:
        with refusing():
            name = absolute_path(request.params.get("path"), "path")
            line = count(request.params.get("line"), "line") or 1
            limit = count(request.params.get("limit"), "limit")
        return serve_in_order(request, self._reading(request, name, line, limit))

    def write(self, request: AgentRequest) -> object:
        with refusing():
            name = absolute_path(request.params.get("path"), "path")
            content = text(request.params.get("content"), "content")
        return serve_in_order(request, self._writing(request, name, content))

    def _reading(
        self, request: AgentRequest, name: str, line: int, limit: int | None
    ) -> Steps[object]:
        path = yield from on_disk(lambda: self._roots.resolve(name))
        unsaved = self._unsaved(path)
        now, excerpt, sight = yield from on_disk(lambda: self._excerpt(path, unsaved, line, limit))
        if request.open:  # Or else the agent never gets the text.
            seen, worker = self._memory_of(request)
            seen.note_read(worker, path, sight)
        with refusing():
            if now.text is None and now.error:
                raise now.error
            if now.text is None and not needs_missing_file_as_empty(_agent_of(request)):
                raise FileNotFoundError(ENOENT, os.strerror(ENOENT), str(path))
        return {"content": excerpt}

    def _writing(self, request: AgentRequest, name: str, content: str) -> Steps[None]:
        path = yield from on_disk(lambda: self._roots.resolve(name))
        unsaved = self._unsaved(path)
        seen, worker = self._memory_of(request)

        def save() -> tuple[Contents, str, Sight]:
            before = self._load(path, unsaved)
            seen.check(worker, path, before, content)
            new = _lines.in_style_of(before.saved or "", content)
            self._save(path, before.saved, new)
            if before.saved and unsaved is not None:
                before = Contents(before.saved, _lines.in_style_of(before.saved, unsaved))
            return before, new, Sight.of(Contents(new, None), range(len(_lines.split(new))))

        before, new, sight = yield from on_disk(save)
        seen.note_write(worker, path, sight)
        if before.text != new:
            # The old text is the buffer's, if there is one, so that an undo keeps what was typed.
            request.report_write(name, before.text, new, existed=before.error is not None)
        request.respond()  # The file is written, even if `on_write` raises.
        if self._on_write and not self._was_typed_in(path, unsaved, before.saved, new):
            self._on_write(path, new)

    def _unsaved(self, path: Path) -> str | None:
        return self._read_buffer(path) if self._read_buffer else None

    def _was_typed_in(self, path: Path, *known: str | None) -> bool:
        """While a slow disk is written, the user can go on typing."""
        typed = self._unsaved(path)
        if typed is None or typed in known:
            return False
        return _lines.plain(typed) not in (_lines.plain(each) for each in known if each)

    def _memory_of(self, request: AgentRequest) -> tuple[Seen, str | None]:
        session, worker = _asker_of(request)
        return self._seen.setdefault(session, Seen()), worker

    # The rest runs on the disk's thread.

    def _load(self, path: Path, unsaved: str | None) -> Contents:
        if unsaved is not None:
            _disk.check_size(path, unsaved.encode(), self._max_bytes)
        try:
            saved = _disk.read_text(self._roots.root_of(path), path, self._max_bytes)
        except FileNotFoundError:
            return Contents(None, unsaved)
        except (OSError, ValueError) as error:
            return Contents(None, unsaved, error)
        return Contents(saved, unsaved)

    def _excerpt(
        self, path: Path, unsaved: str | None, line: int, limit: int | None
    ) -> tuple[Contents, str, Sight]:
        now = self._load(path, unsaved)
        lines = _lines.split(now.text or "")
        window = range(len(lines))[line - 1 :][:limit]
        return now, "".join(lines[window.start : window.stop]), Sight.of(now, window)

    def _save(self, path: Path, old: str | None, new: str) -> None:
        def last_check() -> None:
            if self._load(path, None).saved != old:
                raise ValueError(f"{path} has just changed. Nothing was written. Read it again.")

        data = new.encode()
        _disk.check_size(path, data, self._max_bytes)
        _disk.replace(self._roots.root_of(path), path, data, last_check)


def _asker_of(request: AgentRequest) -> tuple[object, str | None]:
    """The session and its worker. Unlike a session's id, this is unique among connections."""
    return request._session or request._engine, request._worker  # noqa: SLF001


def _agent_of(request: AgentRequest) -> AgentInfo | None:
    return request._engine.wire.agent  # noqa: SLF001
