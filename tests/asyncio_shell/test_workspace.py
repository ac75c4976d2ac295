import asyncio

from silo_state.asyncio import attach, result
from silo_state.chat import Workspace
from silo_state.demo_agent import transport


def test_attached_workspace_pumps_a_conversation_that_begins_later(tmp_path):
    async def main():
        with Workspace(tmp_path, {"Demo": transport}) as workspace:
            attach(workspace)
            store = workspace.new().store
            store.reconnect()
            await asyncio.wait_for(result(store.ready), 20)
            return [each.status for each in workspace.conversations]

    assert asyncio.run(main()) == ["idle"]
