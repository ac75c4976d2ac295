"""A store beside a client that talks to its agent through the official SDK."""

import asyncio
import sys

import acp
from acp.schema import AllowedOutcome, TextContentBlock

from silo_state import SessionStore

AGENT = [sys.executable, "-m", "silo_state.demo_agent", "--fast"]


class DispatchingClient:
    def __init__(self, store):
        self.store = store

    async def session_update(self, session_id, update, **meta):
        fields = update.model_dump(mode="json", by_alias=True, exclude_unset=True)
        self.store.dispatch({"sessionId": session_id, "update": fields})

    async def request_permission(self, options, **request):
        once = next(each for each in options if each.kind == "allow_once")
        allowed = AllowedOutcome(outcome="selected", option_id=once.option_id)
        return acp.RequestPermissionResponse(outcome=allowed)


async def converse(client):
    async with acp.spawn_agent_process(client, *AGENT) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=".", mcp_servers=[])
        text = TextContentBlock(text="Review the tests")
        await agent.prompt(session_id=session.session_id, prompt=[text])


def test_updates_that_the_sdk_has_parsed_can_be_dispatched():
    with SessionStore() as store:
        asyncio.run(converse(DispatchingClient(store)))

    assert store.snapshot.transcript[-1].role == "agent"
