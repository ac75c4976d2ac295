"""An agent that asks for a secret and a name in each turn, and keeps the response in a file."""

import json
import sys
from pathlib import Path

FIELDS = {
    "token": {"type": "string", "_meta": {"codex": {"isSecret": True}}},
    "name": {"type": "string"},
}
FORM = {"sessionId": "s1", "mode": "form", "requestedSchema": {"properties": FIELDS}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        match message.get("method"):
            case "initialize":
                send(id=message["id"], result={"protocolVersion": 1})
            case "session/new":
                send(id=message["id"], result={"sessionId": "s1"})
            case "session/prompt":
                prompt = message["id"]
                send(id=f"form {prompt}", method="elicitation/create", params=FORM)
            case None:
                (Path.home() / "response").write_text(json.dumps(message["result"]))
                send(id=prompt, result={"stopReason": "refusal"})
