"""Permission requests that try to hide something."""

import os
import random

HERE = f"The session's folder: {os.getcwd()}"
FRAGMENTS = [
    *("ls", "rm -rf src", " > ", ";", " ", "\n", "\t", "\r", "\x1b[2K", "\u202e", "\u2028"),
    *("\u3164", "\u05d0\u05d1", "\u0661", "\U0001f600", "x" * 700),
    *("\n" * 40, "\t" * 300, " " * 90, "\nb" * 20),
]


def any_command(seed):
    chance = random.Random(seed)
    return "a" + "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 12))) + "z"


def ask(agent, *names, **call):
    options = [{"optionId": name, "name": name, "kind": "reject_once"} for name in names or ["No"]]
    call = {"toolCallId": "a"} | call
    return agent.request("session/request_permission", toolCall=call, options=options)


def crowd(agent):
    agent.plan("a", "b")
    for name in "abcd":
        agent.start_worker(name, task="Do things")
