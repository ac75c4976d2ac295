"""However a secret is cut into chunks, no file holds it, and no other text waits or is lost."""

import json
import pickle
import tempfile
from base64 import b64encode
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from silo_state import StdioMcpServer, compact, to_json, to_markdown
from silo_state.testing import FakeAgent
from tests.properties.traffic import SEEDED
from tests.support.views import end_state


def say(agent, call, piece):
    agent.say(piece)
    agent.say("Meanwhile. ", worker="scout")


def print_as_base64(agent, call, piece):
    agent.update("terminal_output_chunk", terminalId="t", data=b64encode(piece).decode())


def print_in_meta(agent, call, piece):
    output = {"terminal_id": "t", "data": piece}
    agent.update("tool_call_update", toolCallId=call, _meta={"terminal_output": output})


def streamed(snapshot):
    return snapshot.transcript[0].text + "".join(row.text for row in snapshot.transcript[2:])


@SEEDED
@given(
    st.sampled_from(["made-up-2c6f81d09b", 'pä/ss+"wörd😀-01', "ababababab"]),
    st.sampled_from([say, print_as_base64, print_in_meta]),
    st.randoms(use_true_random=True),
)
def test_no_cutting_of_a_secret_reaches_a_file(secret, send, random):
    parts = [secret, secret, secret[:-1], secret[: random.randrange(9)], "and"]
    text = ":" + " ".join(random.choices(parts, k=4))
    whole = text.encode() if send is print_as_base64 else text
    cuts = sorted(random.sample(range(1, len(whole)), random.randrange(len(whole))))
    server = StdioMcpServer(name="a", command="/a", env={"TOKEN": secret})
    agent = FakeAgent(protocol_version=2 if send is print_as_base64 else 1)
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "talk.jsonl")
        with agent.connect(journal=journal, mcp_servers=[server]) as store:
            terminal = [{"type": "terminal", "terminalId": "t"}]
            agent.update("tool_call_update", toolCallId="c", title="Run", content=terminal)
            agent.start_worker("scout")
            for start, end in pairwise([0, *cuts, len(whole)]):
                send(agent, "c", whole[start:end])
            assert streamed(store.snapshot) == text
            assert streamed(end_state(journal)) == text.replace(secret, "[key]")
            exports = json.dumps(to_json(store.snapshot), ensure_ascii=False)
            assert json.dumps(secret, ensure_ascii=False)[1:-1] not in exports
            assert secret.encode() not in pickle.dumps(store.snapshot)
            assert secret not in to_markdown(store.snapshot)
        compact(journal)
        assert streamed(end_state(journal)) == text.replace(secret, "[key]")
