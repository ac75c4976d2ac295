"""The measures that have a target."""

import gc
import tracemalloc
from functools import partial

from benchmarks import workloads
from benchmarks.rig import feed, feeding, open_store
from benchmarks.timing import ratio, times_parsing


def cost(pump_every, length=20_000):
    lines = workloads.conversation(length)
    return times_parsing(lambda: feeding(lines, pump_every), lines)


def growth(make_lines, small):
    """Ten times the input, against the small input ten times over in stores of its own."""
    large, little = make_lines(10 * small), make_lines(small)

    def ten_small_runs():
        runs = [feeding(little, 1) for _ in range(10)]

        def run_each():
            while runs:
                runs.pop()()

        return run_each

    return ratio(lambda: feeding(large, 1), ten_small_runs, repeats=3)


def bytes_held(action):
    gc.collect()
    tracemalloc.start()
    action()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def memory():
    lines = workloads.conversation(100_000)
    return bytes_held(feeding(lines, 100)) / sum(map(len, lines))


def kilobytes_a_snapshot():
    lines, kept = workloads.conversation(10_000), []
    store, receiver = open_store()
    store.on_snapshot_changed.subscribe(kept.append)
    with_history = bytes_held(lambda: feed(store, receiver, lines, 1))
    return (with_history - bytes_held(feeding(lines, 1))) / len(kept) / 1_000


def idle_selects():
    lines = workloads.conversation(20_000)
    return ratio(lambda: feeding(lines, 100, 50), lambda: feeding(lines, 100), repeats=15)


# What is measured, how, what it must reach, and the aim.
TARGETS = [
    ("A pump after every update, in `json.loads`", partial(cost, 1), 6, 4),
    ("A pump after every 100, in `json.loads`", partial(cost, 100), 2.5, 1.5),
    ("100,000 updates against 10,000", partial(growth, workloads.conversation, 10_000), 1.3, 1),
    ("One message of 10 MB against 1 MB", partial(growth, workloads.one_message, 1), 1.3, 1),
    ("5,000 workers against 500", partial(growth, workloads.workers, 500), 1.3, 1),
    ("Memory after 100,000 updates, against their bytes", memory, 1, 0.6),
    ("KB for each of 10,000 snapshots kept", kilobytes_a_snapshot, 2, 1),
    ("50 idle `select` subscribers against none", idle_selects, 1.2, 1.05),
]
