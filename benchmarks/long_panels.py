"""What a user does in a panel that has been open for a short conversation, and for a long one."""

import gc
from functools import partial
from time import thread_time

from silo_state import Diff
from silo_state.testing import FakeAgent

_ANSWER = "## Result\n\nI changed **two** files.\n\n- one\n- two\n\n```python\nx = 1\n```\n"
# So many turns of the event loop see out the work that an act leaves.
_STEPS = 1000


def _turn(screen, agent, store):
    """Ten rows."""
    store.prompt("Go on")
    for number in range(7):
        agent.run_tool(f"pytest -k case_{number}", output="ok")
    agent.run_tool("Edit", kind="edit", diff=Diff(path="/a.py", old_text="a\n", new_text="b\n"))
    agent.say(_ANSWER)
    agent.end_turn()


def _open(screen, agent, store):
    screen.open(store)


# Each act, and the bound on its growth. A copy has ten times as much to hand over, so has none.
ACTS = {
    "one more turn": (_turn, 4),
    "opening": (_open, 4),
    "zooming": (lambda screen, *_: screen.zoom(), 4),
    "copying all": (lambda screen, *_: screen.copy_all(), None),
}


def growth(act, screen):
    return _longest_step(act, screen, 300) / _longest_step(act, screen, 30)


def _longest_step(act, screen, turns):
    agent = FakeAgent()
    with agent.connect() as store:
        screen.open(store)
        for _ in range(turns):
            _turn(screen, agent, store)
            screen.paint()
        for _ in range(_STEPS):
            screen.step()
        if act is _open:
            screen.close()
        gc.collect()
        return max(map(_seconds, [partial(act, screen, agent, store), *[screen.step] * _STEPS]))


def _seconds(step):
    start = thread_time()
    step()
    return thread_time() - start
