"""CPU time, taken so that a busy machine disturbs both sides of a ratio alike."""

import gc
import json
import tracemalloc
from statistics import median
from time import process_time

REPEATS = 9


def cpu_seconds(action):
    gc.collect()
    start = process_time()
    action()
    return process_time() - start


def bytes_held(action):
    gc.collect()
    tracemalloc.start()
    action()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def parsing(lines):
    def parse():
        for each in lines:
            json.loads(each)

    return parse


def ratio(make_action, make_baseline, repeats=REPEATS):
    """The median of several pairs. Making an action is its set-up, and is not timed."""
    return median(cpu_seconds(make_action()) / cpu_seconds(make_baseline()) for _ in range(repeats))


def times_parsing(make_action, lines, repeats=REPEATS):
    return ratio(make_action, lambda: parsing(lines), repeats)
