"""The program that an agent starts as a stdio server. It passes each line to the app's listener.

It is run by its path and imports only the standard library, so it needs nothing installed.
"""

import json
import os
import sys
from http.client import HTTPConnection, HTTPException
from threading import Lock, Thread, active_count
from time import monotonic, sleep

# These are variables, since any user of the machine can read a command line.
ADDRESS, TOKEN = "SILO_STATE_TOOLS_ADDRESS", "SILO_STATE_TOOLS_TOKEN"
PATH = "/stdio"

_writing = Lock()


def main() -> None:
    for line in sys.stdin.buffer:
        if line.strip():
            Thread(target=_relay, args=[line], daemon=True).start()
    deadline = monotonic() + 1  # For the last answers. Leaving cancels any call that takes longer.
    while active_count() > 1 and monotonic() < deadline:
        sleep(0.01)


def _relay(line: bytes) -> None:
    headers = {"Authorization": f"Bearer {os.environ[TOKEN]}", "Mcp-Session-Id": str(os.getpid())}
    connection = HTTPConnection(os.environ[ADDRESS])
    try:
        connection.request("POST", PATH, line, headers)
        response = connection.getresponse()
        answer = response.read()
        if response.status > 400:
            answer = _refusal(line, f"The app refused the request: {response.reason}")
    except (OSError, HTTPException) as error:
        answer = _refusal(line, f"The app has closed, or found the request too large: {error}")
    finally:
        connection.close()
    if answer:
        with _writing:
            sys.stdout.buffer.write(answer + b"\n")
            sys.stdout.buffer.flush()


def _refusal(line: bytes, cause: str) -> bytes:
    try:
        request_id = json.loads(line)["id"]
    except (ValueError, LookupError, TypeError):
        return b""
    error = {"code": -32603, "message": cause}
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": error}).encode()


if __name__ == "__main__":
    main()
