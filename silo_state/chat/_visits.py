"""The pages that the user has opened for a question, until the agent says that it is complete."""

from collections.abc import Callable

from reactivex.disposable import Disposable, SerialDisposable

from silo_state import Question, SessionStore, Update


class Visits:
    def __init__(self, store: SessionStore, on_change: Callable[[], None]) -> None:
        self.questions: list[Question] = []
        self._store = store
        self._on_change = on_change
        # Only while a page is open, since listening makes every update cost more.
        self.listening = SerialDisposable()

    def begin(self, question: Question, open_page: Callable[[], object]) -> None:
        """Opening the page is the user's consent."""
        if question not in self._store.snapshot.questions:
            return
        open_page()
        self.questions.append(question)
        self.listening.disposable = self._store.on_update.subscribe(self._heard)
        self._store.answer_question(question.key, {})

    def end(self, *ended: Question) -> None:
        self.questions = [each for each in self.questions if each not in ended]
        if not self.questions:
            self.listening.disposable = Disposable()

    def _heard(self, update: Update) -> None:
        if update.kind == "elicitation/complete":
            completed = update.raw.get("elicitationId")
            self.end(*(each for each in self.questions if each.elicitation_id == completed))
            self._on_change()
