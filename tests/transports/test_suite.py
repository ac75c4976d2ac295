"""The suite is of use only if it fails a transport that breaks the contract."""

import threading
import unittest

import pytest

from silo_state.testing import TransportSuite

TESTS = [name for name in vars(TransportSuite) if name.startswith("test_")]


class Sound:
    """Echoes from inside `send`. Each subclass breaks one rule."""

    def __init__(self):
        self.test_is_over = threading.Event()
        self.held = []

    def start(self, receiver):
        self.receiver = receiver

    def send(self, message):
        if message == TransportSuite.HANG_UP:
            self.hang_up()
        else:
            self.deliver(message)

    def close(self):
        pass

    def deliver(self, message):
        self.receiver.message(message)

    def hang_up(self):
        self.receiver.closed("Gone.")


class Reorders(Sound):
    def deliver(self, message):
        self.held.append(message)
        if len(self.held) == 2:
            super().deliver(self.held.pop())
            super().deliver(self.held.pop())


class DeliversText(Sound):
    def deliver(self, message):
        super().deliver(message.decode())


class SplitsAtAnyLineBreak(Sound):
    def deliver(self, message):
        for line in message.decode().splitlines():
            super().deliver(line.encode())


class Truncates(Sound):
    def deliver(self, message):
        super().deliver(message[: 2**16])


class DropsWhileBusy(Sound):
    def deliver(self, message):
        if not self.held or not self.held[-1].is_alive():
            self.held.append(threading.Thread(target=super().deliver, args=[message]))
            self.held[-1].start()


class BlocksInStart(Sound):
    def start(self, receiver):
        self.test_is_over.wait()


class BlocksInSend(Sound):
    def deliver(self, message):
        if message == TransportSuite.STALL:
            self.test_is_over.wait()
        super().deliver(message)


class BlocksInClose(Sound):
    def close(self):
        self.test_is_over.wait()


class MissesTheEnd(Sound):
    def hang_up(self):
        pass


class GivesNoReason(Sound):
    def hang_up(self):
        self.receiver.closed("")


class EndsTwice(Sound):
    def hang_up(self):
        super().hang_up()
        super().hang_up()


class EndsBeforeItsMessages(Sound):
    def deliver(self, message):
        pass


class ClosesOnlyOnceStarted(Sound):
    def close(self):
        del self.receiver


class LeavesAThread(Sound):
    def start(self, receiver):
        super().start(receiver)
        threading.Thread(target=self.test_is_over.wait, name="forgotten").start()


@pytest.mark.parametrize(
    ("broken", "topic", "complaint"),
    [
        (Reorders, "in_order", "out of order"),
        (Reorders, "without_another", "never arrived"),
        (DeliversText, "in_order", "not bytes"),
        (SplitsAtAnyLineBreak, "line_breaks", "split"),
        (Truncates, "large", "altered"),
        (DropsWhileBusy, "is_behind", "never arrived"),
        (BlocksInStart, "in_order", r"start\(\) blocked"),
        (BlocksInSend, "stops_reading", r"send\(\) blocked"),
        (BlocksInClose, "stops_reading", r"close\(\) blocked"),
        (MissesTheEnd, "hang_up", "not called"),
        (GivesNoReason, "hang_up", "no reason"),
        (EndsTwice, "hang_up", "more than once"),
        (EndsBeforeItsMessages, "hang_up", "before the last message"),
        (ClosesOnlyOnceStarted, "before_start", "receiver"),
        (ClosesOnlyOnceStarted, "twice", "receiver"),
        (LeavesAThread, "no_thread", "forgotten"),
    ],
)
def test_broken_transport_fails_with_its_fault_named(broken, topic, complaint, stack):
    transport, suite = broken(), TransportSuite()
    stack.callback(transport.test_is_over.set)
    suite.make_transport, suite.patience = lambda: transport, 0.25
    (test,) = (name for name in TESTS if topic in name)

    with pytest.raises((AssertionError, AttributeError), match=complaint):
        getattr(suite, test)()


def test_sound_transport_passes_under_unittest():
    class Case(TransportSuite, unittest.TestCase):
        make_transport = Sound

    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(result)

    assert (result.testsRun, result.failures, result.errors) == (len(TESTS), [], [])
