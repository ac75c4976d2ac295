"""Keeps pytest-qt out of a run where Qt cannot be imported, which it would abort at start-up."""


def pytest_addoption(pluginmanager):
    """The last hook before `pytest_configure`, where pytest-qt imports Qt."""
    try:
        from qtpy import QtTest, QtWidgets  # noqa: F401
    except ImportError:
        pluginmanager.set_blocked("pytest-qt")
