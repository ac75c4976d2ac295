"""Finding the processes, threads and descriptors that outlive a transport. Linux only."""

import os
import select
import threading
from contextlib import contextmanager, suppress

from tests.transports.waiting import PATIENCE


def has_ended(pid):
    """Waits for a process that need not be our child."""
    try:
        descriptor = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    with open(descriptor, "rb", buffering=0) as process:
        poll = select.poll()
        poll.register(process, select.POLLIN)
        return bool(poll.poll(PATIENCE * 1000))


@contextmanager
def nothing_left_behind():
    threads, descriptors = set(threading.enumerate()), _descriptors()
    yield
    for thread in set(threading.enumerate()) - threads:
        with suppress(RuntimeError):  # It has yet to start.
            thread.join(PATIENCE)
    assert set(threading.enumerate()) <= threads
    assert _descriptors() <= descriptors, _descriptors() - descriptors


def _descriptors():
    paths = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd")]
    found = {(path, os.readlink(path)) for path in paths if os.path.lexists(path)}
    # A test's WebSocket server opens its poller on its own thread, at no known moment.
    return {each for each in found if "eventpoll" not in each[1]}
