from hypothesis import given, settings
from hypothesis import strategies as st

from silo_state.chat import ChatModel
from tests.chat.transcript.test_pacing import PacedView, apply
from tests.chat.user import lines
from tests.properties.traffic import SEEDED, Talk, conversations


def open_every_row(model):
    for paragraph in model.paragraphs:
        if paragraph.marker == "▸":
            paragraph.spans[0].action.run()


@settings(SEEDED, max_examples=60)
@given(conversations, st.sampled_from([None, None, "w1"]), st.randoms(use_true_random=True))
def test_view_that_comes_late_shows_what_one_that_watched_does(conversation, worker, random):
    version, steps = conversation
    talk = Talk(version)
    watching, paced_model, unpaced = ChatModel(talk.store), ChatModel(talk.store), []
    watching.on_paragraphs_changed.subscribe(lambda splices: apply(unpaced, splices))
    paced = PacedView(paced_model)
    searching = ChatModel(talk.store)  # Apart, since a search opens what it finds.
    for snapshot in talk.snapshots(steps):
        shown = worker if snapshot.transcript_of("w1") else None
        watching.show_worker(shown)
        open_every_row(watching)
        searching.show_worker(shown)
        matches = searching.find("n")
        if random.random() < 0.3:
            late = ChatModel(talk.store)
            assert paced.catch_up() == late.paragraphs
            late.show_worker(shown)
            open_every_row(late)
            assert tuple(unpaced) == watching.paragraphs == late.paragraphs
            assert late.find("n") == matches
            late.dispose()


def test_reopened_chat_shows_how_every_turn_ended(agent, model):
    for number in range(40):
        model.send(f"Question {number}")
        agent.say("Answer")
        agent.fail_turn(f"Overloaded {number}")
    late = ChatModel(model.store)
    late.paragraphs[0].spans[0].action.run()
    assert "Overloaded 0" in lines(late)
    assert lines(late) == lines(model)


def test_late_view_reads_old_turns_only_as_it_shows_them(agent, silo_store, monkeypatch):
    for number in range(300):
        silo_store.prompt(f"Problem {number}")
        agent.say("Done.")
        agent.end_turn()
    turns, read = silo_store.snapshot.turns, set()
    get = type(turns).__getitem__

    def noting(series, index):
        if series is turns:
            read.add(index)
        return get(series, index)

    monkeypatch.setattr(type(turns), "__getitem__", noting)
    monkeypatch.setattr(type(turns), "__iter__", lambda it: (it[n] for n in range(len(it))))
    model = ChatModel(silo_store)
    assert [each.text for each in model.paragraphs].count("Copy as Markdown") == 30
    assert min(read) > 200
    while (offer := model.paragraphs[0]).text.startswith("Show earlier"):
        offer.spans[0].action.run()
    assert [each.text for each in model.paragraphs].count("Copy as Markdown") == 300
