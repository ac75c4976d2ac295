"""The cost of an update against the length of the conversation, for us and the SDK."""

from matplotlib.figure import Figure

from benchmarks import targets

_LENGTHS = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)


def draw(path, accumulator_costs):
    curves = {
        "Official SDK, SessionAccumulator": accumulator_costs,
        "silo_state, a pump after every update": {n: targets.cost(1, n) for n in _LENGTHS},
        "silo_state, a pump after every 100": {n: targets.cost(100, n) for n in _LENGTHS},
    }
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", ylim=(1, 10_000))
    for label, costs in curves.items():
        axes.plot(list(costs), list(costs.values()), marker="o", markersize=4, label=label)
    axes.set(xlabel="Updates in the conversation", ylabel="Mean cost of an update, in json.loads")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)
