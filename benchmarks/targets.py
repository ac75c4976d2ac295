"""The measures that have a bound."""

import gc
from functools import partial
from statistics import median
from time import process_time

from benchmarks import growth, journals, real_traffic, start_up, tools, workloads, workspace
from benchmarks.rig import feed, feeding, open_store
from benchmarks.timing import REPEATS, bytes_held, parsing, ratio

_LINES_A_PART = 1_000


def _one_cost(lines, pump_every):
    """Each part of the stream is fed and then parsed, so that a busy machine slows both alike."""
    store, receiver = open_store()
    ours = theirs = 0.0
    gc.collect()
    for first in range(0, len(lines), _LINES_A_PART):
        part = lines[first : first + _LINES_A_PART]
        start = process_time()
        feed(store, receiver, part, pump_every)
        middle = process_time()
        parsing(part)()
        ours, theirs = ours + middle - start, theirs + process_time() - middle
    store.close()
    return ours / theirs


def cost(pump_every, length=20_000):
    lines = workloads.conversation(length)
    return median(_one_cost(lines, pump_every) for _ in range(REPEATS))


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


def _growths(shapes):
    return [(label, partial(growth.growth, shape, size), 1.5) for label, shape, size in shapes]


def _of_a_day(measure):
    return lambda: journals.long_day()[measure]


def _of_a_thousand(step):
    return lambda: workspace.thousand_conversations()[step]


def tables(has_recordings, has_qt):
    """By heading: what is measured, how, and the bound that guards it."""
    with_journal = partial(real_traffic.cost, has_journal=True)
    with_view = partial(with_journal, has_view=True)
    real = [
        ("Real traffic, a pump after each", real_traffic.cost, 8.5),
        ("The same, with a journal", with_journal, 12),
        ("The same, with a secret to keep out of it", partial(with_journal, has_secret=True), 15),
    ]
    shapes = growth.SHAPES
    calls = [("The store waits for it", tools.while_waiting, 0.5)]
    if has_qt:
        real.append(("The same, with a journal, `on_update` and the Qt model", with_view, 15.5))
        shapes = shapes + growth.QT_SHAPES
        calls += [
            ("Qt pumps the store, and calls are 20 ms apart", partial(tools.under_qt, 0.02), None),
            ("The same with no pause, so each waits for a frame", partial(tools.under_qt, 0), None),
        ]
    return {
        "CPU for an update, in `json.loads`": [
            *(real if has_recordings else []),
            ("Synthetic, a pump after each", partial(cost, 1), 9),
            ("Synthetic, a pump after 100", partial(cost, 100), 4),
        ],
        "One step at ten times the size": _growths(shapes),
        "A working day's journal": [
            ("Reopening, against `json.loads` of what was sent", _of_a_day("reopen"), 0.5),
            ("Closing, against the same", _of_a_day("close"), 0.1),
            ("The file, against the bytes sent", _of_a_day("disk"), 1.6),
            ("Memory after reopening, against the same", _of_a_day("memory"), 0.6),
            ("Compacting, against a replay", _of_a_day("compact"), 4),
        ],
        "A tool call's round trip, against the official `mcp` server": calls,
        "A workspace": [
            ("A chunk with ten agents streaming, against one", workspace.ten_agents, 1.2),
            ("Opening one of 1,000 conversations, in frames of 16 ms", _of_a_thousand(0), None),
            ("The longest step of listing the rest, in frames", _of_a_thousand(1), 1),
        ],
        "Other costs": [
            ("Importing `SessionStore`, against attrs and reactivex", start_up.importing, 2.2),
            ("Memory after 100,000 updates, against their bytes", memory, 1),
            ("KB for each of 10,000 snapshots kept", kilobytes_a_snapshot, 2),
            ("50 idle `select` subscribers against none", idle_selects, 1.2),
            ("Listing 20 journals of 6 MB, against `json.loads` of one", journals.listing, 1),
        ],
    }
