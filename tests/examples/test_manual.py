"""The manual's examples that need a window or a server."""

import ssl
from queue import SimpleQueue

import trustme
from reactivex.scheduler import HistoricalScheduler

from silo_state import RowAdded, SessionStore, TextAppended
from tests.docs.pages import DOCS, ROOT, block_with, function, read
from tests.transports.far_ends import websocket_server

GUI = DOCS / "gui.md"


def run_until_ready(user, code, monkeypatch):
    user.replace_main_loop(monkeypatch, lambda w: user.wait_until(lambda: "Ready" in user.read(w)))
    exec(code, {})


def test_panel_in_the_manual_opens_a_session(user, monkeypatch):
    run_until_ready(user, block_with(GUI, f"{user.name}.ChatPanel"), monkeypatch)


def test_panel_in_the_readme_opens_a_session(qt_user, monkeypatch):
    run_until_ready(qt_user, block_with(ROOT / "README.md", "qt.ChatPanel"), monkeypatch)


def test_manager_in_the_manual_lists_a_conversation(qt_user, monkeypatch, tmp_path):
    names = {}

    def act(window):
        names["workspace"].new("Demo").send("Hello")
        qt_user.wait_until(lambda: names["workspace"].conversations[0].title == "Hello")

    monkeypatch.chdir(tmp_path)
    qt_user.replace_main_loop(monkeypatch, act)
    exec(block_with(DOCS / "workspace.md", "qt.WorkspacePanel"), names)
    assert [each.agent for each in names["workspace"].conversations] == ["Demo"]


def test_parts_in_the_manual_pump_the_store(tk_user, monkeypatch):
    names = {}

    def act(window):
        tk_user.wait_until(lambda: names["model"].state.status.text == "Ready")

    tk_user.replace_main_loop(monkeypatch, act)
    exec(block_with(GUI, "tk.PromptBox"), names)
    assert names["store"].snapshot.session_id


def test_own_widget_in_the_manual_follows_the_status(user, monkeypatch):
    shown = []

    def act(window):
        user.wait_until(lambda: user.read(window) != "connecting")
        shown.append(user.read(window))

    user.replace_main_loop(monkeypatch, act)
    exec(block_with(GUI, f"{user.name}.attach"), {})
    assert shown == ["idle"]


def test_manual_has_every_public_name(user):
    pages = read(GUI) + read(DOCS / "workspace.md")
    assert [name for name in user.shell.__all__ if f"{name}`" not in pages] == []


def test_command_works_after_a_debounce_on_the_scheduler(qt_user, fake_agent, silo_store):
    silo_store.prompt("Hi")
    with function(GUI, "cancel_after_silence")(silo_store, 0.01):
        fake_agent.say("Let me think.")
        qt_user.wait_until(lambda: silo_store.snapshot.turn.cancel_requested)


def test_sampled_snapshots_lose_no_text(fake_agent, silo_store):
    changes, clock = [], HistoricalScheduler()
    with function(GUI, "draw_ten_times_a_second")(silo_store, changes.extend, clock):
        for burst in ("abc", "def"):
            for letter in burst:
                fake_agent.say(letter)
            clock.advance_by(0.15)
    added, appended = changes
    assert isinstance(added, RowAdded)
    assert (added.row.text, appended) == ("abc", TextAppended(0, "def"))


def test_text_streams_behind_a_deferred_dialog(qt_user, fake_agent, silo_store):
    from qtpy.QtCore import QTimer
    from qtpy.QtWidgets import QApplication

    behind = []

    def use_the_dialog():
        fake_agent.say("Still here.")
        behind.extend(changes[-1])
        QApplication.activeModalWidget().buttons()[0].click()

    changes = []
    silo_store.on_transcript_changed.subscribe(changes.append)
    function(GUI, "ask_in_dialogs")(silo_store)
    asked = fake_agent.ask_permission("Run the tests")
    QTimer.singleShot(20, use_the_dialog)
    qt_user.wait_until(lambda: not silo_store.snapshot.permissions)
    assert behind[-1].row.text == "Still here."
    assert fake_agent.answer_to(asked)["outcome"]["optionId"] == "allow"


def test_remote_store_trusts_the_authority_and_sends_the_token(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    names, tokens = {"SessionStore": SessionStore}, SimpleQueue()
    exec(block_with(DOCS / "transports.md", "def remote_store("), names)

    def serve(connection):
        tokens.put(connection.request.headers["Authorization"])

    with (
        websocket_server(serve, ssl=context) as port,
        names["remote_store"](f"wss://127.0.0.1:{port}", "secret", tmp_path / "ca.pem"),
    ):
        assert tokens.get(timeout=20) == "Bearer secret"
