"""Runs every benchmark, and prints each result beside its bound. Exits 1 on a miss."""

import argparse
import os
import platform
import sys

from benchmarks import official_sdk, panels, pipe, real_traffic, start_up, targets, toolkits


def row(*cells):
    print("|", " | ".join(map(shown, cells)), "|", flush=True)


def shown(cell):
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.1f}" if cell >= 10 else f"{cell:.2f}"


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def judge(label, result, bound):
    result = round(result, 2)
    is_in_bounds = bound is None or result <= bound
    row(label, result, str(bound or ""), "" if is_in_bounds else "MISSED")
    return is_in_bounds


def start_qt():
    try:
        from qtpy.QtCore import QCoreApplication
    except ImportError:
        return None
    return QCoreApplication([])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--plot", metavar="PNG", help="also draw cost against length")
    plot_path = parser.parse_args().plot
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")

    has_recordings, qt = bool(real_traffic.recordings()), start_qt()
    if not has_recordings:
        print(f"{real_traffic.VARIABLE} names no recordings, so real traffic is left out.")
    if not qt:
        print("Qt is not installed, so its model is left out.")

    held = []
    for heading, rows in targets.tables(has_recordings, bool(qt)).items():
        table(heading, "Result", "Bound", "")
        held += [judge(label, measure(), bound) for label, measure, bound in rows]
    table("The chat panels", "Result", "Bound", "")
    held += [judge(label, *judged) for label, judged in panels.measure().items()]

    table("Official SDK", "In `json.loads`")
    row("Parsing and validation alone, synthetic", official_sdk.parsing_and_validation())
    if has_recordings:
        row("The same, on the real updates that it accepts", official_sdk.on_real_traffic())
    accumulator_costs = official_sdk.accumulator_by_length()
    for length, cost in accumulator_costs.items():
        row(f"`SessionAccumulator`, mean over {length:,} updates", cost)

    table("Measure", "Result")
    for part in (start_up, pipe, toolkits):
        for label, result in part.measure().items():
            row(label, float(result))
    if plot_path:
        from benchmarks import plot

        plot.draw(plot_path, accumulator_costs)
    return 0 if all(held) else 1


sys.exit(main())
