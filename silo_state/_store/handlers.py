"""The app's own answers to the agent's requests."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import get_ident
from typing import Any, TypeAlias

from silo_state._acp import jsonrpc
from silo_state._acp.commands import checked_json, checked_text
from silo_state._acp.fields import Object, given
from silo_state._acp.requests import OpenRequest
from silo_state._state import queries
from silo_state._state.errors import INTERNAL_ERROR, AgentError, UsageError
from silo_state._state.frozen import dig_text, encodable, freeze
from silo_state._state.views.undo import hunks_between
from silo_state._store.engine import Engine


class AgentRequest:
    """A handler is called with one of these, on the store's thread, for a request or notification.

    What the handler returns is the answer, unless it calls `defer`. If it raises an `AgentError`,
    the agent gets that error. If it raises anything else, the agent gets an internal error, and the
    exception goes to `on_subscriber_error`.
    """

    def __init__(
        self, method: str, params: Object, asked: OpenRequest | None, engine: Engine
    ) -> None:
        self.method: str = method
        """The JSON-RPC method, such as `fs/read_text_file`."""
        self.params: Mapping[str, Any] = freeze(params)
        """The parameters, as read-only JSON."""
        address = engine.wire.router.find(dig_text(params, "sessionId"))
        self._session = address[0] if address else None
        self._worker = address[1] if address else None
        self._session_id = address[0].id if address else None
        self.cwd: str | None = (
            queries.folder_of(self._session.state, self._worker) if self._session else None
        )
        """The folder of the session or the worker that the request names, or `None`."""
        self._asked = asked
        self._id = asked.id if asked else None
        self._engine = engine
        self._inbox = engine.inbox  # That of this transport, which drops what comes after it.
        self._is_deferred = False

    @property
    def open(self) -> bool:
        """Whether the agent still waits. An answer, a cancel or a withdrawal ends that."""
        return self._asked is not None and self._engine.wire.requests.is_open(self._asked)

    def defer(self) -> None:
        """Promise to call `respond` or `fail` later. Call this inside the handler."""
        self._is_deferred = True

    def respond(self, result: object = None) -> None:
        """Answer with JSON, which is `{}` by default. Only the first answer is sent.

        Any thread may call this. It raises `UsageError` if `result` is not JSON.
        """
        self._answer(jsonrpc.success(self._id, {} if result is None else checked_json(result)))

    def fail(self, code: int, message: str, data: object = None) -> None:
        """Answer with a JSON-RPC error. Whatever is not JSON in `data` is sent as its text.

        Any thread may call this. It raises `UsageError` if `code` is not a whole number.
        """
        if not isinstance(code, int):
            raise UsageError(f"An error's code is a whole number, not {code!r}.")
        details = checked_json(data, else_as_text=True)
        said = encodable(self._engine.wire.secrets.hide(str(message)))
        self._answer(jsonrpc.refusal(self._id, int(code), said, details))

    def add_cleanup(self, fn: Callable[[], object]) -> None:
        """Have `fn` called once, when the session or the connection ends, or now if either has.

        `fn` runs on the store's thread. Calling this on another raises `UsageError`.
        """
        engine, session = self._engine, self._session
        engine.rounds.check_thread()
        is_lost = self._inbox is not engine.inbox or engine.wire.loss is not None
        is_over = session and (session.id != self._session_id or queries.has_ended(session.state))
        if is_lost or is_over:
            fn()
        else:
            engine.cleanups.setdefault(session, []).append(fn)

    def report_terminal(
        self,
        terminal_id: str,
        output: str = "",
        *,
        command: str | None = None,
        replace: bool = False,
        exited: bool = False,
        exit_code: int | None = None,
        signal: str | None = None,
    ) -> None:
        """Show news of a terminal that the app runs, in the `Terminal` of this request's session.

        `output` is added, or with `replace` is all of it. An `exit_code` or a `signal` implies
        `exited`. Any thread may call this, also after the answer. It never blocks, so the caller
        must bound a flood. It raises `UsageError` for an id, output or command that is not
        text.
        """
        details = given(
            worker=self._worker,
            terminal_id=checked_text(terminal_id, "A terminal's id"),
            output=encodable(checked_text(output, "A terminal's output")) or None,
            command=command and encodable(checked_text(command, "A terminal's command")),
            replace=replace or None,
            exited=exited or exit_code is not None or signal is not None or None,
            exit_code=exit_code,
            signal=signal,
        )
        line, session = {"event": "terminal"} | checked_json(details), self._session
        if session and get_ident() == self._engine.rounds.thread and self._engine.is_cleaning_up:
            session.apply_local(line)  # The inbox may be shut by now.
        elif session:
            self._inbox.post(lambda: session.apply_local(line))

    def report_write(
        self, path: str, old_text: str | None, new_text: str, *, existed: bool = False
    ) -> None:
        """Have `changed_files` list a file that the app has written for this request.

        Call it before the answer, with `path` as the agent named it and the file's whole text
        before and after. `old_text` is `None` if there was no file or, with `existed`, if its text
        is unknown. Only the parts that differ are kept. It raises `UsageError` on any thread but
        the store's, and for a path or a text that is not text.
        """
        self._engine.rounds.check_thread()
        path = encodable(checked_text(path, "A file's path"))
        new = encodable(checked_text(new_text, "A file's new text"))
        hunks: Iterable[tuple[str | None, str]] = [(None, new)]
        if old_text is not None:
            hunks = hunks_between(encodable(checked_text(old_text, "A file's old text")), new)
        if self._session:
            self._session.note(
                "file_written",
                path=path,
                operation="add" if old_text is None and not existed else "modify",
                hunks=[given(old_text=old, new_text=new) for old, new in hunks],
                worker=self._worker,
            )

    def _answer(self, response: Object) -> None:
        asked, requests = self._asked, self._engine.wire.requests
        if asked and get_ident() == self._engine.rounds.thread:
            requests.answer(asked, response)
            self._engine.rounds.run()
        elif asked:
            asked.answers.append(response)  # Its place in line is taken at once.
            self._inbox.post(lambda: requests.answer(asked, response))


Handler: TypeAlias = Callable[[AgentRequest], object]


def serve_with(handlers: Mapping[str, Handler], engine: Engine) -> None:
    def handle(method: str, params: Object, asked: OpenRequest | None) -> None:
        request = AgentRequest(method, params, asked, engine)

        def serve() -> None:
            if asked is None or asked.serve:
                if asked:
                    asked.serve = None
                with engine.rounds.calling_out(), failing(request):
                    result = handlers[method](request)
                    if not request._is_deferred:  # noqa: SLF001 (A handler has no use for it.)
                        request.respond(result)

        if asked:
            asked.serve = serve
        engine.rounds.after(serve)  # So that the handler sees the state that its request came in.

    engine.wire.requests.hand_over(handlers, handle)


@contextmanager
def failing(request: AgentRequest) -> Iterator[None]:
    """What is raised inside becomes the agent's error."""
    try:
        try:
            yield
        except AgentError as error:
            request.fail(error.code, error.message, error.data)
    except Exception as error:
        request.fail(INTERNAL_ERROR, str(error) or type(error).__name__)
        request._engine.report(error)  # noqa: SLF001
