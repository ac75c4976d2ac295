"""The pacing rules, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from silo_state._store import attach as pacing


class Loop:
    def __init__(self):
        self.now = 100.0
        self.pump_seconds = 0.001
        self.budgets, self.delays = [], []
        pacing.Pacer(self._pump, self._make_alarm)

    def _make_alarm(self, callback):
        self.ring = callback
        return SimpleNamespace(ring_in=self.delays.append)

    def _pump(self, budget):
        self.budgets.append(budget)
        self.now += self.pump_seconds


@pytest.fixture
def loop(monkeypatch):
    loop = Loop()
    monkeypatch.setattr(pacing, "perf_counter", lambda: loop.now)
    return loop


def test_lone_update_is_pumped_at_once_in_a_short_slice(loop):
    loop.ring()
    assert (loop.budgets, loop.delays) == ([0.003], [])


def test_burst_is_pumped_once_a_frame(loop):
    for _ in range(1000):
        loop.ring()
        loop.now += 0.001
    assert 60 <= len(loop.budgets) <= 68


def test_early_ring_is_put_off_until_the_frame_ends(loop):
    loop.ring()
    loop.ring()
    loop.now += loop.delays[0] / 1000
    loop.ring()
    assert len(loop.budgets) == 2
    assert loop.delays in ([15], [16])


def test_loop_gets_a_rest_after_slow_subscribers(loop):
    loop.pump_seconds = 0.1
    loop.ring()
    loop.ring()
    assert len(loop.budgets) == len(loop.delays) == 1


def test_slices_are_shorter_only_while_subscribers_are_slow(loop):
    for loop.pump_seconds in (0.1, 0.001, 0.001):
        loop.ring()
        loop.now += 1
    assert loop.budgets == pytest.approx([0.003, 0.001, 0.003])
