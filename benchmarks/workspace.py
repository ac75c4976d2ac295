"""A workspace with many agents, and one with many conversations on disk."""

import gc
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks import workloads
from benchmarks.rig import Tapped, feed, open_store
from benchmarks.timing import ratio
from silo_state._acp.jsonrpc import serialise
from silo_state.chat import Workspace

_CHUNKS = 5_000
_FRAME_SECONDS = 0.016


def _chunk(session_id):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word "}}
    params = {"sessionId": session_id, "update": update}
    return serialise({"jsonrpc": "2.0", "method": "session/update", "params": params})


def _streaming(stack, count):
    """Every agent sends a chunk, and then comes a pump."""
    agents = {str(number): Tapped() for number in range(count)}
    folder = stack.enter_context(TemporaryDirectory())
    makers = {name: lambda agent=agent: agent for name, agent in agents.items()}
    workspace = stack.enter_context(Workspace(folder, makers))
    for name, agent in agents.items():
        workspace.new(name).send("Go")
        agent.drive(workspace)
    streams = [(each.receiver.message, _chunk(each.session_id)) for each in agents.values()]

    def stream():
        for _ in range(_CHUNKS // count):
            for deliver, line in streams:
                deliver(line)
            workspace.pump()

    return stream


def ten_agents():
    with ExitStack() as stack:
        return ratio(lambda: _streaming(stack, 10), lambda: _streaming(stack, 1), repeats=5)


def _longest_pump(workspace):
    longest, is_more_waiting = 0.0, True
    while is_more_waiting:
        start = process_time()
        is_more_waiting = workspace.pump()
        longest = max(longest, process_time() - start)
    return longest


def _one_start(folder):
    gc.collect()
    start = process_time()
    with Workspace(folder, {"Agent": Tapped}) as workspace:
        opening = process_time() - start
        listing = _longest_pump(workspace)
        assert len(workspace.conversations) == 1_000 and workspace.current
    return opening / _FRAME_SECONDS, listing / _FRAME_SECONDS


@cache
def thousand_conversations():
    """In frames: making the workspace, and the longest pump that lists the rest."""
    with TemporaryDirectory() as folder:
        with Workspace(folder, {"Agent": Tapped}) as workspace:
            last = workspace.path_of(workspace.new())
        store, receiver = open_store(journal=last)
        feed(store, receiver, workloads.conversation(1_000), 100)
        store.close()
        for number in range(999):
            shutil.copy(last, Path(folder, f"{number}.jsonl"))
        return [median(each) for each in zip(*(_one_start(folder) for _ in range(3)), strict=True)]
