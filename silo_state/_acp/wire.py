"""The one object that speaks ACP for a connection, with no I/O.

Messages of both sides go in. Each session is given its events, and what must be sent goes to the
function that `connect` was given. Until then the wire only watches, as it does for a recording.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias

from attrs import evolve, frozen

from silo_state._acp import calls, commands, jsonrpc, secrets, updates, user_requests
from silo_state._acp.calls import INITIALIZE, NEW_SESSION, OPENINGS, REOPENINGS, Call
from silo_state._acp.commands import Outgoing
from silo_state._acp.dialects import VENDOR_MESSAGES
from silo_state._acp.fields import Fields, Object
from silo_state._acp.jsonrpc import RequestId
from silo_state._acp.requests import Requests
from silo_state._acp.router import Router
from silo_state._acp.secrets import hide_in_errors
from silo_state._acp.session import Session
from silo_state._state import events, queries
from silo_state._state.agent import AgentInfo
from silo_state._state.errors import UNREADABLE, Failure, UsageError
from silo_state._state.frozen import dig_text, encodable
from silo_state._state.ledger import WorkerId
from silo_state._state.reports import Update
from silo_state._state.secrets import OVERHEARD, Secrets
from silo_state._state.settings import Limits
from silo_state._state.snapshot import Snapshot

OnAnswer: TypeAlias = Callable[[Any, Failure | None], None]
# The protocol's version, each open prompt's ids, and how many requests of each kind have come.
Progress: TypeAlias = tuple[
    int, tuple[tuple[RequestId, str | None], ...], tuple[tuple[str, int], ...]
]

# How the id of each MCP server that a store runs begins. Any other is for the app's handlers.
OUR_SERVERS = "silo-state-"

_UNKNOWN_SERVER = -32002
_UNREADABLE = "The agent's message was too large, too deeply nested or not valid JSON."
_NO_SESSION_ID = Failure(message="The agent opened a session but gave no id for it.")


@frozen
class _OpenCall:
    call: Call
    caller: Session | None
    on_answer: OnAnswer | None
    stored: Object
    is_kept_whole: bool


class Wire:
    def __init__(self, limits: Limits) -> None:
        self.version = 1
        self.agent: AgentInfo | None = None
        self.loss: str | None = None
        # The sessions that have something to publish.
        self.changed: dict[Session, None] = {}
        self._faults_in_line: Counter[Session] = Counter()
        self.secrets = Secrets()
        # Whether others on the network can read what is sent.
        self.is_overheard = False
        self._nesting, self._values = limits.nesting, limits.values
        self.router = Router(limits.inbox_bytes)
        self._problems: list[str] = []
        self._send: Callable[[Object], None] = lambda message: None
        self.requests = Requests(self.router, lambda message: self._send(message))
        # The stores' MCP servers: all of their names, and by id those that take `mcp/message`.
        self.server_names: set[str] = set()
        self.servers: dict[str, Callable[[Object], None]] = {}
        self._ids = count()
        self._calls: dict[RequestId, _OpenCall] = {}
        self._handshake: list[tuple[str, Object, Object, Sequence[events.Event]]] = []
        self._is_renegotiating = False
        # What waits for the agent to have closed each session that we have left.
        self._after_closing: dict[str, list[Callable[[], None]]] = {}
        self._after_handshake: list[Callable[[], None]] = []

    # The connection

    def connect(
        self,
        send: Callable[[Object], None],
        offers: Sequence[Object],
        on_refusal: Callable[[str], None],
    ) -> None:
        """Make each offer in turn, until the agent takes one."""

        def answered(result: object, error: Failure | None) -> None:
            if error and offers[1:]:
                self.connect(send, offers[1:], on_refusal)
            elif self.agent is None:
                on_refusal(f"The handshake failed: {error or calls.unoffered_version(result)}")

        self._send, self.loss, self.requests.offer = send, None, offers[0]
        self.call((INITIALIZE, offers[0]), None, answered)

    def after_handshake(self, action: Callable[[], None]) -> None:
        if self.agent:
            action()
        elif self.loss is None:
            self._after_handshake.append(action)

    def lose(self, reason: str) -> None:
        self.loss = reason
        self._after_handshake.clear()
        self._end_connection()
        for session in self.router.sessions:
            session.note("lost", reason=reason)

    def sign_in_elsewhere(self) -> None:
        """The user has signed in with no message to say so."""
        self._mark_calls_before_sign_in()
        for session in self.router.sessions:
            session.note("signed_in")

    def _mark_calls_before_sign_in(self) -> None:
        for earlier in self._calls.values():
            earlier.call.predates_sign_in = True

    def entrust(self, secret: str) -> None:
        """Call this before a secret is sent."""
        if self.is_overheard:
            raise UsageError(OVERHEARD)
        self.secrets.add(secret.strip())

    def diagnose(self, kind: str, text: str) -> None:
        for session in self.router.sessions:
            session.diagnose(kind, text)

    def statuses(self) -> set[str]:
        return {session.state.status for session in self.router.sessions}

    def _end_connection(self) -> None:
        self.agent, self._is_renegotiating = None, False
        for kept in (self._calls, self.requests, self._handshake, self._after_closing):
            kept.clear()
        self.router.end_connection()

    # Sessions

    def add_session(self, session: Session) -> None:
        """Add a session, and tell it what it has missed."""
        session.changed, session.faults_in_line = self.changed, self._faults_in_line
        self.router.sessions[session] = None
        self.router.left_at_work.discard(session.id)
        for sender, message, request, happened in self._handshake:
            session.record(sender, message, request)
            session.apply(happened)
        if self.loss is not None:
            session.note("lost", reason=self.loss)

    def follow(self, session: Session) -> None:
        """Only watch, and give `session` the first that the traffic names, unless it has one."""
        self.router.follower = session
        self.add_session(session)

    def release(self, session: Session, *, tell_agent: bool = True) -> None:
        """We have no more use for the agent's side of this session."""
        self.requests.cancel(session)
        state = session.state
        self.router.retire([*state.delegations, session.id])
        counts = state.delegation_counts
        if queries.is_in_turn(state) or counts.outstanding or counts.handed_off:
            self.router.left_at_work.add(session.id)
        if tell_agent and queries.is_open(state):
            self._close_unseen(session.id)

    def remove_session(self, session: Session) -> None:
        """It may be added again, and must not then hear the answers to what it asked before."""
        router, nobody = self.router, Session()
        router.remove(session)
        router.being_made[:] = [nobody if each is session else each for each in router.being_made]
        for request_id, pending in self._calls.items():
            if pending.caller is session:
                self._calls[request_id] = evolve(pending, caller=nobody)

    def _close_unseen(self, session_id: str) -> None:
        if self.agent and self.agent.capabilities.close_session:

            def closed(result: object, error: Failure | None) -> None:
                if error is None:
                    self.router.left_at_work.discard(session_id)
                for action in self._after_closing.pop(session_id, ()):
                    action()

            self._after_closing.setdefault(session_id, [])
            # The caller is a session that no store has, so none hears of the call or its answer.
            self.call(commands.close_session(session_id), Session(), closed)

    def wait_for_closing(self, session_id: str, action: Callable[[], None]) -> bool:
        """If the agent is still closing this session, say so, and call `action` once it has."""
        if (waiting := self._after_closing.get(session_id)) is not None and action not in waiting:
            waiting.append(action)
        return waiting is not None

    def progress_of(self, session: Session) -> Progress | None:
        """What a watcher needs, beside the session's state, to go on from here.

        It is `None` while anything but a prompt is waiting for its answer.
        """
        router, state = self.router, session.state
        open_calls = [each.call for each in self._calls.values() if each.caller in (None, session)]
        watches_others = router.follower and (len(router.sessions) > 1 or router.early.kept)
        if state.permissions or state.questions or queries.needs_sign_in(state) or watches_others:
            return None
        if any(each.method != calls.PROMPT or each.predates_sign_in for each in open_calls):
            return None
        prompts = tuple((each.id, each.session_id) for each in open_calls)
        asked = tuple((each, session.keys[each]) for each in user_requests.KEY_PREFIXES.values())
        return self.version, prompts, asked

    def go_on_from(self, session: Session, progress: Progress) -> None:
        self.version, prompts, asked = progress
        session.keys.update(dict(asked))
        for request_id, session_id in prompts:
            message = jsonrpc.request(request_id, calls.PROMPT, {"sessionId": session_id})
            call = Call(request_id, calls.PROMPT, self._params_of(message), self.version)
            self._calls[request_id] = _OpenCall(call, session, None, message, False)

    # The client's messages

    def call(self, command: Outgoing, caller: Session | None, on_answer: OnAnswer | None) -> int:
        """Send a request. If the agent is lost first, `on_answer` is never called."""
        request_id = next(self._ids)
        self._send_own(jsonrpc.request(request_id, *command), caller, on_answer)
        return request_id

    def notify(self, command: Outgoing) -> None:
        self._send_own(jsonrpc.notification(*command), None, None)

    def respond(self, response: Object) -> None:
        """Answer an `mcp/message`, of which no session keeps a record."""
        self._send(response)

    def from_client(self, message: Any, key: object = None) -> None:
        """Take a message that someone else has sent."""
        kind = jsonrpc.kind_of(message)
        if kind == "response":
            self.requests.answered_by_another(message, key)
        elif kind is not None:
            self._sent(message, None, None)

    def _send_own(
        self, message: Object, caller: Session | None, on_answer: OnAnswer | None
    ) -> None:
        if self.loss is None:
            self._sent(message, caller, on_answer)
            self._send(message)

    def _sent(self, message: Object, caller: Session | None, on_answer: OnAnswer | None) -> None:
        call = Call(message.get("id"), message["method"], self._params_of(message), self.version)
        happened, router = calls.sent(call), self.router
        if call.method == INITIALIZE and not self._is_renegotiating:
            self._end_connection()
            happened = [events.Connecting()]
        elif call.method == NEW_SESSION and "id" in message:
            router.being_made.append(caller)
        worker: WorkerId = None
        if not caller:
            address = router.claim(call.session_id, is_opening=call.method in REOPENINGS)
            caller, worker = address or (None, None)
        is_kept_whole = bool(caller and caller.extensions) and secrets.is_for_extensions(
            call.method, call.params.raw
        )
        stored = message if is_kept_whole else secrets.of_call(call.method, message)
        # A call to a worker leaves the session's own state alone.
        if caller and worker is not None:
            caller.record("client", stored)
            caller = None
        pending = _OpenCall(call, caller, on_answer, stored, is_kept_whole)
        if "id" in message:
            self._calls[call.id] = pending
        self._tell(pending, caller, "client", stored, happened)
        self._report_problems()

    def _tell(
        self,
        pending: _OpenCall,
        caller: Session | None,
        sender: str,
        message: Object,
        happened: Sequence[events.Event],
    ) -> None:
        call, everyone = pending.call, self.router.sessions
        if call.method == INITIALIZE:
            self._handshake.append((sender, message, pending.stored, happened))
        if caller:
            audience = [caller] if caller in everyone else []
        elif call.method == NEW_SESSION:
            audience = [each for each in everyone if not each.id]
        else:
            audience = [] if call.params.has("sessionId") else list(everyone)
        for session in audience:
            session.record(sender, message, pending.stored)
            session.apply(happened)

    # The agent's messages

    def from_text(self, sender: str, text: str) -> None:
        """Take whatever messages there are in a line, from either side."""
        for message in self.begin_line(sender, text):
            self.take(sender, message)

    def begin_line(self, sender: str, text: str) -> Sequence[Any]:
        """Take a line that is just one message. Of any other, return what to give to `take`."""
        self._faults_in_line.clear()
        if message := jsonrpc.parse_plain(text, self._nesting, self._values):
            self.take(sender, message, text)
            return ()
        messages = jsonrpc.parse(text, self._nesting, self._values, self._problems)
        if len(messages) > 1:
            messages = self._without_junk(messages)
        self._report_problems()
        return messages

    def _without_junk(self, batch: list[Any]) -> list[Any]:
        messages: list[Any] = []
        junk: list[Any] = []
        for item in batch:
            is_message = isinstance(item, jsonrpc.Unreadable) or jsonrpc.kind_of(item)
            (messages if is_message else junk).append(item)
        if junk:
            self._skip(f"JSON that is not JSON-RPC, {len(junk):,} of a batch's items", junk[0])
        return messages

    def take(self, sender: str, message: Any, text: str | None = None) -> None:
        """`text` is the message's own JSON, which saves a journal from making it again."""
        # An error may quote a secret, and goes on to snapshots and replies.
        if self.secrets.known and hide_in_errors(self.secrets, message):
            text = None
        method = message.get("method") if isinstance(message, dict) else None
        if sender != "agent":
            self.from_client(message)
        elif method == updates.METHOD and "id" not in message:
            self._updated(message, text)
        elif isinstance(message, jsonrpc.Unreadable):
            self._fail_unreadable(message.envelope)
        elif (kind := jsonrpc.kind_of(message)) == "response":
            self._answered(message)
        elif kind == "request" and method == "mcp/message" and _is_for_our_server(message):
            self._pass_to_server(message)
        elif kind == "request":
            if message["method"] in VENDOR_MESSAGES:
                self._read_vendor_message(message)
            self.requests.asked(message, self._params_of(message), self.version)
        elif kind == "notification":
            self._notified(message)
        else:
            self._skip("JSON that is not JSON-RPC", message)
        if self._problems:
            self._report_problems()

    def _pass_to_server(self, message: Object) -> None:
        if receive := self.servers.get(message["params"]["serverId"]):
            receive(message)
        else:
            self._send(jsonrpc.refusal(message["id"], _UNKNOWN_SERVER, "Unknown server"))

    def _updated(self, message: Object, text: str | None = None) -> None:
        try:
            params = message["params"]
            session_id, update = params["sessionId"], params["update"]
            is_named = type(session_id) is str and type(update["sessionUpdate"]) is str
        except (KeyError, TypeError):
            is_named = False
        if not is_named:
            self._problems.append("Skipped an update that does not name its session and its kind.")
            return
        if not session_id.isascii():
            session_id = encodable(session_id)
        address = self.router.find(session_id) or self.router.claim(session_id)
        if address is None:
            self._keep_early(session_id, update, message)
            return
        session, worker = address
        if session.recorder or session.extensions:
            session.record("agent", message, text=text)
        happened = session.apply_update(update, worker, self.version)
        if session.state.permissions:
            self.requests.close_outlived(session)
        if session.updates is not None:
            session.report(_report_of(session.state, session_id, worker, update, happened))
        if self.router.early.kept:
            self._take_early_of_worker(session, happened)

    def _take_early_of_worker(self, session: Session, happened: Sequence[events.Event]) -> None:
        if (worker := _worker_in(happened)) and worker in session.state.delegations:
            self._take_early(worker)

    def _keep_early(self, session_id: str, update: Object, message: Object) -> None:
        router = self.router
        if router.is_retired(session_id):
            if worker := _worker_in(updates.decode(Fields(update, []), None, self.version)):
                router.retire([worker])
            return
        if not router.early.has(session_id) and not router.being_made:
            self._skip("updates for an unknown session until it is announced", session_id)
        if not router.early.keep(session_id, message):
            self._skip("an update for an unknown session, with no room to keep it", session_id)

    def _take_early(self, session_id: str) -> None:
        for message in self.router.early.take(session_id):
            if message["method"] == updates.METHOD:
                self._updated(message)
            else:
                self._take_notification(message)

    def _read_vendor_message(self, message: Object) -> None:
        """A vendor's message. Each session's journal gets only the part that is its own."""
        method = message["method"]
        for addressed in VENDOR_MESSAGES[method].split(self._params_of(message).raw):
            piece = jsonrpc.notification(method, addressed.params)
            addresses = self.router.addresses_of(addressed)
            if (
                not addresses
                and addressed.session_id
                and not self.router.is_retired(addressed.session_id)
            ):
                self.router.early.keep(addressed.session_id, piece)
            for session, worker in addresses:
                fields = Fields(addressed.params, self._problems)
                happened = updates.decode_vendor_message(method, fields, worker, self.version)
                if happened or session.extensions:
                    session.record("agent", piece)
                    session.apply(happened)
                    self.requests.close_outlived(session)
                self._take_early_of_worker(session, happened)

    def _notified(self, message: Object) -> None:
        method, params = message["method"], self._params_of(message)
        self.requests.notified(method, params, self.version)
        if method == user_requests.WITHDRAWAL:
            for receive in list(self.servers.values()):
                receive(jsonrpc.notification(method, params.raw))
            return
        session_id = params.text("sessionId")
        address = self.router.find(session_id)
        if address is None and self.router.is_retired(session_id):
            return
        report = Update(
            kind=encodable(method),
            session_id=session_id,
            subagent_id=address[1] if address else None,
            raw=params.raw,
        )
        for session in [address[0]] if address else self.router.sessions:
            session.report(report)
        self._take_notification(message)

    def _take_notification(self, message: Object) -> None:
        """One that names no session may be about the account, so only extensions get it."""
        router, session_id = self.router, dig_text(message, "params", "sessionId")
        if message["method"] in VENDOR_MESSAGES:
            self._read_vendor_message(message)
        elif session_id is None:
            for session in router.sessions:
                if session.extensions:
                    session.record("agent", message)
        elif address := router.find(session_id):
            address[0].record("agent", message)
        elif router.being_made:
            router.early.keep(session_id, message)

    def _answered(self, message: Object) -> None:
        pending = self._calls.pop(message["id"], None)
        if pending is None:
            self._skip("a response to no open request", message)
            return
        call, caller = pending.call, pending.caller
        if caller and call.session_id not in (None, caller.state.session_id):
            caller = Session()  # It has gone on in another session since it asked.
        if call.method == NEW_SESSION:
            self.router.being_made.remove(pending.caller)
        response = Fields(message, self._problems)
        error, result = calls.failure_in(call, response), calls.result_in(call, response)
        if error is None and call.method in OPENINGS:
            if session_id := result.text("sessionId") or call.session_id:
                caller = self._opened(caller, session_id)
            elif call.method == NEW_SESSION:
                error = _NO_SESSION_ID
        elif error is None and call.method == calls.FORK:
            # Its own store will load it, and must not get its rows twice.
            self.router.retire([result.text("sessionId") or ""])
            error = None if result.text("sessionId") else _NO_SESSION_ID

        happened = calls.answered(call, result, error)
        if caller and events.SessionClosed in map(type, happened):
            self.requests.cancel(caller)
        if events.SignedIn in map(type, happened):
            self._mark_calls_before_sign_in()
        stored = message if pending.is_kept_whole else secrets.of_response(call.method, message)
        self._tell(pending, caller, "agent", stored, happened)
        if call.method in REOPENINGS:
            self._expect_other_replay(call.session_id)
        elif call.method == INITIALIZE:
            self._negotiated(happened)
        if pending.on_answer:
            pending.on_answer(message.get("result"), error)

    def _negotiated(self, happened: Sequence[events.Event]) -> None:
        self._is_renegotiating = not happened
        for event in happened:
            if isinstance(event, events.AgentIdentified):
                self.agent, self.version = event.agent, event.agent.protocol_version
                actions, self._after_handshake = self._after_handshake, []
                for action in actions:
                    action()

    def _opened(self, caller: Session | None, session_id: str) -> Session | None:
        router = self.router
        if caller is None and (address := router.claim(session_id, is_opening=True)):
            caller = address[0]
        if caller and caller in router.sessions:
            caller.apply([events.SessionNamed(session_id)])
            self._take_early(session_id)
        elif caller and not router.find(session_id):  # Its store left while it was opening.
            router.retire([session_id])
            self._close_unseen(session_id)
        return caller

    def _expect_other_replay(self, session_id: str | None) -> None:
        calls_open = (each.call for each in self._calls.values())
        is_reopening = any(
            c.method in REOPENINGS and c.session_id == session_id for c in calls_open
        )
        if is_reopening and (address := self.router.find(session_id)):
            address[0].note("replay_restarts")

    def awaits(self, request_id: RequestId) -> bool:
        return request_id in self._calls

    def fail_open_calls(self, reason: str) -> None:
        for request_id in list(self._calls):
            self._answered(jsonrpc.refusal(request_id, UNREADABLE, reason))

    def _fail_unreadable(self, envelope: Object) -> None:
        """Fail the exchange that a lost message was part of, so that neither side waits."""
        refusal = jsonrpc.refusal(envelope["id"], UNREADABLE, _UNREADABLE)
        if "method" in envelope:
            self._send(refusal)
        elif "params" not in envelope and envelope["id"] in self._calls:
            self._answered(refusal)

    # Faults in the input

    def _params_of(self, message: Object) -> Fields:
        return Fields(message, self._problems).child("params")

    def _skip(self, what: str, message: object) -> None:
        self._problems.append(jsonrpc.skipped(what, message))

    def _report_problems(self) -> None:
        for problem in dict.fromkeys(self._problems):
            for session in self.router.sessions:
                session.diagnose_input(problem)
        self._problems.clear()


def _is_for_our_server(message: Object) -> bool:
    return (dig_text(message, "params", "serverId") or "").startswith(OUR_SERVERS)


def _report_of(
    state: Snapshot,
    session_id: str,
    worker: WorkerId,
    update: Object,
    happened: Sequence[events.Event],
) -> Update:
    if worker is None and ("_meta" in update or "toolCallId" in update):
        worker = queries.worker_behind(state, *updates.lineage(update))
    reported = _worker_in(happened)
    return Update(
        kind=encodable(update["sessionUpdate"]),
        session_id=session_id,
        subagent_id=worker,
        delegation=state.delegations.get(reported) if reported else None,
        raw=update,
    )


def _worker_in(happened: Sequence[events.Event]) -> str | None:
    for event in happened:
        if type(event) is events.WorkerReported or type(event) is events.WorkerRunEnded:
            return event.worker
    return None
