"""The fixtures, which pytest finds by itself."""

import logging
from collections.abc import Generator, Iterator

import pytest
from typing_extensions import override

from silo_state import SessionStore
from silo_state.testing import FakeAgent

_ERRORS = pytest.StashKey[list[BaseException]]()


class _Collector(logging.Handler):
    def __init__(self, errors: list[BaseException]) -> None:
        super().__init__()
        self._errors = errors

    @override
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self._errors.append(record.exc_info[1])


@pytest.fixture
def strict_subscribers(request: pytest.FixtureRequest) -> Iterator[None]:
    """Fail the test if a subscriber raises, in any store with no `on_subscriber_error`."""
    errors = request.node.stash.setdefault(_ERRORS, [])
    logger, collector = logging.getLogger("silo_state"), _Collector(errors)
    logger.addHandler(collector)
    yield
    logger.removeHandler(collector)
    _raise_first(errors)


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
        _raise_first(item.stash.get(_ERRORS, []))


def _raise_first(errors: list[BaseException]) -> None:
    if errors:
        first = errors[0]
        errors.clear()
        raise first
