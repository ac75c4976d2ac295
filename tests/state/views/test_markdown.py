import random

import pytest

from silo_state import (
    Delegation,
    Diff,
    Dispatch,
    Message,
    Notice,
    PlanEntry,
    Snapshot,
    Terminal,
    TextBlock,
    ToolCall,
    to_markdown,
)
from silo_state._state.views.markdown import cut_at_fences
from silo_state.testing import FakeAgent

PIECES = [
    *("`", "``", "```", "````", "~~~", "\n", "\n", "\n\n", "\r", "\r\n", "\x0b", "\u2028", "\x1b"),
    *(" ", "    ", "\t", "> ", "- ", "1. ", "# ", "## ", "===", "---", "|", "\n-|-\n", "\\", "a"),
    *("<b>", "<!--", "<script>", "![a](b)", "[a]", "(", ")", ":", '"', "!", "*", "_", "\ud800"),
]


def parse(snapshot):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    return parser.parse(to_markdown(snapshot))


def test_conversation_reads_in_order():
    agent = FakeAgent()
    with agent.connect(cwd="/") as store:
        store.prompt("Fix it")
        agent.think("Hm.")
        agent.run_tool("Edit", diff=Diff(path="/a.py", old_text="a\n", new_text="b\n"))
        agent.run_tool("pytest", status="failed", output="\x1b[31m1 failed\x1b[0m\n")
        agent.start_worker("w", name="Scout", task="Look")
        agent.say("Found.", worker="w")
        agent.finish_worker("w")
        agent.say("# Done\nSee `a<b` and [this](https://example.com).")
        agent.plan("Rest")
        agent.fail_turn("No credit")
        title, _folder, *rest = to_markdown(store.snapshot).split("\n\n")
    assert [title, *rest] == [
        "# Conversation",
        "## User",
        "Fix it",
        "## fake-agent",
        "> **Thinking**\n>\n> Hm.",
        "**Tool:** `Edit`",
        "File: `/a.py`",
        "```diff\n-a\n+b\n```",
        "**Tool:** `pytest` (failed)",
        "```\n1 failed\n```",
        "**Worker started:** Scout",
        "### Done\nSee `a<b` and [this](https://example.com).",
        "**The turn failed:** No credit",
        "## Plan",
        "- [ ] Rest",
        "## Worker: Scout",
        "**State:** completed",
        "> **Task**\n>\n> Look",
        "Found.\n",
    ]


def test_code_in_a_message_is_kept_and_its_open_fence_is_closed():
    said = Message(text="1. Run:\n   ~~~py\n   if a < b:\n       go()")
    tokens = parse(Snapshot(transcript=[said, Message(role="user", text="Thanks")]))
    assert [(t.info, t.content) for t in tokens if t.type == "fence"] == [
        ("py", "if a < b:\n    go()\n")
    ]


def test_output_that_comes_in_a_fence_gets_no_second_one():
    call = ToolCall(title="ls", content=[TextBlock(text="```console\na.py\n```")])
    tokens = parse(Snapshot(transcript=[call]))
    assert [(t.info, t.content) for t in tokens if t.type == "fence"] == [("console", "a.py\n")]


def test_no_text_leaves_its_place():
    chance = random.Random(0)

    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(14)))

    for _ in range(300):
        content = [
            TextBlock(text=f"FENCED{text()}FENCED"),
            Terminal(command=text(), output=f"FENCED{text()}FENCED"),
            Diff(path=f"/{text()}", new_text=f"FENCED{text()}FENCED"),
        ]
        rows = [
            Message(text=text()),
            ToolCall(title=text(), status=text(), content=content),
            Message(role="thought", text=text()),
            Notice(title=text(), description=text()),
            Message(text=text()),
            Dispatch(subagent_id="w"),
            Message(role="user", text="Next"),
        ]
        worker = Delegation(subagent_id="w", name=text(), task=text())
        plan = [PlanEntry(content=text())]
        snapshot = Snapshot(title=text(), transcript=rows, plan=plan, delegations={"w": worker})
        tokens = parse(snapshot)
        assert sum(t.content.count("FENCED") for t in tokens if t.type == "fence") == 6
        outline = [t.tag for t in tokens if t.type == "heading_open" and t.level == 0]
        assert [tag for tag in outline if tag < "h3"] == ["h1", "h2", "h2", "h2", "h2"]
        kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
        assert not kinds & {"html_block", "html_inline", "image"}
        assert b"\x1b" not in to_markdown(snapshot).encode()


def test_worker_that_only_a_call_shows_has_its_words(fake_agent, silo_store):
    silo_store.prompt("Review")
    call = fake_agent.run_tool("Look for bugs", kind="think", status="in_progress")
    marked = {"claudeCode": {"parentToolUseId": call}}
    words = {"type": "text", "text": "A leak."}
    fake_agent.update("agent_message_chunk", content=words, _meta=marked)
    assert "## Worker: Look for bugs\n\nA leak." in to_markdown(silo_store.snapshot)


def test_turns_that_end_on_one_row_each_have_their_failure():
    agent = FakeAgent(capabilities={"_meta": {"claudeCode": {"promptQueueing": True}}})
    with agent.connect() as store:
        store.prompt("First")
        store.prompt("Second")
        agent.fail_turn("Overloaded")
        agent.fail_turn("Too long")
        assert "Overloaded\n\n**The turn failed:** Too long" in to_markdown(store.snapshot)


def test_failure_outlasts_the_replay_that_replaces_its_rows(fake_agent, silo_store):
    silo_store.prompt("First")
    fake_agent.fail_turn("Overloaded")
    fake_agent.hold("session/load")
    silo_store.load_session()
    fake_agent.update("user_message_chunk", content={"type": "text", "text": "Other"})
    fake_agent.answer("session/load")
    assert "**An earlier turn failed:** Overloaded" in to_markdown(silo_store.snapshot)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("a\n```py\nb\n```\nc", [("", "a\n"), ("py", "b\n"), ("", "c")]),
        ("~~~sh\r\nb\r\n~~~\r\n", [("sh", "b\r\n")]),
        ("````md\n```\nb\n```\n````", [("md", "```\nb\n```\n")]),
        ("  ```py\n    b\n  ```", [("py", "  b\n")]),
        ("```py\nstill open", [("py", "still open")]),
        ("```not` a fence", [("", "```not` a fence")]),
    ],
)
def test_text_is_cut_at_its_fences_and_loses_nothing(text, pieces):
    stretches = list(cut_at_fences(text))
    assert [(each.language, each.code) for each in stretches] == pieces
    assert "".join(each.source for each in stretches) == text
