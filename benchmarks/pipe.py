"""Throughput and latency through a real pipe, against a bare loop that reads and parses."""

import json
import subprocess
import sys
import time
from functools import partial
from statistics import median

from benchmarks import workloads
from silo_state import SessionStore, StdioTransport

_AGENT = [sys.executable, "-m", "benchmarks.pipe"]
_UPDATES = 100_000
_ROUND_TRIPS = 2_000


def measure():
    ours, bare = _through_store(), _through_bare_loop()
    return {
        "Updates a second through a pipe": _UPDATES / ours[0],
        "Their time, against a bare loop that reads and parses": ours[0] / bare[0],
        "Round trip of a request through a pipe, µs": ours[1] * 1e6,
        "That, against the bare loop": ours[1] / bare[1],
    }


def _time(call):
    """Seconds for the flood, and for one round trip."""

    def seconds(method):
        start = time.perf_counter()
        call(method)
        return time.perf_counter() - start

    latency = median(seconds("_ping") for _ in range(_ROUND_TRIPS))
    return seconds("_flood"), latency


def _through_store():
    with SessionStore(StdioTransport(_AGENT)) as store:
        store.on_transcript_changed.subscribe(lambda changes: None)
        store.ready.result()
        return _time(lambda method: store.connection.request(method).result())


def _through_bare_loop():
    def call(agent, method):
        agent.stdin.write(json.dumps({"id": 0, "method": method}).encode() + b"\n")
        agent.stdin.flush()
        while "id" not in json.loads(agent.stdout.readline()):
            pass

    with subprocess.Popen(_AGENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        return _time(partial(call, agent))


def _be_the_agent():
    flood = b"\n".join(workloads.conversation(_UPDATES)) + b"\n"
    result = {"protocolVersion": 1, "sessionId": workloads.SESSION}
    with open(sys.stdout.fileno(), "wb") as output:
        for line in sys.stdin.buffer:
            request = json.loads(line)
            if request["method"] == "_flood":
                output.write(flood)
            response = {"jsonrpc": "2.0", "id": request["id"], "result": result}
            output.write(json.dumps(response).encode() + b"\n")
            output.flush()


if __name__ == "__main__":
    _be_the_agent()
