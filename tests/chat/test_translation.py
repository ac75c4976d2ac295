import ast
import json
import re
from pathlib import Path

import pytest

import silo_state
from silo_state import SessionStore, demo_agent
from silo_state.chat import ChatModel
from tests.support.brackets import bracketed, talk_in_greek, untranslated
from tests.support.reference import folder
from tests.transports.waiting import PATIENCE, pump_until

RECORDINGS = folder("SILO_STATE_RECORDINGS")


def open_rows(model):
    """Each is opened from the bottom up, so that those above stay where they are."""
    for row in reversed([each for each in model.paragraphs if each.marker == "▸"]):
        row.spans[0].action.run()


def shown(model):
    state, changes = model.state, []
    model.paced_changes(lambda run: run()).subscribe(changes.extend).dispose()
    cards = [*state.plan, *state.workers, *state.requests, *state.queued, *state.attachments]
    paragraphs = [*model.paragraphs, *(each for card in cards for each in card.detail)]
    paragraphs += [each for splice in changes for each in splice.paragraphs]
    actions = [span.action for each in paragraphs for span in each.spans if span.action]
    actions += [each for card in cards for each in card.actions]
    return [
        *(state.status.text, state.badge, state.usage, state.placeholder),
        *(state.changes, state.matches),
        *(each.text for each in paragraphs),
        *(text for each in cards for text in (each.title, each.status.text, each.text)),
        *(text for each in actions for text in (each.label, each.hint)),
    ]


def marked_phrases():
    """As the manual's xgettext command finds them."""
    package = Path(silo_state.__file__).parent
    for name in ("chat", "qt", "tk", "_state/views"):
        for path in (package / name).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                match node:
                    case ast.Call(
                        ast.Name("say" | "phrase") | ast.Attribute(attr="say" | "_say"),
                        [ast.Constant(text)],
                    ):
                        yield text
                    case ast.Call(
                        ast.Name("plurals") | ast.Attribute(attr="counted"),
                        [ast.Constant(singular), ast.Constant(plural), *_],
                    ):
                        yield from (singular, plural)


@pytest.fixture(scope="module")
def catalogue():
    return {each: bracketed(each) for each in marked_phrases()}


def assert_only_the_brackets_differ(store, catalogue, errors):
    english, other = ChatModel(store), ChatModel(store, translate=catalogue.__getitem__)
    open_rows(english)
    open_rows(other)
    assert [re.sub("[⟦⟧]", "", each) for each in shown(other)] == shown(english)
    assert errors == []
    return shown(other)


def test_no_english_is_left_and_no_agents_text_is_asked_for(agent, catalogue):
    errors = []
    with agent.connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store, translate=catalogue.__getitem__)
        talk_in_greek(agent, model)
        open_rows(model)
        model.find("τρία")
        assert untranslated(shown(model)) == set()
        assert {"τρία {0} {δ}", "@@ ⟦17 unchanged lines⟧", "⟦1 of 1⟧"} <= set(shown(model))
        assert_only_the_brackets_differ(store, catalogue, errors)


@pytest.mark.parametrize("path", sorted(RECORDINGS.rglob("coding-*.jsonl")) if RECORDINGS else [])
def test_recorded_turn_shows_only_translated_words_and_its_own(path, catalogue):
    errors, traffic = [], path.read_text("utf-8")
    with SessionStore(on_subscriber_error=errors.append) as store:
        for entry in map(json.loads, traffic.splitlines()):
            if "message" in entry:
                store.feed(entry["from"], entry["message"])
        assert store.snapshot.transcript
        traffic += repr(store.snapshot.transcript)  # Version 2 sends a terminal's text in base64.
        texts = assert_only_the_brackets_differ(store, catalogue, errors)
    assert {word for word in untranslated(texts) if word not in traffic} == set()


def test_demo_reads_the_same_in_two_languages_at_once(catalogue):
    errors = []
    with SessionStore(demo_agent.transport(fast=True), on_subscriber_error=errors.append) as store:
        turn = store.prompt("Go")
        (request,) = pump_until(store, lambda snapshot: snapshot.permissions)
        asking = assert_only_the_brackets_differ(store, catalogue, errors)
        assert "⟦The agent asks for permission⟧" in asking
        store.answer_permission(request.key, "allow")
        turn.result(PATIENCE)
        assert "⟦Copy as Markdown⟧" in assert_only_the_brackets_differ(store, catalogue, errors)


@pytest.mark.parametrize(
    "wrong",
    [None, "", "none", "{share}", "{percent", "{percent.real}", "{percent:d}", "{}", OSError],
)
def test_faulty_translation_is_reported_once_and_stays_english(agent, wrong):
    def translate(phrase):
        if "context" not in phrase:
            return bracketed(phrase)
        if wrong is OSError:
            raise OSError
        return wrong

    errors = []
    with agent.connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store, translate=translate)
        agent.report_usage(1, 10)
        agent.report_usage(5, 10)
        assert (model.state.usage, model.state.status.text) == ("50% of context", "⟦Ready⟧")
    assert len(errors) == 1


def test_agents_own_state_is_shown_as_it_came(agent, silo_store):
    model = ChatModel(silo_store, translate=bracketed)
    model.send("Go")
    agent.run_tool("ls")
    agent.run_tool("ls", status="{odd}")
    agent.end_turn()
    assert [each.text for each in model.paragraphs[1:]] == ["✓ ⟦Run⟧ ls", "○ ⟦Run⟧ ls  {odd}"]


def test_count_takes_the_form_that_the_language_has_for_it(silo_store):
    def russian(singular, plural, count):
        form = "строка" if count % 10 == 1 else "строки" if count % 10 < 5 else "строк"
        return "{count} " + form

    model = ChatModel(silo_store, translate_plural=russian)
    said = [model.out_of_view("lines", above, 0) for above in (1, 2, 5, 21)]
    assert said == ["1 строка", "2 строки", "5 строк", "21 строка"]


def test_faulty_plural_is_reported_once_and_stays_english(agent):
    errors = []
    with agent.connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store, translate_plural=lambda *_: "{number}")
        said = [model.out_of_view("lines", above, 0) for above in (2, 3)]
    assert (said, len(errors)) == (["2 more lines above", "3 more lines above"], 1)
