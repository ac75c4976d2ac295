"""What the user can do. Whatever goes wrong becomes a `note` for the window to show."""

import webbrowser

from reactivex.subject import BehaviorSubject

from chat.forms import answers_from
from silo_state import Reply, SiloError


class Chat:
    def __init__(self, store, make_transport, note=""):
        self.store = store
        self.note = BehaviorSubject(note)
        self._make_transport = make_transport
        store.on_diagnostic.subscribe(self._diagnosed)
        store.ready.add_done_callback(self._opened)

    def run(self, command, *arguments):
        """Give the store a command, and say whether it took it."""
        self.note.on_next("")
        try:
            outcome = command(*arguments)
        except SiloError as error:
            self.complain(error)
            return False
        if isinstance(outcome, Reply):
            outcome.add_done_callback(self._answered)
        return True

    def complain(self, error):
        self.note.on_next(str(error))

    def send(self, text):
        """Whether the text went, so that what could not be sent stays in its box."""
        is_open = self.store.snapshot.status not in ("disconnected", "closed")
        return is_open and bool(text.strip()) and self.run(self.store.prompt, text.strip())

    def stop(self):
        self.run(self.store.cancel)

    def submit(self, question, entries):
        self.run(self.store.answer_question, question.key, answers_from(question, entries))

    def visit(self, question):
        if webbrowser.open(question.url):
            self.submit(question, {})
        else:
            self.complain("No browser could be opened. Visit the address, then press Done.")

    def reconnect(self):
        self.run(self.store.reconnect, self._make_transport())

    def can_start_anew(self):
        """Whether the agent is there, although the session is not."""
        return self.store.connection.agent is not None

    def _opened(self, reply):
        # Agents do not keep a session that was never prompted, and nothing is lost with it.
        snapshot = self.store.snapshot
        is_empty = snapshot.session_id and not snapshot.transcript
        if snapshot.status == "disconnected" and is_empty and self.can_start_anew():
            self.run(self.store.new_session)

    def _answered(self, reply):
        is_explained = self.store.snapshot.status in ("disconnected", "closed")
        if reply.exception() and not is_explained:
            self.complain(reply.exception())

    def _diagnosed(self, diagnostic):
        if diagnostic.kind == "journal":
            self.complain(diagnostic.text)
