"""`ChatModel`: a store, as a panel shows it and as its user acts on it."""

import os
import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Literal

from attrs import evolve, fields
from reactivex import Observable, operators
from reactivex.disposable import CompositeDisposable

from silo_state import (
    Block,
    Command,
    Diagnostic,
    Location,
    Row,
    SessionStore,
    Snapshot,
    ToolCall,
    UsageError,
)
from silo_state._state.queries import count_ended_turns, is_in_turn, paused_in_background
from silo_state._state.value import replace
from silo_state._state.views.phrases import ENGLISH, Translator, phrase
from silo_state._store.journal.listing import title_of
from silo_state._store.publishing import Rounds, Subscribers, tell_if_different
from silo_state._store.store import takes_commands
from silo_state.chat import _words as words
from silo_state.chat._cards import lists, obstacles, options, requests
from silo_state.chat._prompt import attachments
from silo_state.chat._prompt.composer import Composer
from silo_state.chat._transcript.rows import Additions, Guarded
from silo_state.chat._transcript.transcripts import Transcripts
from silo_state.chat._user import ENDED, Cards, Moment, User
from silo_state.chat._values import Action, Card, ChatState, Control, Paragraph, Splice

# It begins a word, so that an email address is none.
_LAST_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_PATHS = 50
_STREAMING = ("transcript", "worker_transcripts", "turns", "extensions")
# A chunk of text leaves all of these as they were, and so reaches no selector.
_steady_fields = attrgetter(
    *(each.name for each in fields(Snapshot) if each.eq and each.alias not in _STREAMING)
)


class ChatModel:
    """A chat panel with no drawing. It runs on the store's thread, and does not pump the store.

    `on_location` is given each file location that the user clicks. `mentions` is given what follows
    an `@` in the prompt box, and gives the paths to offer, best first. `context` gives texts and
    blocks that go with each prompt, and are not shown. `draw_tool` gives the paragraphs for a
    call's row, or `None` for ours, and `row_actions` the actions to offer beside a row. `translate`
    gives each of the panel's own phrases in the app's language, as `gettext` does, and
    `translate_plural` each that has a count, as `ngettext` does. What these raise goes to the
    store's `on_subscriber_error`.

    No method raises for what the user or the agent does: that becomes a card in `state.requests`.
    Its observables keep the store's rules for subscribers, and complete when the store closes or
    the model is disposed of.
    """

    def __init__(
        self,
        store: SessionStore,
        *,
        on_location: Callable[[Location], object] | None = None,
        mentions: Callable[[str], Iterable[str | os.PathLike[str]]] | None = None,
        context: Callable[[], Iterable[str | Block] | str | Block | None] | None = None,
        draw_tool: Callable[[ToolCall], Iterable[Paragraph] | None] | None = None,
        row_actions: Callable[[Row], Iterable[Action] | None] | None = None,
        translate: Callable[[str], str] | None = None,
        translate_plural: Callable[[str, str, int], str] | None = None,
    ) -> None:
        check_functions(on_location=on_location, mentions=mentions, context=context)
        check_functions(draw_tool=draw_tool, row_actions=row_actions)
        check_functions(translate=translate, translate_plural=translate_plural)
        self.store: SessionStore = store
        """The store that it shows."""
        report = store.report_error
        self.say: Translator = ENGLISH
        """It gives a phrase in the app's language, for the words on a view's own widgets."""
        if translate or translate_plural:
            self.say = Translator(translate or phrase, report, translate_plural)
        self._on_location = Guarded(on_location, report) if on_location else None
        self._find_paths = mentions
        self._user = User(store, self.say)
        self._composer = Composer(self._user, context)
        self._patience = obstacles.Patience(self._user)
        self._activity = _Activity(store.snapshot)
        additions = Additions(draw_tool, row_actions, report)
        self._transcripts = Transcripts(self._user, additions, self._on_location)
        self._state: ChatState
        # Not the store's rounds, so that a view is drawn before the store's later subscribers run.
        self._rounds = Rounds()
        self._views = Subscribers(lambda: self._state, self._rounds, report)
        self._join_parts()
        changes = store.select(self._followed)
        self._subscriptions = CompositeDisposable(
            changes.subscribe(self._follow, on_completed=self._complete),
            store.on_diagnostic.subscribe(self._diagnosed),
            requests.follow_visits(self._user),
        )

    @classmethod
    def of(
        cls,
        source: "ChatModel | SessionStore",
        on_location: Callable[[Location], object] | None = None,
    ) -> "ChatModel":
        """The model for a panel that may be given either: `source` itself, or a new one of it."""
        if not isinstance(source, ChatModel):
            return cls(source, on_location=on_location)
        if on_location is not None:
            raise UsageError("Give on_location to the ChatModel, and not to a panel that draws it.")
        return source

    @property
    def state(self) -> ChatState:
        """All that the panel shows now, but for the transcript."""
        return self._state

    @property
    def draft(self) -> str:
        """The text in the prompt box. A view sets it as the user types, and an app may set it too.

        A queued prompt that is withdrawn or stopped comes back in front of it.
        """
        return self._user.done.draft

    @draft.setter
    def draft(self, text: str) -> None:
        # No other part depends on it, so a keystroke need not pass through the selectors.
        self._user.done = replace(self._user.done, draft=text)
        self._show(replace(self._state, draft=text))

    @property
    def paragraphs(self) -> tuple[Paragraph, ...]:
        """The transcript as it is shown now. A long one begins with an offer of earlier rows."""
        return self._transcripts.paragraphs

    @property
    def on_state_changed(self) -> Observable[ChatState]:
        """`state`, then each different value."""
        return self._views.observable(lambda state: state, tell_if_different)

    @property
    def on_paragraphs_changed(self) -> Observable[tuple[Splice, ...]]:
        """One splice that adds `paragraphs`, then those that keep a view like them, in order."""
        return self._transcripts.on_paragraphs_changed

    def paced_paragraphs(
        self, call_later: Callable[[Callable[[], None]], object], subagent_id: str | None = None
    ) -> Observable[tuple[Splice, ...]]:
        """The splices of one transcript, a worker's or the session's, a few at a time.

        `call_later` must have the event loop call its argument on a later turn. The stream goes on
        after the store closes, so that rows still open, and completes with `dispose`.
        """
        document = partial(self._transcripts.document_of, subagent_id)
        return self._transcripts.paced(document, call_later)

    def paced_changes(
        self, call_later: Callable[[Callable[[], None]], object]
    ) -> Observable[tuple[Splice, ...]]:
        """As `paced_paragraphs`, for the diffs of the files that `state.changes` sums up."""
        return self._transcripts.paced(lambda: self._transcripts.files, call_later)

    def paced_body(
        self, card: Card, call_later: Callable[[Callable[[], None]], object]
    ) -> Observable[tuple[Splice, ...]]:
        """As `paced_paragraphs`, for a card's `text` and `detail`. It does not complete."""
        return requests.paced_body(card, call_later)

    def out_of_view(self, what: Literal["lines", "requests"], above: int, below: int) -> str:
        """Words that warn of what is scrolled out of sight, or nothing if all is in view."""
        in_words = words.lines_out_of_view if what == "lines" else words.requests_out_of_view
        return in_words(above, below, self.say)

    def find(self, text: str, *, backwards: bool = False) -> int:
        """Count the matches of `text` in the transcript, in any letter case, and show one.

        Folded and earlier rows count too. Each call with the same text shows the next match, or
        `backwards` the one before. An empty text takes the mark away.
        """
        self.paced_find(text, Rounds().deliver, backwards=backwards)
        return self._transcripts.search.count

    def paced_find(
        self,
        text: str,
        call_later: Callable[[Callable[[], None]], object],
        *,
        backwards: bool = False,
        row: int | None = None,
    ) -> None:
        """As `find`, but a long transcript is first read over several turns of the event loop.

        With the index of a `row`, it shows the first match from there on.
        """
        self._transcripts.paced_find(text, call_later, backwards=backwards, row=row)

    def send(self, text: str) -> bool:
        """Send or queue `text` with the attachments, and say whether that was done.

        If so, and `text` is the `draft`, the draft is emptied.
        """
        if not (self.state.can_send and self._composer.blocks(text)):
            return False
        with self._user.acting():
            if is_sent := self._user.run(self._composer.send, text):
                self.show_worker(None)
        return is_sent

    def cancel(self) -> None:
        """Cancel the turn and put the queued prompts back in the box, as Stop does.

        If the agent already owes an answer, as to an earlier Stop, a card offers other ways on.
        """
        self._patience.cut_short()
        self._user.run(self._composer.stop)

    def recall(self, steps: int) -> bool:
        """Put an earlier prompt in the `draft`, as Up does with 1 and Down with -1.

        It says whether it did. A draft that the user has typed or changed is left alone.
        """
        return self._composer.recall(steps)

    def commands_for(self, text: str) -> tuple[Command, ...]:
        """The slash commands to offer while `text` is all that is typed; best first."""
        if not text.startswith("/") or any(map(str.isspace, text)):
            return ()
        typed = text[1:].lower()
        found = [each for each in self.store.snapshot.commands if typed in each.name.lower()]
        return tuple(sorted(found, key=lambda each: not each.name.lower().startswith(typed)))

    def mentions_for(self, text: str) -> tuple[str, ...]:
        """The paths to offer, 50 at most, while `text` is what is typed before the cursor."""
        mention = _LAST_MENTION.search(text)
        if mention is None or self._find_paths is None:
            return ()
        try:
            return tuple(map(os.fsdecode, islice(self._find_paths(mention[1]), _MOST_PATHS)))
        except Exception as error:
            self.store.report_error(error)
            return ()

    def attach_mention(self, text: str, path: str) -> str:
        """Attach a path that `mentions_for(text)` offered, and give `text` with it written out."""
        whole = Path(self.store.cwd, path).absolute()
        self._composer.attach(
            whole.name, "image", partial(attachments.of_mention, whole, say=self.say)
        )
        return f"{_LAST_MENTION.sub('', text)}@{path} "

    def attach_selection(
        self, path: str | os.PathLike[str], text: str, line: int | None = None
    ) -> None:
        """Add `text`, which begins at `line` of a file, to the next prompt. Lines count from 1.

        The file is not read. A relative `path` starts from the session's folder.
        """
        whole = Path(self.store.cwd, path).absolute()
        name = whole.name if line is None else f"{whole.name}:{line}"
        make = partial(attachments.of_selection, whole, text, line)
        self._composer.attach(name, "embedded_context", make)

    def attach_file(self, path: str | os.PathLike[str]) -> None:
        """Add a file to the next prompt: an image whole, and any other as a link.

        A relative `path` starts from the session's folder.
        """
        whole = Path(self.store.cwd, path).absolute()
        self._composer.attach(
            whole.name, "image", partial(attachments.of_file, whole, say=self.say)
        )

    def attach_image(self, data: bytes, mime_type: str = "image/png") -> None:
        """Add an image, such as a pasted one, to the next prompt.

        `mime_type` counts only if the bytes are not those of a PNG, JPEG, GIF or WebP.
        """
        make = partial(attachments.of_image, data, mime_type, say=self.say)
        self._composer.attach(self.say("Image"), "image", make)

    def acknowledge(self) -> None:
        """Say that the user has seen the chat, which clears `state.needs_attention`."""
        if self._user.done.needs_attention:
            self._user.note(needs_attention=False)

    def show_worker(self, subagent_id: str | None) -> None:
        """Show a worker's transcript, or with `None` the session's own again."""
        self._transcripts.show_worker(subagent_id)

    def dispose(self) -> None:
        """Stop following the store, which stays open."""
        self._subscriptions.dispose()
        self._transcripts.dispose()
        self._complete()

    def _join_parts(self) -> None:
        """The parts that are dear to make are selected first, so each state has them all anew."""
        user, show_worker = self._user, self._transcripts.show_worker
        user.moments.pipe(
            operators.with_latest_from(
                options.controls(user),
                lists.plan_cards(user),
                lists.worker_cards(user, show_worker),
                lists.task_cards(user),
                requests.asked_cards(user, show_worker, self._on_location),
                self._composer.attachment_cards(),
            ),
            operators.starmap(self._state_of),
        ).subscribe(self._show, on_error=self._start_afresh)

    def _state_of(
        self,
        now: Moment,
        controls: tuple[Control, ...],
        plan: Cards,
        workers: Cards,
        tasks: Cards,
        asked: Cards,
        attached: Cards,
    ) -> ChatState:
        (snapshot, done), user, say = now, self._user, self.say
        worker, has_agent = self._transcripts.subagent_id, self.store.has_transport
        is_waiting = snapshot.status == "waiting" or bool(snapshot.queued_prompts)
        is_working = is_in_turn(snapshot) or bool(words.calls_between_turns(snapshot))
        blocking = (*obstacles.obstacle_cards(user, now), *asked)
        if not takes_commands(self.store):
            blocking = tuple(evolve(each, actions=(), fields=()) for each in blocking)
        return ChatState(
            title=words.worker_name(snapshot, worker) if worker else words.title(snapshot, say),
            back=Action(say("Back"), partial(self.show_worker, None)) if worker else None,
            status=words.status(snapshot, has_agent, say),
            badge=words.badge(snapshot, say),
            usage=words.usage(snapshot, say),
            controls=controls,
            plan=plan,
            workers=workers + tasks,
            requests=(
                *blocking,
                *requests.visit_cards(user, now),
                *obstacles.retry_cards(user, now, self._composer),
                *options.refusal_cards(user, now),
                *obstacles.problem_cards(user, now),
            ),
            queued=self._composer.queued_cards(now),
            attachments=attached,
            draft=done.draft,
            subagent_id=worker,
            sent_count=done.sent_count,
            needs_attention=done.needs_attention,
            working_since=self._activity.working_since,
            changes=self._transcripts.files.summary,
            matches=self._transcripts.search.summary,
            placeholder=words.placeholder(snapshot, has_agent, say),
            can_send=user.can_send(snapshot),
            can_stop=has_agent and (is_working or is_waiting),
        )

    def _followed(self, snapshot: Snapshot) -> object:
        is_between_turns = snapshot.status == "idle" and self.store.has_transport
        return (
            _steady_fields(snapshot),
            title_of(snapshot),
            self._transcripts.files.summary,
            paused_in_background(snapshot),
            is_between_turns and len(snapshot.transcript),
            [call.running for call in words.calls_between_turns(snapshot)],
            snapshot.permissions and dict(requests.asked_in(snapshot)),
        )

    def _follow(self, _: object) -> None:
        """Show the user the latest snapshot, with what that does to what they had done."""
        user = self._user
        with user.acting():
            last, snapshot = Moment(user.seen, user.done), self.store.snapshot
            user.seen = snapshot
            user.note(is_plan_left=lists.is_plan_left(last, snapshot))
            if self._activity.follow(snapshot):
                user.note(needs_attention=True)
            self._patience.follow(snapshot)
            if snapshot.status in ENDED:
                user.note(visits=())
            if snapshot.agent:
                self._composer.correct(snapshot.agent.capabilities)

    def _diagnosed(self, diagnostic: Diagnostic) -> None:
        if diagnostic.kind == "journal":
            self._user.complain(self.say("There is a problem with the journal"), diagnostic.text)

    def _show(self, state: ChatState) -> None:
        self._state = state
        self._views.publish_in_next_round(state)

    def _start_afresh(self, error: Exception) -> None:
        """An error ends an observable, but must not end the panel."""
        self.store.report_error(error)
        self._join_parts()

    def _complete(self) -> None:
        self._patience.dispose()
        self._user.moments.on_next(Moment(self._user.seen, self._user.done))  # Even in mid-act.
        self._rounds.deliver(self._views.complete)


def parts_of(model: ChatModel) -> tuple[User, Composer]:
    # Without their underscores, the attributes would be public.
    return model._user, model._composer  # noqa: SLF001


def count_views(model: ChatModel) -> int:
    return len(model._views._subscriptions)  # noqa: SLF001


class _Activity:
    """Turns that ended before it was made, such as those of a journal, are no news."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.working_since: float | None = None
        self._last = snapshot
        self._requests: set[str] = set()

    def follow(self, snapshot: Snapshot) -> bool:
        """Say whether there is news: a turn has ended, or the agent asks or works unbidden."""
        asked = open_requests(snapshot)
        has_turn_ended = count_ended_turns(snapshot) > count_ended_turns(self._last)
        is_news = (has_turn_ended and self._is_live(snapshot)) or bool(asked - self._requests)
        is_news = is_news or self._has_woken(snapshot)
        if not is_in_turn(snapshot):
            self.working_since = None
        elif has_turn_ended or self.working_since is None:
            self.working_since = time.time()
        self._last, self._requests = snapshot, asked
        return is_news

    def _has_woken(self, snapshot: Snapshot) -> bool:
        last = self._last
        is_between_turns = bool(last.turn) and last.status == snapshot.status == "idle"
        return is_between_turns and len(snapshot.transcript) > len(last.transcript)

    def _is_live(self, snapshot: Snapshot) -> bool:
        """An agent replays old turns as a session opens, and the app may cut a turn short."""
        has_just_opened = self._last.status == "connecting" and not self._last.queued_prompts
        return not has_just_opened and snapshot.status not in ("connecting", "asleep", "closed")


def open_requests(snapshot: Snapshot) -> set[str]:
    keys = {each.key for each in snapshot.permissions} | {each.key for each in snapshot.questions}
    if snapshot.status == "needs_auth":
        keys.add("sign-in")
    return keys


def check_functions(**given: object) -> None:
    for name, value in given.items():
        if not (value is None or callable(value)):
            raise UsageError(f"{name} is a function, not {value!r}.")
