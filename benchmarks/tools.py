"""A tool call's round trip over HTTP, against the same function on the official `mcp` server.

One plain client, in a process of its own as an agent is, calls the two servers by turns.
"""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from statistics import median
from time import perf_counter, sleep
from urllib.parse import urlsplit

from silo_state.testing import FakeAgent

_ITSELF = [sys.executable, "-m", "benchmarks.tools"]
_ROUNDS, _CALLS_A_ROUND = 15, 10
_VERSION = "2026-07-28"
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": _VERSION,
    "Mcp-Method": "tools/call",
    "Mcp-Name": "plot",
}
_CALL = {
    "name": "plot",
    "arguments": {"name": "sales", "column": "total"},
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": _VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
    },
}


def plot(name: str, column: str) -> str:
    """Plot a column of a data frame."""
    return f"Plotted {name}.{column}"


def while_waiting():
    with _calls(pause=0) as (store, ratio):
        while not ratio.done():
            with suppress(TimeoutError):
                store.wait_until(lambda _: False, timeout=0.2)
        return ratio.result()


def under_qt(pause):
    """An event loop pumps once a frame, so it matters how many seconds lie between calls."""
    from qtpy.QtCore import QEventLoop, QTimer

    from silo_state.qt import attach

    with _calls(pause) as (store, ratio):
        attach(store)
        loop = QEventLoop()
        while not ratio.done():
            QTimer.singleShot(200, loop.quit)
            loop.exec()
        return ratio.result()


@contextmanager
def _calls(pause):
    """A store that the client is calling, and the future of what the client finds."""
    agent = FakeAgent(capabilities={"mcpCapabilities": {"http": True}})
    with (
        _official_server() as theirs,
        ThreadPoolExecutor(1) as pool,
        agent.connect(tools=[plot]) as store,
    ):
        (opening,) = (each for each in agent.sent if each.get("method") == "session/new")
        (ours,) = opening["params"]["mcpServers"]
        yield store, pool.submit(_run_client, ours, theirs, pause)


@contextmanager
def _official_server():
    with subprocess.Popen([*_ITSELF, "server"], stdout=subprocess.PIPE) as server:
        try:
            yield {"url": f"http://127.0.0.1:{int(server.stdout.readline())}/mcp", "headers": []}
        finally:
            server.terminate()


def _run_client(*orders):
    return float(subprocess.check_output([*_ITSELF, "client"], input=json.dumps(orders).encode()))


def _be_the_official_server():
    import uvicorn
    from mcp.server import MCPServer

    server = MCPServer(log_level="ERROR")
    server.add_tool(plot)
    app = server.streamable_http_app(json_response=True, stateless_http=True)
    # Unless the protocol is named, asyncio leaves Nagle's algorithm on, and each call waits 40 ms.
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


def _seconds_a_call(server, pause):
    url = urlsplit(server["url"])
    headers = _HEADERS | {each["name"]: each["value"] for each in server["headers"]}
    connection, times = HTTPConnection(url.netloc, timeout=60), []
    for number in range(_CALLS_A_ROUND):
        request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": _CALL}
        sleep(pause)
        start = perf_counter()
        connection.request("POST", url.path, json.dumps(request).encode(), headers)
        answer = json.load(connection.getresponse())
        times.append(perf_counter() - start)
        assert answer["result"]["content"][0]["text"] == "Plotted sales.total", answer
    connection.close()
    return median(times)


def _be_the_client():
    ours, theirs, pause = json.load(sys.stdin)
    seconds = partial(_seconds_a_call, pause=pause)
    print(median(seconds(ours) / seconds(theirs) for _ in range(_ROUNDS)))


if __name__ == "__main__":
    {"server": _be_the_official_server, "client": _be_the_client}[sys.argv[1]]()
