"""`ChatModel`: a store, as a panel shows it and as its user acts on it."""

import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Literal

from attrs import evolve
from reactivex import Observable
from reactivex.disposable import CompositeDisposable

from silo_state import (
    Command,
    Diagnostic,
    Location,
    Reply,
    Row,
    SessionStore,
    SiloError,
    Snapshot,
    ToolCall,
    UsageError,
)
from silo_state._state.views.phrases import ENGLISH, Translator
from silo_state._store.publishing import Rounds, Subscribers, tell_if_different
from silo_state.chat import _words as words
from silo_state.chat._cards.options import Controls
from silo_state.chat._cards.requests import Cards, Visits, paced_body
from silo_state.chat._prompt import attachments
from silo_state.chat._prompt.attachments import Attacher
from silo_state.chat._prompt.composer import ENDED, Composer, Recall, completed, paths_for
from silo_state.chat._transcript.rows import guarded
from silo_state.chat._transcript.transcripts import Transcripts
from silo_state.chat._values import Action, Card, ChatState, Paragraph, Splice

# Text streams in with none of these changing.
_outside_the_transcript = attrgetter(
    *("title", "agent", "status", "error", "turn", "config_options", "permissions", "questions"),
    *("delegations", "delegation_counts", "background_tasks", "queued_prompts"),
    "held_prompts",
    *("plan", "plan_text", "commands", "usage", "context_percent", "hidden_config_options"),
)


class ChatModel:
    """A chat panel with no drawing. It runs on the store's thread, and does not pump the store.

    `on_location` is given each file location that the user clicks. `mentions` is given what follows
    an `@` in the prompt box, and gives the paths to offer, best first. `draw_tool` gives the
    paragraphs for a call's row, or `None` for ours, and `row_actions` the actions to offer beside a
    row. `translate` gives each of the panel's own phrases in the app's language, as `gettext` does.
    What these raise goes to the store's `on_subscriber_error`.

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
        draw_tool: Callable[[ToolCall], Iterable[Paragraph] | None] | None = None,
        row_actions: Callable[[Row], Iterable[Action] | None] | None = None,
        translate: Callable[[str], str] | None = None,
    ) -> None:
        self.store: SessionStore = store
        """The store that it shows."""
        # A view's fault goes to `on_subscriber_error`, which the store does not give out.
        self._report = report = store._publisher.report  # noqa: SLF001
        say = ENGLISH if translate is None else Translator(translate, report)
        self.say: Translator = say
        """It gives a phrase in the app's language, for the words on a view's own widgets."""
        if on_location is not None:
            on_location = guarded(on_location, report)
        self._problem: Card | None = None
        self._composer = Composer(store, self._run, self._complain, say)
        self._recall = Recall()
        self._attacher = Attacher(store, self._composer, self._run, self._complain, say)
        self._find_paths = mentions
        self._attention = Attention(store.snapshot)
        self._controls = Controls(store, self._run, self._refresh, say)
        self._visits = Visits(store, self._refresh)
        self._cards = Cards(store, self._run, self.show_worker, on_location, self._visits, say)
        self._transcripts = transcripts = Transcripts(
            store,
            on_location=on_location,
            draw_tool=draw_tool,
            row_actions=row_actions,
            say=say,
            report=report,
        )
        self._state = self._state_of(store.snapshot)
        # Rounds of its own, so that a view is drawn before the store's later subscribers run.
        self._rounds = Rounds(changed={}, rearm=lambda: None)
        self._states = Subscribers(lambda: self._state, self._rounds, report)
        self._subscriptions = CompositeDisposable(
            store.on_snapshot_changed.subscribe(self._follow, on_completed=self._complete),
            store.select(_outside_the_transcript).subscribe(lambda _: self._refresh()),
            store.on_diagnostic.subscribe(self._diagnosed),
            self._visits.listening,
            transcripts.subagent_id.subscribe(lambda _: self._refresh()),
            transcripts.matches.subscribe(lambda m: self._publish(evolve(self._state, matches=m))),
            transcripts.changes.subscribe(lambda m: self._publish(evolve(self._state, changes=m))),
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
        return self._composer.draft

    @draft.setter
    def draft(self, text: str) -> None:
        self._composer.draft = text
        self._publish(evolve(self._state, draft=text))  # A keystroke makes no card afresh.

    @property
    def paragraphs(self) -> tuple[Paragraph, ...]:
        """The transcript as it is shown now. A long one begins with an offer of earlier rows."""
        return self._transcripts.paragraphs

    @property
    def on_state_changed(self) -> Observable[ChatState]:
        """`state`, then each different value."""
        return self._states.observable(lambda state: state, tell_if_different)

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
        return self._transcripts.paced_paragraphs(call_later, subagent_id)

    def paced_changes(
        self, call_later: Callable[[Callable[[], None]], object]
    ) -> Observable[tuple[Splice, ...]]:
        """As `paced_paragraphs`, for the diffs of the files that `state.changes` sums up."""
        return self._transcripts.paced_changes(call_later)

    def paced_body(
        self, card: Card, call_later: Callable[[Callable[[], None]], object]
    ) -> Observable[tuple[Splice, ...]]:
        """As `paced_paragraphs`, for a card's `text` and `detail`. It does not complete."""
        return paced_body(card, call_later)

    def out_of_view(self, what: Literal["lines", "requests"], above: int, below: int) -> str:
        """Words that warn of what is scrolled out of sight, or nothing if all is in view."""
        in_words = words.lines_out_of_view if what == "lines" else words.requests_out_of_view
        return in_words(above, below, self.say)

    def find(self, text: str, *, backwards: bool = False) -> int:
        """Count the matches of `text` in the transcript, in any letter case, and show one.

        Folded and earlier rows count too. Each call with the same text shows the next match, or
        `backwards` the one before. An empty text takes the mark away.
        """
        return self._transcripts.find(text, backwards=backwards)

    def paced_find(
        self,
        text: str,
        call_later: Callable[[Callable[[], None]], object],
        *,
        backwards: bool = False,
    ) -> None:
        """As `find`, but a long transcript is first read over several turns of the event loop."""
        self._transcripts.paced_find(text, call_later, backwards=backwards)

    def send(self, text: str) -> bool:
        """Send or queue `text` with the attachments, and say whether that was done.

        If so, and `text` is the `draft`, the draft is emptied.
        """
        composer = self._composer
        if not (composer.blocks(text) and self.state.can_send and self._run(composer.send, text)):
            return False
        self.show_worker(None)
        return True

    def cancel(self) -> None:
        """Cancel the turn and put the queued prompts back in the box, as Stop does."""
        self._run(self._composer.stop)

    def recall(self, steps: int) -> bool:
        """Put an earlier prompt in the `draft`, as Up does with 1 and Down with -1.

        It says whether it did. A draft that the user has typed or changed is left alone.
        """
        text = self._recall.step(self.store.snapshot, self.draft, steps)
        if text is not None:
            self.draft = text
        return text is not None

    def commands_for(self, text: str) -> tuple[Command, ...]:
        """The slash commands to offer while `text` is all that is typed; best first."""
        if not text.startswith("/") or any(map(str.isspace, text)):
            return ()
        typed = text[1:].lower()
        found = [each for each in self.store.snapshot.commands if typed in each.name.lower()]
        return tuple(sorted(found, key=lambda each: not each.name.lower().startswith(typed)))

    def mentions_for(self, text: str) -> tuple[str, ...]:
        """The paths to offer, 50 at most, while `text` is what is typed before the cursor."""
        try:
            return paths_for(text, self._find_paths)
        except Exception as error:
            self._report(error)
            return ()

    def attach_mention(self, text: str, path: str) -> str:
        """Attach a path that `mentions_for(text)` offered, and give `text` with it written out."""
        whole = self._in_session_folder(path)
        self._attacher.attach(
            whole.name, "image", partial(attachments.of_mention, whole, say=self.say)
        )
        return completed(text, path)

    def attach_selection(
        self, path: str | os.PathLike[str], text: str, line: int | None = None
    ) -> None:
        """Add `text`, which begins at `line` of a file, to the next prompt. Lines count from 1.

        The file is not read. A relative `path` starts from the session's folder.
        """
        whole = self._in_session_folder(path)
        name = whole.name if line is None else f"{whole.name}:{line}"
        make = partial(attachments.of_selection, whole, text, line)
        self._attacher.attach(name, "embedded_context", make)

    def attach_file(self, path: str | os.PathLike[str]) -> None:
        """Add a file to the next prompt: an image whole, and any other as a link.

        A relative `path` starts from the session's folder.
        """
        whole = self._in_session_folder(path)
        self._attacher.attach(
            whole.name, "image", partial(attachments.of_file, whole, say=self.say)
        )

    def attach_image(self, data: bytes, mime_type: str = "image/png") -> None:
        """Add an image, such as a pasted one, to the next prompt.

        `mime_type` counts only if the bytes are not those of a PNG, JPEG, GIF or WebP.
        """
        self._attacher.attach(
            self.say("Image"),
            "image",
            partial(attachments.of_image, data, mime_type, say=self.say),
        )

    def acknowledge(self) -> None:
        """Say that the user has seen the chat, which clears `state.needs_attention`."""
        if self._attention.is_needed:
            self._attention.is_needed = False
            self._publish(evolve(self._state, needs_attention=False))

    def show_worker(self, subagent_id: str | None) -> None:
        """Show a worker's transcript, or with `None` the session's own again."""
        self._transcripts.show_worker(subagent_id)

    def dispose(self) -> None:
        """Stop following the store, which stays open."""
        self._subscriptions.dispose()
        self._transcripts.dispose()
        self._complete()

    def _complete(self) -> None:
        self._rounds.after(self._states.complete)
        self._rounds.run()

    def _follow(self, snapshot: Snapshot) -> None:
        self._attention.follow(snapshot)
        if snapshot.agent:
            self._attacher.correct(snapshot.agent.capabilities)
        shown = self._state.needs_attention, self._state.working_since
        if shown != (self._attention.is_needed, self._attention.working_since):
            self._refresh()

    def _in_session_folder(self, path: str | os.PathLike[str]) -> Path:
        # The snapshot has no folder until the handshake is done.
        folder = self.store.snapshot.cwd or self.store._setup.cwd  # noqa: SLF001
        return Path(folder, path).absolute()

    def _run(self, command: Callable[..., object], *given: object, failing: str = "") -> bool:
        failing = failing or self.say("That did not work")
        self._problem = None
        try:
            outcome = command(*given)
        except (SiloError, OSError) as error:
            self._complain(failing, str(error))
            return False
        if isinstance(outcome, Reply):
            outcome.add_done_callback(partial(self._answered, failing))
        self._refresh()
        return True

    def _answered(self, failing: str, reply: Reply[object]) -> None:
        if (error := reply.exception()) and self.store.snapshot.status not in ENDED:
            self._complain(failing, str(error))

    def _diagnosed(self, diagnostic: Diagnostic) -> None:
        if diagnostic.kind == "journal":
            self._complain(self.say("There is a problem with the journal"), diagnostic.text)

    def _complain(self, title: str, text: str) -> None:
        dismiss = Action(self.say("Dismiss"), partial(self._run, lambda: None))
        self._problem = Card(
            key="problem", title=title, mark=words.PROBLEM, text=text, actions=(dismiss,)
        )
        self._refresh()

    def _refresh(self) -> None:
        if self.store.snapshot.status in ENDED:
            self._visits.end(*self._visits.questions)
        self._publish(self._state_of(self.store.snapshot))

    def _publish(self, state: ChatState) -> None:
        self._state = state
        self._states.publish_in_next_round(state)

    def _state_of(self, snapshot: Snapshot) -> ChatState:
        cards, worker = self._cards, self._transcripts.subagent_id.value
        is_in_turn = snapshot.turn is not None and snapshot.turn.open
        problems = [self._problem] if self._problem else []
        placeholder = self.say("Message the agent")
        if snapshot.commands:
            placeholder = self.say("Message the agent, or type / for commands")
        return ChatState(
            title=words.worker_name(snapshot, worker)
            if worker
            else words.title(snapshot, self.say),
            back=Action(self.say("Back"), partial(self.show_worker, None)) if worker else None,
            status=words.status(snapshot, self.say),
            badge=words.badge(snapshot, self.say),
            usage=words.usage(snapshot, self.say),
            controls=self._controls.of(snapshot),
            plan=cards.plan(snapshot),
            workers=cards.workers(snapshot),
            requests=(*cards.requests(snapshot), *self._controls.refusals(snapshot), *problems),
            queued=self._composer.queued_cards(snapshot),
            attachments=self._composer.attachment_cards(),
            draft=self.draft,
            subagent_id=worker,
            sent_count=self._composer.sent_count,
            needs_attention=self._attention.is_needed,
            working_since=self._attention.working_since,
            changes=self._transcripts.changes.value,
            matches=self._transcripts.matches.value,
            placeholder=placeholder,
            can_send=snapshot.status not in ENDED,
            can_stop=is_in_turn or snapshot.status == "waiting" or bool(snapshot.queued_prompts),
        )


panel_model = ChatModel.of


def carry_draft(old: ChatModel, new: ChatModel) -> None:
    """For a window that goes on to another conversation."""
    new._run(new._composer.adopt, old._composer)  # noqa: SLF001


def translator_of(model: ChatModel) -> Translator:
    """For the words that a toolkit puts on its own widgets."""
    return model.say


class Attention:
    """Turns that ended before it was made, such as those of a journal, are no news."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.is_needed = False
        self.working_since: float | None = None
        self._last = snapshot
        self._open_turns = {index for index, turn in enumerate(snapshot.turns) if turn.open}
        self._requests: set[str] = set()
        self.follow(snapshot)

    def follow(self, snapshot: Snapshot) -> None:
        turns, requests = snapshot.turns, _requests(snapshot)
        watched = self._open_turns.union(range(len(self._last.turns), len(turns)))
        open_turns = {index for index in watched if index < len(turns) and turns[index].open}
        has_turn_ended = any(index < len(turns) for index in watched - open_turns)
        if (has_turn_ended and self._is_live(snapshot)) or requests - self._requests:
            self.is_needed = True
        if not open_turns:
            self.working_since = None
        elif has_turn_ended or self.working_since is None:
            self.working_since = time.time()
        self._last, self._open_turns, self._requests = snapshot, open_turns, requests

    def _is_live(self, snapshot: Snapshot) -> bool:
        """An agent replays old turns as a session opens, and closing cuts a turn short."""
        has_just_opened = self._last.status == "connecting" and not self._last.queued_prompts
        return not has_just_opened and snapshot.status not in ("connecting", "closed")


def time_so_far(working_since: float | None) -> str:
    """As a stopwatch shows it, which needs no translation. The first second shows nothing."""
    if working_since is None or (elapsed := int(time.time() - working_since)) < 1:
        return ""
    minutes, seconds = divmod(elapsed, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _requests(snapshot: Snapshot) -> set[str]:
    keys = {each.key for each in snapshot.permissions} | {each.key for each in snapshot.questions}
    if snapshot.status == "needs_auth":
        keys.add("sign-in")
    return keys
