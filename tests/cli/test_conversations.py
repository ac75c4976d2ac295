"""What the window of `silo-state chat` decides, with no window."""

import os

import pytest

from silo_state import InstalledAgent
from silo_state._cli.conversations import DEMO, Conversations, titles
from silo_state._cli.main import on_offer
from silo_state.testing import FakeAgent

ANN = InstalledAgent(id="ann", name="Ann", command=("ann",))
BOB = InstalledAgent(id="bob", name="Bob", command=("bob",))
ANN_AT_WORK = InstalledAgent(id="work", name="Work", command=("ann",), env={"ACCOUNT": "work"})


class Window:
    def __init__(self, started, agents, folder, is_new):
        self.started, self.said = started, []
        self.agrees, self.saves_to = True, None
        self.conversations = Conversations(agents, str(folder), self, is_new=is_new)
        self.conversations.on_model.subscribe(lambda model: setattr(self, "model", model))
        self.settle()

    def tell(self, text):
        self.said.append(text)

    def confirm(self, question):
        self.said.append(question)
        return self.agrees

    def ask_where_to_save(self, suggestion):
        self.suggestion = suggestion
        return self.saves_to

    @property
    def agent(self):
        return self.started[-1][1]

    @property
    def note(self):
        return self.conversations.on_note.value

    def settle(self):
        self.model.store.ready.exception(timeout=20)
        self.model.store.pump()

    def button(self, label):
        return next(each for each in self.conversations.buttons if each.label == label)

    def press(self, label):
        self.button(label).run()
        self.settle()

    def pick(self, menu, start):
        next(each for each in self.button(menu).menu() if each.label.startswith(start)).run()
        self.settle()

    def earlier(self):
        return [each.label.partition(" — ")[0] for each in self.button("Earlier").menu()]

    def talk(self, text):
        self.model.send(text)
        self.agent.end_turn()
        self.settle()

    def texts(self):
        return [row.text for row in self.model.store.snapshot.transcript]


@pytest.fixture
def window(monkeypatch, tmp_path, strict_subscribers):
    started, windows = [], []

    def open_window(*agents, folder=tmp_path, is_new=False, **fake):
        def transport(agent):
            started.append((agent, FakeAgent(**fake)))
            return started[-1][1]

        monkeypatch.setattr(InstalledAgent, "transport", transport)
        windows.append(Window(started, agents or [ANN, BOB], folder, is_new))
        return windows[-1]

    yield open_window
    for each in windows:
        each.conversations.close()


def test_new_conversation_closes_the_last_one_and_keeps_it_and_the_draft(window):
    chat = window()
    chat.talk("First")
    left, chat.model.draft = chat.model.store, "half a thought"
    chat.press("New conversation")
    assert (left.snapshot.status, chat.texts(), chat.said) == ("closed", [], [])
    assert chat.model.draft == "half a thought"
    chat.pick("Earlier", "First")
    assert chat.texts() == ["First"]
    assert [each.is_ticked for each in chat.button("Earlier").menu()] == [True]


@pytest.mark.parametrize("other", [BOB, ANN_AT_WORK])
def test_earlier_conversation_reopens_with_its_own_agent_and_folder(window, tmp_path, other):
    there = window(ANN, other, folder=tmp_path / "there")
    there.pick("Agent", other.name)
    there.talk("Elsewhere")
    there.conversations.close()
    chat = window(ANN, other)
    chat.pick("Earlier", "Elsewhere")
    assert (chat.started[-1][0], chat.model.store.snapshot.cwd) == (other, str(tmp_path / "there"))
    assert [each.label for each in chat.button("Agent").menu() if each.is_ticked] == [other.name]


def test_conversation_is_never_offered_to_another_agent(window):
    window(BOB).talk("For Bob")
    assert window(ANN).earlier() == ["No earlier conversations"]


def test_unused_conversation_is_neither_listed_nor_reopened_even_with_a_title(window):
    chat = window()
    chat.talk("Used")
    chat.press("New conversation")
    chat.agent.update("session_info_update", title="New session")
    chat.settle()
    assert chat.earlier() == ["Used"]
    chat.conversations.close()
    assert window().texts() == ["Used"]


def test_unused_session_that_cannot_be_reopened_is_replaced_unasked(window):
    window().conversations.close()
    assert len(window(capabilities={}).agent.sent_params("session/new")) == 1


def test_running_turn_is_stopped_only_if_the_user_agrees_and_its_queue_is_kept(window):
    chat = window()
    chat.model.send("Long job")
    chat.model.send("And then")
    chat.agrees = False
    chat.pick("Agent", "Bob")
    assert (len(chat.started), chat.model.store.snapshot.status) == (1, "working")
    chat.agrees = True
    chat.pick("Agent", "Bob")
    assert (chat.earlier(), chat.model.draft) == (["Long job"], "And then")


def test_conversation_that_is_not_saved_is_not_left_unasked(window, machine):
    machine.write("", ".local")
    chat = window()
    chat.talk("Only here")
    chat.agrees = False
    chat.press("New conversation")
    assert (chat.texts(), chat.earlier()) == (["Only here"], ["No earlier conversations"])


def test_conversation_in_another_window_is_refused_and_this_one_stays(window):
    window().talk("Taken")
    chat = window(is_new=True)
    chat.talk("Mine")
    chat.pick("Earlier", "Taken")
    assert (chat.texts(), chat.model.store.snapshot.status) == (["Mine"], "idle")
    assert "cannot be opened" in chat.said[0]


def test_long_list_goes_on_under_older(window, machine):
    chat = window()
    for number in range(21):
        chat.talk(f"Number {number}")
        chat.press("New conversation")
    for age, journal in enumerate(sorted(machine.home.rglob("*.jsonl"))):
        os.utime(journal, (age, age))
    newest, *_, older = chat.button("Earlier").menu()
    assert newest.label.startswith("Number 20 ")
    assert [each.label[:9] for each in older.menu()] == ["Number 0 "]


def test_title_is_one_short_line_in_the_menu_and_no_path_in_an_export(window, tmp_path):
    chat = window()
    chat.talk("Hello")
    chat.agent.update("session_info_update", title="../a\tb\u202e " + "." * 200)
    chat.settle()
    assert chat.earlier() == ["../a b\\u202e " + "." * 36 + "…"]
    chat.press("Export…")
    assert chat.suggestion == tmp_path / "a-b.md"


def test_export_writes_markdown_or_says_why_not(window, tmp_path):
    chat = window()
    chat.press("Export…")
    chat.talk("Grüße")
    for chat.saves_to in (tmp_path / "missing" / "a.md", tmp_path / "a.md"):
        chat.press("Export…")
    assert "Grüße" in (tmp_path / "a.md").read_text(encoding="utf-8")
    nothing, failed = chat.said
    assert "nothing to export" in nothing
    assert "not exported" in failed


def test_empty_conversation_says_what_to_do(window, machine, tmp_path):
    assert "No other agent was found" in window(*on_offer(DEMO, [])).note
    machine.install("claude-agent-acp")
    chat = window(*on_offer(DEMO, []), is_new=True)
    assert "under Agent" in chat.note
    chat.pick("Agent", "Claude")
    assert chat.note.endswith(f" in {tmp_path}.")
    chat.talk("Hello")
    assert chat.note == ""


@pytest.mark.parametrize("work", ["worker", "command"])
def test_work_that_outlasts_its_turn_is_not_stopped_unasked(window, work):
    chat = window()
    chat.model.send("In the background")
    if work == "worker":
        chat.agent.start_worker("scout")
    else:
        chat.agent.update("async_task_spawned", asyncTaskId="server", name="Server")
    chat.agent.end_turn()
    chat.settle()
    chat.agrees = False
    chat.press("New conversation")
    assert (len(chat.started), chat.model.store.snapshot.status) == (1, "idle")


def test_conversation_whose_folder_is_gone_says_so_and_no_new_one_starts_there(window, tmp_path):
    (folder := tmp_path / "there").mkdir()
    there = window(folder=folder)
    there.talk("Elsewhere")
    there.conversations.close()
    folder.rmdir()
    chat = window()
    chat.pick("Earlier", "Elsewhere")
    assert chat.texts() == ["Elsewhere"]
    assert chat.note.endswith(f"is gone: {folder}")
    chat.press("New conversation")
    assert chat.model.store.snapshot.cwd == str(tmp_path)


def test_secret_in_the_agents_title_is_in_no_title_or_file_name(window):
    chat = window()
    chat.model.send("Sign me in")
    chat.agent.ask_question(
        "Token?", {"token": {"type": "string", "_meta": {"codex": {"isSecret": True}}}}
    )
    chat.settle()
    (question,) = chat.model.store.snapshot.questions
    chat.model.store.answer_question(question.key, {"token": "hunter2hunter2"})
    chat.agent.update("session_info_update", title="Use hunter2hunter2")
    chat.settle()
    chat.press("Export…")
    shown = []
    titles(chat.model).subscribe(shown.append)
    assert shown == ["Use [key]"]
    assert chat.suggestion.name == "Use-key.md"


def test_attachment_goes_along_to_another_agent(window):
    chat = window()
    chat.model.attach_file(__file__)
    chat.pick("Agent", "Bob")
    assert [each.title for each in chat.model.state.attachments] == ["test_conversations.py"]
