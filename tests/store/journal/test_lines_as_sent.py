"""A journal keeps an update in the agent's own spelling, unless that would do harm."""

import json

import pytest

from silo_state import Limits, StdioMcpServer, replay
from tests.support.views import rows, text

SECRET = "made-up-key-0123456789"
SERVERS = [StdioMcpServer(name="tracker", command="/tracker", env={"API_KEY": SECRET})]


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


def spelt(kind, indent=None, **fields):
    params = {"sessionId": "session-1", "update": {"sessionUpdate": kind, **fields}}
    message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
    return json.dumps(message, ensure_ascii=False, indent=indent).encode()


def said(words, **fields):
    return spelt("agent_message_chunk", content=text(words), **fields)


def restored(journal):
    return list(replay(journal))[-1]


@pytest.mark.parametrize("servers", [[], SERVERS], ids=["no secret", "a secret"])
def test_update_is_kept_as_it_was_spelt(fake_agent, journal, servers):
    line = spelt("session_info_update", title="Größe")
    with fake_agent.connect(journal=journal, mcp_servers=servers):
        fake_agent.emit(line)
    assert line in journal.read_bytes()
    assert restored(journal).title == "Größe"


@pytest.mark.parametrize(
    "line",
    [
        said("One two", indent=2),
        said("One two").replace(b", ", b",\r"),
        said("One\u2028two"),
        b"\x1b[0m" + said("One two"),
        said("One ") + said("two"),
        b"[%b,%b]" % (said("One "), said("two")),
        said("One two").replace(b" two", b"\xff two"),
    ],
    ids=["line feeds", "returns", "a separator", "noise", "run together", "a batch", "not UTF-8"],
)
def test_each_message_has_one_whole_line_however_it_came(fake_agent, journal, line):
    with fake_agent.connect(journal=journal) as store:
        fake_agent.emit(line)
    assert all(map(json.loads, journal.read_text(encoding="utf-8").splitlines()))
    assert rows(restored(journal)) == rows(store.snapshot) != []


def test_what_nests_too_deep_is_not_kept(fake_agent, journal):
    deep = json.loads("[" * 60 + '"bottom"' + "]" * 60)
    with fake_agent.connect(journal=journal, limits=Limits(nesting=50)):
        fake_agent.emit(said("Hello", _meta={"deep": deep}))
    assert b"bottom" not in journal.read_bytes()


def test_secret_that_begins_with_an_escape_is_hidden(fake_agent, journal):
    with fake_agent.connect(journal=journal, mcp_servers=SERVERS):
        fake_agent.emit(spelt("session_info_update", title=SECRET).replace(b"made", b"\\u006dade"))
    assert b"0123456789" not in journal.read_bytes()


def test_end_of_a_secret_in_an_error_is_hidden(fake_agent, journal):
    with fake_agent.connect(journal=journal, mcp_servers=SERVERS):
        fake_agent.emit(spelt("compaction_update", compactionId="c", error=f"...{SECRET[9:]}"))
    assert b"0123456789" not in journal.read_bytes()


def test_mended_line_fits_where_it_was(fake_agent, journal):
    with fake_agent.connect(journal=journal, mcp_servers=SERVERS):
        fake_agent.emit(said("日本語" * 10 + SECRET[:5]))
        fake_agent.emit(said(SECRET[5:]))
    assert rows(restored(journal)) == [f"agent: {'日本語' * 10}[key]"]
