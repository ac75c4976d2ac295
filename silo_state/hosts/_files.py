"""The `fs/*` methods, served in order. A write never replaces what the agent has not seen."""

import os
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from errno import ENOENT
from functools import partial
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

from attrs import field, frozen

from silo_state import AgentRequest
from silo_state._acp.dialects.gemini import needs_missing_file_as_empty
from silo_state._store.engine import Engine
from silo_state._store.handlers import Handler, failing
from silo_state._store.inbox import Inbox
from silo_state._store.journal.lines import FILES_READ
from silo_state.hosts import _disk
from silo_state.hosts._params import Roots, absolute_path, count, refusing, text

T = TypeVar("T")
# A handler's body. It runs on the store's thread, and pauses at each `yield from _on_disk(...)`.
Steps: TypeAlias = Generator[Future[Any], None, T]

# How long one pump waits for the disk in all, so that a quick disk is answered within it.
_SECONDS_TO_WAIT = 0.1

_queues: "WeakKeyDictionary[Inbox, _Queue]" = WeakKeyDictionary()
_MOST_FILES = 10_000


def _on_disk(work: Callable[[], T]) -> Steps[T]:
    # Its thread is no daemon, so a write that has begun is finished before the app exits.
    executor = ThreadPoolExecutor(1, "silo_state_disk")
    outcome = executor.submit(work)
    executor.shutdown(wait=False)
    yield outcome
    with refusing():
        return outcome.result()


def _serve_in_order(body: Callable[[AgentRequest], Steps[object]], request: AgentRequest) -> object:
    """Return or raise what `body` does, as a handler would, or defer if the disk is slow."""
    engine, inbox = _connection_of(request)
    if inbox not in _queues:
        _queues[inbox] = _Queue()
        engine.cleanups.setdefault(None, []).append(partial(_queues.pop, inbox))
    return _queues[inbox].serve(request, body(request))


class _Queue:
    """Only the store's thread changes it. The first request in it is the one under way."""

    def __init__(self) -> None:
        self._requests: deque[tuple[AgentRequest, Steps[object]]] = deque()
        self._deadline: float | None = None

    def serve(self, request: AgentRequest, steps: Steps[object]) -> object:
        if self._requests:
            self._requests.append((request, _unless_cancelled(request, steps)))
            request.defer()
            return None
        self._requests.append((request, steps))
        if self._deadline is None:
            self._deadline = monotonic() + _SECONDS_TO_WAIT
            engine, _ = _connection_of(request)
            engine.rounds.after(self._forget_deadline)  # Behind this pump's other requests.
        try:
            self._advance(self._deadline)
        except StopIteration as end:
            return end.value
        request.defer()
        return None

    def _forget_deadline(self) -> None:
        self._deadline = None

    def _advance(self, deadline: float) -> None:
        """Run the first request until the disk is late. Its end raises `StopIteration`."""
        _, steps = self._requests[0]
        try:
            work = next(steps)
            while wait([work], deadline - monotonic()).done:
                work = next(steps)
        except BaseException:
            self._requests.popleft()
            if self._requests:
                self._resume_in_a_later_pump()
            raise
        work.add_done_callback(lambda _: self._resume_in_a_later_pump())

    def _resume_in_a_later_pump(self) -> None:
        engine, inbox = _connection_of(self._requests[0][0])
        inbox.post(partial(engine.rounds.after, self._resume))

    def _resume(self) -> None:
        request, _ = self._requests[0]
        with failing(request):
            try:
                self._advance(deadline=monotonic())
            except StopIteration as end:
                request.respond(end.value)


def _unless_cancelled(request: AgentRequest, steps: Steps[object]) -> Steps[object]:
    """An agent that was told "cancelled" while it waited must not find the file written."""
    if request.open:
        return (yield from steps)
    return None


def _connection_of(request: AgentRequest) -> tuple[Engine, Inbox]:
    # A request has no public way back to the store's thread.
    return request._engine, request._inbox  # noqa: SLF001


@frozen
class _Contents:
    """A file at one moment. With no text and no error, it is missing."""

    saved: str | None
    unsaved: str | None
    error: OSError | ValueError | None = None  # Why it cannot be read.

    @property
    def text(self) -> str | None:
        return self.saved if self.unsaved is None else self.unsaved


@frozen
class _Sight:
    """Digests of a file's texts, since its time and size can stay the same through a save."""

    text: bytes | None
    saved: bytes | None
    lines: int  # A bit for each line that was served.

    @classmethod
    def of(cls, contents: _Contents, lines: range) -> "_Sight":
        bits = ((1 << len(lines)) - 1) << lines.start
        return cls(_digest(contents.text), _digest(contents.saved), bits)


class _Seen:
    """A session's memory. Each of its workers sees for itself, and `None` is the agent."""

    def __init__(self, *, has_forgotten: bool) -> None:
        self._sights: dict[tuple[str | None, Path], _Sight] = {}
        self._has_forgotten = has_forgotten

    @property
    def has_read(self) -> bool:
        return bool(self._sights) or self._has_forgotten

    def note(self, worker: str | None, path: Path, sight: _Sight) -> None:
        earlier = self._sights.pop((worker, path), None)
        if earlier and earlier.text == sight.text:  # It shows nothing of a save under a buffer.
            saved = sight.saved if sight.saved == sight.text else earlier.saved
            sight = _Sight(sight.text, saved, earlier.lines | sight.lines)
        self._sights[worker, path] = sight
        if len(self._sights) > _MOST_FILES:
            del self._sights[next(iter(self._sights))]
            self._has_forgotten = True

    def check(self, worker: str | None, path: Path, now: _Contents, new: str) -> None:
        """Raise `ValueError` if writing `new` would replace what the worker has not seen."""
        if now.error and self.has_read:
            raise ValueError(f"{path} was not replaced, since you cannot read it: {now.error}")
        if objection := self._objection(worker, path, now, _disk.plain(new)):
            raise ValueError(f"{path} {objection}. Nothing was written. Read it again, whole.")

    def _objection(self, worker: str | None, path: Path, now: _Contents, new: str) -> str | None:
        text, saved = _digest(now.text), _digest(now.saved)
        if text == saved == _digest(new):
            return None
        # A worker may have been handed the text that its parent read.
        sight = self._sights.get((worker, path)) or self._sights.get((None, path))
        if sight is None:
            if text != saved:
                return "has unsaved changes in the user's editor"
            return "has not been read lately" if self._has_forgotten and saved else None
        if text != sight.text:
            return "has changed since you read it"
        if saved not in (sight.saved, sight.text):
            return "has both unsaved changes and another save, which the user must choose between"
        if not _keeps_unseen_lines(_disk.plain(now.text or ""), new, sight.lines):
            return "has lines that you have not read, which this would change"
        return None


def _keeps_unseen_lines(old: str, new: str, seen: int) -> bool:
    """Whether the texts differ only within the first run of lines that were seen."""
    lines, bits = _disk.split(old), f"0{seen:b}"[::-1]
    start = max(bits.find("1"), 0)
    head, tail = "".join(lines[:start]), "".join(lines[bits.index("0", start) :])
    return new.startswith(head) and new[len(head) :].endswith(tail)


def _digest(text: str | None) -> bytes | None:
    return None if text is None else sha256(_disk.plain(text).encode()).digest()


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
    used on another, and a pump waits for it for at most 0.1 s. This raises `UsageError` unless
    `roots` are one or more folders that exist.

    The agent gets the error -32002 for a missing file, -32603 for what the system refuses, and
    -32602 for what the host refuses, such as a pipe, a read-only file or a path outside `roots`.

    A write is refused if it would replace what the agent has not seen, such as a save since its
    read. It keeps the file's line endings, byte order mark, links, owner and attributes.
    """
    host = _Files(Roots(roots), read_buffer or (lambda _: None), on_write, max_bytes)
    bodies = {"fs/read_text_file": host.read, "fs/write_text_file": host.write}
    return {method: partial(_serve_in_order, body) for method, body in bodies.items()}


@frozen
class _Files:
    _roots: Roots
    _read_buffer: Callable[[Path], str | None]
    _on_write: Callable[[Path, str], object] | None
    _max_bytes: int
    _seen: WeakKeyDictionary[object, _Seen] = field(factory=WeakKeyDictionary)

    def read(self, request: AgentRequest) -> Steps[object]:
        with refusing():
            name = absolute_path(request.params.get("path"), "path")
            line = count(request.params.get("line"), "line") or 1
            limit = count(request.params.get("limit"), "limit")
        path = yield from _on_disk(lambda: self._roots.resolve(name))
        unsaved = self._read_buffer(path)
        now, excerpt, sight = yield from _on_disk(lambda: self._excerpt(path, unsaved, line, limit))
        session, agent = request._session, request._engine.wire.agent  # noqa: SLF001
        if request.open:  # Or else the agent never gets the text.
            seen, worker = self._memory_of(request)
            if not seen.has_read and session and session.recorder:
                session.recorder(FILES_READ)
                session.apply([])  # It takes a round to write the journal.
            seen.note(worker, path, sight)
        with refusing():
            if now.text is None and now.error:
                raise now.error
            if now.text is None and not needs_missing_file_as_empty(agent):
                raise FileNotFoundError(ENOENT, os.strerror(ENOENT), str(path))
        return {"content": excerpt}

    def write(self, request: AgentRequest) -> Steps[None]:
        with refusing():
            name = absolute_path(request.params.get("path"), "path")
            content = text(request.params.get("content"), "content")
        path = yield from _on_disk(lambda: self._roots.resolve(name))
        unsaved = self._read_buffer(path)
        seen, worker = self._memory_of(request)

        def save() -> tuple[_Contents, str, _Sight]:
            before = self._load(path, unsaved)
            seen.check(worker, path, before, content)
            new = _disk.in_style_of(before.saved or "", content)
            self._save(path, before.saved, new)
            if before.saved and unsaved is not None:
                before = _Contents(before.saved, _disk.in_style_of(before.saved, unsaved))
            return before, new, _Sight.of(_Contents(new, None), range(len(_disk.split(new))))

        before, new, sight = yield from _on_disk(save)
        if seen.has_read:  # An agent that reads by itself could never catch up with a save.
            seen.note(worker, path, sight)
        if before.text != new:
            # The old text is the buffer's, if there is one, so that an undo keeps what was typed.
            request.report_write(name, before.text, new, existed=before.error is not None)
        request.respond()  # The file is written, even if `on_write` raises.
        if self._on_write and not self._was_typed_in(path, unsaved, before.saved, new):
            self._on_write(path, new)

    def _was_typed_in(self, path: Path, *known: str | None) -> bool:
        """While a slow disk is written, the user can go on typing."""
        typed = self._read_buffer(path)
        if typed is None or typed in known:
            return False
        return _disk.plain(typed) not in (_disk.plain(each) for each in known if each)

    def _memory_of(self, request: AgentRequest) -> tuple[_Seen, str | None]:
        # Unlike a session's id, this is unique among connections.
        session, engine, worker = request._session, request._engine, request._worker  # noqa: SLF001
        unseen = _Seen(has_forgotten=bool(session and session.has_read_files_before))
        return self._seen.setdefault(session or engine, unseen), worker

    # The rest runs on the disk's thread.

    def _load(self, path: Path, unsaved: str | None) -> _Contents:
        if unsaved is not None:
            _disk.check_size(path, unsaved.encode(), self._max_bytes)
        try:
            saved = _disk.read_text(self._roots.root_of(path), path, self._max_bytes)
        except FileNotFoundError:
            return _Contents(None, unsaved)
        except (OSError, ValueError) as error:
            return _Contents(None, unsaved, error)
        return _Contents(saved, unsaved)

    def _excerpt(
        self, path: Path, unsaved: str | None, line: int, limit: int | None
    ) -> tuple[_Contents, str, _Sight]:
        now = self._load(path, unsaved)
        lines = _disk.split(now.text or "")
        window = range(len(lines))[line - 1 :][:limit]
        return now, "".join(lines[window.start : window.stop]), _Sight.of(now, window)

    def _save(self, path: Path, old: str | None, new: str) -> None:
        def last_check() -> None:
            if self._load(path, None).saved != old:
                raise ValueError(f"{path} has just changed. Nothing was written. Read it again.")

        data = new.encode()
        _disk.check_size(path, data, self._max_bytes)
        _disk.replace(self._roots.root_of(path), path, data, last_check)
