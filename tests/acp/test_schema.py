"""Every kind of message that the client sends, against the protocol's schemas."""

import pytest
from jsonschema import ValidationError

from silo_state import (
    AudioBlock,
    ConfigOption,
    HttpMcpServer,
    ImageBlock,
    Resource,
    ResourceLink,
    StdioMcpServer,
)
from silo_state._acp.updates import v1, v2
from silo_state.testing import FakeAgent
from tests.support import schema
from tests.support.views import select

EXTRAS = {"fork": {}, "title": {}, "additionalDirectories": {}, "systemPrompt": {}}
SESSION = EXTRAS | {
    "prompt": {"image": {}, "audio": {}, "embeddedContext": {}},
    "mcp": {"stdio": {}, "http": {}},
    "delete": {},
}
HELLO_1 = {
    "protocolVersion": 1,
    "agentCapabilities": {
        "loadSession": True,
        "promptCapabilities": {"image": True, "audio": True, "embeddedContext": True},
        "mcpCapabilities": {"http": True},
        "sessionCapabilities": EXTRAS | {"list": {}, "resume": {}, "close": {}, "delete": {}},
        "auth": {"logout": {}},
    },
    "authMethods": [{"id": "sign-in"}],
}
HELLO_2 = {
    "protocolVersion": 2,
    "capabilities": {"session": SESSION},
    "authMethods": [{"methodId": "sign-in"}],
}
BLOCKS = [
    "Text",
    ImageBlock(data="AA==", mime_type="image/png"),
    AudioBlock(data="AA==", mime_type="audio/wav"),
    ResourceLink(uri="file:///a", name="a", size=1),
    Resource(uri="file:///a", text="a"),
    Resource(uri="file:///a", blob="AA=="),
]
SERVERS = [
    StdioMcpServer(name="a", command="/bin/a", args=["-v"], env={"K": "v"}),
    HttpMcpServer(name="b", url="https://example.com", headers={"K": "v"}),
]
METHODS = {"initialize"} | {
    f"session/{name}"
    for name in (
        "new",
        "resume",
        "fork",
        "set_title",
        "list",
        "close",
        "delete",
        "prompt",
        "cancel",
        "set_config_option",
    )
}
METHODS_OF = {
    1: METHODS | {"authenticate", "logout", "session/load", "session/set_mode"},
    2: METHODS | {"auth/login", "auth/logout", "terminal/cancel", "tool_call/cancel"},
}


def use_everything(agent, version):
    """Gives the method of each request that the agent made, by id."""
    agent.hold("initialize")
    handlers = {"fs/read_text_file": print}
    store = agent.connect(
        protocol_version=version,
        mcp_servers=SERVERS,
        handlers=handlers,
        additional_directories=["/srv/b"],
        system_prompt="Be brief.",
    )
    agent.answer("initialize", HELLO_2 if version == 2 else HELLO_1)
    fast = ConfigOption(id="fast", type="boolean", current_value=False)
    agent.offer_options(select("mode", "a", "b", category="mode"), fast)
    store.set_config_option("mode", "b").result()
    store.set_config_option("fast", True).result()
    agent.lack("session/set_config_option")
    store.set_config_option("mode", "a").exception()
    for command in (store.load_session, store.resume_session, store.connection.list_sessions):
        command().result()
    agent.hold("session/fork")
    store.fork_session()
    agent.answer("session/fork", {"sessionId": "copy"})
    store.rename_session("Plans").result()

    store.prompt(BLOCKS)
    asked = {agent.ask_permission("rm"): "session/request_permission" for _ in range(2)}
    form = {"a": {"type": "string"}}
    asked |= {agent.ask_question("?", form): "elicitation/create" for _ in range(3)}
    store.answer_permission(store.snapshot.permissions[0].key, "allow")
    store.answer_question(store.snapshot.questions[0].key, {"a": "b"})
    store.answer_question(store.snapshot.questions[0].key, None)
    agent.start_worker("w")
    store.cancel_delegation("w")
    if version == 2:
        agent.update("terminal_update", terminalId="t", capabilities={"cancel": {}})
        running = [{"type": "terminal", "terminalId": "t"}]
        agent.update("state_update", state="running", background=running)
        store.stop_background_task("t").result()
        store.cancel_terminal("t").result()
        call = {"toolCallId": "c", "status": "in_progress", "capabilities": {"cancel": {}}}
        agent.update("tool_call_update", **call)
        store.cancel_tool_call("c").result()
    store.cancel()

    store.connection.logout().result()
    store.authenticate("sign-in").result()
    store.close_session().result()
    store.connection.delete_session("other").result()
    return asked


@pytest.mark.parametrize("version", [1, 2])
def test_everything_that_the_client_sends_is_valid(version):
    agent = FakeAgent()
    asked = use_everything(agent, version)
    for message in agent.sent:
        assert message["jsonrpc"] == "2.0"
        if "method" in message:
            schema.check_params(message["method"], message["params"], version)
        else:
            schema.check_result(asked.pop(message["id"]), message["result"], version)
    assert {each["method"] for each in agent.sent if "method" in each} == METHODS_OF[version]
    assert not asked


def test_offer_of_version_2_is_a_valid_offer_of_version_1_too():
    agent = FakeAgent()
    agent.connect(protocol_version=2)
    schema.check_params("initialize", agent.sent_params("initialize")[0], 1)


def test_plan_capability_is_advertised(fake_agent, silo_store):
    assert fake_agent.sent_params("initialize")[0]["clientCapabilities"]["plan"] == {}


def test_the_check_can_fail():
    with pytest.raises(ValidationError):
        schema.check_params("session/prompt", {"sessionId": "s", "prompt": [{"type": "text"}]})


@pytest.mark.parametrize(("version", "decoders"), [(1, v1.UPDATES), (2, v2.UPDATES)])
def test_every_stable_update_kind_has_a_decoder(version, decoders):
    union = schema.definitions(version)["SessionUpdate"]
    kinds = {
        each["properties"]["sessionUpdate"].get("const")
        for each in union.get("oneOf") or union["anyOf"]
    }
    unstable = {"cursor_update", "prompt_suggestions_update", "replay_complete"}
    assert kinds - {None} - set(decoders) <= unstable
