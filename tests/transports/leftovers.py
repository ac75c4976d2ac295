"""Finding the processes, threads and descriptors that outlive a transport. Linux only."""

import os
import select
import threading
from contextlib import contextmanager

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
    threads, descriptors = set(threading.enumerate()), set(os.listdir("/proc/self/fd"))
    yield
    for thread in set(threading.enumerate()) - threads:
        thread.join(PATIENCE)
    assert set(threading.enumerate()) <= threads
    assert len(os.listdir("/proc/self/fd")) <= len(descriptors)
