"""Stores values and a journal as this release writes them: `python -m tests.state.keep 4`.

It uses only public names, and never replaces a file.
"""

import json
import pickle
import sys
from collections import deque
from pathlib import Path

import silo_state as silo
from silo_state.testing import FakeAgent
from tests.state.shown import shown

HERE = Path(__file__).parent
CASES = ["background-task-state-corrected", "auth-required-then-retry", "grok-workers"]
MODE = silo.ConfigOption(
    id="mode",
    category="mode",
    current_value="ask",
    options=(silo.ConfigChoice(value="ask", name="Ask"), silo.ConfigChoice(value="code")),
)
BLOCKS = [
    {"type": "image", "data": "AA==", "mimeType": "image/png"},
    {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
    {"type": "resource", "resource": {"uri": "file:///project/a.py", "text": "a = 1"}},
    {"type": "resource_link", "uri": "file:///project/b.py", "name": "b.py"},
    {"type": "hologram", "depth": 3},
]
DIFF = silo.Diff(path="/project/a.py", old_text="a = 1\n", new_text="a = 2\n")


def tally(state, message):
    count = state["count"] + 1 if state else 1
    return {"count": count, "last": (message.method, [message.sender]), "$type": silo.Usage(used=1)}


def write(request):
    request.report_write(request.params["path"], None, request.params["content"])
    return {}


def connect(agent, **options):
    return agent.connect(
        cwd="/project",
        handlers={"fs/write_text_file": write},
        permission_policy=lambda request: "allow_once" if request.title == "Read a.py" else None,
        **options,
    )


def talk(agent, store):
    agent.update("session_info_update", title="A fix")
    agent.update("available_commands_update", availableCommands=[{"name": "a", "description": "b"}])
    store.set_config_option("mode", "code")
    store.prompt("Fix it")
    agent.think("Hm.")
    agent.plan("Read", silo.PlanEntry(content="Edit", status="completed"))
    agent.ask_permission("Read a.py", kind="read")
    agent.request("fs/write_text_file", path="/project/c.py", content="c = 3\n")
    place = silo.Location(path="/project/a.py", line=1)
    agent.run_tool("Edit a.py", kind="edit", diff=DIFF, locations=[place], raw_input={"a": [1]})
    agent.run_tool("pytest", terminal=silo.Terminal(output="1 passed\n", exited=True, exit_code=0))
    agent.start_worker("scan", task="Scan the code")
    agent.say("Clean.", worker="scan")
    agent.start_worker("lint", parent="scan")
    agent.finish_worker("lint", "failed", error="No linter")
    agent.finish_worker("scan")
    link = {"type": "session", "sessionId": "scan"}
    agent.update("tool_call_update", toolCallId="link", title="Scan", content=[link])
    for block in BLOCKS:
        agent.update("agent_message_chunk", content=block, messageId="shown")
    agent.say("Fixed \U0001f600")
    agent.report_usage(10, 100, cost=0.5)
    usage = {"totalTokens": 3, "inputTokens": 2, "outputTokens": 1}
    agent.answer("session/prompt", {"stopReason": "end_turn", "usage": usage})
    store.prompt("Again")
    agent.update("notice", severity="warning", title="Slow", description="The model is busy.")
    agent.fail_turn("Overloaded")
    store.prompt("Once more")
    agent.resume_worker("scan")
    agent.say("Still clean.", worker="scan")
    agent.hand_off("Review")


def of_a_session(version):
    agent, updates = FakeAgent(options=[MODE], protocol_version=version), []
    with connect(agent, extensions={"tally": tally}) as store:
        store.on_update.subscribe(updates.append)
        talk(agent, store)
        store.prompt("And then")
        agent.ask_permission("Edit a.py", diff=DIFF)
        agent.ask_question("Which?", {"size": {"type": "string", "enum": ["S", "M"]}})
        waiting = store.snapshot
        agent.crash()
        return [waiting, store.snapshot, next(each for each in updates if each.delegation)]


def outside_a_snapshot():
    row = silo.Message(key="1", role="agent", text="Hi")
    return [
        silo.Reset(rows=(row,)),
        silo.RowAdded(index=0, row=row),
        silo.RowChanged(index=0, row=row),
        silo.TextAppended(index=0, text="!"),
        silo.OutputAppended(index=1, terminal_id="t", text="ok"),
        silo.Diagnostic(kind="log", text="Starting"),
        silo.WireMessage(sender="client", method="_acme/ask", params={"a": [1]}, result={"b": 2}),
        silo.SessionInfo(session_id="s", cwd="/project", title="A fix"),
        silo.StdioMcpServer(name="a", command="/bin/a", args=["-v"], env={"MODE": "fast"}),
        silo.HttpMcpServer(name="b", url="https://example.com/mcp", headers={"Accept": "*/*"}),
        silo.Limits(nesting=20),
        silo.InstalledAgent(id="a", name="A", command=("a", "--acp"), env={"MODE": "fast"}),
        silo.SignInCommand(command=("a", "login"), env={"MODE": "fast"}, cwd="/project"),
    ]


def values():
    cases = [HERE.parent / "store" / "journal" / "cases" / f"{name}.jsonl" for name in CASES]
    played = [deque(silo.replay(case), maxlen=1)[0] for case in cases]
    first, second = of_a_session(1), of_a_session(2)
    return [*first, second[0], *played, *silo.changed_files(first[0]), *outside_a_snapshot()]


def keep_json(path, kept):
    lines = [json.dumps([silo.to_json(each), shown(each)]) + "\n" for each in kept]
    with path.open("x", encoding="utf-8") as file:
        file.writelines(lines)


def keep_pickle(path, kept):
    with path.open("xb") as file:
        pickle.dump([(pickle.dumps(each), shown(each)) for each in kept], file)


def keep_journal(path):
    """It is long enough to have summaries and a checkpoint. Beside it goes what it shows."""
    path.touch(exist_ok=False)
    agent = FakeAgent(options=[MODE])
    with connect(agent, journal=path) as store:
        talk(agent, store)
        agent.run_tool("Read log.txt", kind="read", output="All is well.\n" * 6000)
        agent.end_turn()
        store.sleep()
    with silo.SessionStore(journal=path) as reopened:
        path.with_suffix(".json").write_text(json.dumps(shown(reopened.snapshot)) + "\n")


if __name__ == "__main__":
    name = f"release-{sys.argv[1]}"
    keep_json(HERE / "json" / f"{name}.jsonl", values())
    keep_pickle(HERE / "pickles" / f"{name}.pickle", values())
    keep_journal(HERE.parent / "store" / "journal" / "journals" / f"{name}.jsonl")
