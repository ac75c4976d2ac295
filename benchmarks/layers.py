"""Where an update's time goes, by the package that spends it."""

import cProfile
import re
from collections import Counter

from benchmarks import workloads
from benchmarks.rig import feeding

_LAYERS = {
    "_wire": "Parsing and routing",
    "_protocol": "Decoding",
    "_reducers": "Reducers",
    "_state": "Copying values, and finding the transcript's changes",
    "_connection": "The inbox, the pump and rounds",
    "_store": "Publishing",
}
_REST = "Built-in functions, Rx and the benchmark's own loop"


def shares(pump_every):
    """Each layer's share of the time under `cProfile`, which makes calls look dearer."""
    profile, seconds = cProfile.Profile(), Counter(dict.fromkeys([*_LAYERS.values(), _REST], 0))
    profile.runcall(feeding(workloads.conversation(20_000), pump_every))
    for entry in profile.getstats():
        package = re.search(r"silo_state\W(_\w+)", getattr(entry.code, "co_filename", ""))
        seconds[_LAYERS.get(package and package[1], _REST)] += entry.inlinetime
    return {layer: f"{spent / seconds.total():.0%}" for layer, spent in seconds.items()}
