from types import SimpleNamespace

import pytest

from silo_state import QuestionField
from silo_state.chat import ChatModel
from tests.support.views import select
from tests.tk.test_loop import commands
from tests.toolkits.fixtures import MODE

tkinter = pytest.importorskip("tkinter")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("silo_state.chat._look.monotonic", lambda: clock.now)
    return clock


PARTS = ["TranscriptView", "OptionBar", "PlanList", "WorkerList", "RequestArea", "PromptBox"]


def pick(window, control, position):
    window.press(control)
    [choices] = window.shown(tkinter.Listbox)
    window.focus(choices)
    window.keys(*["Down"] * position, "Return")


def test_enter_sends_and_shift_enter_breaks_the_line(window, fake_agent, silo_store):
    window.focus(window.box)
    window.keys("a", "Shift-Return", "b")
    assert window.box["height"] == 2
    window.keys("Return")
    window.wait_until(lambda: silo_store.snapshot.transcript)
    assert silo_store.snapshot.transcript[0].text == "a\nb"
    assert window.box.get("1.0", "end-1c") == ""
    window.press("Stop")
    window.wait_until(lambda: fake_agent.sent_params("session/cancel"))


def test_queued_prompt_and_attachment_can_be_taken_back(window, tmp_path):
    window.focus(window.box)
    window.keys("a", "Return", "b", "Return")
    window.click("Withdraw")
    window.wait_until(lambda: "queued" not in window.read())
    (tmp_path / "notes.txt").touch()
    window.view.model.attach_file(tmp_path / "notes.txt")
    window.press("notes.txt")
    assert "notes.txt" not in window.read()


def test_slash_command_is_completed_from_the_keyboard(window, fake_agent):
    offered = [{"name": name, "description": "[exit] {"} for name in ("review", "reset")]
    fake_agent.update("available_commands_update", availableCommands=offered)
    window.focus(window.box)
    window.keys("slash", "r")
    [offers] = window.shown(tkinter.Listbox)
    assert offers.winfo_rooty() + offers.winfo_height() <= window.box.winfo_rooty()
    window.keys("Down", "Return")
    assert window.box.get("1.0", "end-1c") == "/reset "
    assert not window.shown(tkinter.Listbox)


def test_typing_does_not_answer_a_permission_but_a_click_does(window, fake_agent, silo_store):
    window.focus(window.box)
    window.keys("a")
    asked = fake_agent.ask_permission("Run the tests")
    window.sees("Run the tests")
    window.keys("space", "y", "Return", "Return", "space")
    assert silo_store.snapshot.permissions
    assert window.top.focus_get() is window.box
    window.answer("Allow")
    assert fake_agent.answer_to(asked)["outcome"]["optionId"] == "allow"
    window.wait_until(lambda: "asks for permission" not in window.read())


def test_double_click_answers_one_permission_and_not_the_next(window, fake_agent, clock):
    first, second = fake_agent.ask_permission("One"), fake_agent.ask_permission("Two")
    window.sees("Two")
    clock.now += 1
    window.press("Allow")
    window.press("Allow")
    assert fake_agent.answer_to(second) and not fake_agent.answer_to(first)
    clock.now += 1
    window.press("Allow")
    assert fake_agent.answer_to(first)


def test_permission_ignores_a_press_as_it_appears_however_long_it_is_held(
    window, fake_agent, clock
):
    asked = fake_agent.ask_permission("One")
    allow = window.label("Allow")
    allow.event_generate("<Button-1>", x=3, y=3)
    clock.now += 1
    allow.event_generate("<ButtonRelease-1>", x=3, y=3)
    assert fake_agent.answer_to(asked) is None


def test_long_request_shows_its_beginning_and_its_buttons(window, fake_agent):
    fake_agent.ask_permission("\n".join(f"Step {number}" for number in range(80)))
    allow = window.label("Allow")
    detail = window.shown(tkinter.Text)[-2]
    assert detail.get("@0,0", "@0,0 lineend") == "Step 0"
    assert allow.winfo_rooty() + allow.winfo_height() < window.box.winfo_rooty()


def test_permission_is_reached_and_answered_from_the_keyboard(window, fake_agent):
    asked = fake_agent.ask_permission("Run the tests")
    window.sees("Run the tests")
    window.focus(window.box)
    window.keys("Shift-Tab", "space")
    assert fake_agent.answer_to(asked)["outcome"]["optionId"].startswith("reject")


def test_form_keeps_what_is_typed_and_gives_each_field_its_type(window, fake_agent):
    fields = {
        "age": {"type": "integer"},
        "sure": {"type": "boolean"},
        "size": {"type": "string", "enum": ["small", "large"]},
        "with": {"type": "array", "items": {"type": "string", "enum": ["milk", "sugar"]}},
    }
    asked = fake_agent.ask_question("Tell me", fields)
    window.sees("Tell me")
    window.focus(window.shown(tkinter.Entry)[0])
    window.keys("4", "2")
    fake_agent.ask_permission("Meanwhile")
    for words in ("sure", "small", "large", "milk", "sugar"):
        window.press(words)
    window.answer("Submit")
    answers = {"age": 42, "sure": True, "size": "large", "with": ["milk", "sugar"]}
    assert fake_agent.answer_to(asked)["content"] == answers


def test_secret_is_masked(tk_user):
    from silo_state.tk._requests import _Form
    from tests.toolkits.tk_user import find

    form = _Form(tk_user.window(), (QuestionField(name="key", secret=True),))
    assert [each["show"] for each in find(form, tkinter.Entry)] == ["•"]


def test_option_is_picked_from_its_menu(window, fake_agent):
    fake_agent.offer_options(MODE)
    pick(window, "Mode: Ask", 1)
    window.sees("Mode: Plan")


def test_refused_option_is_explained(window, fake_agent):
    fake_agent.offer_options(MODE)
    fake_agent.refuse(message="Not on this plan")
    pick(window, "Mode: Ask", 1)
    window.sees("Not on this plan")
    assert "Mode: Plan" not in window.read()


def test_worker_is_counted_opened_and_left(window, fake_agent):
    fake_agent.say("Starting a worker.")
    fake_agent.start_worker("scan")
    window.sees("1 running")
    window.click("Transcript")
    assert "Starting a worker." not in window.read()
    window.press("Back")
    fake_agent.finish_worker("scan")
    window.sees("Starting a worker.")
    window.press("1 completed")
    assert "Transcript" not in window.read()


def test_lost_agent_is_explained_and_reconnected(window, fake_agent, silo_store):
    fake_agent.crash("Out of memory")
    window.sees("Out of memory")
    window.answer("Reconnect")
    window.sees("Ready")
    assert "Out of memory" not in window.read()


def test_colours_follow_the_theme_and_leave_it_alone(window):
    from tkinter import ttk

    style = ttk.Style(window.top)
    before = style.theme_use()
    assert window.transcript["background"] == "#ffffff"
    style.theme_create("night", settings={".": {"configure": {"background": "#101418"}}})
    style.theme_use("night")
    try:
        window.wait_until(lambda: window.transcript["background"] == "#101418")
        assert window.box["foreground"] == "#e6e6e6"
    finally:
        style.theme_use(before)


@pytest.mark.parametrize(
    ("part", "words"),
    list(zip(PARTS, ["Hello", "Mode: Ask", "Plan", "scan", "Run the tests", "Send"], strict=True)),
)
def test_part_works_alone(open_window, fake_agent, silo_store, part, words):
    window = open_window(silo_store, part)
    fake_agent.say("Hello")
    fake_agent.offer_options(MODE)
    fake_agent.plan("Look")
    fake_agent.start_worker("scan")
    fake_agent.ask_permission("Run the tests")
    window.sees(words)


@pytest.mark.parametrize("part", ["ChatPanel", *PARTS])
def test_destroyed_view_leaves_nothing_but_an_open_store(
    open_window, tk_user, fake_agent, silo_store, part
):
    before = commands(tk_user)
    window = open_window(silo_store, part)
    fake_agent.ask_permission("Run the tests")
    window.top.destroy()
    fake_agent.say("Still here")
    assert silo_store.snapshot.transcript[-1].text == "Still here"
    assert "Still here" not in [each.text for each in window.view.model.paragraphs]
    assert commands(tk_user) <= before


def test_model_that_was_given_outlives_the_part(open_window, fake_agent, silo_store):
    model = ChatModel(silo_store)
    open_window(model, "TranscriptView").top.destroy()
    fake_agent.say("Still here")
    assert model.paragraphs[-1].text == "Still here"


def test_transcript_alone_has_a_way_back_from_a_worker(open_window, fake_agent, silo_store):
    window = open_window(silo_store, "TranscriptView")
    fake_agent.start_worker("scan")
    window.view.model.show_worker("scan")
    window.press("Back")
    window.wait_until(lambda: window.view.model.state.back is None)
    window.sees("scan")


def test_hundreds_of_choices_fit_the_screen_and_scroll(window, fake_agent):
    fake_agent.offer_options(select("model", *(f"m{number}" for number in range(400))))
    window.press("m0")
    [choices] = window.shown(tkinter.Listbox)
    assert choices.winfo_rooty() + choices.winfo_height() <= choices.winfo_screenheight()
    window.wait_until(lambda: window.top.focus_get() is choices)
    window.keys("Control-End")
    assert choices.yview()[1] == 1
    window.keys("Return")
    window.sees("m399")


def test_list_of_choices_closes_with_no_pick_and_gives_back_the_apps_grab(window, fake_agent):
    fake_agent.offer_options(MODE)
    window.top.grab_set()
    window.press("Mode: Ask")
    [choices] = window.shown(tkinter.Listbox)
    choices.master.event_generate("<Button-1>", x=-20, y=-20)
    assert window.shown(tkinter.Listbox) == []
    assert window.top.grab_current() is window.top
    assert fake_agent.sent_params("session/set_config_option") == []


def test_choice_is_picked_with_the_mouse(window, fake_agent):
    fake_agent.offer_options(MODE)
    window.press("Mode: Ask")
    [choices] = window.shown(tkinter.Listbox)
    x, y, _, _ = choices.bbox(1)
    for event in ("<Motion>", "<Button-1>", "<ButtonRelease-1>"):
        choices.event_generate(event, x=x + 2, y=y + 2)
    window.sees("Mode: Plan")
