import io

from silo_state._cli.printing import View
from silo_state._cli.terminal import Screen


def test_text_names_its_speaker_again_after_another_line(fake_agent, silo_store):
    shown = io.StringIO()
    View(silo_store, Screen(shown))
    call = fake_agent.run_tool("Build", status="in_progress")
    fake_agent.say("One\n")
    fake_agent.say("two")
    fake_agent.finish_tool(call)
    fake_agent.say("three")
    fake_agent.say(" four")
    assert shown.getvalue().splitlines()[1:] == [
        "agent: One",
        "two",
        "tool: Build (completed)",
        "agent: three four",
    ]
