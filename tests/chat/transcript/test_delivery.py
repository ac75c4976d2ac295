import pytest

from silo_state.chat import ChatModel


class View:
    def __init__(self, model, then=lambda splices: None):
        self.lines, self.then = [], then
        model.on_paragraphs_changed.subscribe(self.draw)

    def draw(self, splices):
        for each in splices:
            self.lines[each.start : each.start + each.removed] = [p.text for p in each.paragraphs]
        self.then(splices)


def open_rows(splices):
    for splice in splices:
        for paragraph in splice.paragraphs:
            if paragraph.marker == "▸":
                paragraph.spans[0].action.run()


def lines_of(model):
    return [each.text for each in model.paragraphs]


def test_view_that_opens_rows_as_it_draws_leaves_every_view_right(agent, model):
    first, second = View(model, open_rows), View(model)
    agent.run_tool("ls", output="a.py")
    assert "a.py" in first.lines
    assert first.lines == second.lines == lines_of(model)
    assert View(ChatModel(model.store), open_rows).lines == first.lines


def test_view_that_comes_while_a_change_waits_does_not_get_it_twice(agent, model):
    late = []

    def open_and_add_a_view(splices):
        open_rows(splices)
        late.append(View(model))

    View(model, open_and_add_a_view)
    agent.run_tool("ls", output="a.py")
    assert len(late) > 2
    assert all(view.lines == lines_of(model) for view in late)


def test_states_reach_every_view_in_order_when_one_view_acts(model):
    titles = []
    model.on_state_changed.subscribe(lambda state: state.back and state.back.run())
    model.on_state_changed.subscribe(lambda state: titles.append(state.title))
    model.show_worker("reviewer")
    assert titles[0] == titles[2] == model.state.title != titles[1]


def test_view_that_raises_is_reported_and_harms_no_other(agent):
    errors = []
    with agent.connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store)
        faulty, healthy = View(model, lambda splices: 1 / 0), View(model)
        agent.say("One", message_id="1")
        agent.say("Two", message_id="2")
    assert faulty.lines == healthy.lines == ["One", "Two"]
    assert [type(each) for each in errors] == [ZeroDivisionError] * 3


@pytest.mark.parametrize("end", [lambda model: model.store.close(), ChatModel.dispose])
def test_observables_complete_at_the_end_and_then_give_only_the_last_value(model, end):
    heard = []
    model.on_paragraphs_changed.subscribe(on_completed=lambda: heard.append("paragraphs"))
    model.on_state_changed.subscribe(heard.append, on_completed=lambda: heard.append("state"))
    end(model)
    model.on_state_changed.subscribe(heard.append, on_completed=lambda: heard.append("late"))
    assert heard[-5:] == [model.state, "paragraphs", "state", model.state, "late"]


def test_selected_value_that_cannot_be_compared_counts_as_different(agent, silo_store):
    class Array:
        def __eq__(self, other):
            raise ValueError("Ambiguous.")

    values = []
    silo_store.select(lambda snapshot: Array()).subscribe(values.append)
    agent.update("session_info_update", title="New")
    assert len(values) == 2
