"""The cost of an update in recordings of real agents, each pumped alone."""

import json
import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import thread_time

from silo_state._store.connection import engine_of
from silo_state.testing import Playback

VARIABLE = "SILO_STATE_RECORDINGS"
_REPEATS = 11


def recordings():
    folder = os.environ.get(VARIABLE)
    return sorted(Path(folder).glob("*/*.jsonl")) if folder else []


def updates():
    lines = (json.loads(line) for path in recordings() for line in path.read_bytes().splitlines())
    messages = (line.get("message") for line in lines)
    return [json.dumps(each).encode() for each in messages if _is_update(each)]


def _is_update(message):
    return isinstance(message, dict) and message.get("method") == "session/update"


class _Stopwatch(Playback):
    """Stands between the playback and the store, and times each update with its pump."""

    def start(self, receiver):
        self.timed, self.seconds, self.pump = [], 0.0, None
        self.receiver, self.log, self.closed = receiver, receiver.log, receiver.closed
        super().start(self)

    def message(self, data):
        if self.pump is None or b'"method": "session/update"' not in data[:60]:
            self.receiver.message(data)
            return
        self.timed.append(data)
        start = thread_time()
        self.receiver.message(data)
        self.pump()
        self.seconds += thread_time() - start


def _ignore(value):
    pass


def _play(path, has_journal=False, has_view=False, has_secret=False):
    """The seconds that the store took for the updates, and those that parsing them takes."""
    agent = _Stopwatch(path)
    with (
        TemporaryDirectory() as folder,
        agent.connect(journal=Path(folder, "journal") if has_journal else None) as store,
    ):
        store.on_transcript_changed.subscribe(_ignore)
        store.on_config_options_changed.subscribe(_ignore)
        store.on_delegation_counts_changed.subscribe(_ignore)
        if has_secret:
            engine_of(store.connection).wire.secrets.add("made-up-2c6f81d09be47a35")
        if has_view:
            from silo_state.qt import TranscriptModel

            store.on_update.subscribe(_ignore)
            agent.model = TranscriptModel(store)
        agent.pump = store.pump
        agent.play()
    start = thread_time()
    for data in agent.timed:
        json.loads(data)
    return agent.seconds, thread_time() - start


def _play_all(options):
    played = [_play(path, **options) for path in recordings()]
    ours, parsing = map(sum, zip(*played, strict=True))
    return ours / parsing


def cost(**options):
    return median(_play_all(options) for _ in range(_REPEATS))
