"""Folding a recording's lines, as the live connection once folded its messages."""

import os
from collections.abc import Iterator

from silo_state._errors import RecordingError
from silo_state._events import SessionNamed
from silo_state._limits import Limits
from silo_state._protocol import local
from silo_state._protocol.fields import Object
from silo_state._recording.lines import Lines
from silo_state._state.snapshot import Snapshot
from silo_state._wire.conversation import Conversation
from silo_state._wire.router import Router


def replay(
    path: str | os.PathLike[str], *, session_id: str | None = None, limits: Limits | None = None
) -> Iterator[Snapshot]:
    """Yield the snapshot after each line of a recording or journal; the last is its end state.

    `session_id` picks one of several sessions; the default is the first.
    """
    limits = limits or Limits()
    conversation = Conversation()
    router = Router(limits, follower=conversation)
    if session_id is not None:
        conversation.apply([SessionNamed(session_id)])
    for line in read(path, limits):
        if session_id is None or not local.changes_session(line):
            play(line, router, conversation)
        yield conversation.snapshot()
    if session_id is not None and not router.wire.directory.was_mentioned:
        raise RecordingError(f"{os.fspath(path)} has no session {session_id!r}.")


def read(path: str | os.PathLike[str], limits: Limits) -> Iterator[Object]:
    name, is_empty = os.fspath(path), True
    try:
        with open(path, "rb") as file:
            for line in Lines(file, name, limits.nesting):
                is_empty = False
                yield line
    except OSError as error:
        raise RecordingError(f"Cannot read {name}: {error.strerror}") from error
    if is_empty:
        raise RecordingError(f"{name}, line 1: this is not a recording: the file is empty")


def play(line: Object, router: Router, conversation: Conversation) -> None:
    sender = line.get("from")
    if sender == "local":
        router.wire.version = local.version_in(line) or router.wire.version
        conversation.apply_local(line)
    elif sender not in ("agent", "client"):
        return
    elif "message" in line:
        batch = line["message"]
        for message in batch if type(batch) is list else [batch]:
            if sender == "agent":
                router.from_agent(message)
            else:
                router.from_client(message, key=line.get("key"))
    elif type(line.get("text")) is str:
        router.from_text(sender, line["text"])
