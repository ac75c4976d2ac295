"""`SessionStore`: the public face of one session. The work is done by its driver."""

import os
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Self, TypeVar

from reactivex import Observable

from silo_state._connection.connection import Connection
from silo_state._connection.handlers import Handler
from silo_state._connection.reply import Reply
from silo_state._errors import UsageError
from silo_state._limits import Limits
from silo_state._protocol import jsonrpc, updates
from silo_state._state.changes import TranscriptChange
from silo_state._state.config import ConfigOption
from silo_state._state.delegation import Delegation, DelegationCounts
from silo_state._state.progress import Command, PlanEntry, Turn, Usage
from silo_state._state.reports import Diagnostic, Update
from silo_state._state.requests import PermissionRequest, Question
from silo_state._state.servers import McpServer
from silo_state._state.snapshot import Snapshot
from silo_state._store import answers as answering
from silo_state._store import stopping
from silo_state._store.assembly import assemble
from silo_state._store.prompts import Prompt
from silo_state._transports.interface import Transport

T = TypeVar("T")


class SessionStore:
    """One session with an agent, as snapshots, observables and commands. It returns at once.

    `transport` may be a `Connection` shared with other stores, or `None` for a store that is fed
    by hand. `session_id` reopens a session. `journal` is a file that the conversation is appended
    to and restored from. The last four arguments are those of `Connection`.
    """

    def __init__(
        self,
        transport: Transport | Connection | None = None,
        *,
        cwd: str | os.PathLike[str] = ".",
        mcp_servers: Sequence[McpServer] = (),
        session_id: str | None = None,
        journal: str | os.PathLike[str] | None = None,
        on_subscriber_error: Callable[[Exception], object] | None = None,
        protocol_version: int | None = None,
        handlers: Mapping[str, Handler] | None = None,
        capabilities: Mapping[str, object] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._connection, self._driver = assemble(
            transport,
            cwd=os.path.abspath(cwd),
            servers=mcp_servers,
            session_id=session_id,
            journal_path=journal,
            on_error=on_subscriber_error,
            protocol_version=protocol_version,
            handlers=handlers,
            capabilities=capabilities,
            limits=limits,
        )
        self._owns_connection = self._connection is not transport
        self._link = self._connection._link
        self._session = self._driver.session
        self._publisher = self._driver.publisher

    @property
    def snapshot(self) -> Snapshot:
        """The state as last published. It can be read from any thread."""
        return self._publisher.snapshot

    @property
    def connection(self) -> Connection:
        """The connection, which owns the inbox, the thread and the wake-up."""
        return self._connection

    @property
    def ready(self) -> Reply[None]:
        """Done when the session is open. It stays pending while the agent asks for sign-in."""
        return self._driver.opener.ready

    # Observables

    def select(self, fn: Callable[[Snapshot], T]) -> Observable[T]:
        """`fn` of the snapshot: its value on subscribing, then each different value."""
        return self._publisher.select(fn)

    @property
    def on_snapshot_changed(self) -> Observable[Snapshot]:
        """The snapshot, then each different one."""
        return self.select(lambda snapshot: snapshot)

    @property
    def on_status_changed(self) -> Observable[str]:
        """`Snapshot.status`, then each different value."""
        return self.select(attrgetter("status"))

    @property
    def on_config_options_changed(self) -> Observable[tuple[ConfigOption, ...]]:
        """`Snapshot.config_options`, then each different value."""
        return self.select(attrgetter("config_options"))

    @property
    def on_delegations_changed(self) -> Observable[Mapping[str, Delegation]]:
        """`Snapshot.delegations`, then each different value."""
        return self.select(attrgetter("delegations"))

    @property
    def on_delegation_counts_changed(self) -> Observable[DelegationCounts]:
        """`Snapshot.delegation_counts`, then each different value."""
        return self.select(attrgetter("delegation_counts"))

    @property
    def on_permissions_changed(self) -> Observable[tuple[PermissionRequest, ...]]:
        """`Snapshot.permissions`, then each different value."""
        return self.select(attrgetter("permissions"))

    @property
    def on_questions_changed(self) -> Observable[tuple[Question, ...]]:
        """`Snapshot.questions`, then each different value."""
        return self.select(attrgetter("questions"))

    @property
    def on_plan_changed(self) -> Observable[tuple[PlanEntry, ...]]:
        """`Snapshot.plan`, then each different value."""
        return self.select(attrgetter("plan"))

    @property
    def on_commands_changed(self) -> Observable[tuple[Command, ...]]:
        """`Snapshot.commands`, then each different value."""
        return self.select(attrgetter("commands"))

    @property
    def on_usage_changed(self) -> Observable[Usage | None]:
        """`Snapshot.usage`, then each different value."""
        return self.select(attrgetter("usage"))

    @property
    def on_transcript_changed(self) -> Observable[tuple[TranscriptChange, ...]]:
        """A `Reset`, then once a round what a view must do to match the transcript."""
        return self._publisher.transcript(None)

    def watch_transcript(self, subagent_id: str) -> Observable[tuple[TranscriptChange, ...]]:
        """`on_transcript_changed` for a worker, which need not have started yet."""
        return self._publisher.transcript(subagent_id)

    @property
    def on_update(self) -> Observable[Update]:
        """Every update from now on, unknown kinds too."""
        return self._publisher.updates()

    @property
    def on_diagnostic(self) -> Observable[Diagnostic]:
        """From now on: the agent's stderr, input that was skipped, and journal faults."""
        return self._publisher.diagnostics()

    # Input

    def pump(self, budget: float | None = None) -> bool:
        """`Connection.pump`: reduce what is queued, publish, and say whether more is waiting."""
        return self._link.pump(budget)

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        """`Connection.set_wakeup`: have `fn` called, on any thread, when input waits."""
        self._link.set_wakeup(fn)

    def dispatch(self, params: Mapping[str, object]) -> None:
        """Reduce the parameters of one `session/update`, in a store with no transport."""
        self.feed("agent", jsonrpc.notification(updates.METHOD, params))

    def feed(self, sender: str, message: Mapping[str, object] | Sequence[object]) -> None:
        """Reduce a JSON-RPC message from `"agent"` or `"client"`, in a store with no transport."""
        self._link.rounds.check_thread()
        if self._link.is_live or self._driver.is_closed:
            raise UsageError("Only an open store made with no transport can be fed.")
        if sender not in ("agent", "client"):
            raise UsageError(f'The sender is "agent" or "client", not {sender!r}.')
        self._link.router.from_value(sender, message)
        self._link.rounds.run()

    # Commands

    def prompt(self, text_or_blocks: Prompt) -> Reply[Turn]:
        """Send text or content blocks, or queue them until the agent can take them."""
        return self._command(lambda: self._driver.prompts.submit(text_or_blocks))

    def cancel(self) -> None:
        """Ask the agent to stop, empty the queue, and answer every open request `cancelled`."""
        self._command(self._driver.cancel, is_tidying=True)

    def set_config_option(self, id: str, value: str | bool) -> Reply[None]:
        """Write an option. An unknown id or value raises `ConfigOptionError`."""
        return self._command(lambda: self._driver.options.write(id, value))

    def answer_permission(self, key: str, option_id: str) -> bool:
        """Choose one of a request's options. `False` if the request is no longer open."""
        return self._command(
            lambda: answering.answer_permission(self._session, key, option_id), is_tidying=True
        )

    def answer_question(self, key: str, answers: Mapping[str, object] | None) -> bool:
        """Answer by field name, or decline with `None`. `False` if it is no longer open.

        Answers that do not fit the fields raise `UsageError`, and the question stays open.
        """
        return self._command(
            lambda: answering.answer_question(self._session, key, answers), is_tidying=True
        )

    def cancel_delegation(self, subagent_id: str) -> None:
        """Ask the agent to stop a worker that `can_cancel`. Nothing happens if it has ended."""
        self._command(lambda: stopping.cancel_worker(self._session, subagent_id))

    def stop_background_task(self, task_id: str) -> Reply[None]:
        """Ask the agent to stop a background command that `can_stop`."""
        return self._command(lambda: stopping.stop_task(self._session, task_id))

    def authenticate(self, method_id: str) -> Reply[None]:
        """`Connection.authenticate`: sign in, after which whatever waited goes on."""
        return self._command(lambda: self._connection.authenticate(method_id))

    def new_session(self) -> Reply[None]:
        """Go on under the same transcript in a new session, of which the agent knows nothing."""
        return self._command(lambda: self._driver.opener.open_by("new"))

    def load_session(self) -> Reply[None]:
        """Reopen the session, and replace the transcript with the agent's replay of it."""
        return self._command(lambda: self._driver.opener.open_by("load"))

    def resume_session(self) -> Reply[None]:
        """Reopen the session, and keep the transcript."""
        return self._command(lambda: self._driver.opener.open_by("resume"))

    def close_session(self) -> Reply[None]:
        """Have the agent free the session. The store lives on, and can reopen it."""
        return self._command(lambda: stopping.close_session(self._session))

    def reconnect(self, transport: Transport) -> Reply[None]:
        """`Connection.reconnect`: go on over a new transport. Gives the new `ready`."""
        self._command(lambda: self._connection.reconnect(transport))
        return self.ready

    def close(self) -> None:
        """End the session and complete every observable; also the connection, if it made it."""
        self._link.rounds.check_thread()
        if self._owns_connection:
            self._connection.close()
        else:
            self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _command(self, action: Callable[[], T], *, is_tidying: bool = False) -> T:
        """Run a command and publish its effect. Tidying up is harmless in a closed store."""
        self._link.check_live()
        if self._driver.is_closed and not is_tidying:
            raise UsageError("The store is closed.")
        result = action()
        self._link.rounds.run()
        return result
