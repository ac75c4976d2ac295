from silo_state import SessionStore
from tests.store.tools.agents import add, agent_by, ask, text_of


def test_panel_stays_live_under_a_tools_modal_loop_and_the_next_tool_waits(user):
    agent, seen = agent_by("acp"), {}

    def confirm() -> str:
        seen["next"] = ask(agent, "tools/call", name="add", arguments={"a": 1})
        agent.say("Meanwhile")
        user.wait_until(lambda: store.snapshot.transcript)  # It spins the toolkit's event loop.
        return f"The next call's answer is {agent.answer_to(seen['next'])}"

    with SessionStore(agent, tools=[confirm, add]) as store:
        user.attach(store)
        user.wait_until(store.ready.done)
        first = ask(agent, "tools/call", name="confirm")
        user.wait_until(lambda: seen and agent.answer_to(seen["next"]))
    assert text_of(agent.answer_to(first)["result"]) == "The next call's answer is None"
    assert text_of(agent.answer_to(seen["next"])["result"]) == "2"
