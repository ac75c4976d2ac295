"""Whether the user has missed something, and how long the agent has been at work."""

import time

from silo_state import Snapshot


class Attention:
    """Turns that ended before it was made, such as those of a journal, are no news."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.is_needed = False
        self.working_since: float | None = None
        self._last = snapshot
        self._open_turns = {index for index, turn in enumerate(snapshot.turns) if turn.open}
        self._requests: set[str] = set()
        self.follow(snapshot)

    def follow(self, snapshot: Snapshot) -> None:
        turns, requests = snapshot.turns, _requests(snapshot)
        watched = self._open_turns.union(range(len(self._last.turns), len(turns)))
        open_turns = {index for index in watched if index < len(turns) and turns[index].open}
        has_turn_ended = any(index < len(turns) for index in watched - open_turns)
        if (has_turn_ended and self._is_live(snapshot)) or requests - self._requests:
            self.is_needed = True
        if not open_turns:
            self.working_since = None
        elif has_turn_ended or self.working_since is None:
            self.working_since = time.time()
        self._last, self._open_turns, self._requests = snapshot, open_turns, requests

    def _is_live(self, snapshot: Snapshot) -> bool:
        """An agent replays old turns as a session opens, and closing cuts a turn short."""
        has_just_opened = self._last.status == "connecting" and not self._last.queued_prompts
        return not has_just_opened and snapshot.status not in ("connecting", "closed")


def time_so_far(working_since: float | None) -> str:
    """As a stopwatch shows it, which needs no translation. The first second shows nothing."""
    if working_since is None or (elapsed := int(time.time() - working_since)) < 1:
        return ""
    minutes, seconds = divmod(elapsed, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _requests(snapshot: Snapshot) -> set[str]:
    keys = {each.key for each in snapshot.permissions} | {each.key for each in snapshot.questions}
    if snapshot.status == "needs_auth":
        keys.add("sign-in")
    return keys
