"""Ctrl-C at each instruction that writing a journal runs."""

import os
import sys
from contextlib import contextmanager
from itertools import count
from random import Random

import pytest

from silo_state import SessionStore
from silo_state._store.journal import writing
from silo_state.testing import FakeAgent
from tests.support.views import end_state, rows


@contextmanager
def ctrl_c_at(step):
    """Gives a list, which is no longer empty once the write has been interrupted."""
    steps, interrupts = count(), []

    def trace(frame, event, argument):
        if event == "opcode" and next(steps) == step:
            raise KeyboardInterrupt
        return trace

    def trace_writes(frame, event, argument):
        code = frame.f_code
        if code.co_filename != writing.__file__ or code.co_name not in WRITING:
            return None
        frame.f_trace, frame.f_trace_opcodes = trace, True
        return trace

    before = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 traces none unless this comes first.
    sys.settrace(trace_writes)
    try:
        yield interrupts
    except KeyboardInterrupt:
        interrupts.append(step)
    finally:
        sys.settrace(before)


WRITING = ("flush", "_write", "_size")


@pytest.fixture(autouse=True)
def short_writes(monkeypatch):
    """So that an interrupt can also come between two parts of a line."""
    random, write = Random(0), os.write
    monkeypatch.setattr(os, "write", lambda to, data: write(to, data[: random.randint(100, 200)]))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize("afterwards", [[], ["three"]], ids=["closes", "goes on"])
def test_interrupted_write_neither_doubles_nor_loses_a_chunk(tmp_path, caplog, afterwards):
    for step in count():
        path, agent = tmp_path / str(step), FakeAgent()
        with agent.connect(journal=path) as store:
            agent.say("one ")
            with ctrl_c_at(step) as interrupts:
                agent.say("two ")
            for word in afterwards:
                agent.say(word)
        said = "".join(["agent: one two ", *afterwards])
        assert rows(end_state(path)) == rows(store.snapshot) == [said], step
        if not interrupts:
            break
    assert step > 50
    assert not caplog.records


def test_interrupted_close_writes_the_rest_and_frees_the_lock(tmp_path):
    for step in count():
        path = tmp_path / str(step)
        store = SessionStore(journal=path)
        with ctrl_c_at(step) as interrupts:
            store.close()
        assert path.read_bytes().count(b'"closed"') == 1, step
        SessionStore(journal=path).close()
        if not interrupts:
            break
    assert step > 50
