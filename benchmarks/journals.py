"""What it costs to come back to a working day, and to list a folder of long journals.

The day has the shape of Claude's recorded coding turn, with files and replies of a usual size.
"""

import gc
import json
import shutil
from collections import deque
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks import workloads
from benchmarks.rig import feed, open_store
from benchmarks.timing import bytes_held, times_parsing
from silo_state import SessionStore, compact, list_journals, replay
from silo_state.testing import FakeAgent

_TURNS = 200
_JOURNALS, _UPDATES = 20, 26_000
_WORDS = ("the", "store", "reads", "each", "update", "and", "keeps", "one", "row", "for", "it")


def _source(random, lines):
    word = partial(random.choice, _WORDS)
    return "".join(f"    {word()}_{n} = {word()}({random.randrange(999)})\n" for n in range(lines))


def _speech(random, kind, key, chunks):
    for _ in range(chunks):
        text = " ".join(random.choices(_WORDS, k=3)) + " "
        yield kind, {"content": {"type": "text", "text": text}, "messageId": key}


def _call(random, key):
    kind = random.choice(["read", "read", "edit", "execute"])
    path, text = (
        f"/project/{random.randrange(40)}.py",
        _source(random, 150 if kind == "read" else 20),
    )
    shown = {"type": "content", "content": {"type": "text", "text": text}}
    if kind == "edit":
        shown = {
            "type": "diff",
            "path": path,
            "oldText": text,
            "newText": text + _source(random, 3),
        }
    yield "tool_call", {"toolCallId": key, "title": kind, "kind": kind, "status": "pending"}
    yield "tool_call_update", {"toolCallId": key, "rawInput": {"file_path": path}}
    ending = {"status": "completed", "rawOutput": text, "content": [shown]}
    yield "tool_call_update", {"toolCallId": key} | ending


def _turn(random, number):
    for step in range(5):
        yield from _speech(random, "agent_thought_chunk", f"m{number}-{step}", 60)
        yield from _speech(random, "agent_message_chunk", f"m{number}-{step}", 15)
        for each in range(3):
            yield from _call(random, f"t{number}-{step}-{each}")
    yield from _speech(random, "agent_message_chunk", f"m{number}", 150)


def _timed(action):
    gc.collect()
    start = process_time()
    result = action()
    return process_time() - start, result


def _reopened(path):
    store = SessionStore(FakeAgent(), journal=path)
    assert all(row.key for row in store.snapshot.transcript[-60:])
    return store


def _reopening(path):
    seconds, store = _timed(partial(_reopened, path))
    store.close()
    return seconds


@cache
def long_day():
    """Times are against `json.loads` of what the agent sent, and sizes against its bytes."""
    random, agent, sent = Random(1), FakeAgent(), []
    with TemporaryDirectory() as folder:
        closed, killed = Path(folder, "closed.jsonl"), Path(folder, "killed.jsonl")
        store = agent.connect(cwd="/project", journal=closed)
        for number in range(_TURNS):
            store.prompt(f"Step {number}")
            for kind, fields in _turn(random, number):
                agent.update(kind, **fields)
                params = {"sessionId": agent.session_id, "update": {"sessionUpdate": kind} | fields}
                message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
                sent.append(json.dumps(message))
            agent.end_turn()
        shutil.copy(closed, killed)
        closing, _ = _timed(store.close)
        parsing, _ = _timed(lambda: deque(map(json.loads, sent), 0))
        size, kept = sum(map(len, sent)), []
        results = {
            "reopen": max(map(_reopening, (closed, killed))) / parsing,
            "close": closing / parsing,
            "disk": closed.stat().st_size / size,
            "memory": bytes_held(lambda: kept.append(_reopened(closed))) / size,
        }
        kept.pop().close()
        replaying, _ = _timed(lambda: deque(replay(closed), 0))
        return results | {"compact": _timed(partial(compact, closed))[0] / replaying}


def listing():
    with TemporaryDirectory() as folder:
        first = Path(folder, "0.jsonl")
        store, receiver = open_store(journal=first)
        feed(store, receiver, workloads.conversation(_UPDATES), 100)
        store.close()
        for number in range(1, _JOURNALS):
            shutil.copy(first, Path(folder, f"{number}.jsonl"))
        assert [each.title for each in list_journals(folder)] == ["Go"] * _JOURNALS
        lines = first.read_bytes().splitlines()
        return times_parsing(lambda: partial(list_journals, folder), lines)
