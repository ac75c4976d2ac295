"""An agent written on the official SDK, which checks every message against its own models."""

import asyncio
from uuid import uuid4

import acp
from acp import schema


class SdkAgent:
    def __init__(self, client=None):
        self.client = client
        self.settings = {}
        self.cancelled = asyncio.Event()

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **request):
        info = schema.Implementation(name="sdk-agent", version="1")
        return acp.InitializeResponse(protocol_version=1, agent_info=info)

    async def new_session(self, cwd, **request):
        self.settings = {"mode": "ask", "fast": False}  # It serves one session at a time.
        return acp.NewSessionResponse(session_id=uuid4().hex, config_options=self.options())

    async def set_config_option(self, config_id, session_id, value, **request):
        if value == "forbidden":
            raise acp.RequestError(-32602, "Not in this project")
        self.settings[config_id] = value
        return acp.SetSessionConfigOptionResponse(config_options=self.options())

    async def prompt(self, session_id, prompt, **request):
        self.cancelled.clear()
        match prompt[0].text:
            case "Edit":
                is_finished = await self.edit(session_id)
            case "Wait":
                await self.say(session_id, "Waiting.")
                is_finished = not await self.cancelled.wait()
            case text:
                await self.client.session_update(
                    session_id,
                    schema.AgentThoughtChunk(content=schema.TextContentBlock(text="Hm.")),
                )
                await self.say(session_id, "You said: ", text)
                is_finished = True
        return acp.PromptResponse(stop_reason="end_turn" if is_finished else "cancelled")

    async def cancel(self, session_id, **request):
        self.cancelled.set()

    async def say(self, session_id, *chunks):
        for chunk in chunks:
            update = schema.AgentMessageChunk(content=schema.TextContentBlock(text=chunk))
            await self.client.session_update(session_id, update)

    async def edit(self, session_id):
        call = schema.ToolCallStart(
            tool_call_id="edit", title="Edit greet.py", kind="edit", status="pending"
        )
        await self.client.session_update(session_id, call)
        answer = await self.client.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id="edit"),
            options=[
                schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once"),
                schema.PermissionOption(option_id="no", name="No", kind="reject_once"),
            ],
        )
        if answer.outcome.outcome == "cancelled":
            return False
        status = "completed" if answer.outcome.option_id == "yes" else "failed"
        progress = schema.ToolCallProgress(tool_call_id="edit", status=status)
        await self.client.session_update(session_id, progress)
        return True

    def options(self):
        modes = [
            schema.SessionConfigSelectOption(value=value, name=value.title())
            for value in ("ask", "code", "forbidden")
        ]
        mode, fast = self.settings.values()
        return [
            schema.SessionConfigOptionSelect(
                type="select", id="mode", name="Mode", current_value=mode, options=modes
            ),
            schema.SessionConfigOptionBoolean(
                type="boolean", id="fast", name="Fast", current_value=fast
            ),
        ]


if __name__ == "__main__":
    asyncio.run(acp.run_agent(SdkAgent()))
