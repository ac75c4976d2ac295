import json

import pytest

from silo_state import ConfigChoice, ConfigOption, HttpMcpServer, StdioMcpServer, replay
from silo_state.testing import FakeAgent
from tests.support.views import seen

SECRET = "made/up+key0123456789"
METHOD = {"id": "api-key", "name": "Key", "_meta": {"api-key": {"provider": "openai"}}}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


def signed_in(agent, key=SECRET, **options):
    agent.hold("initialize")
    store = agent.connect(**options)
    agent.answer("initialize", {"protocolVersion": 1, "authMethods": [METHOD]})
    store.authenticate("api-key", key=key).result()
    return store


def server_with(**env):
    return StdioMcpServer(name="tracker", command="/tracker", env=env)


def restored(journal):
    return list(replay(journal))[-1]


@pytest.mark.parametrize(
    "written", [SECRET, SECRET.replace("/", "\\/"), SECRET.replace("+", "\\u002B")]
)
def test_key_is_hidden_however_json_spells_it(fake_agent, journal, written):
    store = signed_in(fake_agent, journal=journal)
    diagnostics = seen(store.on_diagnostic)
    reply = store.prompt("Hello")
    error = f'{{"code":1,"message":"Bad {written}","data":{{"value":"{written}"}}}}'
    fake_agent.emit(
        f'{{"id":{fake_agent.sent[-1]["id"]},"jsonrpc":"2.0","error":{error}}}'.encode()
    )
    fake_agent.emit(f"rejected {written}".encode())
    fake_agent.crash(f'It died of {{"key": "{written}"}}')
    assert (reply.exception().message, reply.exception().data) == ("Bad [key]", {"value": "[key]"})
    assert diagnostics[0].text.endswith("rejected [key]")
    assert "0123456789" not in repr(store.snapshot) + journal.read_text()


def test_key_is_hidden_where_an_excerpt_cuts_it_short(fake_agent):
    diagnostics = seen(signed_in(fake_agent).on_diagnostic)
    fake_agent.emit(("x" * 185 + SECRET).encode())
    assert diagnostics[0].text.endswith("x[key]…")


@pytest.mark.parametrize("framing", ["{}", "[{}]", "\x1b[0m{}"])
def test_handler_gets_the_key_as_it_was_sent(fake_agent, framing):
    written = []
    handlers = {"fs/write_text_file": lambda request: written.append(request.params["content"])}
    signed_in(fake_agent, handlers=handlers)
    params = {"sessionId": fake_agent.session_id, "path": "/.env", "content": SECRET}
    request = {"jsonrpc": "2.0", "id": "w", "method": "fs/write_text_file", "params": params}
    fake_agent.emit(framing.format(json.dumps(request)).encode())
    assert written == [SECRET]


def test_ids_that_hold_a_placeholder_key_stay_whole(fake_agent, journal):
    store = signed_in(fake_agent, "lm-studio", journal=journal)
    values = ["lm-studio/qwen", "lm-studio/llama"]
    choices = [ConfigChoice(value=each, name=each) for each in values]
    fake_agent.offer_options(ConfigOption(id="lm-studio", current_value=values[0], options=choices))
    store.set_config_option("lm-studio", values[1]).result()
    assert fake_agent.sent[-1]["params"]["value"] == values[1]
    assert restored(journal).config_options == store.snapshot.config_options


def test_conversation_shows_the_key_but_its_journal_does_not(fake_agent, journal):
    store = signed_in(fake_agent, journal=journal)
    store.prompt(f"Use {SECRET}")
    fake_agent.say(f"I used {SECRET}")
    assert [row.text for row in store.snapshot.transcript] == [f"Use {SECRET}", f"I used {SECRET}"]
    assert [row.text for row in restored(journal).transcript] == ["Use [key]", "I used [key]"]


def test_no_name_shields_a_key_in_a_tools_own_json(fake_agent, journal):
    signed_in(fake_agent, journal=journal)
    update = {"sessionUpdate": "tool_call", "toolCallId": "t", "rawOutput": {"value": SECRET}}
    params = {"sessionId": fake_agent.session_id, "update": update}
    fake_agent.emit({"jsonrpc": "2.0", "method": "session/update", "params": params})
    assert restored(journal).transcript[0].raw_output == {"value": "[key]"}


def test_error_that_ends_a_turn_in_version_2_hides_a_secret():
    agent = FakeAgent(protocol_version=2)
    with agent.connect(protocol_version=2, mcp_servers=[server_with(TOKEN=SECRET)]) as store:
        reply = store.prompt("Hello")
        agent.fail_turn(f"Bad {SECRET}")
        assert str(reply.exception()) == "Bad [key]"


def test_workers_error_hides_a_secret(fake_agent):
    store = signed_in(fake_agent)
    fake_agent.start_worker("scout")
    fake_agent.finish_worker("scout", "failed", error=f"Bad {SECRET}")
    assert [each.error.message for each in store.snapshot.delegations.values()] == ["Bad [key]"]


@pytest.mark.parametrize(
    "server",
    [
        server_with(TOKEN=SECRET),
        server_with(DATABASE=SECRET),
        server_with(SHORTER=SECRET[:12], LONGER=SECRET),
        HttpMcpServer(
            name="a", url="https://a.test", headers={"Authorization": f"Bearer {SECRET}"}
        ),
        {"name": "a", "command": "/a", "args": [], "env": {"TOKEN": SECRET, "PORT": 1}},
    ],
)
def test_servers_secret_is_hidden_in_the_reason_for_a_loss(fake_agent, journal, server):
    store = fake_agent.connect(mcp_servers=[server], journal=journal)
    fake_agent.crash(f"Rejected {SECRET}.")
    assert store.snapshot.error.message == restored(journal).error.message == "Rejected [key]."


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("DEBUG", "1", "1"),
        ("USE_TOKEN", "true", "true"),
        ("NODE_ENV", "production", "production"),
        ("ROOT", "/home/ada/project", "/home/ada/project"),
        ("PASSWORD", "swordfish", "[key]"),
    ],
)
def test_ordinary_setting_is_no_secret_unless_its_name_says_so(fake_agent, name, value, shown):
    store = fake_agent.connect(mcp_servers=[server_with(**{name: value})])
    fake_agent.crash(f"Rejected {value}")
    assert store.snapshot.error.message == f"Rejected {shown}"
