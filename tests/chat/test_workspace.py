import json
import os
import random
import shutil
import stat
import threading
import time
from contextlib import ExitStack

import pytest

from silo_state import InstalledAgent, RecordingError, UsageError
from silo_state.chat import Workspace
from silo_state.chat._folder import _digest
from silo_state.testing import FakeAgent

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
TAKES_IMAGES = {"loadSession": True, "promptCapabilities": {"image": True}}


class Desk:
    """A workspace with two agents, which counts how often each is started."""

    def __init__(self, folder, names=("Ada", "Bob"), capabilities=None, **arguments):
        self.agents = {name: FakeAgent(capabilities=capabilities) for name in names}
        self.started = []
        makers = {name: lambda name=name: self.start(name) for name in names}
        self.workspace = Workspace(folder, makers, **arguments)
        for agent in self.agents.values():
            agent.drive(self.workspace)

    def start(self, name):
        self.started.append(name)
        return self.agents[name]

    def settle(self):
        while self.workspace.pump():
            pass

    def pump_until(self, condition):
        deadline = time.monotonic() + 10
        while not condition():
            assert time.monotonic() < deadline
            self.workspace.pump()

    def ask(self, name, prompt):
        model = self.workspace.new(name)
        assert model.send(prompt)
        self.settle()
        return model

    def talk(self, name, prompt, answer="Done."):
        model = self.ask(name, prompt)
        self.agents[name].say(answer)
        self.agents[name].end_turn()
        return model

    def listed(self, field):
        return [getattr(each, field) for each in self.workspace.conversations]

    def search(self, text):
        found, ended = [], []
        self.workspace.search(text).subscribe(found.append, on_completed=lambda: ended.append(1))
        self.pump_until(lambda: ended)
        return found


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "chats"


@pytest.fixture
def sit(folder):
    errors = []
    with ExitStack() as stack:

        def sit(where=folder, **arguments):
            desk = Desk(where, on_subscriber_error=errors.append, **arguments)
            stack.enter_context(desk.workspace)
            return desk

        yield sit
    assert errors == []


@pytest.fixture
def desk(sit):
    return sit()


def texts(model):
    return [row.text for row in model.store.snapshot.transcript]


def contents(folder):
    return {each: (each.read_bytes(), each.stat().st_mtime) for each in folder.rglob("*.jsonl")}


def test_new_conversation_is_listed_and_starts_no_agent(desk, tmp_path):
    model = desk.workspace.new("Bob", cwd=tmp_path)
    (summary,) = desk.workspace.conversations
    assert (summary.agent, summary.cwd, summary.status) == ("Bob", str(tmp_path), "asleep")
    assert desk.workspace.open(summary.path) is model is desk.workspace.current
    assert desk.started == []


def test_list_shows_who_works_and_who_waits(desk):
    desk.ask("Ada", "Scan")
    desk.ask("Bob", "Build")
    desk.agents["Ada"].start_worker("scan")
    desk.agents["Bob"].ask_permission("Run make")
    assert desk.listed("title") == ["Build", "Scan"]
    assert desk.listed("status") == ["waiting", "working"]
    assert desk.listed("needs_attention") == [True, False]
    assert [each.outstanding for each in desk.listed("delegation_counts")] == [None, 1]


def test_chunk_does_not_rebuild_the_list(desk):
    desk.ask("Ada", "Go")
    desk.agents["Ada"].say("One")
    before = desk.workspace.conversations
    desk.agents["Ada"].say(" two")
    assert desk.workspace.conversations is before


def test_request_needs_attention_until_it_is_answered(desk):
    model = desk.ask("Ada", "Go")
    desk.agents["Ada"].ask_permission("Run make")
    model.acknowledge()
    assert desk.listed("needs_attention") == [True]
    model.store.answer_permission(model.store.snapshot.permissions[0].key, "allow")
    desk.agents["Ada"].ask_permission("Run it again")
    model.store.answer_permission(model.store.snapshot.permissions[0].key, "allow")
    assert desk.listed("needs_attention") == [False]


def test_conversations_share_a_process_whose_crash_spares_other_agents(desk):
    desk.talk("Ada", "One")
    desk.talk("Ada", "Two")
    desk.ask("Bob", "Three")
    desk.agents["Ada"].crash()
    assert desk.started == ["Ada", "Bob"]
    assert desk.listed("status") == ["working", "disconnected", "disconnected"]


def test_quiet_agent_ends_and_the_next_prompt_starts_it_again(sit):
    desk = sit(idle_seconds=0.05)
    model = desk.talk("Ada", "One")
    desk.pump_until(lambda: desk.listed("status") == ["asleep"])
    assert desk.agents["Ada"].is_closed
    model.send("Two")
    desk.settle()
    assert (desk.started, desk.listed("status")) == (["Ada", "Ada"], ["working"])


def test_agent_outlasts_a_worker_that_outlasts_its_turn(sit):
    desk = sit(idle_seconds=0.05)
    desk.ask("Ada", "Scan")
    desk.agents["Ada"].start_worker("scan")
    desk.agents["Ada"].end_turn()
    desk.talk("Bob", "Later")
    desk.pump_until(lambda: desk.agents["Bob"].is_closed)
    assert not desk.agents["Ada"].is_closed
    desk.agents["Ada"].finish_worker("scan")
    desk.pump_until(lambda: desk.agents["Ada"].is_closed)


@pytest.mark.parametrize("way", ["sleep", "close"])
def test_agent_ends_once_its_only_busy_conversation_has_gone(sit, way):
    desk = sit(idle_seconds=0.05)
    desk.talk("Ada", "Be quick")
    busy = desk.ask("Ada", "Go on for ever")
    desk.talk("Bob", "Later")
    desk.pump_until(lambda: desk.agents["Bob"].is_closed)
    getattr(busy.store, way)()
    desk.pump_until(lambda: desk.agents["Ada"].is_closed)


@pytest.mark.parametrize("way", ["sleep", "close"])
def test_sleeping_workspace_has_no_thread(desk, way):
    before = set(threading.enumerate())
    getattr(desk.talk("Ada", "Go").store, way)()
    desk.pump_until(lambda: set(threading.enumerate()) <= before)


def test_agent_that_would_forget_its_session_is_not_ended(sit, tmp_path):
    forgetful = sit(tmp_path / "other", idle_seconds=0.01, capabilities={})
    forgetful.talk("Ada", "Remember this")
    desk = sit(idle_seconds=0.05)
    desk.talk("Ada", "Later")
    desk.pump_until(lambda: desk.agents["Ada"].is_closed)
    forgetful.settle()
    assert forgetful.listed("status") == ["idle"]


def test_it_comes_back_as_it_was_left(sit):
    desk = sit(capabilities=TAKES_IMAGES)
    first = desk.talk("Ada", "One")
    desk.talk("Bob", "Two").acknowledge()
    desk.workspace.new("Ada").draft = "Never sent"
    desk.workspace.open(desk.workspace.path_of(first))
    first.attach_image(PNG)
    first.draft = "And this?"
    desk.workspace.close()

    desk = sit(capabilities=TAKES_IMAGES)
    assert desk.listed("title") == [None, "Two", "One"]
    assert desk.listed("needs_attention") == [False, False, True]
    model = desk.workspace.current
    assert (texts(model), model.draft) == (["One", "Done."], "And this?")
    assert model.state.attachments[0].detail[0].image == PNG
    assert desk.workspace.open(desk.listed("path")[0]).draft == "Never sent"
    assert desk.started == []


def test_looking_changes_no_journal(sit, desk, folder):
    desk.talk("Ada", "One")
    desk.talk("Bob", "Two")
    desk.workspace.close()
    before = contents(folder)
    with sit(names=["Ada"]).workspace as workspace:
        for each in workspace.conversations:
            workspace.open(each.path).acknowledge()
    assert contents(folder) == before
    assert sit().listed("needs_attention") == [False, False]


def test_typing_is_saved_with_no_further_act(desk, folder):
    desk.workspace.new().draft = "Half a thought"
    desk.pump_until(lambda: any("Half" in each.read_text() for each in folder.rglob("*.json")))


@pytest.mark.parametrize("seed", range(5))
def test_kill_loses_nothing_that_was_shown_but_typing(sit, folder, tmp_path, seed):
    """A copy of the folder is what a kill at that moment would leave."""
    chance, desk = random.Random(seed), sit(capabilities=TAKES_IMAGES)
    workspace, models = desk.workspace, [desk.ask("Ada", "First")]
    for step in range(15):
        model = workspace.open(workspace.path_of(chance.choice(models)))
        agent = desk.agents["Ada"]
        act = chance.choice(["new", "attach", "look", "talk", "talk", "ask"])
        if act == "new":
            models.append(workspace.new("Ada"))
        elif act == "attach":
            model.attach_image(PNG)
        elif act == "look":
            model.acknowledge()
        elif model.state.working_since is None:
            model.send(f"Prompt {step}")
        else:
            with agent.addressing(model.store.snapshot.session_id):
                agent.say(f"Answer {step}")
                agent.ask_permission("Run") if act == "ask" else agent.end_turn()
        desk.settle()

        with sit(shutil.copytree(folder, tmp_path / str(step))).workspace as after:
            assert as_shown(after) == as_shown(workspace)


def as_shown(workspace):
    current = workspace.path_of(workspace.current)
    shown = {}
    for each in workspace.conversations:
        model = workspace.open(each.path)
        said = [row.text for row in model.store.snapshot.transcript if hasattr(row, "role")]
        shown[each.path.name] = each.title, each.needs_attention, said, len(model.state.attachments)
    workspace.open(current)
    return current.name, shown


def test_delete_removes_all_that_was_kept(desk, folder):
    model = desk.ask("Ada", "Private")
    model.attach_selection("a.py", "Private")
    model.draft = "Private"
    desk.workspace.delete(desk.workspace.path_of(model))
    assert (desk.workspace.conversations, desk.workspace.current) == ((), None)
    desk.workspace.close()
    assert [each.name for each in folder.rglob("*") if each.is_file()] == ["open.json"]


def test_delete_refuses_a_file_elsewhere(desk, tmp_path):
    (other := tmp_path / "other.jsonl").write_text("Mine")
    with pytest.raises(UsageError, match="not a conversation"):
        desk.workspace.delete(other)
    assert other.exists()


def test_search_finds_text_that_came_in_pieces_and_opens_its_row(sit, desk):
    model = desk.talk("Ada", "Where is the needle?", "Hay.")
    model.send("Look again")
    desk.agents["Ada"].say("Here is the NEE")
    desk.agents["Ada"].say("DLE.")
    desk.workspace.close()
    desk = sit()
    desk.talk("Bob", "Nothing")
    found = desk.search("needle")
    assert [(each.row, each.excerpt) for each in found] == [
        (0, "Where is the needle?"),
        (3, "Here is the NEEDLE."),
    ]
    model = desk.workspace.open_match(found[1])
    assert model.state.matches == "2 of 2"
    assert ["Here is" in each.spans[0].text for each in model.paragraphs if each.found] == [True]


def test_search_reads_closed_conversations_and_workers(sit, desk):
    desk.ask("Ada", "Scan")
    desk.agents["Ada"].start_worker("scan")
    desk.agents["Ada"].say("A needle", worker="scan")
    desk.workspace.new()
    desk.workspace.close()
    desk = sit()
    (match,) = desk.search("needle")
    assert desk.workspace.open_match(match).state.subagent_id == "scan"


def test_closing_completes_a_search(desk):
    desk.talk("Ada", "Go")
    ended = []
    desk.workspace.search("go").subscribe(on_completed=lambda: ended.append(True))
    desk.workspace.close()
    assert ended


def test_long_list_comes_in_portions_newest_first(sit, desk, folder):
    path = desk.workspace.path_of(desk.talk("Ada", "Go"))
    desk.workspace.close()
    for number in range(30):
        os.utime(shutil.copy(path, folder / f"{number}.jsonl"), (number, number))
    with Workspace(folder, {}) as workspace:
        assert (len(workspace.conversations), workspace.is_listing) == (10, True)
        while workspace.pump():
            pass
        assert [each.path.stem for each in workspace.conversations[1:]] == [
            str(number) for number in reversed(range(30))
        ]


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b"[1]", b'{"draft": 1, "journal": "\\u0000"}'])
def test_damaged_files_hide_no_conversation(sit, desk, folder, damage):
    desk.talk("Bob", "Go").attach_selection("a.py", "x")
    desk.workspace.close()
    for each in [*folder.rglob("*.json"), folder / "broken.jsonl"]:
        each.write_bytes(damage)
    desk = sit()
    assert (desk.listed("title"), desk.listed("agent")) == (["Go"], ["Bob"])
    assert desk.workspace.open(desk.listed("path")[0]).send("Go on")


def test_second_workspace_reads_what_the_first_has_open(sit, desk, folder):
    desk.talk("Ada", "Go")
    before, second = contents(folder), sit().workspace
    assert texts(second.current) == ["Go", "Done."]
    assert not second.current.state.can_send
    assert "another store" in second.current.state.requests[-1].text
    with pytest.raises(RecordingError, match="another store"):
        second.delete(second.conversations[0].path)
    second.close()
    assert contents(folder) == before


def test_conversation_that_the_first_workspace_has_left_goes_on_in_the_second(sit, desk):
    first, second = desk.ask("Ada", "Go"), sit().workspace
    path, reader = desk.workspace.path_of(first), second.current
    assert second.open(path) is reader
    desk.agents["Ada"].say("Later")
    desk.workspace.close()
    assert second.open(path).state.can_send
    assert texts(second.current) == ["Go", "Later"]


def test_subscriber_may_delete_a_conversation_as_it_appears(desk):
    workspace = desk.workspace
    workspace.on_conversations_changed.subscribe(lambda now: now and workspace.delete(now[0].path))
    workspace.new()
    assert (workspace.conversations, workspace.current) == ((), None)


def test_conversation_whose_agent_is_gone_can_be_read(sit, desk):
    desk.talk("Bob", "Go")
    desk.workspace.close()
    model = sit(names=["Ada"]).workspace.current
    assert (texts(model), model.state.can_send) == (["Go", "Done."], False)
    assert [each.text for each in model.state.requests] == ["Bob is not installed."]


def test_journals_of_the_chat_command_open_with_their_agents(folder, tmp_path):
    agents = [InstalledAgent(id=name, name=name.title(), command=("agent",)) for name in "ab"]
    kept_in = folder / _digest([str(tmp_path), ["agent"]])
    kept_in.mkdir(parents=True)
    with FakeAgent().connect(cwd=tmp_path, journal=kept_in / "1-3b64db95cb55c763.jsonl"):
        pass
    with FakeAgent().connect(cwd=tmp_path, journal=kept_in / f"2-{_digest('b')}.jsonl") as store:
        store.prompt("Earlier")
    with Workspace(folder, agents) as workspace:
        (summary,) = workspace.conversations
        assert (summary.title, summary.agent) == ("Earlier", "B")
    with Workspace(folder, {}) as workspace:
        workspace.open(summary.path).attach_selection("a.py", "x")
        workspace.current.draft = "For when it is back"
    with Workspace(folder, agents) as workspace:
        assert workspace.current.state.can_send


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_files_are_private_and_hold_no_command(folder):
    agent = InstalledAgent(id="a", name="A", command=("agent", "--key=hunter2"))
    with Workspace(folder, [agent]) as workspace:
        workspace.new().attach_selection("a.py", "x")
    files = [folder, *folder.rglob("*")]
    assert {stat.S_IMODE(each.stat().st_mode) for each in files} == {0o600, 0o700}
    assert not any(b"hunter2" in each.read_bytes() for each in files if each.is_file())


def test_arguments_reach_connections_stores_and_models(sit):
    desk = sit(client_info={"name": "app"}, meta={"mine": 1}, context=lambda: "In a.py")
    desk.ask("Ada", "Go")
    sent = json.dumps(desk.agents["Ada"].sent)
    assert all(each in sent for each in ('"name": "app"', '"mine": 1', "In a.py"))


def test_wrong_arguments_are_named(desk, folder):
    with pytest.raises(UsageError, match="journal"):
        Workspace(folder, {}, journal="x")
    with pytest.raises(UsageError, match="idle_seconds"):
        Workspace(folder, {}, idle_seconds=None)
    with pytest.raises(UsageError, match="cannot be a tool"):
        Workspace(folder, {}, tools=[lambda untyped: None])
    with pytest.raises(UsageError, match="function"):
        Workspace(folder, {"Ada": FakeAgent()})
    with pytest.raises(UsageError, match="Ada"):
        desk.workspace.new("Eve")


def test_attaching_one_conversation_pumps_them_all(desk):
    class Alarm:
        def __init__(self, callback):
            self.callback, self.close = callback, lambda: None

        def ring(self, *_):
            due.append(self.callback)

        ring_in = ring

    due = []
    desk.workspace.new("Ada").store.connection.attach(Alarm)
    desk.workspace.new("Bob").send("Go")
    while due:
        due.pop()()
    assert desk.listed("status") == ["working", "asleep"]


def test_conversations_that_nobody_uses_are_closed_past_a_hundred(desk):
    working = desk.ask("Ada", "Go")
    watched, unused = desk.workspace.new(), desk.workspace.new()
    watched.on_state_changed.subscribe()
    unused.draft, path = "Kept", desk.workspace.path_of(unused)
    for _ in range(100):
        desk.workspace.new()
    assert [each.state.can_send for each in (working, watched, unused)] == [True, True, False]
    assert desk.workspace.open(path).draft == "Kept"


def test_tools_serve_a_conversation_and_do_not_hinder_a_reader(sit):
    def double(number: int) -> int:
        """Double it."""
        return 2 * number

    desk = sit(tools=[double])
    desk.ask("Ada", "Go")
    assert "42" in str(desk.agents["Ada"].call_tool("double", number=21))
    assert sit(tools=[double]).workspace.current.store.snapshot.transcript[0].text == "Go"


def test_conversations_with_one_session_id_both_open_and_are_never_mixed(sit):
    for prompt in ("One", "Two"):
        desk = sit()
        desk.talk("Ada", prompt)
        desk.workspace.close()
    desk = sit()
    new, old = map(desk.workspace.open, desk.listed("path"))
    assert new.store.snapshot.session_id == old.store.snapshot.session_id
    new.send("Go on")
    desk.settle()
    old.send("You too")
    desk.agents["Ada"].say("Going")
    assert (texts(new)[2:], texts(old)[2:]) == (["Go on", "Going"], [])
    assert "id to another" in str(old.store.ready.exception())
    old.store.new_session()
    desk.agents["Ada"].say("Me too")
    assert (texts(new)[-1], texts(old)[-1]) == ("Going", "Me too")
    assert len(old.store.snapshot.held_prompts) == 1


def test_journal_records_no_crash_when_new_or_after_a_clean_close(tmp_path):
    for run in range(2):
        desk = Desk(tmp_path)
        with desk.workspace as workspace:
            model = workspace.current or workspace.new("Ada")
            path = workspace.path_of(model)
            assert model.send("Hello")
            desk.settle()
            desk.agents["Ada"].end_turn()
        assert path.read_text().count('"session/prompt"') == run + 1
        assert '"lost"' not in path.read_text()


def test_card_says_why_a_turn_failed_when_the_app_was_killed(tmp_path):
    desk = Desk(tmp_path / "live")
    with desk.workspace:
        desk.ask("Ada", "Hello")
        shutil.copytree(tmp_path / "live", tmp_path / "killed")
    with Desk(tmp_path / "killed").workspace as workspace:
        (card,) = workspace.current.state.requests
    assert card.title == "The turn failed"
    assert card.text == "The app stopped without closing the session."


@pytest.mark.parametrize("name", ["context", "mentions", "draw_tool", "translate"])
def test_models_argument_that_is_no_function_is_refused_at_once(tmp_path, name):
    with pytest.raises(UsageError, match=f"{name} is a function, not 3"):
        Desk(tmp_path, **{name: 3})
