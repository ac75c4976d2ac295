import signal

import pytest

from silo_state._store.engine import HeldInterrupts


@pytest.fixture(autouse=True)
def _ctrl_c_interrupts():
    """A shell's background job starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(("presses", "finishes"), [(1, True), (2, False)])
def test_only_the_first_ctrl_c_waits_for_the_pump(presses, finishes):
    finished = []

    def pump():
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt), HeldInterrupts():
        pump()
    assert bool(finished) == finishes
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
