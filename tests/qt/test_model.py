import gc
import weakref

import pytest

from silo_state import SessionStore, ToolCall
from silo_state.testing import FakeAgent


@pytest.fixture
def make_model(qt_user, silo_store, qtlog):
    """Each model is watched by Qt's own tester, which warns of every breach."""
    from qtpy.QtTest import QAbstractItemModelTester as Tester

    testers = []

    def make(**options):
        model = qt_user.shell.TranscriptModel(silo_store, **options)
        testers.append(Tester(model, Tester.FailureReportingMode.Warning))
        return model

    yield make
    assert [record.message for record in qtlog.records if "FAIL" in record.message] == []


def table(model, *names):
    roles = {bytes(name).decode(): role for role, name in model.roleNames().items()}
    rows = map(model.index, range(model.rowCount()))
    return [tuple(model.data(index, roles[name]) for name in names) for index in rows]


def test_every_kind_of_row_is_given_under_named_roles(make_model, fake_agent, silo_store):
    model = make_model()
    silo_store.prompt("Review")
    fake_agent.say("On ")
    fake_agent.say("it")
    call = fake_agent.run_tool("ls", status="in_progress", output="a.py")
    fake_agent.start_worker("w1", name="Tests", task="Run them")
    fake_agent.update("notice", severity="warning", title="Slow", description="Retrying")
    assert table(model, "kind", "text", "detail", "status", "running", "subagentId") == [
        ("user", "Review", "", "", False, ""),
        ("agent", "On it", "", "", False, ""),
        ("tool_call", "ls", "a.py", "in_progress", True, ""),
        ("dispatch", "Tests", "Run them", "started", True, "w1"),
        ("notice", "Slow", "Retrying", "warning", False, ""),
    ]
    fake_agent.finish_tool(call)
    fake_agent.finish_worker("w1")
    assert table(model, "status", "running")[2:4] == [("completed", False)] * 2
    assert table(model, "key", "item") == [(r.key, r) for r in silo_store.snapshot.transcript]
    assert isinstance(model.index(2).data(model.Role.ITEM), ToolCall)


def test_only_the_row_that_changed_is_signalled(make_model, fake_agent):
    model, changed = make_model(), []
    fake_agent.start_worker("w1")
    fake_agent.say("One")
    model.dataChanged.connect(lambda first, last: changed.append((first.row(), last.row())))
    fake_agent.say(" two")
    fake_agent.finish_worker("w1")
    assert changed == [(1, 1), (0, 0)]


def test_workers_model_can_be_made_before_the_worker_starts(make_model, fake_agent):
    model = make_model(subagent_id="w1")
    fake_agent.start_worker("w1")
    fake_agent.say("Not mine")
    fake_agent.say("All ", worker="w1")
    fake_agent.say("green", worker="w1")
    assert table(model, "display") == [("All green",)]


def test_load_replaces_the_rows(make_model, fake_agent, silo_store):
    fake_agent.start_worker("w1")
    fake_agent.say("Old")
    model = make_model()
    fake_agent.hold("session/load")
    silo_store.load_session()
    fake_agent.say("Replayed")
    fake_agent.answer("session/load")
    assert table(model, "display") == [("Replayed",)]


def test_tooltip_shows_markup_as_text(make_model, fake_agent):
    from qtpy.QtGui import QTextDocumentFragment

    fake_agent.say(markup := '<b>a</b> &amp;\n<img src="x.png">')
    [(display, tooltip)] = table(make_model(), "display", "toolTip")
    assert display == QTextDocumentFragment.fromHtml(tooltip).toPlainText() == markup


def test_qml_reads_the_roles_by_name(make_model, fake_agent):
    from qtpy.QtCore import QUrl
    from qtpy.QtQml import QQmlComponent, QQmlEngine

    engine = QQmlEngine()
    engine.rootContext().setContextProperty("transcript", make_model())
    component = QQmlComponent(engine)
    qml = b"""import QtQml 2.15; import QtQml.Models 2.15
        Instantiator {
            model: transcript
            delegate: QtObject { objectName: model.kind + ": " + model.text }
            property string shown: object ? object.objectName : ""
        }"""
    component.setData(qml, QUrl())
    view = component.create()
    fake_agent.say("One")
    fake_agent.say(" two")
    assert view.property("shown") == "agent: One two"


def test_model_ends_with_its_parent(qt_user, fake_agent, silo_store):
    window = qt_user.window()
    model = weakref.ref(qt_user.shell.TranscriptModel(silo_store, window))
    qt_user.destroy(window)
    fake_agent.say("Hello")
    gc.collect()
    assert model() is None


def test_model_pumps_a_store_that_nothing_else_does(qt_user):
    with SessionStore(FakeAgent()) as store:
        model = qt_user.shell.TranscriptModel(store)
        store.prompt("Hello")
        qt_user.wait_until(lambda: model.rowCount() == 1)
