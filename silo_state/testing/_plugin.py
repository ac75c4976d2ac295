"""The fixtures, which pytest finds by itself."""

import logging
import sys
from collections.abc import Generator, Iterator
from logging.handlers import BufferingHandler

import pytest

from silo_state import SessionStore
from silo_state.testing import FakeAgent

_LOGGED = pytest.StashKey[list[logging.LogRecord]]()


@pytest.fixture
def strict_subscribers(request: pytest.FixtureRequest) -> Iterator[None]:
    """Fail the test if a subscriber raises, in any store with no `on_subscriber_error`."""
    logger, collector = logging.getLogger("silo_state"), BufferingHandler(sys.maxsize)
    request.node.stash[_LOGGED] = collector.buffer
    logger.addHandler(collector)
    yield
    logger.removeHandler(collector)
    _raise_first(collector.buffer)


@pytest.fixture
def fake_agent(strict_subscribers: None) -> Iterator[FakeAgent]:
    """A strict `FakeAgent`. The store that its `connect` made is closed after the test."""
    agent = FakeAgent(strict=True)
    yield agent
    if store := agent._store:  # noqa: SLF001 (The app already has the store that it asked for.)
        store.close()


@pytest.fixture
def silo_store(fake_agent: FakeAgent) -> SessionStore:
    """A ready `SessionStore` on `fake_agent`."""
    return fake_agent.connect()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Raise in the call, so that the test counts as failed and not as broken in its teardown."""
    try:
        return (yield)
    finally:
        _raise_first(item.stash.get(_LOGGED, []))


def _raise_first(records: list[logging.LogRecord]) -> None:
    for record in records:
        if record.exc_info and (error := record.exc_info[1]):
            records.clear()
            raise error
