"""An agent that starts fast, and does to its process and pipes whatever a prompt names.

A prompt is the name of one of the functions below and its arguments. Any other is said back.
"""

import json
import os
import signal
import sys
import time

# The first bytes of a line, which an agent's chunk of text follows.
CHUNK = (
    b'{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":'
    b'{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'
)
CHUNK_END = b'"}}}}\n'
MEBIBYTE = b"x" * 2**20
output, errors = sys.stdout.buffer, sys.stderr.buffer


def write(*pieces):
    output.writelines(pieces)
    output.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}).encode(), b"\n")


def say(text):
    write(CHUNK, json.dumps(text)[1:-1].encode(), CHUNK_END)


def say_bytes(hexadecimal):
    write(CHUNK, bytes.fromhex(hexadecimal), CHUNK_END)


def say_mebibytes(count):
    write(CHUNK, *[MEBIBYTE] * int(count), CHUNK_END)
    say("after")


def answer_mebibytes(count):
    head = b'{"jsonrpc":"2.0","id":%d,"result":{"padding":"' % request["id"]
    write(head, *[MEBIBYTE] * int(count), b'"}}\n')
    return True


def say_surroundings():
    say(json.dumps({"cwd": os.getcwd(), "env": dict(os.environ), "arguments": sys.argv[1:]}))


def flood_output():
    padding = MEBIBYTE[:50_000]
    while True:
        write(b'{"jsonrpc":"2.0","method":"_flood","params":{"padding":"', padding, b'"}}\n')


def flood_errors(mebibytes, line_bytes):
    line = b"e" * (int(line_bytes) - 1) + b"\n"
    for _ in range(int(mebibytes) * 2**20 // len(line)):
        errors.write(line)
    errors.write(b"the last words")
    errors.flush()


def flood_errors_for_ever():
    say("flooding")
    while True:
        errors.write(b"error\n" * 1000)


def leave(code):
    os._exit(int(code))


def leave_in_the_thick_of_it():
    worker = {"sessionUpdate": "subagent_update", "sessionId": "w", "state": {"state": "running"}}
    send(method="session/update", params={"sessionId": "s", "update": worker})
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    asked = {"sessionId": "s", "toolCall": {"toolCallId": "c"}, "options": options}
    send(id="ask", method="session/request_permission", params=asked)
    sys.stdin.buffer.readline()
    write(CHUNK, b"unfinished", CHUNK_END[:-1])
    leave(7)


def stall():
    say("stalled")
    while True:
        time.sleep(600)


def close_input():
    os.close(0)
    stall()


def close_output():
    os.close(1)
    time.sleep(600)


def ignore_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def note_sigterm(path):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(os.mkdir(path)))


def say_pid():
    say(str(os.getpid()))


def start_child(where):
    """It shares our pipes, in our process `group`, an `own_group`, or a `session` of its own."""
    import subprocess

    command = [sys.executable, "-I", "-S", "-c", "import time; time.sleep(600)"]
    pipes = {"stdin": sys.stdin, "stdout": output, "stderr": errors}
    places = {
        "group": {},
        "own_group": {"process_group": 0},
        "session": {"start_new_session": True},
    }
    say(str(subprocess.Popen(command, **pipes, **places[where]).pid))


def prompted(text):
    name, *arguments = text.split(" ")
    action = globals().get(name)
    is_answered = action(*arguments) if callable(action) else say(text)
    if not is_answered:
        send(id=request["id"], result={"stopReason": "end_turn"})


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin.buffer):
        match request.get("method"):
            case "initialize":
                send(id=request["id"], result={"protocolVersion": 1})
            case "session/new":
                send(id=request["id"], result={"sessionId": "s"})
            case "session/prompt":
                prompted(request["params"]["prompt"][0]["text"])
