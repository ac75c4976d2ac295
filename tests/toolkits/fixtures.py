"""Fixtures that give a user of each toolkit, or skip. Nothing here imports one until then."""

import pytest

from silo_state import ConfigChoice, ConfigOption
from tests.toolkits.availability import obstacle

MODE = ConfigOption(
    id="mode",
    name="Mode",
    category="mode",
    current_value="ask",
    options=(ConfigChoice(value="ask", name="Ask"), ConfigChoice(value="plan", name="Plan")),
)


def _require(toolkit):
    if reason := obstacle(toolkit):
        pytest.skip(reason)


@pytest.fixture
def qt_user(request, strict_subscribers):
    _require("qt")
    from tests.toolkits.qt_user import QtUser

    user = QtUser(request.getfixturevalue("qtbot"))
    yield user
    user.leave()


@pytest.fixture
def tk_user(strict_subscribers):
    _require("tk")
    from tests.toolkits.tk_user import TkUser

    user = TkUser()
    yield user
    user.leave()


@pytest.fixture
def polling_tk_user(tk_user):
    tk_user.lacks_file_handlers = True
    return tk_user


@pytest.fixture(params=["qt", "tk"])
def user(request):
    return request.getfixturevalue(f"{request.param}_user")
