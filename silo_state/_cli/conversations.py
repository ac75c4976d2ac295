"""What the window of `silo-state chat` decides: where conversations are kept, and which is open."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Protocol

from attrs import frozen
from reactivex import Observable, operators
from reactivex.subject import BehaviorSubject, ReplaySubject

from silo_state import (
    InstalledAgent,
    RecordingError,
    SessionStore,
    Snapshot,
    list_journals,
    to_markdown,
)
from silo_state._cli.terminal import one_line, secrets_of
from silo_state._store.journal.listing import title_of
from silo_state.chat import ChatModel
from silo_state.chat import _words as words
from silo_state.chat._model import carry_draft

DEMO = InstalledAgent(
    id="demo", name="Demo agent", command=(sys.executable, "-m", "silo_state.demo_agent")
)
_LONGEST_MENU = 20  # Tk's menus do not scroll.
_LONGEST_NAME = 50


@frozen
class Opened:
    agent: InstalledAgent
    folder: str
    journal: Path | None
    store: SessionStore
    note: str
    """What to tell the user, if this is not quite what was asked for."""


@frozen
class Earlier:
    agent: InstalledAgent
    folder: str
    path: Path
    title: str | None
    modified: datetime


def earlier(agents: Sequence[InstalledAgent]) -> list[Earlier]:
    """The conversations with these agents in any folder, newest first."""
    found: list[Earlier] = []
    for kept_in in _root().glob("*/"):
        with suppress(RecordingError):  # One that cannot be read hides no other.
            found += _earlier_in(kept_in, agents)
    return sorted(found, key=lambda each: each.modified, reverse=True)


def last_or_new(agent: InstalledAgent, folder: str, *, is_new: bool) -> Opened:
    """On the last journal, or else a new one, or else none."""
    note, kept_in = "", _kept_in(agent, folder)
    try:
        kept_in.mkdir(mode=0o700, parents=True, exist_ok=True)
        if last := None if is_new else _last_conversation(kept_in):
            try:
                return reopen(agent, folder, last)
            except RecordingError as error:  # Most likely another window has it.
                note = f"This is a new conversation. {error}"
        return _open(agent, folder, kept_in / f"{time.time_ns()}-{_digest(agent.id)}.jsonl", note)
    except (OSError, RecordingError) as error:
        return _open(agent, folder, None, f"This conversation is not saved. {error}")


def reopen(agent: InstalledAgent, folder: str, journal: Path) -> Opened:
    opened = _open(agent, folder, journal)
    opened.store.ready.add_done_callback(lambda _: _replace_if_unused(opened.store))
    return opened


def _open(agent: InstalledAgent, folder: str, journal: Path | None, note: str = "") -> Opened:
    store = SessionStore(agent.transport(), cwd=folder, journal=journal, terminal_auth=True)
    return Opened(agent, folder, journal, store, note)


def _root() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "silo-state-panel")


def _kept_in(agent: InstalledAgent, folder: str) -> Path:
    """Saved conversations are found by this name, so it must never change."""
    return _root() / _digest([folder, list(agent.command)])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _earlier_in(kept_in: Path, agents: Sequence[InstalledAgent]) -> Iterator[Earlier]:
    """No command is saved, since one may hold a key. Its agent is the one that would save here."""
    for journal in list_journals(kept_in):
        folder = journal.cwd or ""
        fitting = [each for each in agents if _kept_in(each, folder) == kept_in]
        # Two agents may share a command, and differ in their variables.
        named = [each for each in fitting if journal.path.stem.endswith(_digest(each.id))]
        if fitting and _was_prompted(journal.path):
            agent = (named or fitting)[0]
            yield Earlier(agent, folder, journal.path, journal.title, journal.modified)


def _last_conversation(kept_in: Path) -> Path | None:
    """The newest journal with a prompt in it, since even an unused window writes to its own."""
    newest_first = [each.path for each in list_journals(kept_in)]
    used = filter(_was_prompted, newest_first)
    return next(chain(used, newest_first), None)


def _was_prompted(journal: Path) -> bool:
    """A title does not tell: an agent may name an unused session, and a picture names none."""
    with suppress(OSError), journal.open("rb") as lines:
        return any(b'"session/prompt"' in line or b'"prompt_queued"' in line for line in lines)
    return True  # Opening it will tell the user what is wrong.


def _replace_if_unused(store: SessionStore) -> None:
    """Agents do not keep a session that was never prompted, and nothing is lost with it."""
    snapshot = store.snapshot
    is_unused = snapshot.session_id and not snapshot.transcript
    if is_unused and snapshot.status == "disconnected" and store.connection.agent:
        store.new_session()


@frozen
class Item:
    """A button or a line of a menu. With neither `run` nor `menu`, it is greyed."""

    label: str
    run: Callable[[], None] | None = None
    menu: Callable[[], Sequence["Item"]] | None = None
    is_ticked: bool = False


class Dialogs(Protocol):
    def tell(self, text: str) -> None: ...

    def confirm(self, question: str) -> bool: ...

    def ask_where_to_save(self, suggestion: Path) -> Path | None: ...


class Conversations:
    """One conversation is open at a time, and only its agent runs. The first agent starts."""

    def __init__(
        self, agents: Sequence[InstalledAgent], folder: str, dialogs: Dialogs, *, is_new: bool
    ) -> None:
        self._agents, self._first_folder, self._dialogs = agents, folder, dialogs
        self._open = ExitStack()
        self.on_model: ReplaySubject[ChatModel] = ReplaySubject(1)
        self.on_note = BehaviorSubject("")
        self.buttons = (
            Item("New conversation", run=lambda: self._begin(self._current.agent)),
            Item("Earlier", menu=self._earlier_menu),
            Item("Agent", menu=self._agent_menu),
            Item("Export…", run=self._export),
        )
        self._show(last_or_new(agents[0], folder, is_new=is_new), left=None)

    def close(self) -> None:
        self._open.close()

    def _agent_menu(self) -> list[Item]:
        return [
            Item(
                words.one_line(each.name, _LONGEST_NAME),
                partial(self._pick, each),
                is_ticked=each == self._current.agent,
            )
            for each in self._agents
        ]

    def _earlier_menu(self) -> list[Item]:
        items = [
            Item(
                _label(each),
                partial(self._reopen, each),
                is_ticked=each.path == self._current.journal,
            )
            for each in earlier([self._current.agent, *self._agents])
        ]
        return _paged(items) or [Item("No earlier conversations")]

    def _pick(self, agent: InstalledAgent) -> None:
        if agent != self._current.agent:
            self._begin(agent)

    def _begin(self, agent: InstalledAgent) -> None:
        if self._may_leave():
            folder = self._first_folder if self._is_folder_gone() else self._current.folder
            self._switch_to(last_or_new(agent, folder, is_new=True))

    def _is_folder_gone(self) -> bool:
        return not os.path.isdir(self._current.folder)

    def _reopen(self, earlier: Earlier) -> None:
        if earlier.path == self._current.journal or not self._may_leave():
            return
        try:
            opened = reopen(earlier.agent, earlier.folder, earlier.path)
        except RecordingError as error:
            self._dialogs.tell(f"That conversation cannot be opened. {error}")
        else:
            self._switch_to(opened)

    def _may_leave(self) -> bool:
        snapshot = self._model.store.snapshot
        if (snapshot.transcript or snapshot.held_prompts) and not self._current.journal:
            return self._dialogs.confirm("This conversation is not saved. Leave it anyway?")
        if _is_at_work(snapshot):
            return self._dialogs.confirm("The agent has not finished. Stop it and leave?")
        return True

    def _switch_to(self, opened: Opened) -> None:
        self._model.cancel()  # That puts queued prompts back in the draft, which goes along.
        self.close()
        self._show(opened, left=self._model)

    def _show(self, opened: Opened, left: ChatModel | None) -> None:
        self._current: Opened = opened
        store = self._open.enter_context(opened.store)
        self._model: ChatModel = ChatModel(store)
        if left:
            carry_draft(left, self._model)
        self.on_model.on_next(self._model)
        warnings = [opened.note]
        if self._is_folder_gone():
            warnings.append(f"The folder of this conversation is gone: {opened.folder}")

        def note(is_empty: bool) -> None:
            lines = [*warnings, *self._advice()] if is_empty else warnings
            self.on_note.on_next("\n".join(one_line(line) for line in lines if line))

        store.select(lambda snapshot: not snapshot.transcript).subscribe(note)

    def _advice(self) -> list[str]:
        lines = [f"Type below to talk to {self._current.agent.name} in {self._current.folder}."]
        if list(self._agents) == [DEMO]:
            lines.append(
                "No other agent was found, and this one only follows a script. Install one, such"
                " as opencode, or name its command: silo-state chat -- COMMAND"
            )
        elif self._current.agent == DEMO:
            lines.append("It only follows a script. Pick a real one under Agent.")
        return lines

    def _export(self) -> None:
        store = self._model.store
        if not store.snapshot.transcript:
            self._dialogs.tell("There is nothing to export yet.")
            return
        title = secrets_of(store).hide(title_of(store.snapshot) or "")
        name = "-".join(re.findall(r"\w+", title[:_LONGEST_NAME])) or "conversation"
        if file := self._dialogs.ask_where_to_save(Path(self._current.folder, f"{name}.md")):
            try:
                file.write_text(to_markdown(store.snapshot), encoding="utf-8", errors="replace")
            except OSError as error:
                self._dialogs.tell(f"The conversation was not exported. {error}")


def titles(model: ChatModel) -> Observable[str]:
    """Other programs can read a window's title, and an agent may quote a secret in its own."""
    hide = secrets_of(model.store).hide
    return model.on_state_changed.pipe(operators.map(attrgetter("title")), operators.map(hide))


def _is_at_work(snapshot: Snapshot) -> bool:
    """Workers and commands may go on after the turn that started them."""
    return (
        snapshot.status in ("working", "waiting")
        or bool(snapshot.delegation_counts.outstanding)
        or any(task.state == "running" for task in snapshot.background_tasks)
    )


def _label(earlier: Earlier) -> str:
    folder = Path(earlier.folder).name or earlier.folder
    names = earlier.title or "Untitled", earlier.agent.name, folder
    title, agent, folder = (words.one_line(each, _LONGEST_NAME) for each in names)
    return f"{title} — {agent} in {folder}, {earlier.modified:%Y-%m-%d %H:%M}"


def _paged(items: list[Item]) -> list[Item]:
    page, older = items[:_LONGEST_MENU], items[_LONGEST_MENU:]
    if older:
        page.append(Item("Older", menu=partial(_paged, older)))
    return page
