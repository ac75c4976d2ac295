"""An agent that opens no session until the user has signed in."""

import json
import signal
import sys
from pathlib import Path

SIGNED_IN = Path.home() / "signed-in"


def answer(method, params):
    if method == "initialize":
        methods = [
            {"id": "plain", "name": "Plain"},
            {"id": "key", "name": "API key", "_meta": {"api-key": {"provider": "openai"}}},
        ]
        if params["clientCapabilities"].get("auth", {}).get("terminal"):
            methods.append({"id": "tui", "name": "Password", "type": "terminal", "args": ["login"]})
        if params["clientCapabilities"]["_meta"].get("terminal-auth"):
            launch = {"command": sys.executable, "args": [__file__, "login"]}
            methods.append({"id": "named", "name": "Named", "_meta": {"terminal-auth": launch}})
        return {"result": {"protocolVersion": 1, "authMethods": methods}}
    if method == "authenticate":
        SIGNED_IN.write_text(json.dumps(params))
        return {"result": {}}
    if not SIGNED_IN.exists():
        return {"error": {"code": -32000, "message": "Authentication required"}}
    return {"result": {"sessionId": "s1"} if method == "session/new" else {"stopReason": "refusal"}}


if __name__ == "__main__":
    if sys.argv[1:] == ["login"]:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python can miss one just before a read.
        if input("password? ") != "right":
            sys.exit(3)
        SIGNED_IN.touch()
    else:
        for request in map(json.loads, sys.stdin):
            response = answer(request["method"], request["params"])
            print(json.dumps({"jsonrpc": "2.0", "id": request.get("id")} | response), flush=True)
