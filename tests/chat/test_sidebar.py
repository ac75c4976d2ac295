"""What a workspace's sidebar decides, with no window."""

import os
import time

import pytest

from silo_state.chat import Sidebar
from tests.support.brackets import bracketed, untranslated
from tests.support.desk import Desk


class View(Desk):
    def __init__(self, folder, **arguments):
        super().__init__(folder, **arguments)
        self.due, self.scrolled_to = [], []
        self.sidebar = Sidebar(self.workspace, self.due.append, self.scrolled_to.append)

    def rows(self):
        self.settle()
        while self.due:
            self.due.pop()()
        return [self.sidebar.row(index) for index in range(self.sidebar.count)]

    def titles(self):
        return [each.title for each in self.rows()]

    def answer(self, label):
        next(each for each in self.sidebar.card.actions if each.label == label).run()


@pytest.fixture
def view(tmp_path, strict_subscribers):
    view = View(tmp_path / "kept")
    with view.workspace:
        yield view


def test_empty_workspace_says_so_and_offers_each_agent(view):
    assert (view.rows(), view.sidebar.note) == ([], "No conversations yet")
    ann, bob = view.sidebar.welcome.actions
    bob.run()
    (row,) = view.rows()
    assert (ann.label, row.title, row.detail, row.is_open) == (
        "Ann",
        "New conversation",
        "Bob",
        True,
    )
    assert view.workspace.current.store.snapshot.status == "idle"


def test_row_tells_who_is_working_waiting_or_unread(view):
    view.begin("Fix it")
    view.agents["Ann"].start_worker("tests")
    assert view.rows()[0].status.text == "Working… · 1 running"
    view.begin("Ship it", "Bob")
    view.agents["Bob"].ask_permission("Push")
    assert view.rows()[0].status.text == "Waiting for you"
    view.agents["Ann"].finish_worker("tests")
    view.agents["Ann"].end_turn()
    row = view.rows()[0]
    assert (row.title, row.status.text, row.needs_attention) == ("Fix it", "Unread", True)


@pytest.mark.parametrize(
    ("seconds", "age"), [(-90, "now"), (300, "5 min"), (7300, "2 h"), (3e5, "3 d")]
)
def test_age_is_in_its_largest_unit(view, tmp_path, seconds, age):
    path = view.workspace.path_of(view.talk("Old"))
    view.workspace.close()
    os.utime(path, (0, time.time() - seconds))
    later = View(tmp_path / "kept")
    with later.workspace:
        assert later.rows()[0].age == age


def test_cursor_stays_on_its_conversation_when_the_order_changes(view):
    first = view.begin("One", "Bob")
    view.talk("Two")
    view.rows()
    view.sidebar.move(1)
    view.agents["Bob"].end_turn()
    assert [(each.title, each.has_cursor) for each in view.rows()] == [
        ("One", True),
        ("Two", False),
    ]
    assert view.sidebar.open()
    assert view.workspace.current is first


def test_match_opens_at_its_row_and_an_empty_search_brings_the_list_back(view):
    first = view.talk("One", "After a long and winding search, the needle turned up.")
    view.talk("Two", agent="Bob")
    view.sidebar.search("NEEDLE")
    (row,) = view.rows()
    assert (row.detail, view.sidebar.note) == ("…search, the needle turned up.", "1 match")
    view.sidebar.open()
    view.settle()
    assert view.workspace.current is first
    assert any(each.found for each in first.paragraphs)
    view.sidebar.search("")
    assert view.titles() == ["Two", "One"]


def test_delete_asks_first_and_means_the_conversation_that_it_named(view):
    view.begin("One")
    view.sidebar.ask_to_delete()
    assert "will be stopped" in view.sidebar.card.text
    view.answer("Cancel")
    assert (view.titles(), view.sidebar.card) == (["One"], None)
    view.sidebar.ask_to_delete()
    view.talk("Two", agent="Bob")
    view.answer("Delete")
    assert view.titles() == ["Two"]


def test_folder_that_cannot_be_written_is_a_card(view, tmp_path):
    (tmp_path / "kept").touch()
    view.sidebar.ways_to_begin()[0].run()
    assert view.sidebar.card.title == "No conversation was started"


def test_new_offers_the_open_conversations_folder_until_that_is_gone(view, tmp_path):
    (other := tmp_path / "other").mkdir()
    view.talk("Here")
    view.talk("There", agent="Bob", cwd=other)
    assert [each.label for each in view.sidebar.ways_to_begin()] == ["Ann", "Bob", "Bob in other"]
    view.sidebar.ways_to_begin()[-1].run()
    assert view.workspace.current.store.cwd == str(other)
    other.rmdir()
    assert len(view.sidebar.ways_to_begin()) == 2


def test_export_suggests_a_plain_name_and_writes_markdown_or_says_why_not(view, tmp_path):
    view.sidebar.export(str)
    assert view.sidebar.card.text == "There is nothing to export yet."
    view.talk("../Fix it", "Fixed.", cwd=tmp_path)
    view.sidebar.export(str)
    assert "Fixed." in (tmp_path / "Fix-it.md").read_text()
    view.sidebar.export(lambda _: str(tmp_path))
    assert view.sidebar.card.title == "The conversation was not exported"


def test_all_of_its_words_are_translated(tmp_path):
    view = View(tmp_path, names=["δ"], translate=bracketed)
    with view.workspace:
        view.begin("ένα", "δ")
        (row,) = view.rows()
        view.sidebar.ask_to_delete()
        view.sidebar.search("ω")
        view.rows()
        cards = view.sidebar.card, view.sidebar.welcome
        words = [row.age, row.status.text, view.sidebar.note]
        words += [each for card in cards for each in (card.title, card.text, card.actions[0].label)]
        assert untranslated(words) == set()
