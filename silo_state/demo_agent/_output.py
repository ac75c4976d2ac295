"""Writing the agent's messages."""

import json
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def write(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(session: str, kind: str, /, **fields: object) -> None:
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    write(method="session/update", params=params)
