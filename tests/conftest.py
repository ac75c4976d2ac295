import os

import pytest

pytest_plugins = ["pytester", "tests.toolkits.plugin"]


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
