"""The transcripts of one chat: which is shown, what is found in it, and the views that draw it."""

from collections.abc import Callable
from functools import partial

from reactivex import Observable, abc
from reactivex.disposable import CompositeDisposable, Disposable
from reactivex.subject import BehaviorSubject

from silo_state import SessionStore, Snapshot
from silo_state._state.views.phrases import Translator
from silo_state._store.publishing import Rounds, Subscribers
from silo_state.chat._text.markdown import load_markdown
from silo_state.chat._transcript.content import Changes
from silo_state.chat._transcript.document import Document
from silo_state.chat._transcript.feed import CallLater
from silo_state.chat._transcript.folds import OnLocation
from silo_state.chat._transcript.rows import Additions, DrawTool, RowActions
from silo_state.chat._transcript.search import Search
from silo_state.chat._values import Paragraph, Splice


class Transcripts:
    """It follows the store by itself. `ChatModel` says what each method promises.

    `subagent_id`, `matches` and `changes` are those of `ChatState`. Each has a `value`, and gives a
    subscriber that and then each different one. They never complete.
    """

    def __init__(
        self,
        store: SessionStore,
        *,
        on_location: OnLocation | None,
        draw_tool: DrawTool | None,
        row_actions: RowActions | None,
        say: Translator,
        report: Callable[[Exception], object],
    ) -> None:
        self._store, self._on_location, self._say, self._report = store, on_location, say, report
        self._additions = Additions(draw_tool, row_actions, report)
        self._search = Search(self._additions, say)
        self._changes = Changes(store.snapshot, on_location, say)
        self.subagent_id = BehaviorSubject[str | None](None)
        self.matches = BehaviorSubject("")
        self.changes = BehaviorSubject(self._changes.summary)
        self._rounds = Rounds(changed={}, rearm=lambda: None)
        self._splices = Subscribers[tuple[Splice, ...]](
            lambda: (Splice(0, 0, self.paragraphs),), self._rounds, report, self._note_subscribers
        )
        self._has_unpaced_view = False
        # The session's is kept behind a worker's, so that Back finds the same rows open.
        self._documents: dict[str | None, Document] = {}
        self._paced_views = CompositeDisposable()
        self._document_of(None)
        self._following = store.on_snapshot_changed.subscribe(
            self._follow, on_completed=self._complete
        )

    @property
    def paragraphs(self) -> tuple[Paragraph, ...]:
        document = self._document_of(self.subagent_id.value)
        document.draw_all()
        return document.paragraphs()

    @property
    def on_paragraphs_changed(self) -> Observable[tuple[Splice, ...]]:
        return self._splices.observable(
            lambda splices: splices, lambda observer, _, splices: observer.on_next(splices)
        )

    def paced_paragraphs(
        self, call_later: CallLater, subagent_id: str | None
    ) -> Observable[tuple[Splice, ...]]:
        return self._paced(partial(self._document_of, subagent_id), call_later)

    def paced_changes(self, call_later: CallLater) -> Observable[tuple[Splice, ...]]:
        return self._paced(lambda: self._changes, call_later)

    def find(self, text: str, *, backwards: bool) -> int:
        worker = self.subagent_id.value
        mark = self._search.step(self._store.snapshot, worker, text, backwards=backwards)
        self._document_of(worker).mark(mark)
        if self.matches.value != self._search.summary:
            self.matches.on_next(self._search.summary)
        return self._search.count

    def paced_find(self, text: str, call_later: CallLater, *, backwards: bool) -> None:
        find = partial(self.find, text, backwards=backwards)
        if text:
            self._search.read_ahead(self._store.snapshot, self.subagent_id.value, call_later, find)
        else:
            find()

    def show_worker(self, subagent_id: str | None) -> None:
        if subagent_id == self.subagent_id.value:
            return
        if self.matches.value:
            self.find("", backwards=False)
        with self._rounds.calling_out():
            if self._has_unpaced_view:
                removed, document = len(self.paragraphs), self._document_of(subagent_id)
                document.draw_all()
                switch = Splice(0, removed, ()), Splice(0, 0, document.paragraphs())
                self._splices.publish_in_next_round(switch)
            self.subagent_id.on_next(subagent_id)
        self._rounds.run()

    def dispose(self) -> None:
        self._following.dispose()
        self._paced_views.dispose()
        self._complete()

    def _paced(
        self, source: Callable[[], Document | Changes], call_later: CallLater
    ) -> Observable[tuple[Splice, ...]]:
        def subscribe(observer: abc.ObserverBase[tuple[Splice, ...]], _: object) -> Disposable:
            def draw(splices: tuple[Splice, ...]) -> None:
                try:
                    observer.on_next(splices)
                except Exception as error:
                    self._report(error)

            def end() -> None:
                self._paced_views.remove(completion)
                document.close_feed(feed)

            self._rounds.check_thread()
            load_markdown()
            document = source()
            feed = document.open_feed(draw, call_later)
            completion = Disposable(observer.on_completed)
            self._paced_views.add(completion)
            return Disposable(end)

        return Observable(subscribe)

    def _complete(self) -> None:
        self._rounds.after(self._splices.complete)
        self._rounds.run()

    def _follow(self, snapshot: Snapshot) -> None:
        self._changes.follow(snapshot)
        worker = self.subagent_id.value
        if worker and worker not in snapshot.delegations and not snapshot.transcript_of(worker):
            self.show_worker(None)  # A replay has replaced it.
        for name, document in list(self._documents.items()):
            if name in (None, self.subagent_id.value) or document.feeds:
                document.show(snapshot)
            else:
                del self._documents[name]
        if self.changes.value != self._changes.summary:
            self.changes.on_next(self._changes.summary)

    def _document_of(self, subagent_id: str | None) -> Document:
        if subagent_id not in self._documents:
            on_changed = partial(self._document_changed, subagent_id)
            document = Document(
                subagent_id,
                on_changed,
                self.show_worker,
                self._on_location,
                self._additions,
                self._say,
            )
            self._documents[subagent_id] = document
            document.show(self._store.snapshot)
        return self._documents[subagent_id]

    def _document_changed(self, subagent_id: str | None, splices: tuple[Splice, ...]) -> None:
        if self._has_unpaced_view and subagent_id == self.subagent_id.value:
            if splices:
                self._splices.publish_in_next_round(splices)
            self._document_of(subagent_id).draw_all()

    def _note_subscribers(self, topics: set[str | None]) -> None:
        if topics:  # Before it counts, or a new subscriber would be told of these rows twice.
            self._document_of(self.subagent_id.value).draw_all()
        self._has_unpaced_view = bool(topics)
