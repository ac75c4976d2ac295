import pytest

from silo_state import Diff
from tests.chat.user import click, lines


def marked(model):
    """The one paragraph with a match, and the match in brackets."""
    (paragraph,) = (each for each in model.paragraphs if each.found)
    spans = [span for row in paragraph.cells for cell in row for span in cell] or paragraph.spans
    return "".join(f"[{each.text}]" if "found" in each.styles else each.text for each in spans)


def test_steps_through_every_kind_of_row_and_round_again(agent, model):
    model.send("Fig one")
    agent.think("fig two")
    agent.run_tool("cat fig", output="no\nFIG three")
    agent.run_tool("Edit", kind="edit", diff=Diff(path="/a", old_text="x\n", new_text="fig\n"))
    agent.say("A fig, a **fig**.\n\n| a | b |\n|---|---|\n| c | fig |\n")
    agent.end_turn()
    shown = []
    for _ in range(9):
        assert model.find("fIg") == 8
        shown.append(marked(model))
    assert shown == [
        *("[Fig] one", "[fig] two", "✓ Run cat [fig]", "[FIG] three", "+[fig]"),
        *("A [fig], a fig.", "A fig, a [fig].", "abc[fig]", "[Fig] one"),
    ]
    model.find("fig", backwards=True)
    assert model.state.matches == "8 of 8"


def test_no_match_and_no_text_take_the_mark_away(agent, model):
    agent.say("A fig")
    before = model.paragraphs
    for text, words in (("plum", "No matches"), ("", "")):
        model.find("fig")
        assert (model.find(text), model.state.matches, model.paragraphs) == (0, words, before)


@pytest.mark.parametrize(
    ("said", "sought", "shown"),
    [
        ("Große Straße x", "STRASSE", "Große [Straße] x"),
        ("Call `f(*a)` now", "l f(*a) n", "Cal[l ][f(*a)][ n]ow"),
        ("[a fig](https://example.com/fig)", "fig", "a [fig]"),
    ],
)
def test_text_is_found_as_it_reads(agent, model, said, sought, shown):
    agent.say(said)
    assert (model.find(sought), marked(model)) == (1, shown)


def test_long_output_is_turned_to_the_page_with_the_match(agent, model):
    agent.run_tool("seq", output="\n".join(f"line {n}" for n in range(1000)))
    for expected in ("[line 55]", *(f"[line 55]{n}" for n in range(10))):
        assert model.find("line 55") == 11
        assert marked(model) == expected
    assert len(model.paragraphs) < 110


def test_early_match_is_shown_without_the_rows_between(agent, model):
    for number in range(400):
        agent.run_tool(f"step {number};")
    model = type(model)(model.store)
    for number in (3, 200, 300, 399, 100):
        assert model.find(f"step {number};") == 1
        assert marked(model) == f"✓ Run [step {number};]"
        assert len(model.paragraphs) < 140
    agent.say("More")
    while any("Show earlier" in each for each in lines(model)):
        click(model, "Show earlier")
    steps = [each for each in lines(model) if "step" in each]
    assert steps == [f"✓ Run step {number};" for number in range(400)]


def test_mark_stays_while_its_message_streams(agent, model):
    model.send("Go")
    agent.say("A fig")
    model.find("fig")
    agent.say(" and a fig")
    assert marked(model) == "A [fig] and a fig"
    assert model.find("fig") == 2
    assert marked(model) == "A fig and a [fig]"


def test_paced_find_takes_turns_and_gives_way_to_the_next(agent, model):
    for number in range(200):
        agent.run_tool(f"step {number};")
    turns = []
    model.paced_find("step", turns.append)
    model.paced_find("step 7;", turns.append)
    assert model.state.matches == ""
    while turns:
        turns.pop()()
    assert model.state.matches == "1 of 1"


def test_worker_is_found_by_the_state_that_it_has_now(agent, model):
    agent.start_worker("scan")
    assert model.find("running") == 1
    agent.finish_worker("scan", "failed")
    assert (model.find("failed"), model.find("running")) == (1, 0)
