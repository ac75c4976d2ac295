"""What a stream costs each toolkit's event loop: python -m benchmarks.toolkits

A thread sends the updates, and a subscriber draws them in a text widget on screen.
"""

import json
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from silo_state import Message, RowAdded, SessionStore, TextAppended
from silo_state.testing import FakeAgent

_FLOOD_UPDATES = 20_000
_FLOODS = 5
_REPLY_CHUNKS = 1_000
_SECONDS_BETWEEN_CHUNKS = 0.001
_READY = "ready"


def measure() -> dict[str, float]:
    """The figures by label, for each toolkit that can open a window here."""
    figures = {}
    for toolkit in _SCREENS:
        child = subprocess.run(
            [sys.executable, "-m", "benchmarks.toolkits", toolkit],
            cwd=Path(__file__).parents[1],
            capture_output=True,
            text=True,
            timeout=300,
        )
        if not child.stdout.startswith(_READY):  # With no display, Qt aborts and Tk raises.
            continue
        if child.returncode:
            raise RuntimeError(f"The {toolkit} benchmark failed:\n{child.stderr}")
        figures |= json.loads(child.stdout.removeprefix(_READY))
    return figures


class _QtScreen:
    def __init__(self):
        from qtpy import QtCore, QtGui, QtWidgets

        from silo_state import qt

        self._app = QtWidgets.QApplication([])
        self._text = QtWidgets.QPlainTextEdit(readOnly=True, undoRedoEnabled=False)
        self._text.resize(640, 480)
        self._text.show()
        self._cursor = QtGui.QTextCursor(self._text.document())
        self._timer = QtCore.QTimer(timerType=QtCore.Qt.TimerType.PreciseTimer)
        self._loop = QtCore.QEventLoop()
        self.attach, self.quit, self.clear = qt.attach, self._loop.quit, self._text.clear

    def append(self, text):
        self._cursor.insertText(text)
        bar = self._text.verticalScrollBar()
        bar.setValue(bar.maximum())

    def run(self, beat, milliseconds):
        self._timer.timeout.connect(beat)
        self._timer.start(milliseconds)
        self._loop.exec()
        self._timer.stop()
        self._timer.timeout.disconnect()


class _TkScreen:
    def __init__(self):
        import tkinter

        from silo_state import tk

        self._root = tkinter.Tk()
        self._text = tkinter.Text(self._root, wrap="word")
        self._text.pack()
        self.attach, self.quit = lambda store: tk.attach(store, self._root), self._root.quit

    def clear(self):
        self._text.delete("1.0", "end")

    def append(self, text):
        self._text.insert("end", text)
        self._text.yview("end")

    def run(self, beat, milliseconds):
        def tick():
            self._timer = self._root.after(milliseconds, tick)
            beat()

        self._timer = self._root.after(0, tick)
        self._root.mainloop()
        self._root.after_cancel(self._timer)


_SCREENS = {"Qt": _QtScreen, "Tk": _TkScreen}


def _chunk(number):
    text = f"word {number} of a reply" + (" " if number % 20 else ".\n\n")
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}


def _flood_update(number):
    """Of every 20, 17 are chunks and 3 are the life of a tool call."""
    call, step = divmod(number, 20)
    if step < 17:
        return _chunk(number)
    kind = "tool_call" if step == 17 else "tool_call_update"
    status = ("pending", "in_progress", "completed")[step - 17]
    return {"sessionUpdate": kind, "toolCallId": f"c{call}", "title": "Read", "status": status}


def _draw_changes(store, screen):
    def text_of(change):
        match change:
            case TextAppended(_, text):
                return text
            case RowAdded(_, row):
                return "\n" + (row.text if isinstance(row, Message) else row.title)
        return ""

    store.on_transcript_changed.subscribe(lambda each: screen.append("".join(map(text_of, each))))


def _redraw_everything(store, screen):
    """The baseline: what an app does when all that it is given is the state after each chunk."""
    chunks = []

    def redraw(update):
        chunks.append(update.raw["content"]["text"])
        screen.clear()
        screen.append("".join(chunks))

    store.on_update.subscribe(redraw)


def _stream(screen, draw, updates, pause, beat_milliseconds):
    """Play one turn. Gives the times at which a timer got to run, and the GUI thread's CPU."""
    agent, beats = FakeAgent(), []
    with SessionStore(agent) as store:
        store.ready.result(timeout=5)
        turn = store.prompt("Go")
        messages = ({"sessionId": agent.session_id, "update": update} for update in updates)
        lines = [
            json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": params}).encode()
            for params in messages
        ]

        def send():
            for line in lines:
                agent.emit(line)
                if pause:
                    time.sleep(pause)
            agent.end_turn()

        def beat():
            beats.append(time.perf_counter())
            if len(beats) == 1:
                threading.Thread(target=send).start()
            elif turn.done():
                screen.quit()

        screen.clear()
        screen.attach(store)
        draw(store, screen)
        started = time.thread_time()
        screen.run(beat, beat_milliseconds)
        return beats, time.thread_time() - started


def _measure_here(toolkit):
    screen = _SCREENS[toolkit]()
    print(_READY, flush=True)
    reply = [_chunk(number) for number in range(_REPLY_CHUNKS)]
    flood = [_flood_update(number) for number in range(_FLOOD_UPDATES)]
    _stream(screen, _draw_changes, reply[:50], _SECONDS_BETWEEN_CHUNKS, 50)  # Loads the fonts.
    stalls = []
    for _ in range(_FLOODS):
        beats, _ = _stream(screen, _draw_changes, flood, 0, 1)
        stalls.append(1000 * max(later - earlier for earlier, later in pairwise(beats)))
    _, ours = _stream(screen, _draw_changes, reply, _SECONDS_BETWEEN_CHUNKS, 50)
    _, baseline = _stream(screen, _redraw_everything, reply, _SECONDS_BETWEEN_CHUNKS, 50)
    stall = f"{toolkit}: longest stall under {_FLOOD_UPDATES:,} updates"
    cpu = f"{toolkit}: CPU for a {_REPLY_CHUNKS:,}-chunk reply"
    return {
        f"{stall}, median of {_FLOODS} runs (ms)": median(stalls),
        f"{stall}, worst of {_FLOODS} runs (ms)": max(stalls),
        f"{cpu} (ms)": 1000 * ours,
        f"{cpu}, against a full redraw at each chunk (ratio)": ours / baseline,
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(_measure_here(sys.argv[1])))
    else:
        lines = [f"{figure:8.3f}  {label}" for label, figure in measure().items()]
        print("\n".join(lines) or "No toolkit can open a window here; run under xvfb-run.")
