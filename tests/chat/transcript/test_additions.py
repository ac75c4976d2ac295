import pytest

from silo_state import Message
from silo_state.chat import Action, ChatModel, Paragraph, Span
from tests.chat.transcript.test_pacing import apply
from tests.chat.user import click, lines


def fail(*_):
    raise ValueError("The app's fault")


@pytest.fixture
def errors():
    return []


@pytest.fixture
def store(agent, errors):
    with agent.connect(on_subscriber_error=errors.append) as store:
        yield store


def test_app_draws_the_calls_that_it_knows(agent, store):
    def draw_tool(call):
        return [Paragraph(spans=(Span(call.status),))] if call.title == "ours" else None

    model = ChatModel(store, draw_tool=draw_tool)
    call = agent.run_tool("ours", status="in_progress")
    agent.run_tool("ls")
    agent.finish_tool(call)
    assert lines(model) == ["completed", "✓ Run ls"]


def test_approval_is_not_the_apps_to_draw(agent, store):
    plain, model = ChatModel(store), ChatModel(store, draw_tool=lambda call: [])
    model.send("Go")
    agent.ask_permission("Clean up", raw_input={"command": "rm -r build"})
    assert model.state.requests == plain.state.requests
    assert "rm -r build" in model.state.requests[0].detail[0].text


@pytest.mark.parametrize("name", ["draw_tool", "row_actions"])
@pytest.mark.parametrize(
    "hook",
    [
        fail,
        lambda _: "text",
        lambda _: 7,
        lambda _: map(fail, [1]),
        lambda _: [Paragraph(spans=("text",))],
        lambda _: [Paragraph(spans=(Span(7),))],
        lambda _: [Action(None)],
    ],
)
def test_faulty_hook_is_reported_and_the_row_drawn_without_it(agent, store, errors, name, hook):
    model = ChatModel(store, **{name: hook})
    agent.run_tool("ls")
    assert lines(model) == ["✓ Run ls"]
    assert len(errors) == 1


def test_action_that_raises_is_reported(agent, store, errors):
    model = ChatModel(store, row_actions=lambda row: [Action("Pin", fail)])
    agent.run_tool("ls")
    assert lines(model) == ["✓ Run ls   Pin"]
    click(model, "Pin")
    assert [str(each) for each in errors] == ["The app's fault"]


def test_on_location_that_raises_is_reported(agent, store, errors):
    model = ChatModel(store, on_location=fail)
    agent.say("See [the code](/a.py).")
    click(model, "the code")
    assert [str(each) for each in errors] == ["The app's fault"]


@pytest.mark.parametrize("stream", ["say", "think"])
def test_action_has_the_row_as_it_is_now(agent, store, stream):
    kept = []

    def row_actions(row):
        if isinstance(row, Message) and row.role != "user":
            return [Action("Keep", lambda: kept.append(row.text))]
        return []

    model = ChatModel(store, row_actions=row_actions)
    model.send("Go")
    for chunk in ("One.", " Two."):
        getattr(agent, stream)(chunk)
        click(model, "Keep")
    agent.end_turn()
    assert kept == ["One.", "One. Two."]
    assert "".join(lines(model)).count("Keep") == 1


def test_call_is_drawn_again_when_only_its_meta_changes(agent, silo_store):
    def draw_tool(call):
        return [Paragraph("row", (Span(f"{call.meta.get('percent', 0)}%"),))]

    model = ChatModel(silo_store, draw_tool=draw_tool)
    call_id = agent.run_tool("Download", status="in_progress")
    assert model.paragraphs[0].text == "0%"
    agent.update("tool_call_update", toolCallId=call_id, _meta={"percent": 80})
    assert model.paragraphs[0].text == "80%"


def test_callback_may_use_the_model_in_the_midst_of_drawing(agent):
    errors, views = [], []

    def add_view():
        views.append(view := [])
        model.on_paragraphs_changed.subscribe(lambda splices: apply(view, splices))

    uses = [lambda: model.paragraphs, lambda: model.find("ls"), add_view]
    with agent.connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store, row_actions=lambda row: uses and uses.pop()() and None)
        add_view()
        for _ in range(3):
            agent.run_tool("ls")
        assert views == [list(model.paragraphs)] * 2
    assert not errors
    assert not uses
