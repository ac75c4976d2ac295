"""`Sidebar`: a workspace's list of conversations, as a panel shows it and its user acts on it."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeAlias

from attrs import frozen
from reactivex import operators
from reactivex.disposable import CompositeDisposable, Disposable, SerialDisposable

from silo_state import JournalSummary, SiloError, to_markdown
from silo_state._state.snapshot import without_secrets
from silo_state._state.views.phrases import Translator
from silo_state._store.journal.listing import title_of
from silo_state.chat._model import ChatModel
from silo_state.chat._values import Action, Card, Span
from silo_state.chat._words import STATUSES, one_line
from silo_state.chat._workspace import SearchMatch, Workspace

_Item: TypeAlias = JournalSummary | SearchMatch

_MOST_MATCHES = 1_000
_LONGEST_NAME = 50
_BEFORE_A_MATCH = 12  # Characters. With more, a narrow row would end before the match.
_AT_REST = ("idle", "asleep", "closed")  # These need no word.


@frozen(kw_only=True)
class SidebarRow:
    """This is a conversation, or a match in one, in two lines of plain text."""

    title: str
    """The start of the first line."""
    age: str
    """The end of the first line."""
    detail: str
    """The start of the second line: the agent, or the text around a match."""
    status: Span
    """The end of the second line: what the agent and its workers are doing, in one colour."""
    hint: str
    """All of that and the folder, for a tooltip or a screen reader."""
    needs_attention: bool
    """Whether it should stand out."""
    is_open: bool
    """Whether it is the one beside the list."""
    has_cursor: bool
    """Whether Enter and Delete act on it."""


class Sidebar:
    """One view of a workspace's conversations, with no drawing. A row is made only when asked for.

    `call_later` must have the event loop call its argument on a later turn. `draw` is called that
    way after any change, with the index of a row to scroll to, or `None`. No method raises for
    what the user does: that becomes the `card`.
    """

    def __init__(
        self,
        workspace: Workspace,
        call_later: Callable[[Callable[[], None]], object],
        draw: Callable[[int | None], object],
    ) -> None:
        self.card: Card | None = None
        """A question or a problem. Its last action dismisses it, and should have the focus."""
        self._workspace, self._say = workspace, workspace.say
        self._call_later, self._draw = call_later, draw
        self._items: Sequence[_Item] = ()
        self._found: list[_Item] | None = None
        self._searched: dict[Path, JournalSummary] = {}
        self._open: Path | None = None
        self._cursor: Path | SearchMatch | None = None
        self._search = SerialDisposable()
        self._is_searching = self._is_due = self._follows_cursor = False
        self._subscriptions = CompositeDisposable(
            self._search,
            workspace.on_conversations_changed.subscribe(lambda _: self._changed()),
            workspace.on_current_changed.subscribe(self._opened),
        )

    @property
    def count(self) -> int:
        """How many rows there were at the last `draw`."""
        return len(self._items)

    @property
    def note(self) -> str:
        """What to say above the rows, such as why there are none."""
        say = self._say
        if self._found is None:
            is_empty = not (self._items or self._workspace.is_listing)
            return say("No conversations yet") if is_empty else ""
        if self._is_searching:
            return say("Searching…")
        if self.count >= _MOST_MATCHES:
            return say("The first {count} matches", count=self.count)
        if not self._items:
            return say("No matches")
        return say.counted("1 match", "{count} matches", self.count)

    @property
    def welcome(self) -> Card:
        """What to show in place of a chat while none is open."""
        say, actions = self._say, self.ways_to_begin()
        text = say("Start one with an agent.") if actions else say("There is no agent to message")
        return Card(key="welcome", title=say("No conversation is open"), text=text, actions=actions)

    def row(self, index: int) -> SidebarRow:
        """The row at an index below `count`. Its age changes, so draw it again each minute."""
        item, say = self._items[index], self._say
        summary = self._searched[item.path] if isinstance(item, SearchMatch) else item
        title, agent = self._title_of(summary), one_line(summary.agent or "")
        is_match = isinstance(item, SearchMatch)
        detail = _around(item) if isinstance(item, SearchMatch) else agent
        status = Span("") if is_match else _status(summary, say)
        folder, time = one_line(summary.cwd or "", 200), f"{summary.modified:%Y-%m-%d %H:%M}"
        has_cursor = _key(item) == self._cursor
        return SidebarRow(
            title=title,
            age=_age(summary.modified, say),
            detail=detail,
            status=status,
            hint="\n".join(filter(None, (title, detail, status.text, folder, time))),
            needs_attention=summary.needs_attention and not is_match,
            is_open=item.path == self._open and (has_cursor or self._found is None),
            has_cursor=has_cursor,
        )

    def ways_to_begin(self) -> tuple[Action, ...]:
        """What New offers: each agent, and the open one again in its folder if there are others."""
        workspace = self._workspace
        ways = [
            Action(one_line(name, _LONGEST_NAME), partial(self._begin, name, None))
            for name in workspace.agents
        ]
        now = next((each for each in workspace.conversations if each.path == self._open), None)
        if now and now.cwd and now.agent in workspace.agents and os.path.isdir(now.cwd):
            label = self._say(
                "{agent} in {folder}",
                agent=one_line(now.agent, _LONGEST_NAME),
                folder=one_line(Path(now.cwd).name or now.cwd, _LONGEST_NAME),
            )
            if any(each.cwd not in (None, now.cwd) for each in workspace.conversations):
                ways.append(Action(label, partial(self._begin, now.agent, now.cwd)))
        return tuple(ways)

    def search(self, text: str) -> None:
        """List the titles and rows that have `text`, or with none the conversations again."""
        self._search.disposable = Disposable()
        self._found, self._cursor = None, self._open
        self._is_searching = False
        if text := text.strip():
            listed, sought = self._workspace.conversations, text.casefold()
            self._searched = {each.path: each for each in listed}
            self._found = [each for each in listed if sought in (each.title or "").casefold()]
            self._cursor, self._is_searching = None, True
            matches = self._workspace.search(text).pipe(operators.take(_MOST_MATCHES))
            self._search.disposable = matches.subscribe(self._matched, on_completed=self._finish)
        self._follows_cursor = True
        self._changed()

    def move(self, steps: int) -> None:
        """Move the cursor down by so many rows, or up, as far as there are any."""
        if self._items:
            index = self._cursor_index()
            wanted = steps - 1 if index is None else index + steps
            self._cursor = _key(self._items[max(0, min(wanted, self.count - 1))])
            self._follows_cursor = True
            self._changed()

    def open(self, index: int | None = None) -> bool:
        """Open a row, or the one with the cursor, or else the first. Say whether that was done."""
        index = (self._cursor_index() or 0) if index is None else index
        if not 0 <= index < self.count:
            return False
        item, failing = self._items[index], self._say("That conversation cannot be opened")
        self._cursor = _key(item)
        if isinstance(item, SearchMatch):
            return self._run(partial(self._workspace.open_match, item), failing)
        return self._run(partial(self._workspace.open, item.path), failing)

    def ask_to_delete(self) -> None:
        """Ask whether to delete the conversation with the cursor, or else the open one."""
        cursor, say = self._cursor or self._open, self._say
        path = cursor.path if isinstance(cursor, SearchMatch) else cursor
        summary = next((each for each in self._workspace.conversations if each.path == path), None)
        if summary is None:
            return
        text = say("This cannot be undone.")
        if summary.status in ("working", "waiting") or summary.delegation_counts.outstanding:
            text = say("The agent has not finished, and will be stopped. This cannot be undone.")
        self._ask(
            say("Delete “{title}”?", title=self._title_of(summary)),
            text,
            Action(say("Delete"), partial(self._delete, summary.path)),
            Action(say("Cancel"), self.dismiss),
        )

    def export(self, ask_where: Callable[[Path], str]) -> None:
        """Save the open conversation as Markdown. `ask_where` gives a file, or "" for none."""
        model, failing = self._workspace.current, self._say("The conversation was not exported")
        if model is None or not model.store.snapshot.transcript:
            self._tell(failing, self._say("There is nothing to export yet."))
            return
        snapshot = model.store.snapshot
        title = title_of(without_secrets(snapshot)) or ""
        name = "-".join(re.findall(r"\w+", title[:_LONGEST_NAME])) or "conversation"
        if file := ask_where(Path(model.store.cwd, f"{name}.md")):
            text = to_markdown(snapshot)
            self._run(partial(Path(file).write_text, text, "utf-8", "replace"), failing)

    def dismiss(self) -> None:
        """Take the `card` away."""
        self.card = None
        self._changed()

    def dispose(self) -> None:
        """Stop following the workspace, which stays open."""
        self._subscriptions.dispose()

    def _begin(self, agent: str, cwd: str | None) -> None:
        def begin() -> None:
            # Awake, it offers its options, commands and sign-in before the first prompt.
            self._workspace.new(agent, cwd=cwd).store.reconnect()

        self._run(begin, self._say("No conversation was started"))

    def _delete(self, path: Path) -> None:
        failing = self._say("The conversation was not deleted")
        if self._run(partial(self._workspace.delete, path), failing):
            self._cursor = self._open
            if self._found:
                self._found = [each for each in self._found if each.path != path]

    def _run(self, command: Callable[[], object], failing: str) -> bool:
        self.dismiss()
        try:
            command()
        except (SiloError, OSError) as error:
            self._tell(failing, one_line(str(error), 400))
            return False
        return True

    def _tell(self, title: str, text: str) -> None:
        self._ask(title, text, Action(self._say("Dismiss"), self.dismiss))

    def _ask(self, title: str, text: str, *actions: Action) -> None:
        self.card = Card(key="sidebar", title=title, text=text, actions=actions)
        self._changed()

    def _opened(self, model: ChatModel | None) -> None:
        self._open = self._workspace.path_of(model) if model else None
        if self._found is None:
            self._cursor, self._follows_cursor = self._open, True
        self._changed()

    def _matched(self, match: SearchMatch) -> None:
        if match.path not in self._searched:
            self._searched |= {each.path: each for each in self._workspace.conversations}
        if self._found is not None and match.path in self._searched:
            self._found.append(match)
            self._changed()

    def _finish(self) -> None:
        self._is_searching = False
        self._changed()

    def _changed(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._call_later(self._show)

    def _show(self) -> None:
        """The rows change only here, so an index means what the user saw."""
        self._is_due = False
        self._items = self._workspace.conversations if self._found is None else tuple(self._found)
        wanted = (self._cursor_index() or 0) if self._follows_cursor and self._items else None
        self._follows_cursor &= self._found is None and self._workspace.is_listing
        self._draw(wanted)

    def _cursor_index(self) -> int | None:
        return next((n for n, each in enumerate(self._items) if _key(each) == self._cursor), None)

    def _title_of(self, summary: JournalSummary) -> str:
        return one_line(summary.title or "") or self._say("New conversation")


def _key(item: _Item) -> Path | SearchMatch:
    return item if isinstance(item, SearchMatch) else item.path


def _around(match: SearchMatch) -> str:
    excerpt = match.excerpt
    found = max(excerpt.lower().find(match.text.lower()), 0)
    if found <= _BEFORE_A_MATCH:
        return one_line(excerpt)
    start = found - _BEFORE_A_MATCH
    word = excerpt.find(" ", start - 1, found) + 1
    return one_line(f"…{excerpt[word or start :]}")


def _status(summary: JournalSummary, say: Translator) -> Span:
    known = None if summary.status in _AT_REST else STATUSES.get(summary.status)
    parts = [say(known.text)] if known else []
    if running := summary.delegation_counts.outstanding:
        parts.append(say.counted("{count} running", "{count} running", running))
    if summary.needs_attention and not parts:
        parts.append(say("Unread"))
    return Span(" · ".join(parts), known.styles if known else ("blue",))


def _age(modified: datetime, say: Translator) -> str:
    minutes = int((datetime.now(UTC) - modified).total_seconds() // 60)
    if minutes < 1:
        return say("now")
    if minutes < 60:
        return say("{count} min", count=minutes)
    if minutes < 24 * 60:
        return say("{count} h", count=minutes // 60)
    days = minutes // (24 * 60)
    return say("{count} d", count=days) if days < 100 else f"{modified:%Y-%m}"
