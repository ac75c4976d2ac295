"""A pseudo-translation, and a conversation in which any Latin letter is one of ours."""

import re

from silo_state import Diff, PermissionOption, PlanEntry, Terminal


def bracketed(phrase):
    return f"⟦{phrase}⟧"


def untranslated(texts):
    """The Latin words that are outside all brackets."""
    words = set()
    for text in texts:
        while (shorter := re.sub(r"⟦[^⟦⟧]*⟧", " ", text)) != text:
            text = shorter
        words.update(re.findall("[A-Za-z]{2,}", text))
    return words


def talk_in_greek(agent, model):
    """It ends in mid-turn, with requests open and a prompt queued."""
    model.send("ένα\n```\n1\n```")
    agent.think("δύο\n```\n2\n```")
    agent.say("τρία {0} {δ}\n\n```\n3\n```\n")
    agent.fail_turn("λάθος")
    model.send("ξανά")
    agent.plan(PlanEntry(content="βήμα", status="completed"), "άλλο")
    agent.report_usage(5, 10)
    agent.run_tool("λίστα", output="1\n" * 300, status="failed")
    agent.run_tool("τέλος", terminal=Terminal(terminal_id="1", output="1", exit_code=2))
    diff = Diff(path="/δ", old_text="1\r\n" * 20 + "2\r\n", new_text="1\n" * 20 + "3")
    agent.run_tool("αλλαγή", kind="edit", diff=diff)
    for name in ("εργάτης", "βοηθός"):
        agent.start_worker(name)
    agent.finish_worker("βοηθός")
    option = PermissionOption(option_id="1", name="δες" * 40, kind="allow_once")
    agent.ask_permission("άδεια" + " " * 50 + "{0}", diff=diff, options=[option])
    agent.ask_question("ποιο;", {"ποια": {"type": "array", "items": {"type": "string"}}})
    model.send("μετά")
    model.attach_selection("/δ", "1", 7)
