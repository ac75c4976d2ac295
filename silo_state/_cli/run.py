"""`silo-state run`: a conversation in the terminal. Each line typed is a prompt or an answer."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, closing
from getpass import getpass
from queue import SimpleQueue
from typing import Any, TypeVar

from silo_state import (
    AuthMethod,
    ConfigChoice,
    DisconnectedError,
    InstalledAgent,
    PermissionRequest,
    Question,
    QuestionField,
    Reply,
    SessionStore,
    SignInCommand,
    SiloError,
    Turn,
    UsageError,
)
from silo_state._cli import printing
from silo_state._cli.printing import View
from silo_state._cli.terminal import Screen, hidden_typing, one_line, secrets_of, wait_for_a_key
from silo_state._state.views.markdown import stopped
from silo_state._state.views.phrases import ENGLISH
from silo_state._store.engine import HeldInterrupts
from silo_state._store.forms import parse_answer, split_list
from silo_state.chat._cards.requests import address_of
from silo_state.chat._text.legible import literal_line, literal_text
from silo_state.chat._words import sign_in_line

T = TypeVar("T")

COMMANDS = ":options, :set ID VALUE, :login METHOD, :new, :cancel, :quit"


def _methods(store: SessionStore) -> dict[str, AuthMethod]:
    agent = store.connection.agent
    return {each.id: each for each in agent.auth_methods} if agent else {}


def _offer_sign_in(store: SessionStore, screen: Screen, *, by_number: bool) -> None:
    methods = _methods(store)
    ids = ", ".join(methods)
    remedy = f"Type :login with one of {ids}." if methods else "Use the agent's own program."
    screen.line(f"sign-in needed: {str(store.snapshot.error).rstrip('.')}. {remedy}")
    for number, method in enumerate(methods.values(), 1):
        detail = f": {method.description}" if method.description else ""
        screen.line(f"{number if by_number else method.id}) {method.name}{detail}")
        if method.command:
            screen.quote(literal_text(sign_in_line(method, method.command)))
    if by_number and methods:
        screen.line("Type a number to sign in.")


def _sign_in_by_hand(store: SessionStore, method_id: str, screen: Screen) -> Reply[None]:
    method, key = _methods(store).get(method_id, AuthMethod()), None
    screen.end_line()
    try:
        if method.type == "terminal" or (method.command and _may_run(method, screen)):
            if code := _run(store.connection.sign_in_command(method_id)):
                raise UsageError(f"The sign-in command exited with code {code}.")
        elif method.takes_key:
            # With none, the agent looks in its own environment.
            key = getpass(one_line(f"Key for {method.name} (not shown):") + " ").strip() or None
    except (KeyboardInterrupt, EOFError):
        raise UsageError("The sign-in was cancelled.") from None
    except OSError as error:
        raise UsageError(f"Cannot sign in: {error}") from error
    return store.authenticate(method_id, key=key)


def _may_run(method: AuthMethod, screen: Screen) -> bool:
    """The agent chose this program, so the user must see it and agree."""
    screen.line("The agent asks you to run:")
    line = literal_text(sign_in_line(method, method.command))
    screen.quote(line)
    screen.note_overflow(line, 0)
    return input("Run it? [y/N] ").strip().lower() in ("y", "yes")


def _run(command: SignInCommand) -> int:
    """As in a shell, Ctrl-C is the program's, and the keyboard is ours only once it has exited."""
    before = signal.signal(signal.SIGINT, lambda *_: None)  # It would inherit `SIG_IGN`.
    try:
        return command.run()
    finally:
        signal.signal(signal.SIGINT, before)


class Interview:
    """It puts the agent's requests to the user, one at a time and a field at a time."""

    def __init__(self, store: SessionStore, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._subject: PermissionRequest | Question | None = None
        self._answers: dict[str, object] = {}
        self._position = 0
        self._hiding = ExitStack()

    @property
    def wants_a_secret(self) -> bool:
        subject = self._subject
        fields = subject.fields if isinstance(subject, Question) else ()
        return bool(fields) and fields[self._position].secret

    def close(self) -> None:
        """Show what is typed again, if a secret was being asked for."""
        self._hiding.close()

    def ask(self) -> None:
        """Put the oldest open request, unless it has been put already."""
        snapshot = self._store.snapshot
        subject = next(iter(snapshot.permissions + snapshot.questions), None)
        if subject is self._subject:
            return
        self._hiding.close()
        self._subject, self._answers, self._position = subject, {}, 0
        if isinstance(subject, PermissionRequest):
            self._ask_permission(subject)
        elif subject:
            self._screen.line(f"question: {subject.message} (- declines)")
            for line in address_of(subject.url, ENGLISH):
                self._screen.line(literal_line(line.text))
            self._ask_field(subject)

    def answer(self, line: str) -> None:
        subject = self._subject
        if isinstance(subject, PermissionRequest):
            option_ids = [option.option_id for option in subject.options]
            self._store.answer_permission(subject.key, _picked(line, option_ids, "Answer with"))
        elif subject and line == "-":
            self._store.answer_question(subject.key, None)
        elif subject:
            if line and subject.fields:
                field = subject.fields[self._position]
                self._answers[field.name] = _value(line, field)
            self._hiding.close()
            self._position += 1
            if self._position < len(subject.fields):
                self._ask_field(subject)
            else:
                self._subject = None  # So that it is put again if the answers are refused.
                self._store.answer_question(subject.key, self._answers)

    def _ask_permission(self, request: PermissionRequest) -> None:
        title = literal_line(request.title)
        quoted = printing.to_approve(request, self._store.snapshot)
        self._screen.line(f"permission: {title}")
        self._screen.quote(quoted)
        self._screen.note_overflow(f"{title}\n{quoted}", len(request.options))
        for number, option in enumerate(request.options, 1):
            self._screen.line(f"{number}) {literal_line(option.name or option.option_id)}")

    def _ask_field(self, question: Question) -> None:
        if not question.fields:
            self._screen.line("Press Enter to accept.")
            return
        field = question.fields[self._position]
        kind = field.type
        if field.secret and self._hiding.enter_context(hidden_typing()):
            kind += ", not shown"
        self._screen.line(f"{field.title} ({kind}) {field.description or ''}")
        for label, choice in _labelled(field).items():
            self._screen.line(f"{label}) {choice.name}")


def _value(line: str, field: QuestionField) -> object:
    if field.type == "array":
        return [_choice(each, field) for each in split_list(line)]
    return parse_answer(field, _choice(line, field))


def _labelled(field: QuestionField) -> dict[str, ConfigChoice]:
    """By what to type for each. Among choices that are numbers, a position would pass for one."""
    if any(each.value.isdigit() or each.name.isdigit() for each in field.options):
        return {each.value: each for each in field.options}
    return _numbered(field.options)


def _choice(typed: str, field: QuestionField) -> str:
    values = {label: each.value for label, each in _labelled(field).items()}
    complaint = f"{field.title} takes one of {', '.join(values)}."
    return _look_up(typed, values, complaint) if values else typed


def _picked(typed: str, values: list[str], advice: str) -> str:
    return _look_up(typed, _numbered(values), f"{advice} a number from 1 to {len(values)}.")


def _numbered(choices: Iterable[T]) -> dict[str, T]:
    return {str(number): each for number, each in enumerate(choices, 1)}


def _look_up(typed: str, values: dict[str, str], complaint: str) -> str:
    """A choice is given by its label or its value."""
    if typed not in (*values, *values.values()):
        raise UsageError(complaint)
    return values.get(typed, typed)


class Chat:
    def __init__(
        self, agent: InstalledAgent, screen: Screen, *, is_verbose: bool, **options: Any
    ) -> None:
        self._screen = screen
        self._is_interactive = sys.stdin.isatty()
        self._events: SimpleQueue[str | None] = SimpleQueue()
        self._line_taken = threading.Semaphore(0)
        self._typed: deque[str] = deque()
        self._is_input_over = self._has_quit = False
        self._replies: list[Reply[object]] = []
        self._login: Reply[object] | None = None
        self._failure: Exception | None = None
        self._undone: Exception | None = None  # Why the first such turn did not do its work.
        self._faults: list[Exception] = []
        store = SessionStore(
            agent.transport(),
            on_subscriber_error=self._faults.append,
            terminal_auth=self._is_interactive,
            **options,
        )
        self._store = store
        screen.secrets = secrets_of(store)
        self._interview = Interview(store, screen)
        View(store, screen)
        store.on_status_changed.subscribe(self._show_status)
        store.on_diagnostic.subscribe(
            lambda each: screen.line(f"{each.kind}: {each}") if is_verbose else None
        )
        store.set_wakeup(lambda: self._events.put(None))

    def run(self) -> None:
        """Talk until the input ends. Raises if the session failed, or a piped turn or last line."""
        threading.Thread(target=self._read_input, daemon=True).start()
        with self._store as store, closing(self._interview):
            while not self._is_finished():
                event = None
                try:
                    event = self._events.get()
                    self._take(event)
                except KeyboardInterrupt:
                    turn = store.snapshot.turn
                    if not turn or not turn.open or turn.cancel_requested:
                        raise
                    store.cancel()
                    self._interview.ask()  # Now, or the next line could go with half a secret.
                finally:
                    if event:
                        self._line_taken.release()
            self._screen.end_line()
            if store.snapshot.error:
                raise DisconnectedError(str(store.snapshot.error))
        if (failure := self._undone or self._failure) and not self._is_interactive:
            raise failure

    def _read_input(self) -> None:
        # A private copy, as Python cannot exit while a thread holds the lock of `sys.stdin`.
        with open(os.dup(sys.stdin.fileno()), encoding="utf-8-sig", errors="replace") as lines:
            wait_for_a_key()
            for line in lines:
                self._events.put(line)
                if self._is_interactive:  # The line may start a sign-in, which needs the keyboard.
                    self._line_taken.acquire()
                    wait_for_a_key()
        self._events.put("")

    def _take(self, event: str | None) -> None:
        if event == "":
            self._is_input_over = True
        elif event is not None:
            self._typed.append(event.removesuffix("\n"))
        with HeldInterrupts():  # The pump holds them too, but not while its subscribers print.
            self._store.pump()
        if self._store.snapshot.status != "working":
            self._screen.flush()
        self._interview.ask()
        while self._typed and self._wants_a_line():
            self._failure = None
            try:
                self._obey(self._typed.popleft())
            except SiloError as error:
                self._fail(error)
            self._interview.ask()
        if self._is_input_over and self._store.snapshot.status == "waiting":
            self._store.cancel()  # Nobody is left to answer.
        if self._faults:
            raise self._faults[0]

    def _is_busy(self) -> bool:
        self._replies = [reply for reply in self._replies if not reply.done()]
        status = self._store.snapshot.status
        if status == "needs_auth":  # Every other reply waits for this one.
            return self._login in self._replies
        return status in ("connecting", "working") or bool(self._replies)

    def _wants_a_line(self) -> bool:
        """Piped lines come all at once, so each waits until it is what the agent needs next."""
        is_asked = self._store.snapshot.status == "waiting"
        return self._is_interactive or is_asked or not self._is_busy()

    def _is_finished(self) -> bool:
        if self._store.snapshot.status == "disconnected" and not self._store.connection.agent:
            return True
        return self._has_quit or (self._is_input_over and not self._typed and not self._is_busy())

    def _obey(self, line: str) -> None:
        store = self._store
        match line.strip().split(maxsplit=2):
            case [":options"]:
                for option in store.snapshot.config_options:
                    values = ", ".join(each.value for each in option.options) or "true, false"
                    self._screen.line(f"{option.id}={option.current_value} ({values})")
            case [":set", option_id, value]:
                known = store.snapshot.config_option(option_id)
                flags = {"true": True, "false": False} if known and known.type == "boolean" else {}
                self._track(store.set_config_option(option_id, flags.get(value.lower(), value)))
            case [":login", method]:
                self._sign_in(method)
            case [":new"]:
                self._track(store.new_session())
            case [":cancel"]:
                store.cancel()
            case [":quit"]:
                self._has_quit = True
                self._typed.clear()
            case [":help"]:
                self._screen.line(f"Type a prompt, an answer, or one of {COMMANDS}.")
            case _ if self._interview.wants_a_secret:  # It may begin with a colon or a space.
                self._interview.answer(line)
            case [word, *_] if word.startswith(":"):
                raise UsageError(f"The commands are {COMMANDS}.")
            case _ if store.snapshot.status == "waiting":
                self._interview.answer(line.strip())
            case [word] if word.isdigit() and self._is_offering_sign_in():
                self._sign_in(_picked(word, list(_methods(store)), "Sign in with"))
            case [_, *_]:
                reply = store.prompt(line.strip())
                reply.add_done_callback(self._note_outcome)
                self._track(reply)

    def _note_outcome(self, reply: Reply[Turn]) -> None:
        error: Exception | None = reply.exception()
        if not error and (reason := stopped(reply.result())):
            error = SiloError(f"The turn did not finish: {reason}")
        self._undone = self._undone or error

    def _is_offering_sign_in(self) -> bool:
        is_needed = self._store.snapshot.status == "needs_auth"
        return self._is_interactive and is_needed and bool(_methods(self._store))

    def _sign_in(self, method_id: str) -> None:
        if self._is_interactive:
            self._login = self._track(_sign_in_by_hand(self._store, method_id, self._screen))
        else:
            self._login = self._track(self._store.authenticate(method_id))

    def _track(self, reply: Reply[object]) -> Reply[object]:
        self._replies.append(reply)
        reply.add_done_callback(lambda done: self._fail(done.exception()))
        return reply

    def _fail(self, error: Exception | None) -> None:
        if error and self._store.snapshot.status not in ("closed", "disconnected"):
            self._failure = error
            if self._is_interactive or self._typed:
                self._screen.line(f"error: {error}")

    def _show_status(self, status: str) -> None:
        snapshot = self._store.snapshot
        if status == "idle":
            self._screen.end_line()
            if snapshot.turn and (reason := stopped(snapshot.turn)):
                self._screen.line(f"turn ended: {reason}")
        elif status == "needs_auth":
            _offer_sign_in(self._store, self._screen, by_number=self._is_interactive)
        elif status == "disconnected" and self._store.connection.agent:
            self._screen.line(
                f"not reopened: {snapshot.error} Type :new to go on in a new session."
            )
