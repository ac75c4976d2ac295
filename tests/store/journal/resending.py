"""Journals of an agent that sends all of a call's output so far with each update."""

import json

from tests.support.views import text

PLACES = {
    "content": lambda output: {"content": [{"type": "content", "content": text(output)}]},
    "rawOutput": lambda output: {"rawOutput": {"output": output}},
    "_meta": lambda output: {"_meta": {"vendor": {"output": output}}},
}


def update(kind, session="s", **fields):
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    return {"from": "agent", "message": {"method": "session/update", "params": params}}


def resent(place, count, width=50):
    for call in "ab":
        yield update("tool_call", toolCallId=call, title="Build")
    for step in range(1, count + 1):
        for call in "ab":
            fields = PLACES[place](call * width * step)
            yield update("tool_call_update", toolCallId=call, status="in_progress", **fields)
        yield update("usage_update", used=step, size=count)
        yield update("agent_message_chunk", content=text("a"))


def written(path, lines):
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
    return path
