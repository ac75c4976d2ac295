"""Both full panels in real windows, on a fake agent."""

import webbrowser
from contextlib import ExitStack

import pytest

from silo_state import ConfigOption
from silo_state.testing import FakeAgent
from tests.toolkits.fixtures import MODE


class Panel:
    def __init__(self, user, agent, folder, is_new=False):
        from chat.launch import reopen

        self.user, self.agent = user, agent
        self.chat = reopen(lambda: self.agent, folder, is_new)
        self.store = self.chat.store
        self.window = user.panel(self.chat)
        user.wait_until(lambda: self.store.snapshot.status != "connecting")

    def read(self):
        return self.user.read(self.window)

    def sees(self, *texts):
        self.user.wait_until(lambda: all(text in self.read() for text in texts))

    def send(self, text):
        self.user.send(self.window, text)

    def press(self, label):
        self.user.press(self.window, label)

    def close(self):
        self.user.destroy(self.window)
        self.store.close()


@pytest.fixture
def open_panel(user, tmp_path):
    with ExitStack() as stores:

        def open_panel(agent=None, folder=tmp_path, **options):
            panel = Panel(user, agent or FakeAgent(options=[MODE]), folder, **options)
            stores.enter_context(panel.store)
            return panel

        yield open_panel


@pytest.fixture
def panel(open_panel):
    return open_panel()


@pytest.fixture
def agent(panel):
    return panel.agent


def leave_a_conversation(open_panel):
    panel = open_panel()
    panel.send("Remember me")
    panel.agent.say("I will")
    panel.agent.end_turn()
    panel.sees("I will", "Ready")
    panel.close()


def test_prompt_permission_and_answer(panel, agent):
    panel.send("Fix it")
    assert agent.sent_params("session/prompt")[0]["prompt"] == [{"type": "text", "text": "Fix it"}]
    request = agent.ask_permission("Edit a.py")
    panel.sees("Waiting for you")
    panel.press("Allow")
    assert agent.answer_to(request)["outcome"]["optionId"] == "allow"
    agent.say("Fixed")
    agent.update("usage_update", used=50, size=200)
    agent.update("plan", entries=[{"content": "Fix", "status": "completed", "priority": "low"}])
    agent.end_turn()
    panel.sees("Fixed", "Ready", "25% of context", "✓ Fix")
    assert "Allow" not in panel.read()


def test_rows_change_in_place_whatever_they_hold(panel, agent):
    agent.say("😀\r\nfirst", message_id="m1")
    call = agent.run_tool("Edit 😀", status="in_progress", output="old output")
    agent.say("last", message_id="m2")
    panel.sees("old output", "last")
    diff = {"type": "diff", "path": "a.py", "oldText": "x = 1\n", "newText": "x = 2\n"}
    agent.update("tool_call_update", toolCallId=call, status="failed", content=[diff])
    agent.say(" word", message_id="m2")
    panel.sees(
        "first\n\n▸ Edit 😀  failed\na.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n\nlast word\n\n",
    )


def test_permission_shows_the_whole_command(panel, agent):
    command = "echo " + "a" * 500 + " && rm b"
    call = {"toolCallId": "c", "title": "Run", "rawInput": {"command": command}}
    options = [{"optionId": "allow", "name": "Allow", "kind": "allow_once"}]
    agent.request("session/request_permission", toolCall=call, options=options)
    panel.sees("asks for permission")
    assert f"command: {command}" in panel.read()


def test_each_option_has_a_control_and_a_refused_one_goes(user, panel, agent):
    agent.offer_options(MODE, ConfigOption(id="fast", type="boolean", current_value=False))
    panel.press("")
    user.pick(user.combos(panel.window)[0], "Plan")
    writes = agent.sent_params("session/set_config_option")
    assert [(w["configId"], w["value"]) for w in writes] == [("fast", True), ("mode", "plan")]
    agent.refuse(message="Not today")
    user.pick(user.combos(panel.window)[0], "Ask")
    panel.sees("Not today")
    assert user.combos(panel.window) == []


def test_worker_is_shown_from_its_task_to_its_result(panel, agent):
    agent.start_worker("w1", name="Tests", task="Run them all")
    panel.sees("Tests (running)", "Run them all", "1 running")
    agent.run_tool("pytest -q", worker="w1")
    agent.say("All green", worker="w1")
    agent.finish_worker("w1")
    panel.sees("Tests (completed)", "→ All green", "0 running, 1 completed")
    assert "pytest -q" not in panel.read()
    panel.press("Transcript")
    panel.sees("pytest -q")


def test_workers_that_the_agent_does_not_report_are_only_dispatched(panel, agent):
    agent.hand_off("One")
    agent.hand_off("Two")
    panel.sees("2 dispatched", "handed off")
    assert "running" not in panel.read()


def test_worker_and_turn_can_be_stopped(panel, agent):
    panel.send("Go")
    agent.start_worker("w1", name="Tests")
    panel.press("Cancel")
    panel.sees("Tests (cancelled)")
    panel.press("Stop")
    panel.sees("Stopped")
    assert [p["sessionId"] for p in agent.sent_params("session/cancel")] == ["w1", "session-1"]


def test_form_is_checked_and_keeps_its_entries_until_it_is_sent(user, panel, agent):
    fields = {
        "style": {"type": "string", "enum": ["formal", "casual"]},
        "count": {"type": "integer"},
        "note": {"type": "string"},
        "loud": {"type": "boolean"},
        "to": {"type": "array", "items": {"type": "string", "enum": ["me", "you"]}},
    }
    request = agent.ask_question("How?", fields, required=["style"])
    panel.press("you")
    user.fill(panel.window, "many", "")
    panel.press("Submit")
    panel.sees("needs an answer", "takes a whole number")
    agent.ask_permission("Something else")
    panel.sees("Something else")
    user.pick(next(c for c in user.combos(panel.window) if "casual" in user.labels(c)), "casual")
    user.fill(panel.window, "3", "")
    panel.press("Submit")
    content = {"style": "casual", "count": 3, "loud": False, "to": ["you"]}
    assert agent.answer_to(request) == {"action": "accept", "content": content}


def test_address_is_opened_only_on_request_and_only_if_it_is_on_the_web(panel, agent, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.append(url) or True)

    def ask(url):
        params = {"mode": "url", "message": "Visit", "url": url, "elicitationId": url}
        request = agent.request("elicitation/create", **params)
        panel.sees(url)
        return request

    declined = ask("file:///setup.exe")
    assert "Open in browser" not in panel.read()
    panel.press("Decline")
    accepted = ask("https://example.invalid/login")
    assert opened == []
    panel.press("Open in browser")
    assert opened == ["https://example.invalid/login"]
    assert [agent.answer_to(each)["action"] for each in (declined, accepted)] == [
        "decline",
        "accept",
    ]


def test_signing_in_opens_the_session(open_panel):
    agent = FakeAgent()
    agent.refuse("session/new", "Who are you?", -32000)
    panel = open_panel(agent)
    panel.sees("Who are you?")
    panel.press("Sign in")
    panel.sees("Ready")
    assert agent.sent_params("authenticate") == [{"methodId": "sign-in"}]


def test_lost_agent_is_explained_and_can_be_reconnected(panel, agent):
    panel.send("Hello")
    agent.crash("Out of memory")
    panel.sees("The agent is gone", "Out of memory")
    panel.agent = FakeAgent()
    panel.press("Reconnect")
    panel.sees("Ready", "Hello")
    assert "Out of memory" not in panel.read()


def test_last_conversation_is_reopened_unless_a_new_one_is_asked_for(open_panel):
    leave_a_conversation(open_panel)
    panel = open_panel()
    panel.sees("Remember me", "I will", "Ready")
    assert panel.agent.sent_params("session/resume")[0]["sessionId"] == "session-1"
    panel.close()
    assert "Remember me" not in open_panel(is_new=True).read()


def test_conversation_that_cannot_be_reopened_goes_on_in_a_new_session(open_panel):
    leave_a_conversation(open_panel)
    panel = open_panel(FakeAgent(capabilities={}))
    panel.sees("could not be opened", "Remember me")
    panel.press("New session")
    panel.sees("Ready", "Remember me")
    panel.send("Again")
    assert len(panel.agent.sent_params("session/prompt")) == 1


def test_empty_conversation_that_cannot_be_reopened_is_replaced_unasked(open_panel):
    open_panel().close()
    panel = open_panel(FakeAgent(capabilities={}))
    panel.sees("Ready")
    assert len(panel.agent.sent_params("session/new")) == 1


def test_second_window_on_a_locked_journal_is_usable(panel, open_panel):
    second = open_panel()
    second.sees("This is a new conversation", "Ready")
    second.send("Hello")
    assert len(second.agent.sent_params("session/prompt")) == 1


def test_panel_with_nowhere_to_save_says_so(open_panel, tmp_path):
    (tmp_path / "file").touch()
    panel = open_panel(folder=tmp_path / "file")
    panel.sees("Ready")
    assert "This conversation is not saved" in panel.read()


def test_agent_text_is_never_read_as_markup(user, panel, agent):
    text = '<b>&x</b> [error no] $x {\\"'
    agent.say(text)
    agent.offer_options(ConfigOption(id="o", name=text, type="boolean", current_value=True))
    agent.start_worker("w1", name=text, task=text)
    options = [{"optionId": "allow", "name": text, "kind": "allow_once"}]
    call = {"toolCallId": "c", "title": text}
    request = agent.request("session/request_permission", toolCall=call, options=options)
    panel.sees(f"{text}\n\n", f"▸ {text}", f"{text} (running)\n{text}", f"permission\n{text}")
    if user.name == "qt":
        from qtpy.QtCore import Qt
        from qtpy.QtWidgets import QLabel

        formats = {label.textFormat() for label in panel.window.findChildren(QLabel)}
        assert formats == {Qt.TextFormat.PlainText}
        text = text.replace("&", "&&")
    panel.press(text)
    assert agent.answer_to(request)["outcome"]["optionId"] == "allow"
