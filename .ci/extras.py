"""Run the job of each extra that is named, and check what the others say in place of theirs."""

import subprocess
import sys
import threading
import traceback
from pathlib import Path

from silo_state import SessionStore, UsageError, WebSocketTransport
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent


def qt():
    import silo_state.qt as toolkit  # Before qtpy, whose own error names no remedy.

    # isort: split
    from qtpy.QtWidgets import QApplication

    app, agent = QApplication(["check", "-platform", "offscreen"]), FakeAgent()
    with agent.connect() as store:
        panel = toolkit.ChatPanel(store)
        panel.show()
        agent.say("Hello")
        store.pump()
        app.processEvents()
        assert panel.model.paragraphs[-1].spans[0].text == "Hello"


def markdown():
    agent = FakeAgent()
    with agent.connect() as store:
        agent.say("**Hello**")
        store.pump()
        return ChatModel(store).paragraphs[-1].spans[0].text


def settings():
    Path("settings.json").write_text('{"agent_servers": {"mine": {"command": "sh"},}} // JSON5')
    command = [Path(sys.executable).with_name("silo-state"), "agents", "--settings=settings.json"]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode:
        raise UsageError(run.stderr)
    assert "mine: sh" in run.stdout


def tools():
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    agent = FakeAgent()
    with agent.connect(tools=[add]):
        assert agent.call_tool("add", a=2, b=3)["content"][0]["text"] == "5"
        assert agent.call_tool("add", a="two", b=3)["isError"]


def websocket():
    WebSocketTransport("ws://127.0.0.1")  # Never started. It names the extra, as `serve` cannot.
    from websockets.sync.server import serve

    from silo_state import demo_agent

    def host(socket):
        class Receiver:
            def message(self, data):
                socket.send(data.decode())

        agent = demo_agent.transport(fast=True)
        agent.start(Receiver())
        for message in socket:
            agent.send(message)

    with serve(host, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        with SessionStore(WebSocketTransport(url)) as store:
            store.set_config_option("mode", "plan").result(timeout=30)


extras = sys.argv[1:]
assert markdown() == ("Hello" if "markdown" in extras else "**Hello**")  # Plain, and no error.
for job, needs, remedy in [
    (qt, "binding", "'silo-state[qt]' and a binding"),
    (settings, "settings", "`settings` extra"),
    (tools, "tools", "'silo-state[tools]'"),
    (websocket, "websocket", "`websocket` extra"),
]:
    try:
        job()
    except (ImportError, UsageError) as error:
        if needs in extras or remedy not in "".join(traceback.format_exception_only(error)):
            raise
    else:
        assert needs in extras, f"{job.__name__} ran without its extra"
