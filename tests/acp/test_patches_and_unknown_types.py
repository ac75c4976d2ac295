from silo_state.testing import FakeAgent


def after(kind, *updates):
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        for fields in updates:
            agent.update(kind, **fields)
        return store.snapshot


def meta_after(*metas):
    updates = ({"toolCallId": "c", "title": "Call", "_meta": meta} for meta in metas)
    return after("tool_call_update", *updates).transcript[0].meta


def test_meta_of_a_call_is_patched_by_key():
    first = {"a": {"x": 1}, "b": 1, "c": 1}
    assert meta_after(first, {"a": {"y": 2}, "b": None}) == {"a": {"y": 2}, "c": 1}
    assert meta_after(first, {}) == first
    assert meta_after(first, None) == {}


def test_command_or_input_of_an_unknown_type_is_left_out():
    listed = [
        {"type": "command", "name": "test", "input": {"type": "_form", "hint": "?"}},
        {"type": "_macro", "name": "wipe"},
    ]
    commands = after("available_commands_update", {"availableCommands": listed}).commands
    assert [(each.name, each.hint) for each in commands] == [("test", None)]


def test_patch_of_an_unknown_format_is_left_out():
    patch = {"format": "_bsdiff", "text": "QlNE"}
    diff = {"type": "diff", "changes": [{"operation": "modify", "path": "/a"}], "patch": patch}
    call = after("tool_call_update", {"toolCallId": "c", "content": [diff]}).transcript[0]
    assert (call.content[0].path, call.content[0].patch) == ("/a", None)
