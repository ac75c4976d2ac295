"""What the chat panels cost, in real windows: python -m benchmarks.panels"""

import gc
import json
import shutil
import sys
import time
from collections import deque
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import long_panels, stalls
from benchmarks.timing import ratio
from benchmarks.toolkits import flood_update
from benchmarks.windows import READY, QtLoop, TkLoop, in_each_toolkit, stream
from silo_state import SessionStore, replay
from silo_state.chat import Workspace
from silo_state.testing import FakeAgent

_REPEATS = 3
_DONT_WAIT = 2
_SECTION = """\
## The next step

The **store** reduces an `update` to a *snapshot*, and [the panel](https://example.com) shows it.

- It reads the file.
- It runs `pytest`, and reports what failed.

```python
def area(width, height):
    return width * height  # In square metres.
```

| Name | Result |
| --- | --- |
| area | passed |

"""


def measure():
    """By label: the result, and what it must reach."""
    return in_each_toolkit("benchmarks.panels")


class _QtScreen(QtLoop):
    panel = None

    def open(self, store):
        from silo_state import qt

        self.close()
        self.panel = qt.ChatPanel(store)
        self.panel.resize(760, 820)
        self.panel.show()
        while not self.panel.windowHandle().isExposed():
            self.paint()
        self.paint()

    def begin(self, workspace):
        from silo_state import qt

        self.panel = qt.WorkspacePanel(workspace)
        self.panel.show()

    def step(self):
        self.app.processEvents()

    def zoom(self):
        page = self._page()
        page.zoom_to(page.zoom + 1)

    def copy_all(self):
        self._page().selectAll()
        self._page().copy()

    def _page(self):
        from silo_state import qt

        return self.panel.findChild(qt.TranscriptView).focusProxy()

    def paint(self):
        self.app.processEvents()
        self.app.processEvents()  # A layout asks for its paint in the round after.

    def close(self):
        from qtpy.QtCore import QEvent

        if self.panel:
            self.panel.deleteLater()
            self.app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self.panel = None


class _TkScreen(TkLoop):
    panel = None

    def open(self, store):
        from silo_state import tk

        self.close()
        self.root.geometry("760x820")
        self.panel = tk.ChatPanel(self.root, store)
        self.panel.pack(fill="both", expand=True)
        self.panel.wait_visibility()
        self.paint()

    def begin(self, workspace):
        from silo_state import tk

        self.root.geometry("1040x780")
        self.panel = tk.WorkspacePanel(self.root, workspace)
        self.panel.pack(fill="both", expand=True)

    def step(self):
        if not self.root.tk.dooneevent(_DONT_WAIT):
            time.sleep(0.001)

    def zoom(self):
        self._page().event_generate("<Control-Button-4>")

    def copy_all(self):
        self._page().tag_add("sel", "1.0", "end")
        self._page().event_generate("<<Copy>>")

    def _page(self):
        from silo_state import tk

        [view] = [each for each in _below(self.panel) if isinstance(each, tk.TranscriptView)]
        return next(each for each in _below(view) if each.winfo_class() == "Text")

    def paint(self):
        self.root.update()

    def close(self):
        if self.panel:
            self.panel.destroy()
            self.panel = None


def _below(widget):
    return [each for child in widget.winfo_children() for each in (child, *_below(child))]


def reply_growth(screen):
    """Each chunk is painted. A first reply fills the window, and loads the fonts and the lexer."""
    size = -(-len(_SECTION) // 20)  # A section is 20 chunks, so that every tenth is alike.
    section = [_SECTION[start : start + size] for start in range(0, 20 * size, size)]
    agent = FakeAgent()

    def tenth():
        start = time.thread_time()
        for chunk in section * 5:
            agent.say(chunk)
            screen.paint()
        return time.thread_time() - start

    with agent.connect() as store:
        screen.open(store)
        store.prompt("Warm up")
        tenth()
        agent.end_turn()
        store.prompt("Go")
        gc.collect()
        costs = [tenth() for _ in range(10)]
    return costs[-1] / costs[0]


def _write_journal(path):
    """1,000 turns of 10 rows."""
    agent = FakeAgent()
    with agent.connect(journal=path) as store:
        for turn in range(1_000):
            store.prompt(f"Take step {turn}.")
            for number in range(4):
                agent.say("I will read `the next file`.")
                agent.finish_tool(agent.run_tool(f"Read {number}.py"))
            agent.say(_SECTION)
            agent.end_turn()
        assert len(store.snapshot.transcript) == 10_000


def opening(screen):
    with TemporaryDirectory() as folder:
        journal, stores = Path(folder, "journal.jsonl"), []
        _write_journal(journal)

        def close():
            screen.close()
            while stores:
                stores.pop().close()

        def open_panel(copy):
            stores.append(SessionStore(FakeAgent(), journal=copy))
            screen.open(stores[0])

        def make_opening():
            return partial(open_panel, shutil.copy(journal, Path(folder, "copy.jsonl")))

        def make_replay():
            close()
            return lambda: deque(replay(journal), maxlen=1)

        close()
        return ratio(make_opening, make_replay, _REPEATS)


def _write_conversations(folder):
    """1,000 of 10 turns, of which the last is open."""
    agent = FakeAgent()
    with Workspace(folder, {"Fake": lambda: agent}) as workspace:
        model = workspace.new()
        for turn in range(10):
            model.send(f"Take step {turn}.")
            while model.store.snapshot.status != "working":
                workspace.pump()
            agent.finish_tool(agent.run_tool("Read a.py"))
            agent.say(_SECTION)
            agent.end_turn()
            workspace.pump()
        last = workspace.path_of(model)
    for number in range(999):
        shutil.copy(last, last.with_name(f"{number}-{last.name}"))
    last.touch()


def _longest_step_of_coming_back(screen, folder):
    """Making the workspace is one step, and making its panel another."""
    opened = []

    def steps():
        yield lambda: opened.append(Workspace(folder, {"Fake": FakeAgent}))
        yield lambda: screen.begin(opened[0])
        while opened[0].is_listing:
            yield lambda: None

    screen.close()
    longest = stalls.longest_of(steps(), screen)
    with opened[0] as workspace:
        assert len(workspace.conversations) == 1_000
        assert len(workspace.current.store.snapshot.turns) == 10
    return longest


def coming_back(screen):
    with TemporaryDirectory() as folder:
        _write_conversations(folder)
        steps = [_longest_step_of_coming_back(screen, folder) for _ in range(_REPEATS)]
    return min(steps) / stalls.unit()


def stall(clock, screen):
    flood = [flood_update(number) for number in range(20_000)]
    beats, _ = stream(screen, flood, 0, 1, clock=clock)
    return 1000 * max(later - earlier for earlier, later in pairwise(beats))


def stall_when_frozen(screen):
    """As in `silo-state chat`."""
    gc.collect()
    gc.freeze()
    try:
        return stall(time.thread_time, screen)
    finally:
        gc.unfreeze()


def _median(measure, screen):
    return median(measure(screen) for _ in range(_REPEATS))


# What is measured, how, and what it must reach.
TARGETS = [
    ("a 1,000-chunk reply's last tenth against its first", partial(_median, reply_growth), 1.5),
    ("10,000 rows to the first paint, against replaying them", opening, 3),
    ("longest step on opening 1,000 conversations, in Qt's 2 KB replies", coming_back, 15),
    *(
        (f"longest step on {name}, in Qt's 2 KB replies", partial(stalls.cost, shape), 15)
        for name, shape in stalls.SHAPES.items()
    ),
    *(
        (
            f"longest step of {name}, at 3,000 rows against 300",
            partial(long_panels.growth, act),
            most,
        )
        for name, (act, most) in long_panels.ACTS.items()
    ),
    *(
        (f"longest stall under 20,000 updates ({unit})", partial(_median, measure), None)
        for unit, measure in [
            ("ms of CPU", partial(stall, time.thread_time)),
            ("ms", partial(stall, time.perf_counter)),
            ("ms of CPU, after `gc.freeze()`", stall_when_frozen),
        ]
    ),
]


def _measure_here(toolkit):
    screen = {"Qt": _QtScreen, "Tk": _TkScreen}[toolkit]()
    print(READY, flush=True)
    return {f"{toolkit} panel: {label}": (how(screen), bound) for label, how, bound in TARGETS}


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(_measure_here(sys.argv[1])))
    else:
        lines = [
            f"{result:8.2f}  {label} (bound {bound})"
            for label, (result, bound) in measure().items()
        ]
        print("\n".join(lines) or "No toolkit can open a window here; run under xvfb-run.")
