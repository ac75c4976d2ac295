"""The agent's requests, from their arrival to their one answer, which a cancel may give."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from attrs import define, field

from silo_state._acp import jsonrpc, secrets, user_requests
from silo_state._acp.dialects import USER_REQUESTS, VENDOR_MESSAGES, AddressedParams
from silo_state._acp.fields import Fields, Object
from silo_state._acp.jsonrpc import RequestId, skipped
from silo_state._acp.router import Address, Router
from silo_state._acp.session import Session
from silo_state._state import queries
from silo_state._state.errors import INVALID_PARAMS, METHOD_NOT_FOUND, UsageError
from silo_state._state.events import RequestClosed
from silo_state._state.ledger import WorkerId
from silo_state._state.requests import PermissionRequest
from silo_state._state.rows import FINISHED, Dispatch, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of

_OPTION_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")


@define(eq=False)
class OpenRequest:
    """It is answered once, with the first of `answers`."""

    id: RequestId
    method: str
    # Where it shows, and under which key. One that the app's handler takes has no key.
    keys: dict[Session, str | None] = field(factory=dict)
    worker: WorkerId = None
    # The request as those sessions have recorded it, and what they may record of its answer.
    recorded: tuple[Object, Callable[[Object], Object]] | None = None
    is_for_handler: bool = False
    # A question that names no session is about signing in.
    is_general: bool = False
    # Any thread may append to this.
    answers: list[Object] = field(factory=list)
    # Runs the app's handler, unless that has been done.
    serve: Callable[[], None] | None = None


# Takes a method, its parameters, and the request unless it is a notification.
Handle: TypeAlias = Callable[[str, Object, OpenRequest | None], None]


class Requests:
    def __init__(self, router: Router, send: Callable[[Object], None]) -> None:
        self._router = router
        self._send = send
        self._open: dict[OpenRequest, None] = {}
        self._handled: Collection[str] = ()
        self._handle: Handle = lambda *_: None
        # The sessions that are about to end, for which no handler is to begin anything.
        self.unserved: Collection[Session] = ()
        # The parameters of our `initialize`.
        self.offer: Object = {}

    def hand_over(self, methods: Collection[str], handle: Handle) -> None:
        self._handled, self._handle = methods, handle

    def clear(self) -> None:
        self._open.clear()

    def is_open(self, request: OpenRequest) -> bool:
        return request in self._open and not request.answers

    def asked(self, message: Object, params: Fields, version: int) -> None:
        request = OpenRequest(message["id"], message["method"])
        self._open[request] = None
        request.is_for_handler = request.method in self._handled
        request.is_general = request.method == user_requests.QUESTION and not params.has(
            "sessionId"
        )
        if not request.is_for_handler and (kind := user_requests.kind_of(request.method)):
            fault = user_requests.why_unshowable(request.method, params.raw, self.offer, version)
            if fault and not self._router.follower:
                params.problems.append(f"Refused a question. {fault}")
                self.answer(request, jsonrpc.refusal(request.id, INVALID_PARAMS, fault))
            else:
                self._ask_user(request, user_requests.KEY_PREFIXES[kind], params, message)
            return
        if address := self._router.find(params.text("sessionId")):
            request.keys, request.worker = {address[0]: None}, address[1]
            self._tell_extensions(address[0], request, params, message)
        elif not params.has("sessionId"):
            request.keys = dict.fromkeys(self._router.likely_sessions(params.raw))
        vendors = VENDOR_MESSAGES.get(request.method)
        is_too_late = bool(request.keys) and all(each in self.unserved for each in request.keys)
        if is_too_late or (
            user_requests.kind_of(request.method) and self._crossed_a_cancel(request)
        ):
            self._give_up(request)
        elif request.is_for_handler:
            self._handle(request.method, params.raw, request)
        elif vendors and vendors.acknowledge:
            self.answer(request, jsonrpc.success(request.id, vendors.acknowledge(params.raw)))
        elif not (request.recorded and self._router.follower):  # A watcher waits for the answer.
            self.answer(request, jsonrpc.refusal(request.id, METHOD_NOT_FOUND, "Method not found"))

    def notified(self, method: str, params: Fields, version: int) -> None:
        if method == user_requests.WITHDRAWAL:
            withdrawn = params.raw.get("requestId", ...)
            if request := next((each for each in self._open if each.id == withdrawn), None):
                request.serve = None
                if version == 2 and request.method == user_requests.PERMISSION:
                    self._give_up(request)
                else:
                    self.answer(request, jsonrpc.cancelled(request.id))
            return
        if method == user_requests.COMPLETION and (name := params.text("elicitationId")):
            self._close_completed(name)
        if method in self._handled:
            self._handle(method, params.raw, None)

    def answer(self, request: OpenRequest, response: Object) -> None:
        if request not in self._open:
            return
        del self._open[request]
        request.answers.append(response)
        self._send(request.answers[0])
        for session, key in request.keys.items():
            if request.recorded:
                asked, redact = request.recorded
                session.record("client", redact(request.answers[0]), asked, key=key)
            if key:
                options = [o for p in session.state.permissions if p.key == key for o in p.options]
                chosen = user_requests.chosen(request.method, request.answers[0], options)
                session.apply([RequestClosed(key, chosen)])

    def answer_key(self, session: Session, key: str, result: Object) -> bool:
        request = next((each for each in self._open if each.keys.get(session) == key), None)
        if request:
            result = user_requests.worded_for(request.method, result)
            self.answer(request, jsonrpc.success(request.id, result))
        return request is not None

    def apply_policy(
        self,
        session: Session,
        policy: Callable[[PermissionRequest], str | None],
        published: Sequence[PermissionRequest],
    ) -> None:
        """Put each new request to the policy, which may itself close any of them."""
        seen = {each.key for each in published}
        while asked := next((p for p in session.state.permissions if p.key not in seen), None):
            seen.add(asked.key)
            try:
                kind = policy(asked)
                chosen = [each.option_id for each in asked.options if kind and each.kind == kind]
                if not chosen and kind not in (None, *_OPTION_KINDS):
                    kinds = ", ".join(_OPTION_KINDS)
                    raise UsageError(
                        f"permission_policy gave {kind!r}, not None or one of {kinds}."
                    )
            except Exception as error:
                session.faults.append(error)
                continue
            if chosen and any(each.key == asked.key for each in session.state.permissions):
                session.note("rule_answered", key=asked.key, option_id=chosen[0])
                self.answer_key(session, asked.key, user_requests.selected(chosen[0]))

    def answered_by_another(self, response: Object, key: object) -> None:
        """Ids may repeat, so a journal gives the request's key too."""
        for request in self._open:
            is_meant = key is None or key in request.keys.values()
            if request.id == response["id"] and is_meant and not request.is_for_handler:
                self.answer(request, response)
                break

    def cancel(self, session: Session, is_hit: Callable[[OpenRequest], bool] | None = None) -> None:
        for request in list(self._open):
            if session not in request.keys or (is_hit and not is_hit(request)):
                continue
            if len(request.keys) > 1 and (request.is_for_handler or request.is_general):
                if key := request.keys.pop(session):  # It may be another session's.
                    session.apply([RequestClosed(key)])
                continue
            if request.serve:
                request.serve()  # It came before the cancel, and may be a clean-up.
            self._give_up(request)

    def cancel_turn(self, session: Session) -> None:
        """Signing in goes on, and so does the work that the agent lists as in the background."""
        state = session.state

        def is_hit(request: OpenRequest) -> bool:
            asked = _permission_of(session, request)
            if asked is None:
                return not request.is_general and not _is_in_background(state, request.worker)
            return not (
                _is_in_background(state, asked.subagent_id)
                or _is_background_call(state, asked.subagent_id, asked.tool_call)
            )

        self.cancel(session, is_hit)

    def cancel_worker(self, session: Session, worker: str) -> None:
        session.cancelled_runs[worker] = _run_of(session.state, worker)
        self.cancel(session, lambda request: request.worker == worker)

    def close_outlived(self, session: Session) -> None:
        """An agent that gives up on a call may never withdraw its request."""
        for asked in session.state.permissions:
            if not _has_outlived_its_call(session.state, asked):
                continue
            if self._router.follower:  # The answer is for the client that it watches to give.
                session.apply([RequestClosed(asked.key)])
            else:
                result = user_requests.cancelled(user_requests.PERMISSION)
                self.answer_key(session, asked.key, result)

    def _crossed_a_cancel(self, request: OpenRequest) -> bool:
        """A watcher leaves this to the client that it watches, whose answer will follow."""
        if self._router.follower or len(request.keys) != 1:
            return False
        (session,) = request.keys
        if asked := _permission_of(session, request):
            return is_stopping(session, asked.subagent_id, asked.tool_call)
        return is_stopping(session, request.worker)

    def _close_completed(self, elicitation_id: str) -> None:
        """The user got there some other way. They gave no consent here, so none is sent."""
        for session in self._router.sessions:
            for question in session.state.questions:
                if question.elicitation_id == elicitation_id:
                    result = user_requests.cancelled(user_requests.QUESTION)
                    self.answer_key(session, question.key, result)

    def _give_up(self, request: OpenRequest) -> None:
        if user_requests.kind_of(request.method):
            result = user_requests.cancelled(request.method)
            self.answer(request, jsonrpc.success(request.id, result))
        else:
            self.answer(request, jsonrpc.cancelled(request.id))

    def _tell_extensions(
        self, session: Session, request: OpenRequest, params: Fields, message: Object
    ) -> None:
        """But not of a request that a replay would read, as it would not know of the handler."""
        method = request.method
        if (
            session.extensions
            and method not in VENDOR_MESSAGES
            and not user_requests.kind_of(method)
        ):
            redact = dict if secrets.is_for_extensions(method, params.raw) else secrets.of_served
            request.recorded = redact(message), redact
            session.record("agent", request.recorded[0])

    def _ask_user(self, request: OpenRequest, prefix: str, params: Fields, message: Object) -> None:
        method, session_id = request.method, params.text("sessionId")
        request.recorded = secrets.of_request(message), secrets.of_answer
        audience: Sequence[Address]
        if request.is_general:  # No journal keeps it.
            request.recorded, prefix = None, "general-question"
            audience = [(each, None) for each in self._router.alive()]
        elif session_id is None and method in USER_REQUESTS:
            audience = self._router.addresses_of(AddressedParams(params.raw))
        else:
            audience = self._router.audience(session_id)
        for session, request.worker in audience:
            key = session.peek_key(prefix)
            if asked := user_requests.asked(method, params, key, request.worker):
                request.keys[session] = session.take_key(prefix)
                if request.recorded:
                    session.record("agent", request.recorded[0])
                session.apply(asked)
        if not request.keys:
            what = "a request that no session can show, and cancelled it"
            params.problems.append(skipped(what, message))
            self._give_up(request)
        elif request.recorded and self._crossed_a_cancel(request):
            self._give_up(request)


def _permission_of(session: Session, request: OpenRequest) -> PermissionRequest | None:
    key = request.keys[session]
    return next((each for each in session.state.permissions if each.key == key), None)


def _has_outlived_its_call(state: Snapshot, request: PermissionRequest) -> bool:
    """A request that came after its call's end is about something more."""
    asked, row = request.tool_call, queries.row_asked_about(state, request)
    if not asked or not row or asked.status in FINISHED:
        return False
    _, call = row
    return call.status in FINISHED and not call.handed_off


def _is_in_background(state: Snapshot, worker: WorkerId) -> bool:
    """Whether the agent lists it there, or a worker that it descends from."""
    return any(
        each in state.delegations and each in (queries.background_workers(state, parent) or ())
        for each, parent in queries.ancestry(state, worker).items()
    )


def _is_background_call(state: Snapshot, worker: WorkerId, call: ToolCall | None) -> bool:
    index = rows_of(state, worker).find(call.tool_call_id) if call else None
    return index is not None and queries.runs_in_background(state, worker, index)


def is_stopping(session: Session, worker: WorkerId, call: ToolCall | None = None) -> bool:
    """A cancel reaches a worker only through a parent that waits for it."""
    state = session.state
    if worker is None and _is_background_call(state, None, call):
        return False
    if call and call.parent_tool_call_id:
        dispatch = queries.find_call(state, None, call.parent_tool_call_id)
        is_over = dispatch not in queries.open_calls(state, None)
        if dispatch and (is_over or dispatch.handed_off) and worker is None:
            return False
    for each, parent in queries.ancestry(state, worker).items():
        run = session.cancelled_runs.get(each)
        if run and run == _run_of(state, each) and state.delegations[each].state == "started":
            return True
        if not _is_waited_for(state, each, parent):
            return False
    return any(turn.open and turn.cancel_requested for turn in state.turns)


def _is_waited_for(state: Snapshot, worker: str, parent: WorkerId) -> bool:
    in_background = queries.background_workers(state, parent)
    if in_background is not None and worker in state.delegations:
        return worker not in in_background
    calls = queries.open_calls(state, parent)
    return any(call.subagent_id == worker and not call.handed_off for call in calls)


def _run_of(state: Snapshot, worker: str) -> str | None:
    """The key of the row that began its latest run. A worker may be resumed after a cancel."""
    delegation = state.delegations.get(worker)
    rows = reversed(rows_of(state, delegation.parent_id)) if delegation else ()
    runs = (row.key for row in rows if isinstance(row, Dispatch) and row.subagent_id == worker)
    return next(runs, None)
