from contextlib import ExitStack

import pytest

from silo_state import SessionStore


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def store_on(stack, strict_subscribers):
    """Makes a store that is closed after the test."""
    return lambda transport, **options: stack.enter_context(SessionStore(transport, **options))
