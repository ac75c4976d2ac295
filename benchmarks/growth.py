"""The cost of one step at ten times the size. A shape sets up, and gives the steps to time."""

from functools import partial

from benchmarks.timing import ratio
from benchmarks.workloads import text
from silo_state import Connection, Diff, SessionStore
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent

_LINE = "x" * 79 + "\n"


def _in_turn(version=1, has_model=False):
    agent = FakeAgent(protocol_version=version)
    store = agent.connect(protocol_version=version)
    store.on_transcript_changed.subscribe()
    store.on_delegation_counts_changed.subscribe()
    if has_model:
        from silo_state.qt import TranscriptModel

        agent.model = TranscriptModel(store)
    store.prompt("Go")
    return agent, store


def _chunks(size):
    return [partial(_in_turn()[0].say, _LINE)] * size


def _tool_calls(size):
    agent, _ = _in_turn()
    return [lambda: agent.finish_tool(agent.run_tool("Read", status="in_progress"))] * size


def _turns(size):
    agent, store = _in_turn()
    return [lambda: (agent.say(_LINE), agent.end_turn(), store.prompt("More"))] * size


def _workers(size, has_model=False):
    agent, _ = _in_turn(has_model=has_model)
    moves = agent.start_worker, agent.finish_worker
    return [partial(move, f"worker-{number}") for move in moves for number in range(size)]


def _sessions(size):
    agent = FakeAgent()
    connection = Connection(agent)
    stores = [SessionStore(connection) for _ in range(size)]
    stores[-1].ready.result()
    return [lambda: (agent.say(_LINE), connection.pump())] * (10 * size)


def _tool_content(size):
    agent, _ = _in_turn(version=2)
    more = {"toolCallId": "call", "content": {"type": "content", "content": text(_LINE)}}
    return [partial(agent.update, "tool_call_content_chunk", **more)] * size


def _images(size):
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    return [partial(_in_turn()[0].update, "agent_message_chunk", content=image)] * size


def _worker_task(size):
    agent, _ = _in_turn()
    agent.start_worker("worker", task=_LINE)
    more = {"messageId": "task-worker", "content": text(_LINE)}
    return [partial(agent.update, "session_message_chunk", worker="worker", **more)] * size


def _summary(size):
    more = {"compactionId": "compaction", "content": text(_LINE)}
    return [partial(_in_turn()[0].update, "compaction_summary_chunk", **more)] * size


def _chunks_after_edits(size):
    agent, store = _in_turn()
    for number in range(size):
        diff = Diff(path=f"/project/{number}.py", old_text="a\n", new_text="b\n")
        agent.run_tool("Edit", kind="edit", diff=diff)
    agent.model = ChatModel(store)
    agent.model.on_state_changed.subscribe()
    agent.model.on_paragraphs_changed.subscribe()
    return [partial(agent.say, _LINE + "\n")] * size


def _message_kind(size):
    agent, _ = _in_turn(has_model=True)
    model = agent.model
    return [lambda: (agent.say(_LINE), model.data(model.index(1), model.Role.KIND))] * size


def _command_title(size):
    agent, _ = _in_turn(has_model=True)
    output = {"terminal_output": {"terminal_id": "call", "data": _LINE}}
    report = partial(agent.update, "tool_call_update", toolCallId="call", _meta=output)
    return [lambda: (report(), agent.model.data(agent.model.index(1)))] * size


def growth(shape, size):
    """Ten times the size, against the small size ten times over in stores of its own."""

    def running(steps):
        def run():
            for step in steps:
                step()

        return run

    return ratio(
        lambda: running(shape(10 * size)),
        lambda: running([step for _ in range(10) for step in shape(size)]),
        repeats=3,
    )


# What grows, its shape, and the small size.
SHAPES = [
    ("Chunks of one message", _chunks, 2_000),
    ("Tool calls", _tool_calls, 500),
    ("Turns", _turns, 200),
    ("Workers", _workers, 200),
    ("Sessions on one connection", _sessions, 100),
    ("A version 2 tool call's streamed content", _tool_content, 2_000),
    ("Images in one message", _images, 2_000),
    ("A worker's streamed task", _worker_task, 2_000),
    ("A compaction's summary", _summary, 2_000),
    ("Chunks after as many edits, with a `ChatModel`", _chunks_after_edits, 200),
]
QT_SHAPES = [
    ("Workers, with the Qt model attached", partial(_workers, has_model=True), 200),
    ("Asking the Qt model for a long message's kind", _message_kind, 2_000),
    ("Asking the Qt model for a long command's title", _command_title, 2_000),
]
