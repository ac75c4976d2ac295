"""A panel's longest step on large input, against Qt's own widget drawing a 2 KB reply.

A step is one message with what it draws at once, or one turn of the event loop. The collector is
off, times are CPU, and each figure is the best of three runs. A run lasts until all is drawn.
"""

import gc
import os
import subprocess
import sys
import time
from functools import cache, partial
from itertools import pairwise
from statistics import median

from silo_state.testing import FakeAgent

_REPLY = 24 * (
    "## Step\n\nIt reads `a.py`, and **then** tests it.\n\n- One\n- Two\n\n"
    "```python\nx = f(1)\n```\n\n"
)
_CODE = "".join(f'    value_{n} = compute({n}, "abc")\n' for n in range(8_000))
_TABLE = "| a | b |\n| - | - |\n" + "| one | two |\n" * 2_000
# All is drawn once this many turns in a row have each taken less than a millisecond.
_QUIET_TURNS = 30


def _permission(text, agent, model):
    diff = {"type": "diff", "path": "/a.js", "oldText": None, "newText": text}
    call = {"toolCallId": "c", "title": "Write", "content": [diff]}
    options = [{"optionId": "a", "name": "Allow", "kind": "allow_once"}]
    yield partial(agent.request, "session/request_permission", toolCall=call, options=options)


def _open_terminal(agent, model):
    def click(label):
        actions = (span.action for each in model.paragraphs for span in each.spans)
        next(each for each in actions if each and each.label.startswith(label)).run()

    terminal = {"type": "terminal", "terminalId": "t"}
    output = {"terminal_output": {"terminal_id": "t", "data": "\x1b[32mok\x1b[0m passed\n" * 50}}
    write = partial(agent.update, "tool_call_update", toolCallId="c", _meta=output)
    yield partial(agent.update, "tool_call", toolCallId="c", title="make", content=[terminal])
    yield from (write, partial(click, "Open"), partial(click, "Show all"))
    yield from [write] * 199


# Each gives the steps for an agent and a panel's model.
SHAPES = {
    "the 2 KB reply": lambda agent, _: [partial(agent.say, _REPLY)],
    "a 300 KB code block": lambda agent, _: [partial(agent.say, f"```python\n{_CODE}```\n")],
    "a 2,000-row table": lambda agent, _: [partial(agent.say, _TABLE)],
    "a 2,000-line prompt": lambda _, model: [partial(model.send, "a pasted line\n" * 2_000)],
    "a permission with 8,000 lines": partial(_permission, _CODE),
    "a permission with a 100 KB line": partial(_permission, "a=b(c);" * 14_000),
    "200 workers": lambda agent, _: [partial(agent.start_worker, f"w{n}") for n in range(200)],
    "an open terminal of 10,000 lines": _open_terminal,
}


def cost(shape, screen):
    return min(longest_step(shape, screen) for _ in range(3)) / unit()


def longest_step(shape, screen):
    agent = FakeAgent()
    with agent.connect() as store:
        screen.open(store)
        return longest_of(iter(shape(agent, screen.panel.model)), screen)


def longest_of(steps, screen):
    """Take one step on each turn, go on until all is drawn, and close the screen."""
    beats = []

    def beat():
        beats.append(time.thread_time())
        recent = [later - earlier for earlier, later in pairwise(beats[-_QUIET_TURNS:])]
        if step := next(steps, None):
            step()
            beats.append(time.thread_time())
        elif len(beats) > _QUIET_TURNS and max(recent) < 0.001:
            screen.quit()

    gc.disable()
    try:
        screen.run(beat, 1)
    finally:
        gc.enable()
    screen.close()
    return max(later - earlier for earlier, later in pairwise(beats))


@cache
def unit():
    """In a process of its own, since Tk is measured against it too."""
    offscreen = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    return float(subprocess.check_output([sys.executable, "-m", __name__], env=offscreen))


def _set_markdown(app):
    from qtpy.QtWidgets import QTextBrowser

    page = QTextBrowser()
    page.resize(640, 760)
    page.show()
    app.processEvents()
    start = time.thread_time()
    page.setMarkdown(_REPLY)
    app.processEvents()
    return time.thread_time() - start


if __name__ == "__main__":
    from qtpy.QtWidgets import QApplication

    application = QApplication([])
    print(median(_set_markdown(application) for _ in range(15)))
