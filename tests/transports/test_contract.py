"""The one suite, against every transport that we ship or show."""

import re
import socketserver
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed

from silo_state import StdioTransport, WebSocketTransport
from silo_state.testing import FakeAgent, Playback, TransportSuite
from tests.transports.far_ends import program, websocket_server

ECHO = f"""
import sys, time
for line in sys.stdin.buffer:
    if line.strip() == {TransportSuite.HANG_UP}:
        break
    if line.strip() == {TransportSuite.STALL}:
        time.sleep(600)
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
"""


class TestStdioTransport(TransportSuite):
    def make_transport(self):
        return StdioTransport(program(ECHO))


class TestWebSocketTransport(TransportSuite):
    @pytest.fixture(autouse=True)
    def server(self):
        finished = threading.Event()

        def echo(connection):
            with suppress(ConnectionClosed):
                while (message := connection.recv(decode=False)) != self.HANG_UP:
                    if message == self.STALL:
                        finished.wait()
                    connection.send(message, text=True)

        with websocket_server(echo, max_queue=1) as self.port:
            yield
            finished.set()

    def make_transport(self):
        return WebSocketTransport(f"ws://127.0.0.1:{self.port}")


def documented(name):
    """A name from the page's code, as a reader would copy it."""
    page = (Path(__file__).parents[2] / "docs/transports.md").read_text(encoding="utf-8")
    section, names = page.partition("## Writing a transport")[2], {"__name__": __name__}
    exec("".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names)
    return names[name]


class Server(socketserver.ThreadingTCPServer):
    finished: threading.Event


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        assert isinstance(self.server, Server)
        with suppress(OSError):
            for line in self.rfile:
                if line.strip() == TransportSuite.STALL:
                    self.server.finished.wait()
                if line.strip() in (TransportSuite.STALL, TransportSuite.HANG_UP):
                    return
                self.wfile.write(line)


class TestTcpTransport(TransportSuite):
    def setup_method(self):
        self.server = Server(("127.0.0.1", 0), Echo)
        self.server.finished = threading.Event()
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()

    def teardown_method(self):
        self.server.finished.set()
        self.server.shutdown()
        self.server.server_close()

    def make_transport(self):
        return documented("TcpTransport")(*self.server.server_address)


class EchoingAgent(FakeAgent):
    def send(self, message):
        super().send(message)
        if message == TransportSuite.HANG_UP:
            self.crash()
        else:
            self.emit(message)


class TestFakeAgent(TransportSuite):
    def make_transport(self):
        return EchoingAgent()


@pytest.mark.parametrize(
    "test",
    [
        TransportSuite.test_closing_before_start_is_harmless,
        TransportSuite.test_closing_twice_is_harmless,
    ],
)
def test_playback_keeps_the_part_that_needs_no_echo(test, tmp_path):
    recording = tmp_path / "talk.jsonl"
    recording.write_text('{"t": 0, "from": "agent", "text": "Starting"}\n')
    playback, suite = Playback(recording), TransportSuite()
    suite.make_transport = lambda: playback

    test(suite)

    assert playback.is_closed
