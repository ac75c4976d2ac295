import pytest

from silo_state import ConfigOption
from silo_state.chat import ChatModel
from tests.toolkits.fixtures import MODE

PARTS = ["TranscriptView", "OptionBar", "PlanList", "WorkerList", "RequestArea", "PromptBox"]


def prompts(agent):
    return [each["prompt"] for each in agent.sent_params("session/prompt")]


def test_enter_sends_and_shift_enter_breaks_the_line(panel, fake_agent):
    panel.type("one")
    panel.press("Return", shift=True)
    panel.type("two")
    panel.press("Return")
    fake_agent.say("Three.")
    assert prompts(fake_agent) == [[{"type": "text", "text": "one\ntwo"}]]
    assert panel.text.split() == ["one", "two", "Three."]
    assert panel["Prompt"].toPlainText() == ""


def test_enter_is_left_to_an_input_method_that_is_composing(panel, fake_agent, app):
    from qtpy.QtGui import QInputMethodEvent

    panel.type("a")
    app.sendEvent(panel["Prompt"], QInputMethodEvent("に", []))
    panel.press("Return")
    assert not prompts(fake_agent)


def test_queued_prompt_is_withdrawn_and_the_turn_stopped(panel, fake_agent, silo_store):
    for text in "first", "second":
        panel.type(text)
        panel.click("Send")
    panel.click("Withdraw")
    panel.until(lambda: not silo_store.snapshot.queued_prompts)
    panel.click("Stop")
    assert len(prompts(fake_agent)) == len(fake_agent.sent_params("session/cancel")) == 1


@pytest.mark.parametrize("key", ["Tab", "Return"])
def test_slash_command_is_completed(panel, fake_agent, key):
    commands = [{"name": name, "description": "<b>x</b>"} for name in ("review", "reset")]
    fake_agent.update("available_commands_update", availableCommands=commands)
    panel.type("/re")
    panel.press("Down")
    panel.press(key)
    assert panel["Prompt"].toPlainText() == "/reset "
    assert not panel.all("Commands")


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent")  # Its successor is not in Qt 5.
def test_dropped_file_is_attached_until_removed(panel, tmp_path, app):
    from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
    from qtpy.QtGui import QDragEnterEvent, QDropEvent

    (tmp_path / "notes.txt").write_text("x")
    data, place = QMimeData(), QPointF(5, 5)
    data.setUrls([QUrl.fromLocalFile(str(tmp_path / "notes.txt"))])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    app.sendEvent(panel["Prompt"].viewport(), QDragEnterEvent(place.toPoint(), *how))
    app.sendEvent(panel["Prompt"].viewport(), QDropEvent(place, *how))
    assert "notes.txt" in panel.labels
    panel.click("Remove")
    assert not panel.widget.model.state.attachments


def test_pasted_image_is_sent_and_drawn(panel, fake_agent, app):
    from qtpy.QtGui import QImage

    image = QImage(2000, 100, QImage.Format.Format_RGB32)
    image.fill(0)
    app.clipboard().setImage(image)
    panel["Prompt"].paste()
    app.clipboard().clear()
    panel.press("Return")
    assert prompts(fake_agent)[0][0]["mimeType"] == "image/png"
    panel.until(lambda: "\ufffc" in panel.text)
    assert panel["Conversation"].horizontalScrollBar().maximum() == 0


def test_text_that_is_pasted_with_an_image_is_kept(panel, app):
    from qtpy.QtCore import QMimeData
    from qtpy.QtGui import QImage

    data, image = QMimeData(), QImage(4, 4, QImage.Format.Format_RGB32)
    image.fill(0)
    data.setText("1\t2")
    data.setImageData(image)
    panel["Prompt"].insertFromMimeData(data)
    assert panel["Prompt"].toPlainText() == "1\t2"
    assert [each.title for each in panel.widget.model.state.attachments] == ["Image"]


def test_permission_ignores_a_click_as_it_appears_and_takes_a_later_one(
    panel, fake_agent, monkeypatch
):
    with monkeypatch.context() as frozen:
        frozen.setattr("silo_state.chat._look.monotonic", lambda: 0.0)
        asked = fake_agent.ask_permission("Run the tests")
        panel.click("Allow")
    assert fake_agent.answer_to(asked) is None
    panel.answer("Allow")
    assert fake_agent.answer_to(asked)["outcome"]["optionId"] == "allow"


def test_typing_goes_on_while_a_permission_appears(panel, fake_agent):
    panel.type("all")
    asked = fake_agent.ask_permission("&Delete everything")
    assert not panel["Allow"].hasFocus()
    panel.type("ow y")
    panel.press("Return")
    assert fake_agent.answer_to(asked) is None
    assert prompts(fake_agent)[0][0]["text"] == "allow y"


def test_keyboard_answers_one_permission_and_does_not_land_on_the_next(panel, fake_agent):
    first, second = fake_agent.ask_permission("One"), fake_agent.ask_permission("Two")
    panel.press("Tab", shift=True)
    assert panel.widget.focusWidget().accessibleName() == "Reject"
    panel.press("Space")
    panel.until(lambda: len(panel.all("Reject")) == 1)
    panel.press("Space")
    assert fake_agent.answer_to(second)["outcome"]["optionId"] == "reject"
    assert fake_agent.answer_to(first) is None
    assert panel["Prompt"].hasFocus()


def test_question_keeps_what_is_typed_and_takes_every_kind_of_field(panel, fake_agent):
    fields = {
        "name": {"type": "string"},
        "age": {"type": "integer", "default": 7},
        "sure": {"type": "boolean"},
        "tone": {"type": "string", "enum": ["dry", "warm"]},
        "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
    }
    asked = fake_agent.ask_question("Who?", fields)
    panel.click("name")
    panel.type("Ada")
    fake_agent.withdraw(fake_agent.ask_permission("Something else"))
    for name in "sure", "warm", "b":
        panel[name].setFocus()
        panel.press("Space")
    panel.answer("Submit")
    answer = {"name": "Ada", "age": 7, "sure": True, "tone": "warm", "tags": ["b"]}
    assert fake_agent.answer_to(asked)["content"] == answer


def test_secret_is_masked(panel, fake_agent):
    fake_agent.ask_question(
        "Key?", {"key": {"type": "string", "_meta": {"codex": {"isSecret": True}}}}
    )
    panel.click("key")
    panel.type("hunter2")
    assert "hunter2" not in panel["key"].displayText()


def test_options_are_written(panel, fake_agent, silo_store):
    fast = ConfigOption(id="fast", name="Fast", type="boolean", current_value=False)
    fake_agent.offer_options(MODE, fast)
    panel["Mode"].setFocus()
    panel.press("Down")
    panel.click("Fast")
    options = lambda: [each.current_value for each in silo_store.snapshot.config_options]  # noqa: E731
    panel.until(lambda: options() == ["plan", True])
    assert (panel["Mode"].currentText(), panel["Fast"].isChecked()) == ("Plan", True)


def test_refused_option_is_explained(panel, fake_agent):
    fake_agent.offer_options(MODE)
    fake_agent.refuse(message="Not on this plan")
    panel["Mode"].setFocus()
    panel.press("Down")
    assert "Not on this plan" in panel["Details"].toPlainText()
    assert "Plan" not in [each.currentText() for each in panel.all("Mode")]


def test_worker_is_listed_opened_and_followed_to_its_end(panel, fake_agent):
    fake_agent.start_worker("scan", name="<b>Scan</b>", task="Look around")
    fake_agent.say("Found it.", worker="scan")
    assert {"1 running", "<b>Scan</b>", "Look around"} <= set(panel.labels)
    panel.click("Transcript")
    panel.click("Back")
    panel.until(lambda: "Worker" in panel.text)
    panel.click_text("<b>Scan")
    assert "Found it." in panel.text
    fake_agent.finish_worker("scan")
    assert "✓" in panel.labels


def test_crash_is_explained_and_reconnect_is_offered(panel, fake_agent, silo_store, monkeypatch):
    reconnect = type(silo_store).reconnect
    monkeypatch.setattr(type(silo_store), "reconnect", lambda store: reconnect(store, fake_agent))
    fake_agent.crash("Out of memory")
    assert "Out of memory" in panel["Details"].toPlainText()
    panel.answer("Reconnect")
    panel.until(lambda: "Ready" in panel.labels)


def test_colours_follow_the_palette(panel, fake_agent):
    from qtpy.QtGui import QColor, QPalette

    fake_agent.say("Hello")
    palette = panel.widget.palette()
    palette.setColor(QPalette.ColorRole.Base, QColor("#101010"))
    palette.setColor(QPalette.ColorRole.Text, QColor("#eeeeee"))
    panel.widget.setPalette(palette)
    assert panel.find("Hello").charFormat().foreground().color().name() == "#eeeeee"


def test_open_request_follows_the_palette(panel, fake_agent):
    from qtpy.QtGui import QColor, QPalette

    fake_agent.ask_permission("Delete build/")
    palette = panel.widget.palette()
    palette.setColor(QPalette.ColorRole.Text, QColor("#203040"))
    panel.widget.setPalette(palette)
    words = panel["Details"].document().find("Delete")
    assert words.charFormat().foreground().color().name() == "#203040"


def test_every_control_has_a_name_and_fits_360_pixels(panel, fake_agent):
    from qtpy.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QTextEdit

    fake_agent.offer_options(MODE)
    fake_agent.start_worker("scan", name="long " * 40, task="x" * 200)
    fake_agent.ask_question("y" * 200, {"z" * 200: {"type": "string"}})
    panel.widget.resize(360, 640)
    for kind in QAbstractButton, QComboBox, QLineEdit, QTextEdit:
        for each in panel.widget.findChildren(kind):
            assert each.accessibleName() or not each.isVisible()
            right = lambda w=each: w.mapTo(panel.widget, w.rect().topRight()).x()  # noqa: E731
            panel.until(lambda w=each, right=right: not w.isVisible() or right() < 360)


@pytest.mark.parametrize(
    ("part", "control"),
    list(
        zip(
            PARTS,
            ["Conversation", "Mode", "Open Plan · 1 pending", "Transcript", "Allow", "Prompt"],
            strict=True,
        )
    ),
)
def test_part_works_alone(show, fake_agent, silo_store, part, control):
    window = show(part, silo_store)
    fake_agent.offer_options(MODE)
    fake_agent.plan("Look")
    fake_agent.start_worker("scan")
    fake_agent.ask_permission("Run")
    assert window[control].isEnabled()


@pytest.mark.parametrize("name", ["ChatPanel", *PARTS])
def test_destroyed_widget_stops_its_model_and_leaves_the_store_open(
    show, fake_agent, silo_store, name
):
    window = show(name, silo_store)
    model = window.widget.model
    window.destroy()
    fake_agent.say("Still here.")
    fake_agent.ask_permission("Run")
    assert silo_store.snapshot.status == "waiting"
    assert not model.paragraphs


def test_destroyed_part_leaves_a_model_that_it_was_given(show, fake_agent, silo_store):
    model = ChatModel(silo_store)
    show("TranscriptView", model).destroy()
    fake_agent.say("Still here.")
    assert model.paragraphs[0].text == "Still here."


def test_transcript_alone_has_a_way_back_from_a_worker(show, fake_agent, silo_store):
    window = show("TranscriptView", silo_store)
    fake_agent.start_worker("scan")
    window.widget.model.show_worker("scan")
    window.click("Back")
    assert window.widget.model.state.back is None
