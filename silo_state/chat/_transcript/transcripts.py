"""The pages of one chat: its transcripts, which of them is shown, and its changed files."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from attrs import evolve
from reactivex import Observable, defer
from reactivex.disposable import CompositeDisposable, Disposable
from typing_extensions import override

from silo_state import FileChange, Location, Snapshot
from silo_state._state.snapshot import rows_of
from silo_state._state.views.diffs import comparison
from silo_state._state.views.files import Listing, file_changes, files_of, listed, totals
from silo_state._state.views.phrases import Translator, phrase, plurals
from silo_state._store.connection import engine_of
from silo_state.chat._text.markdown import load_markdown
from silo_state.chat._transcript import folds
from silo_state.chat._transcript.calls import diff_lines, line_counts
from silo_state.chat._transcript.document import Document
from silo_state.chat._transcript.feed import SLICE, CallLater, Feed, Page, View, WholeFeed
from silo_state.chat._transcript.rows import Additions, Guarded
from silo_state.chat._transcript.search import Search
from silo_state.chat._user import User
from silo_state.chat._values import Paragraph, Span, Splice, nothing

_FILES = folds.Fold(10, 10, plurals("Show {count} file", "Show all {count} files"))
_NET_OPERATIONS = {
    "add": phrase("new"),
    "delete": phrase("deleted"),
    "move": phrase("moved"),
    "copy": phrase("copied"),
}


class Transcripts:
    """It follows the store by itself. `ChatModel` says what each method promises."""

    def __init__(
        self, user: User, additions: Additions, on_location: folds.OnLocation | None
    ) -> None:
        store = user.store
        self._user, self._store, self._report = user, store, store.report_error
        self._drawing = partial(
            folds.Drawing, show_worker=self.show_worker, on_location=on_location, say=user.say
        )
        self._additions = additions
        self.search = Search(self._drawing(store.snapshot), self._additions)
        self._finding: object = None
        self.files = _ChangedFiles(self._drawing(store.snapshot))
        self.subagent_id: str | None = None
        # The session's is kept behind a worker's, so that Back finds the same rows open.
        self._documents: dict[str | None, Document] = {}
        self._unpaced = WholeFeed(self.document_of(None), self._report)
        self.on_paragraphs_changed = defer(self._unpaced.observable)
        # Not `on_snapshot_changed`, which is silent when only a `meta` or the folder changes.
        rounds = store.select(lambda _: object())
        following = rounds.subscribe(lambda _: self._follow(), on_completed=self._unpaced.complete)
        self._until_disposed = CompositeDisposable(following, Disposable(self._unpaced.complete))

    @property
    def paragraphs(self) -> tuple[Paragraph, ...]:
        document = self.document_of(self.subagent_id)
        document.draw_all()
        return document.paragraphs()

    def paced_find(
        self, text: str, call_later: CallLater, *, backwards: bool, row: int | None = None
    ) -> None:
        self._finding = this = object()  # A later search takes the place of this one.

        def read_from(start: int) -> None:
            if self._finding is not this:
                return
            snapshot, worker, search = self._store.snapshot, self.subagent_id, self.search
            if text and (rest := search.read_slice(snapshot, worker, start)):
                call_later(partial(read_from, rest))
                return
            with self._user.acting():
                mark = search.step(rows_of(snapshot, worker), text, backwards=backwards, row=row)
                self.document_of(worker).mark(mark)

        read_from(0)

    def show_worker(self, subagent_id: str | None) -> None:
        if subagent_id != self.subagent_id:
            if self.search.summary:
                self.paced_find("", nothing, backwards=False)
            self._unpaced.turn_to(self.document_of(subagent_id))
            with self._user.acting():
                self.subagent_id = subagent_id
            self._unpaced.wake()

    def dispose(self) -> None:
        self._until_disposed.dispose()

    def paced(
        self, page_of: Callable[[], Page], call_later: CallLater
    ) -> Observable[tuple[Splice, ...]]:
        def subscribe(view: View, _: object) -> Disposable:
            def end() -> None:
                feed.stop()
                page.feeds.remove(feed)
                self._until_disposed.remove(completion)

            engine_of(self._store.connection).rounds.check_thread()
            load_markdown()
            page = page_of()
            feed = Feed(Guarded(view.on_next, self._report), call_later, page.draw)
            feed.add([Splice(0, 0, page.paragraphs())])
            page.feeds.append(feed)
            feed.wake()
            completion = Disposable(view.on_completed)
            self._until_disposed.add(completion)
            return Disposable(end)

        return Observable(subscribe)

    def _follow(self) -> None:
        snapshot = self._store.snapshot
        self.files.follow(snapshot)
        worker = self.subagent_id
        if worker and worker not in snapshot.delegations and not snapshot.transcript_of(worker):
            self.show_worker(None)  # A replay has replaced it.
        for name, document in list(self._documents.items()):
            if name is None or document.feeds:
                document.follow(snapshot)
            else:
                del self._documents[name]

    def document_of(self, subagent_id: str | None) -> Document:
        if subagent_id not in self._documents:
            document = Document(self._store.snapshot, subagent_id, self._drawing, self._additions)
            self._documents[subagent_id] = document
        return self._documents[subagent_id]


class _ChangedFiles(Page):
    def __init__(self, drawing: folds.Drawing) -> None:
        super().__init__()
        self._drawing = evolve(drawing, toggle=self._toggle)
        self._snapshot = drawing.snapshot
        self._drawn: tuple[Paragraph, ...] = ()
        self._is_due = True
        self.summary = ""
        self._files = files_of(self._snapshot)
        self._count()

    def follow(self, snapshot: Snapshot) -> None:
        before, self._snapshot, self._files = self._files, snapshot, files_of(snapshot)
        if self._files.revision is not before.revision:
            self._count()

    @override
    def paragraphs(self) -> tuple[Paragraph, ...]:
        return self._drawn

    @override
    def draw(self, most: int = SLICE) -> bool:
        if self._is_due:
            self._is_due = False
            drawing = evolve(self._drawing, snapshot=self._snapshot)
            drawn = folds.folded(
                listed(self._snapshot, self._files),
                partial(_draw_files, drawing),
                "files",
                drawing,
                _FILES,
            )
            self._update(self._drawn, drawn)
            self._drawn = tuple(drawn)
            self.wake()
        return self._is_due

    def _count(self) -> None:
        self._is_due = True
        self.summary = _summary(*totals(self._snapshot, self._files), self._drawing.say)
        self.wake()

    def _toggle(self, part: str) -> None:
        self._drawing = evolve(self._drawing, opened=self._drawing.opened ^ {part})
        self._is_due = True
        self.wake()


def _summary(files: int, added: int, removed: int, say: Translator) -> str:
    if not files:
        return ""
    summary = say.counted("{count} file changed", "{count} files changed", files)
    if not (added or removed):  # The agent may have named the files and no more.
        return summary
    return f"{summary}, +{added:,} \N{MINUS SIGN}{removed:,}"


def _draw_files(drawing: folds.Drawing, files: Sequence[Listing]) -> list[Paragraph]:
    found = []
    for file in file_changes(drawing.snapshot, files):
        spans = [folds.location_span(Location(path=file.path), drawing)]
        if word := _NET_OPERATIONS.get(file.operation):
            spans.append(Span(f"  {drawing.say(word)}", ("dim",)))
        spans += line_counts(file.added, file.removed)
        found.append(Paragraph("code_header", tuple(spans), gap=True))
        lines = folds.short_lines(list(_lines_of(file, drawing.say)))
        found += folds.folded(lines, diff_lines, f"file {file.path}", drawing) or [
            folds.note(drawing.say("No details."))
        ]
    return found


def _lines_of(file: FileChange, say: Translator) -> Iterator[str]:
    for number, diff in enumerate(file.diffs, 1):
        if len(file.diffs) > 1:
            yield "@@ " + say("Edit {number} of {total}", number=number, total=len(file.diffs))
        yield from comparison(diff, say).lines
