"""The parts of a file that a write changed. It runs on the store's thread, so it only skims."""

from collections.abc import Callable, Iterator

_CONTEXT = 3  # Lines.
_MOST_HUNKS = 100
_MOST_READ = 30_000_000  # Characters. Each hunk costs a search of the whole text.


def hunks_between(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Edits of whole lines that, one after another, make `old` into `new`.

    Each has enough lines around it that its new side is in the edited text just once.
    """
    text = old
    for start, old_end, new_end in _differences(old, new):
        # Up to `start`, `text` is `new` already. From `old_end` on it is still `old`.
        edited, growth = new[:new_end] + old[old_end:], len(text) - len(old)
        top, bottom = start, new_end
        for _ in range(_CONTEXT):
            top, bottom = _line_start(edited, top - 1), _line_end(edited, bottom)
        while edited.find(part := edited[top:bottom]) != top or edited.find(part, top + 1) > 0:
            top, bottom = (
                _line_start(edited, top - len(part)),
                _line_end(edited, bottom + len(part)),
            )
        yield text[top : old_end + growth + bottom - new_end], part
        text = edited


def _differences(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """Where each begins in `new`, and where it ends in each text. The last takes all the rest."""
    i = j = 0
    for hunks_left in reversed(range(min(_MOST_HUNKS, 2 + _MOST_READ // (len(old) + 1)))):
        same = _common_length(old[i:], new[j:], lambda text, start, end: text[start:end])
        if (i + same, j + same) == (len(old), len(new)):
            return
        same = _line_start(old, i + same) - i
        i, start = i + same, j + same
        meeting = _next_meeting(old, new, i, start) if hunks_left else None
        i, j = meeting or _common_end(old, new, i, start)
        yield start, i, j


def _next_meeting(old: str, new: str, i: int, j: int) -> tuple[int, int] | None:
    """Lines that both texts have, looked for ever further on."""
    distance = 64
    while (start := _line_end(old, i + distance)) < len(old):
        lines = old[start - 1 : _line_end(old, start + 200)]
        found = new.find(lines, j, j + 4 * distance + len(lines) + 10_000)
        if found >= 0:
            return _common_end(old[:start], new[: found + 1], i, j)
        distance *= 4
    return None


def _common_end(old: str, new: str, i: int, j: int) -> tuple[int, int]:
    """Where the last lines that the texts share begin, not before `i` and `j`."""
    same = _common_length(
        old[i:], new[j:], lambda text, start, end: text[len(text) - end : len(text) - start]
    )
    old_end, new_end = len(old) - same, len(new) - same
    if (_line_start(old, old_end), _line_start(new, new_end)) == (old_end, new_end):
        return old_end, new_end
    rest_of_line = _line_end(old, old_end) - old_end
    return old_end + rest_of_line, new_end + rest_of_line


def _common_length(old: str, new: str, part: Callable[[str, int, int], str]) -> int:
    """It compares by halves, since a loop over characters is a hundred times slower."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = min((low + high + 1) // 2, low + 65_536)
        if part(old, low, middle) == part(new, low, middle):
            low = middle
        else:
            high = middle - 1
    return low


def _line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, max(place, 0)) + 1


def _line_end(text: str, place: int) -> int:
    return text.find("\n", place) + 1 or len(text)
