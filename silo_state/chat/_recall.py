"""Up and Down in the prompt box, which go through the session's earlier prompts."""

from collections.abc import Iterator
from itertools import chain, groupby, islice

from silo_state import Message, Snapshot


class Recall:
    def __init__(self) -> None:
        self._depth = 0  # 1 is the latest prompt, and 0 the empty box.
        self._recalled = ""

    def step(self, snapshot: Snapshot, draft: str, steps: int) -> str | None:
        """The prompt so many steps further back. What the user has typed is never replaced."""
        if not draft:
            self._depth, self._recalled = 0, ""
        depth = self._depth + steps
        if draft != self._recalled or depth < 0:
            return None
        text = next(islice(chain([""], _latest_first(snapshot)), depth, None), None)
        if text is not None:
            self._depth, self._recalled = depth, text
        return text


def _latest_first(snapshot: Snapshot) -> Iterator[str]:
    rows = chain(reversed(snapshot.queued_prompts), reversed(snapshot.transcript))
    texts = (each.text for each in rows if isinstance(each, Message) and each.role == "user")
    return (text for text, _ in groupby(texts) if text)
