"""`SessionStore`: one session's commands and observables."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from attrs import evolve
from reactivex import Observable

from silo_state._acp import commands, jsonrpc, updates, user_requests
from silo_state._acp.fields import given
from silo_state._acp.jsonrpc import serialise
from silo_state._acp.secrets import secrets_of_servers
from silo_state._acp.session import Extension, Session
from silo_state._state import queries
from silo_state._state.agent import ConfigOption
from silo_state._state.errors import DisconnectedError, Failure, UsageError
from silo_state._state.frozen import dig_text
from silo_state._state.progress import (
    BackgroundTask,
    Command,
    Delegation,
    DelegationCounts,
    PlanEntry,
    Turn,
    Usage,
)
from silo_state._state.reports import Diagnostic, Update
from silo_state._state.requests import PermissionRequest, Question
from silo_state._state.settings import Limits, McpServer
from silo_state._state.snapshot import Snapshot
from silo_state._state.views.transcript import TranscriptChange
from silo_state._store.connection import NOT_YET, Connection, agent_path, engine_of, is_on_demand
from silo_state._store.forms import check_answers
from silo_state._store.handlers import Handler
from silo_state._store.journal.writing import Journal
from silo_state._store.publishing import Member, Publisher, log_subscriber_error
from silo_state._store.reply import Replies, Reply, pump_until
from silo_state._store.sending import Opener, Options, Prompt, Prompts
from silo_state._transports.interface import TransportSource, maker_of
from silo_state._transports.processes import program_for

T = TypeVar("T")


class SessionStore:
    """A store holds one session with an agent, and offers its snapshots, observables and commands.

    Making one starts the agent and opens the session, but returns at once. As a context manager, it
    closes on leaving.

    - `transport` reaches the agent. It may be a `Connection` that other stores share, or `None` for
      a store that is fed by `feed` and `dispatch`. A function that makes a transport is called at
      each start of the agent.
    - `start="on_demand"` begins `asleep`, with no agent until a command needs one. See `sleep`.
      With no transport it never wakes, and only reads its journal, which another store may have.
    - `cwd` and `additional_directories` are the session's folders. They default to those in the
      journal, and otherwise `cwd` is the process's.
    - `system_prompt` and `mcp_servers` go to the agent each time the session opens, and so does
      `meta`, as `_meta`.
    - `tools` are functions that the agent may call, on the store's thread. They need the extra
      `tools`.
    - `restore_options` says which of the app's choices are made again after each opening. By
      default those are the model and its effort. It may be `True`, `False` or a collection of ids.
    - `session_id` reopens a session that the agent keeps.
    - `journal` is a file that the conversation is restored from and appended to.
    - `extensions` maps names to functions `reduce(state, message)`, whose results are in
      `Snapshot.extensions`.
    - `permission_policy` is given each `PermissionRequest` before it is published. It returns the
      kind of the option to choose, such as `"allow_once"`. If it returns `None` or a kind that is
      not offered, or raises, the request is left to the user. What is no kind at all, such as
      `True`, counts as raising `UsageError`.
    - `on_subscriber_error` is given what a subscriber, callback, handler, policy or extension
      raises. By default that goes to the `silo_state` logger.
    - The arguments from `protocol_version` on are those of `Connection`, and cannot be given with a
      shared one.

    It raises `UsageError` for a wrong argument or a session that another store on the connection
    has, and `RecordingError` if the journal cannot be opened.

    The store belongs to the thread that made its connection, and calls subscribers there. Commands,
    pumping, waiting and subscribing raise `UsageError` on any other thread.

    The commands are the methods from `prompt` to `sleep`. They raise `UsageError` in a fed
    store, and in a closed one unless they say otherwise. One that returns a `Reply` and needs the
    session waits until that is open; an error that it would have raised then fails the reply. Any
    reply fails with `AgentError` if the agent refuses, and with `DisconnectedError` if the agent is
    lost or the session is closed first.
    """

    def __init__(
        self,
        transport: TransportSource | Connection | None = None,
        *,
        start: Literal["now", "on_demand"] = "now",
        cwd: str | os.PathLike[str] | None = None,
        additional_directories: Sequence[str | os.PathLike[str]] | None = None,
        system_prompt: str | None = None,
        restore_options: bool | Collection[str] | None = None,
        mcp_servers: Sequence[McpServer] = (),
        tools: Sequence[Callable[..., object]] = (),
        session_id: str | None = None,
        journal: str | os.PathLike[str] | None = None,
        meta: Mapping[str, object] | None = None,
        extensions: Mapping[str, Extension] | None = None,
        permission_policy: Callable[[PermissionRequest], str | None] | None = None,
        on_subscriber_error: Callable[[Exception], object] | None = None,
        protocol_version: int | None = None,
        handlers: Mapping[str, Handler] | None = None,
        capabilities: Mapping[str, object] | None = None,
        limits: Limits | None = None,
        terminal_auth: bool = False,
        client_info: Mapping[str, str] | None = None,
    ) -> None:
        # Whatever can be refused is, before an agent is started.
        servers, sent_meta = commands.mcp_servers(mcp_servers), commands.checked_meta(meta)
        for name, text in (("session_id", session_id), ("system_prompt", system_prompt)):
            if text is not None:
                commands.checked_text(text, name)
        for many in (additional_directories, restore_options):
            if isinstance(many, str | os.PathLike):
                raise UsageError(f"Give a list, such as [{many!r}].")
        if not (permission_policy is None or callable(permission_policy)):
            raise UsageError("permission_policy is a function, from a request to an option's kind.")
        begins_asleep = is_on_demand(start)
        folder = None if cwd is None else agent_path(cwd)
        additional = tuple(map(agent_path, additional_directories or ()))
        restored = (
            restore_options if isinstance(restore_options, bool | None) else set(restore_options)
        )
        if tools:
            from silo_state._store.tools import Toolbox, described

            offered = described(tools)
        self._owns_connection = not isinstance(transport, Connection)
        for_connection = given(
            protocol_version=protocol_version,
            handlers=handlers,
            capabilities=capabilities,
            limits=limits,
            terminal_auth=terminal_auth or None,
            client_info=client_info,
        )
        if isinstance(transport, Connection):
            if for_connection:
                raise UsageError(f"These belong to the Connection: {', '.join(for_connection)}.")
            connection = transport
            engine_of(connection).check_usable()
        else:
            if transport is not None:
                make_transport = maker_of(transport)
            connection = Connection(NOT_YET, **for_connection)
        engine = engine_of(connection)
        wire, rounds = engine.wire, engine.rounds
        session = Session(extensions, wire.secrets)
        self._connection, self._engine, self._session = connection, engine, session
        self._wire, self._rounds = wire, rounds
        self._requests = wire.requests
        servers_secrets = secrets_of_servers(servers)
        wire.secrets.add_all(servers_secrets)
        self._journal: Journal | None = None
        self._open_journal: Callable[..., Journal] | None = None
        if journal is not None:
            path = os.path.abspath(journal) if begins_asleep else journal
            self._open_journal = partial(Journal, path, session, engine.limits, session_id, wire)
            if begins_asleep and transport is None:
                self._journal = self._open_journal(is_asleep=True, is_only_read=True)
            elif not begins_asleep or os.path.exists(path) or not Path(path).parent.is_dir():
                # A new file waits for the waking, but a missing folder is refused now.
                self._journal = self._open_journal(is_asleep=begins_asleep)
        wanted = session_id or (None if begins_asleep else session.state.session_id)
        sleepers = (each.id for each in rounds.members if queries.is_asleep(each.state))
        if wanted and (wire.router.find(wanted) or wanted in sleepers):
            if self._journal:
                self._journal.close()
            raise UsageError("Another store on this connection already has that session.")
        if session_id is not None:
            session.note("session_named", session_id=session_id)
        if begins_asleep:
            session.note("asleep")

        self._is_closed = False
        self._policy = None if transport is None else permission_policy
        self._advanced_at: object = None
        self._publisher = Publisher(session, rounds, on_subscriber_error or log_subscriber_error)
        self._replies = Replies(engine, self._publisher.report)
        last_cwd, last_additional = queries.last_folders(session.state)
        if additional_directories is None:
            additional = last_additional
        self._setup = commands.Setup(
            cwd=folder or agent_path(last_cwd or "."),
            additional_directories=additional,
            servers=servers,
            system_prompt=system_prompt,
            meta=sent_meta,
            has_secrets=bool(servers_secrets.known),
            locate=lambda *program: program_for(engine.transport, *program),
        )
        self._options = options = Options(wire, session, self._replies, restored)
        self._toolbox = toolbox = Toolbox(offered, engine, session, servers) if tools else None
        self._opener = Opener(
            wire, session, self._replies, self._setup, toolbox, options.begin_restoring
        )
        self._prompts = Prompts(wire, session, self._replies, options.is_restoring)
        rounds.members[session] = Member(
            prepare=self._prepare,
            publish=self._publisher.publish,
            advance=self._advance,
            reopen=self._opener.open_by_default,
            close=self._leave,
        )
        if begins_asleep:
            session.changed = wire.changed
        elif transport is None:
            wire.follow(session)
            wire.version = protocol_version or 1
            session.note("watching", protocol_version=wire.version)
        elif isinstance(transport, Connection):
            self._join(starts_agent=engine.is_on_demand)
            self._opener.open_by_default()
        else:
            wire.add_session(session)
        if transport is not None and self._owns_connection:
            engine.report = self._publisher.report
            engine.begin(make_transport, is_on_demand=begins_asleep)
        rounds.run()

    @property
    def snapshot(self) -> Snapshot:
        """The state as it was last published. Any thread may read it."""
        return self._publisher.snapshot

    @property
    def connection(self) -> Connection:
        """The connection to the agent, which the store made or was given."""
        return self._connection

    @property
    def has_transport(self) -> bool:
        """Whether it was given a way to reach an agent. If not, it takes no commands."""
        return self._engine.is_live

    @property
    def cwd(self) -> str:
        """The session's folder. Unlike `Snapshot.cwd`, it is known before the session opens."""
        return self.snapshot.cwd or self._setup.cwd

    @property
    def ready(self) -> Reply[None]:
        """The reply that is done when the session is open. Each reopening has a new one.

        It stays pending while the agent asks for sign-in. It fails with `UsageError` if the agent
        does not take the store's tools, MCP servers, system prompt or additional directories.
        While the store is asleep it is done, since there is no opening to wait for.
        """
        return self._opener.ready

    # Observables

    def select(self, fn: Callable[[Snapshot], T]) -> Observable[T]:
        """Return an observable of `fn(snapshot)`: its value now, then each different value.

        What `fn` raises goes to `on_subscriber_error`.
        """
        return self._publisher.select(fn)

    @property
    def on_snapshot_changed(self) -> Observable[Snapshot]:
        """Emits the snapshot on subscribing, then each different one."""
        return self.select(lambda snapshot: snapshot)

    @property
    def on_status_changed(self) -> Observable[str]:
        """Emits `Snapshot.status` on subscribing, then each different value."""
        return self.select(attrgetter("status"))

    @property
    def on_config_options_changed(self) -> Observable[tuple[ConfigOption, ...]]:
        """Emits `Snapshot.config_options` on subscribing, then each different value."""
        return self.select(attrgetter("config_options"))

    @property
    def on_delegations_changed(self) -> Observable[Mapping[str, Delegation]]:
        """Emits `Snapshot.delegations` on subscribing, then each different value."""
        return self.select(attrgetter("delegations"))

    @property
    def on_delegation_counts_changed(self) -> Observable[DelegationCounts]:
        """Emits `Snapshot.delegation_counts` on subscribing, then each different value."""
        return self.select(attrgetter("delegation_counts"))

    @property
    def on_permissions_changed(self) -> Observable[tuple[PermissionRequest, ...]]:
        """Emits `Snapshot.permissions` on subscribing, then each different value."""
        return self.select(attrgetter("permissions"))

    @property
    def on_questions_changed(self) -> Observable[tuple[Question, ...]]:
        """Emits `Snapshot.questions` on subscribing, then each different value."""
        return self.select(attrgetter("questions"))

    @property
    def on_plan_changed(self) -> Observable[tuple[PlanEntry, ...]]:
        """Emits `Snapshot.plan` on subscribing, then each different value."""
        return self.select(attrgetter("plan"))

    @property
    def on_commands_changed(self) -> Observable[tuple[Command, ...]]:
        """Emits `Snapshot.commands` on subscribing, then each different value."""
        return self.select(attrgetter("commands"))

    @property
    def on_usage_changed(self) -> Observable[Usage | None]:
        """Emits `Snapshot.usage` on subscribing, then each different value."""
        return self.select(attrgetter("usage"))

    @property
    def on_transcript_changed(self) -> Observable[tuple[TranscriptChange, ...]]:
        """Emits a `Reset` on subscribing, then each round's changes to the transcript.

        A view must apply every change in order, so do not debounce or sample these.
        """
        return self._publisher.transcript(None)

    def watch_transcript(
        self, subagent_id: str | None = None
    ) -> Observable[tuple[TranscriptChange, ...]]:
        """Return an observable like `on_transcript_changed`, for the session or for a worker.

        The worker need not have started yet.
        """
        return self._publisher.transcript(subagent_id)

    @property
    def on_update(self) -> Observable[Update]:
        """Emits every update from now on, unknown kinds and other notifications too."""
        return self._publisher.reports_of("updates")

    @property
    def on_diagnostic(self) -> Observable[Diagnostic]:
        """Emits the agent's stderr, input that was skipped and journal faults, from now on.

        If the journal was found damaged, each subscriber is told so at once.
        """
        damage = self._journal.damage if self._journal else None
        standing = [Diagnostic(kind="journal", text=damage)] if damage else []
        return self._publisher.reports_of("diagnostics", standing)

    def report_error(self, error: Exception) -> None:
        """Give `on_subscriber_error` what an app's function raised when a view called it."""
        self._publisher.report(error)

    # Input

    def pump(self, budget: float | None = None) -> bool:
        """Apply the input that waits, and return whether there is more. See `Connection.pump`."""
        return self._engine.pump(budget)

    def wait_until(
        self, predicate: Callable[[Snapshot], object], timeout: float | None = None
    ) -> Snapshot:
        """Pump until a published snapshot satisfies `predicate`, and return that snapshot.

        The present snapshot is tried first. It raises `TimeoutError` after `timeout` seconds,
        `DisconnectedError` if the agent is lost or the session is closed or asleep first, and
        whatever `predicate` raises. It raises `UsageError` inside a subscriber, and if a fed store
        would have to wait.
        """
        outcomes: list[Snapshot | Exception] = []

        def judge(snapshot: Snapshot) -> None:
            if outcomes:
                return
            try:
                if predicate(snapshot):
                    outcomes.append(snapshot)
                elif queries.has_ended(snapshot):
                    raise DisconnectedError(queries.why_ended(snapshot))
                elif not self.has_transport:
                    raise UsageError("This store has no transport, so waiting cannot change it.")
            except Exception as error:  # It is the waiter's, and must not be logged.
                outcomes.append(error)

        # A selector sees every snapshot, even one that differs only in what equality leaves out.
        with self.select(judge).subscribe():
            pump_until([self._engine], lambda: bool(outcomes), timeout)
        if isinstance(outcomes[0], Exception):
            raise outcomes[0]
        return outcomes[0]

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        """Have `fn` called, on any thread, when input waits. See `Connection.set_wakeup`."""
        self._connection.set_wakeup(fn)

    def dispatch(self, params: Mapping[str, object]) -> None:
        """Feed the store the parameters of one `session/update`. It is otherwise like `feed`.

        It raises `UsageError` for parameters with no `sessionId` or no `update`.
        """
        if not (isinstance(params, Mapping) and "sessionId" in params and "update" in params):
            raise UsageError(
                'dispatch() takes {"sessionId": ..., "update": {"sessionUpdate": ...}}. '
                "Give a whole JSON-RPC message to feed()."
            )
        self.feed("agent", jsonrpc.notification(updates.METHOD, params))

    def feed(self, sender: str, message: Mapping[str, object] | Sequence[object]) -> None:
        """Apply a JSON-RPC message, or a batch, that `"agent"` or `"client"` sent.

        The store adopts the first session id that it sees, and publishes before this returns. It
        raises `UsageError` if the store has a transport or is closed or asleep, if `sender` is
        anything else, or if the message is not JSON.
        """
        self._rounds.check_thread()
        if self._engine.is_live or self._session not in self._wire.router.sessions:
            raise UsageError("Only an open store made with no transport can be fed.")
        if sender not in ("agent", "client"):
            raise UsageError(f'The sender is "agent" or "client", not {sender!r}.')
        try:
            text = serialise(message).decode()  # So that it is copied, and held to the limits.
        except TypeError as error:
            raise UsageError(f"Only JSON can be fed: {error}") from error
        except (ValueError, RecursionError) as error:
            self._wire.diagnose("skipped", f"Skipped a message: {error}")
        else:
            self._wire.from_text(sender, text)
        self._rounds.run()

    # Commands

    def prompt(
        self, text_or_blocks: Prompt, *, meta: Mapping[str, object] | None = None
    ) -> Reply[Turn]:
        """Send text, or a list of texts and blocks, or queue it until the agent can take it.

        `meta` is sent as `_meta`. The reply gives the ended `Turn`, also if that was cancelled. It
        raises `UsageError` for an empty list, for what is neither text nor a block, and for a type
        of block that the agent does not advertise.

        If a turn fails, the prompts queued behind it become `held_prompts`, and their replies give
        a cancelled turn.
        """
        with self._command() as state:
            blocks, sent_meta = self._prompts.checked(text_or_blocks), commands.checked_meta(meta)
            if not queries.is_asleep(state):
                return self._prompts.submit(blocks, sent_meta)
            self._join()
            reply = self._prompts.submit(blocks, sent_meta)
            self._opener.open_by_default()  # Last, so that the prompt is held if this fails.
            return reply

    def withdraw_prompt(self, key: str) -> bool:
        """Drop the queued or held prompt with this key. A pending reply gives a cancelled turn.

        It returns `False` if there is no longer such a prompt, and in a closed store.
        """
        with self._command(even_if_closed=True):
            return not self._is_closed and self._keep(self._prompts.withdraw(key))

    def replace_prompt(self, key: str, text_or_blocks: Prompt) -> bool:
        """Change the queued or held prompt with this key, which keeps its place and its reply.

        It returns `False` if there is no longer such a prompt, and in a closed store. It raises
        `UsageError` for content that `prompt` would refuse.
        """
        with self._command(even_if_closed=True):
            return not self._is_closed and self._keep(self._prompts.replace(key, text_or_blocks))

    def cancel(self) -> None:
        """Ask the agent to stop, drop the queued prompts, and answer open requests `cancelled`.

        The turn stays open until the agent ends it, and what it asks meanwhile is cancelled too.
        In a closed store this does nothing.
        """
        with self._command(even_if_closed=True):
            self._prompts.drop_queued()
            self._cancel()

    def set_config_option(self, id: str, value: str | bool) -> Reply[None]:
        """Set an option. The reply is done when the agent has confirmed the value.

        A value that is already shown is not sent again. It raises `ConfigOptionError` for an
        unknown id or value. If the agent refuses, the reply fails with an error that is both a
        `ConfigOptionError` and an `AgentError`.
        """
        with self._command() as state:
            is_settled = queries.is_open(state) and not self._options.is_restoring()
            if is_settled and self._options.is_confirmed(id, value):
                return self._replies.already(None)
            self._wake()
            return self._opener.when_open(lambda reply: self._options.write(id, value, reply))

    def answer_permission(self, key: str, option_id: str) -> bool:
        """Answer a permission request with one of its options.

        It returns `False` if the request is no longer open, as in a closed store. It raises
        `UsageError` for an option that the request does not offer.
        """
        with self._command(even_if_closed=True) as state:
            request = next((each for each in state.permissions if each.key == key), None)
            if request is None:
                return False
            if option_id not in (offered := [option.option_id for option in request.options]):
                raise UsageError(
                    f"The request's options are {', '.join(offered)}; not {option_id!r}."
                )
            return self._requests.answer_key(self._session, key, user_requests.selected(option_id))

    def dismiss_permission(self, key: str) -> bool:
        """Answer a permission request `cancelled`, without choosing an option.

        It returns `False` if the request is no longer open, as in a closed store.
        """
        with self._command(even_if_closed=True) as state:
            result = user_requests.cancelled(user_requests.PERMISSION)
            is_open = any(each.key == key for each in state.permissions)
            return is_open and self._requests.answer_key(self._session, key, result)

    def answer_question(self, key: str, answers: Mapping[str, object] | None) -> bool:
        """Answer a question by field name, accept a URL with `{}`, or decline with `None`.

        It returns `False` if the question is no longer open, as in a closed store. Answers that do
        not fit the fields raise a `UsageError` that can be shown, and the question stays open.
        """
        with self._command(even_if_closed=True) as state:
            question = next((each for each in state.questions if each.key == key), None)
            if question is None:
                return False
            if answers is not None:
                check_answers(question, answers)
            for field in question.fields:
                if answers and field.secret and field.name in answers:
                    self._wire.entrust(str(answers[field.name]))
            result = commands.checked_json(user_requests.answered(question, answers))
            return self._requests.answer_key(self._session, key, result)

    def dismiss_question(self, key: str) -> bool:
        """Answer a question `cancel`, which neither accepts nor declines it.

        It returns `False` if the question is no longer open, as in a closed store.
        """
        with self._command(even_if_closed=True) as state:
            result = user_requests.cancelled(user_requests.QUESTION)
            is_open = any(each.key == key for each in state.questions)
            return is_open and self._requests.answer_key(self._session, key, result)

    def cancel_delegation(self, subagent_id: str) -> None:
        """Ask the agent to stop a worker, and answer that worker's open requests `cancelled`.

        Nothing happens if the worker has ended. It raises `UsageError` if there is no such worker,
        or if it is running and its `can_cancel` is false.
        """
        with self._command() as state:
            worker = state.delegations.get(subagent_id)
            if worker is None:
                raise UsageError(f"There is no worker {subagent_id!r}; see snapshot.delegations.")
            if worker.state != "started" and not worker.can_cancel:
                return
            if not worker.can_cancel:
                raise UsageError(f"The agent does not offer to cancel the worker {subagent_id!r}.")
            self._wire.notify(commands.cancel(queries.wire_id_of(state, subagent_id) or ""))
            self._requests.cancel_worker(self._session, subagent_id)
            if self._toolbox:
                self._toolbox.cancel_calls(subagent_id)

    def stop_background_task(self, task_id: str | BackgroundTask) -> Reply[None]:
        """Ask the agent to stop a background task, given by its id or as itself.

        Two workers may use one id, and then only the task itself says which is meant. The reply is
        done at once if the task has ended. It raises `UsageError` if there is no such task, or if
        it is running and its `can_stop` is false.
        """
        with self._command() as state:
            task = queries.find_task(state, task_id)
            if task is None or (task.state == "running" and not task.can_stop):
                raise UsageError(f"There is no background task {task_id!r} that can be stopped.")
            if not task.can_stop:
                return self._replies.already(None)
            return self._call_when_open(lambda: commands.stop_task(self._session.id, task))

    def cancel_tool_call(self, tool_call_id: str, subagent_id: str | None = None) -> Reply[None]:
        """Ask the agent to stop a tool call of the session, or of the worker `subagent_id`.

        It raises `UsageError` unless there is such a call and its `can_cancel` is true.
        """
        with self._command() as state:
            call = queries.find_call(state, subagent_id, tool_call_id)
            if call is None or not call.can_cancel:
                raise UsageError(f"There is no tool call {tool_call_id!r} that can be cancelled.")
            session_id = queries.wire_id_of(state, subagent_id) or self._session.id
            return self._call_when_open(lambda: commands.cancel_tool_call(session_id, tool_call_id))

    def cancel_terminal(self, terminal_id: str, subagent_id: str | None = None) -> Reply[None]:
        """Ask the agent to stop a terminal of the session, or of the worker `subagent_id`.

        It raises `UsageError` unless there is such a terminal and its `can_cancel` is true.
        """
        with self._command() as state:
            terminal = queries.terminal(state, subagent_id, terminal_id)
            if terminal is None or not terminal.can_cancel:
                raise UsageError(f"There is no terminal {terminal_id!r} that can be cancelled.")
            session_id = queries.wire_id_of(state, subagent_id) or self._session.id
            return self._call_when_open(lambda: commands.cancel_terminal(session_id, terminal_id))

    def authenticate(self, method_id: str, *, key: str | None = None) -> Reply[None]:
        """Sign in, after which whatever waited goes on. See `Connection.authenticate`."""
        with self._command():
            self._wake()
            return self._connection.authenticate(method_id, key=key)

    def new_session(self) -> Reply[None]:
        """Go on under the same transcript in a new session, of which the agent knows nothing.

        It returns `ready`. It does not wait for a reopening, or for a turn that was cancelled. It
        raises `UsageError` if the agent is lost, is making a session, or is in any other turn.
        """
        with self._command():
            self._opener.check_can_open("new")
            self._requests.cancel(self._session)
            self._engine.clean_up(self._session)
        with self._command():  # A clean-up may have closed the store, or prompted it.
            ready = self._open_by("new")
            self._prompts.abandon_sent()
            return ready

    def load_session(self) -> Reply[None]:
        """Reopen the session, and replace the transcript with the agent's replay of it.

        The transcript stays if that replay only leaves rows out.

        It returns `ready`. It raises `UsageError` if the agent is lost, during an opening or a
        turn, if there is no session to reopen, or if the agent does not advertise `load_session`.
        """
        with self._command():
            return self._open_by("load")

    def resume_session(self) -> Reply[None]:
        """Reopen the session, and keep the transcript.

        It returns `ready`. It raises `UsageError` as `load_session` does, but needs the agent to
        advertise `resume_session`.
        """
        with self._command():
            return self._open_by("resume")

    def close_session(self) -> Reply[None]:
        """Have the agent free the session. The store lives on, and can reopen it.

        It raises `UsageError` if the agent does not advertise `close_session`.
        """
        with self._command():
            return self._call_when_open(
                lambda: commands.close_session(self._session.id), needs="close_session"
            )

    def fork_session(self) -> Reply[str]:
        """Have the agent copy the session. The reply gives the `session_id` for a new store.

        It raises `UsageError` if the agent does not advertise `fork_session`.
        """
        with self._command():
            return self._call_when_open(
                lambda: commands.open_session(
                    "fork", self._session.id, self._setup, self._wire.version
                ),
                needs="fork_session",
                read=lambda result: dig_text(result, "sessionId"),
            )

    def rename_session(self, title: str) -> Reply[None]:
        """Have the agent store a title. `Snapshot.title` becomes what it stored.

        It raises `UsageError` if the agent does not advertise `rename_session`.
        """
        commands.checked_text(title, "A title")
        with self._command():
            return self._call_when_open(
                lambda: commands.rename_session(self._session.id, title), needs="rename_session"
            )

    def reconnect(self, transport: TransportSource | None = None) -> Reply[None]:
        """Go on over a new transport, and return the new `ready`. See `Connection.reconnect`.

        If several stores call this with no transport, each inside the subscriber that hears of a
        loss, the agent is started only once. With no transport, a sleeping store just wakes.
        """
        with self._command() as state:
            is_starting = self._wire.agent is None and self._wire.loss is None
            has_been_done = is_starting and self.snapshot.status == "disconnected"
            if transport is not None or not (has_been_done or queries.is_asleep(state)):
                self._connection.reconnect(transport)
            if queries.is_asleep(state):
                self._wake()
        return self.ready

    def sleep(self) -> None:
        """Free the agent until a command needs it. The subscribers and all that is shown stay.

        An open turn is cancelled, workers and background tasks are left, and queued prompts become
        `held_prompts`; their replies give a cancelled turn. Other pending replies fail with
        `DisconnectedError`. On a shared connection, only this session is freed.

        In a sleeping or closed store this does nothing.
        """
        with self._command(even_if_closed=True):
            self._engine.keep_arrived(self._session)
            if self._is_closed or queries.is_asleep(self._session.state):
                return
            self._engine.is_on_demand |= self._owns_connection
            self._prompts.hold_queued()
            self._part(frees_session=self._engine.is_needed(without=self._session))
            self._session.note("asleep")
            self._advance()
            if queries.is_asleep(self._session.state):  # A clean-up may have prompted it.
                self._opener.stand_down()
                if self._journal:
                    self._journal.sleep(may_block=self._engine.may_block)
                self._engine.sleep_if_unneeded()

    def close(self) -> None:
        """End the session, fail its pending replies, and complete every observable.

        What has already arrived is applied first, and queued prompts become `held_prompts`. It also
        closes the connection, if the store made it. Closing twice is harmless.
        """
        self._rounds.check_thread()
        if self._owns_connection:
            self._connection.close()
            return
        try:
            self._engine.keep_arrived(self._session)
        finally:
            self._leave(frees_session=True)
            self._engine.sleep_if_unneeded()
            self._rounds.run()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _command(self, *, even_if_closed: bool = False) -> Iterator[Snapshot]:
        """Give a command the state, and publish its effect."""
        self._engine.check_usable(even_if_closed=True)
        if self._is_closed and not even_if_closed:
            raise UsageError("The store is closed.")
        yield self._session.state
        self._advance()
        self._rounds.run()

    def _wake(self) -> None:
        if queries.is_asleep(self._session.state):
            self._join()
            self._opener.open_by_default()

    def _open_by(self, way: str) -> Reply[None]:
        self._opener.check_can_open(way)
        if queries.is_asleep(self._session.state):
            self._join()
        return self._opener.open_by(way)

    def _join(self, *, starts_agent: bool = True) -> None:
        if self._journal:
            self._journal.wake()
        elif self._open_journal:
            try:
                self._journal = self._open_journal(is_asleep=False)
            finally:
                self._session.changed = self._wire.changed
            if self._session.id:
                self._session.note("session_named", session_id=self._session.id)
        if starts_agent:
            self._engine.wake()
        self._wire.add_session(self._session)

    def _part(self, *, frees_session: bool) -> None:
        if self._engine.is_live:
            if queries.is_in_turn(self._session.state):
                self._cancel()
            self._wire.release(self._session, tell_agent=frees_session)
        self._wire.remove_session(self._session)

    def _keep(self, has_changed: bool) -> bool:
        """A change to a held prompt is written even in sleep."""
        if has_changed and self._journal and queries.is_asleep(self._session.state):
            self._journal.wake()
            self._journal.sleep(may_block=self._engine.may_block)
        return has_changed

    def _call_when_open(
        self,
        make: Callable[[], commands.Outgoing],
        needs: str | None = None,
        read: Callable[[object], object] = lambda result: None,
    ) -> Reply[Any]:
        def call(reply: Reply[Any]) -> None:
            def answered(result: object, failure: Failure | None) -> None:
                self._replies.settle_by(reply, failure, read(result))

            commands.check_advertised(self._wire.agent, needs)
            self._wire.call(make(), self._session, answered)

        self._wake()
        return self._opener.when_open(call)

    def _cancel(self) -> None:
        if queries.is_open(self._session.state):
            self._wire.notify(commands.cancel(self._session.id))
        self._requests.cancel_turn(self._session)
        if self._toolbox:
            self._toolbox.cancel_calls()

    def _prepare(self) -> None:
        if self._policy is not None and self._session.state.permissions:
            self._requests.apply_policy(self._session, self._policy, self.snapshot.permissions)
        if queries.ledger_version(self._session.state) is not self._advanced_at:
            self._advance()
        if self._journal:
            self._journal.flush()
        while self._session.faults:
            self._rounds.after(partial(self._publisher.report, self._session.faults.pop(0)))
        if diagnostics := self._session.diagnostics:
            hide = self._engine.wire.secrets.hide_in_excerpt
            diagnostics[:] = [evolve(each, text=hide(each.text)) for each in diagnostics]
        self._publisher.prepare()

    def _advance(self) -> None:
        """Send what has become due; or, if the session has ended, fail every reply."""
        if self._journal:
            self._journal.sync_ended_turns()
        self._prompts.answer_ended()
        if not queries.has_ended(self._session.state):
            self._opener.advance()
        state = self._session.state
        if queries.has_ended(state):
            self._replies.fail_all(queries.why_ended(state))
            self._prompts.hold_queued()
            self._prompts.abandon_sent()
            self._opener.release_waiting()
            if self._toolbox:
                self._toolbox.close()
            self._engine.clean_up(self._session)
        elif queries.is_open(state):
            self._prompts.hold_after_failure()
            self._opener.release_waiting()
            self._options.restore()
            self._prompts.advance()
            if self._toolbox:
                self._toolbox.note_turns()
        self._advanced_at = queries.ledger_version(self._session.state)

    def _leave(self, *, frees_session: bool = False) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        if not queries.is_asleep(self._session.state):
            self._part(frees_session=frees_session)
        self._session.note("closed")
        try:
            self._advance()
        finally:
            if self._journal:
                self._journal.close()
                # Left to the collector, its finalizers could swallow a later Ctrl-C.
                self._journal = None
        self._rounds.deliver(self._complete)

    def _complete(self) -> None:
        del self._rounds.members[self._session]
        self._publisher.complete()


def takes_commands(store: SessionStore) -> bool:
    """A snapshot looks alike whether the store was closed, or only its session."""
    return store.has_transport and not store._is_closed  # noqa: SLF001
