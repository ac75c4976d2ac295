import copy
import json
import pickle
import sys
from urllib.parse import quote

import pytest

from silo_state import (
    ConfigChoice,
    ConfigOption,
    Diff,
    HttpMcpServer,
    SessionStore,
    StdioMcpServer,
    StdioTransport,
    Terminal,
    UsageError,
    WebSocketTransport,
    from_json,
    replay,
    to_json,
)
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
        HttpMcpServer(name="a", url=f"https://a.test/mcp?api_key={quote(SECRET, safe='')}"),
        StdioMcpServer(name="a", command="/a", args=["--token", SECRET]),
        StdioMcpServer(name="a", command="/a", args=["-H", f"Authorization: Bearer {SECRET}"]),
        StdioMcpServer(name="a", command="/a", args=["run", "-e", f"API_KEY={SECRET}"]),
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
        ("AWS_REGION", "us-east-1", "us-east-1"),
        ("MODEL", "claude-sonnet-4-5-20250929", "claude-sonnet-4-5-20250929"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace", "Ada Lovelace"),
        ("MAX_TOKENS", "1000000", "1000000"),
        ("AUTH_TYPE", "oauth-personal", "oauth-personal"),
        ("CREDENTIALS", "/home/ada/cloud.json", "/home/ada/cloud.json"),
        ("API_BASE", "https://api.example.test/v1", "https://api.example.test/v1"),
        ("TOKEN_LIMIT", "200000", "200000"),
        ("AUTH_PROVIDER", "google", "google"),
        ("SECRET_REGION", "us-east-1", "us-east-1"),
        ("SORT_KEY", "created", "created"),
        ("CREDENTIALS", "cloud.json", "cloud.json"),
        ("LINE", "serve --no-auth public", "serve --no-auth public"),
        ("LINE", "serve -token 'sword fish'", "serve -token '[key]'"),
        ("REMOTE", "https://sword-fish@a.test/x", "https://[key]@a.test/x"),
        ("PASSWORD", "swordfish", "[key]"),
        ("PGPASSWORD", "hunter2", "[key]"),
        ("DATABASE", "postgres://ada:sword%2Ffish@db/x", "postgres://ada:[key]@db/x"),
        (
            "CONFIG",
            '{"apiKey": "sword-fish", "mode": "fast"}',
            '{"apiKey": "[key]", "mode": "fast"}',
        ),
        ("HOOK", "https://a.test/s/Zk3pQ9rT2vXw8yB4/mcp", "https://a.test/s/[key]/mcp"),
        ("LINE", "serve --token sword-fish --port 80", "serve --token [key] --port 80"),
    ],
)
def test_ordinary_setting_is_no_secret_unless_its_name_says_so(fake_agent, name, value, shown):
    store = fake_agent.connect(mcp_servers=[server_with(**{name: value})])
    fake_agent.crash(f"Rejected {value}")
    assert store.snapshot.error.message == f"Rejected {shown}"


@pytest.mark.parametrize(
    ("args", "secret"),
    [
        (["-k", "sword-fish"], "sword-fish"),
        (["-pZk3pQ9rT2vXw8yB4"], "Zk3pQ9rT2vXw8yB4"),
        (["-u", "ada:sword-fish"], "sword-fish"),
        (["--password=a; b, c"], "a; b, c"),
        (["--token", "sword-fish\n"], "sword-fish"),
    ],
)
def test_secret_is_found_however_an_argument_gives_it(fake_agent, args, secret):
    store = fake_agent.connect(mcp_servers=[StdioMcpServer(name="a", command="/a", args=args)])
    fake_agent.crash(f"Rejected {secret}.")
    assert store.snapshot.error.message == "Rejected [key]."


def test_key_of_several_lines_is_hidden_where_a_hunk_cuts_it(fake_agent, journal):
    key = "BEGIN KEY\n" + "".join(f"madeupline{letter}\n" for letter in "abcdef")
    handlers = {"_app/write": lambda request: request.report_write("/a", key, f"# Mine\n{key}")}
    fake_agent.connect(mcp_servers=[server_with(KEY=key)], journal=journal, handlers=handlers)
    fake_agent.request("_app/write")
    assert "# Mine" in journal.read_text()
    assert "madeupline" not in journal.read_text()


def test_title_that_is_cut_short_inside_a_key_hides_it(fake_agent, journal):
    store = signed_in(fake_agent, journal=journal)
    fake_agent.update("session_info_update", title=f"Use {SECRET[:-3]}...")
    assert restored(journal).title == from_json(to_json(store.snapshot)).title == "Use [key]..."


@pytest.mark.parametrize("whole_blocks", [1, 2, 3])
def test_key_is_hidden_across_the_blocks_of_a_whole_message(journal, whole_blocks):
    blocks = [{"type": "text", "text": text} for text in (SECRET[:9], SECRET[9:-3], SECRET[-3:])]
    agent, servers = FakeAgent(protocol_version=2), [server_with(TOKEN=SECRET)]
    with agent.connect(protocol_version=2, mcp_servers=servers, journal=journal) as store:
        agent.update("agent_message", messageId="m", content=blocks[:whole_blocks])
        for block in blocks[whole_blocks:]:
            agent.update("agent_message_chunk", messageId="m", content=block)
    assert store.snapshot.transcript[0].text == SECRET
    for stored in (restored(journal), from_json(to_json(store.snapshot))):
        assert stored.transcript[0].text.replace("[key]", "#") in ("#", "##", "###")


QUOTING_AGENT = "import os, sys; sys.exit(f'Bad {os.environ.get(\"A_KEY\")} {sys.argv[1:]}')"


@pytest.mark.parametrize("way", ["argument", "extra_env", "inherited"])
def test_agents_own_key_is_hidden_when_it_exits(journal, monkeypatch, way):
    if way == "inherited":
        monkeypatch.setenv("A_KEY", SECRET)
    transport = StdioTransport(
        [sys.executable, "-c", QUOTING_AGENT, "--api-key", SECRET if way == "argument" else "x"],
        extra_env={"A_KEY": SECRET} if way == "extra_env" else None,
    )
    with SessionStore(transport, journal=journal) as store:
        diagnostics = seen(store.on_diagnostic)
        error = str(store.ready.exception(timeout=30))
    assert "[key]" in error.partition("exited with code 1: Bad")[2]
    assert SECRET not in error + journal.read_text() + str(diagnostics)


def test_key_is_hidden_where_the_tail_of_stderr_begins_inside_it():
    command = [sys.executable, "-c", "import os, sys; sys.exit(os.environ['A_KEY'] + ' is bad')"]
    transport = StdioTransport(command, extra_env={"A_KEY": SECRET}, stderr_tail_bytes=25)
    with SessionStore(transport) as store:
        assert str(store.ready.exception(timeout=30)).endswith("code 1: …[key] is bad")


def test_masked_answer_is_hidden_even_if_it_is_short(fake_agent, journal):
    store = fake_agent.connect(journal=journal)
    masked = {"type": "string", "_meta": {"codex": {"isSecret": True}}}
    fake_agent.ask_question("Who?", {"user": {"type": "string"}, "pin": masked})
    store.answer_question(store.snapshot.questions[0].key, {"user": "robot", "pin": "4711"})
    fake_agent.say("robot gave 4711, not 147110")
    assert restored(journal).transcript[-1].text == "robot gave [key], not 147110"


def test_permission_option_that_quotes_a_key_is_hidden_in_the_journal(fake_agent, journal):
    signed_in(fake_agent, journal=journal)
    option = {"optionId": "always", "name": f"Always allow curl {SECRET}", "kind": "allow_always"}
    call = {"toolCallId": "t", "title": "curl"}
    fake_agent.request("session/request_permission", toolCall=call, options=[option])
    assert restored(journal).permissions[0].options[0].name == "Always allow curl [key]"


def test_input_that_is_sent_whole_as_it_grows_leaves_no_long_start_of_a_key(fake_agent, journal):
    signed_in(fake_agent, journal=journal)
    call = fake_agent.run_tool("curl", status="in_progress")
    for length in range(len(SECRET) + 1):
        fake_agent.update("tool_call_update", toolCallId=call, rawInput={"a": SECRET[:length]})
    assert SECRET[:8] not in journal.read_text()


def test_conversation_goes_on_if_its_journal_is_emptied_in_the_midst_of_a_key(fake_agent, journal):
    store = signed_in(fake_agent, journal=journal)
    fake_agent.say(SECRET[:10])
    journal.write_bytes(b"")
    fake_agent.say(SECRET[10:])
    assert store.snapshot.transcript[-1].text == SECRET
    assert "[key]" in journal.read_text()


def test_stored_snapshot_has_no_key_but_a_copy_is_whole(fake_agent):
    store = signed_in(fake_agent)
    store.prompt(f"Use {SECRET}")
    fake_agent.run_tool("Edit", diff=Diff(path="/.env", new_text=SECRET), raw_input={SECRET: 1})
    fake_agent.run_tool("cat", terminal=Terminal(command="cat", output=SECRET))
    fake_agent.start_worker("scout", task=SECRET)
    fake_agent.say(SECRET, worker="scout")
    fake_agent.say(f"I used {SECRET}")
    fake_agent.end_turn()
    as_json, pickled = json.dumps(to_json(store.snapshot)), pickle.dumps(store.snapshot)
    assert SECRET not in as_json + pickled.decode("latin-1")
    assert from_json(json.loads(as_json)) == pickle.loads(pickled)
    assert pickle.loads(pickled).turns[0].text == "I used [key]"
    assert copy.deepcopy(store.snapshot).turns[0].text == f"I used {SECRET}"


def test_wrong_command_is_not_quoted():
    with pytest.raises(UsageError) as raised:
        StdioTransport(f"agent --api-key {SECRET}")
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        ("{}/acp", {"Authorization": "Bearer x"}),
        ("{}/acp", {"Cookie": "a=1"}),
        ("{}/acp?token=x", {}),
        ("{}/Zk3pQ9rT2vXw8yB4/acp", {}),
        ("ada:x@{}/acp", {}),
    ],
)
def test_credentials_are_refused_for_plain_ws_beyond_loopback(url, headers):
    """A transport that is only made reaches nothing."""
    for host in ("localhost", "127.0.0.1", "[::1]"):
        WebSocketTransport("ws://" + url.format(host), headers=headers)
    WebSocketTransport("wss://" + url.format("agent.invalid"), headers=headers)
    with pytest.raises(UsageError, match="wss://"):
        WebSocketTransport("ws://" + url.format("agent.invalid"), headers=headers)


@pytest.fixture
def overheard(fake_agent):
    """The fake agent, as if it were at a plain address on another machine."""

    class Overheard(WebSocketTransport):
        start, send, close = fake_agent.start, fake_agent.send, fake_agent.close

    return Overheard("ws://agent.invalid/acp", headers={"X-Team": "blue"})


def test_no_key_or_masked_answer_is_sent_over_plain_ws(fake_agent, overheard):
    with SessionStore(overheard) as store:
        store.ready.result(timeout=5)
        masked = {"type": "string", "_meta": {"codex": {"isSecret": True}}}
        fake_agent.ask_question("Who?", {"pin": masked})
        store.pump()
        with pytest.raises(UsageError, match="wss://"):
            store.answer_question(store.snapshot.questions[0].key, {"pin": SECRET})
        with pytest.raises(UsageError, match="wss://"):
            store.authenticate("api-key", key=SECRET)
    assert SECRET not in str(fake_agent.sent)


def test_no_servers_secret_is_sent_over_plain_ws(fake_agent, overheard):
    with SessionStore(overheard, mcp_servers=[server_with(TOKEN=SECRET)]) as store:
        assert "wss://" in str(store.ready.exception(timeout=5))
    assert SECRET not in str(fake_agent.sent)
