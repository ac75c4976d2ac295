import gc
import os

import pytest

from silo_state.testing import FakeAgent

pytest_plugins = ["pytester", "tests.toolkits.plugin"]

# Without bytecode, each of the hundreds of child processes would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

_WITH_A_WINDOW = {"user", "qt_user", "tk_user"}


@pytest.fixture
def fake_agent(strict_subscribers):
    """Not strict, since these tests send on purpose what a store must skip."""
    agent = FakeAgent()
    yield agent
    if agent._store:
        agent._store.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows take the focus from each other, so one process opens them all."""
    for item in items:
        if _WITH_A_WINDOW.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("windows"))


def pytest_collection_finish():
    """Or each full garbage collection would walk thousands of tests, and Qt."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


def _refuse_skip(report):
    """CI has everything that a test can need, so there a skip means that its set-up is broken."""
    if report.skipped and os.environ.get("SILO_STATE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[-1]}, but SILO_STATE_NO_SKIPS is set"
    return report
