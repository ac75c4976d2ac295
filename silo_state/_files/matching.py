"""Which lines two texts share, found in a time that grows only with their length."""

from bisect import bisect_left
from collections import Counter
from difflib import SequenceMatcher

# `difflib` is given this many lines at a time. With more, it can take minutes on a large file, and
# among repeated lines it prefers a long match far away to a short one nearby.
_WINDOW = 12

# A line's index in the old text, and in the new.
Places = tuple[int, int]


def most_unchanged(old: list[str], new: list[str]) -> list[Places]:
    """Some agents send the whole file for a small edit, so only its middle is searched."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = _searched(old[head:old_end], new[head:new_end])
    return [
        *zip(range(head), range(head), strict=True),
        *((head + i, head + j) for i, j in middle),
        *zip(range(old_end, len(old)), range(new_end, len(new)), strict=True),
    ]


def _common_start(old: list[str], new: list[str]) -> int:
    shortest = min(len(old), len(new))
    return next((n for n in range(shortest) if old[n] != new[n]), shortest)


def _searched(old: list[str], new: list[str]) -> list[Places]:
    most_possible = (Counter(old) & Counter(new)).total()
    if not most_possible:
        return []
    anchored = _unchanged(old, new, _anchors(old, new))
    if len(anchored) == most_possible:
        return anchored
    # Anchors mislead where one has moved past many repeated lines.
    return max(anchored, _unchanged(old, new, []), key=len)


def _unchanged(old: list[str], new: list[str], anchors: list[Places]) -> list[Places]:
    """The anchors, and the lines between them that both texts have."""
    found: list[Places] = []
    i = j = 0
    for anchor_i, anchor_j in [*anchors, (len(old), len(new))]:
        end_i, end_j = anchor_i, anchor_j
        while i < end_i and j < end_j and old[end_i - 1] == new[end_j - 1]:
            end_i, end_j = end_i - 1, end_j - 1
        while i < end_i and j < end_j:
            before, after = old[i : min(i + _WINDOW, end_i)], new[j : min(j + _WINDOW, end_j)]
            if matches := _matches(before, after):
                found += [(i + down_old, j + down_new) for down_old, down_new in matches]
                i, j = found[-1][0] + 1, found[-1][1] + 1
            elif end_i - i > end_j - j:
                i += _WINDOW
            else:
                j += _WINDOW
        found += zip(range(end_i, anchor_i + 1), range(end_j, anchor_j + 1), strict=True)
        i, j = anchor_i + 1, anchor_j + 1
    return found[:-1]  # The last is the end of the texts.


def _matches(old: list[str], new: list[str]) -> list[Places]:
    """Lines that simply lie side by side, unless `difflib` finds more."""
    if old[0] == new[0]:
        return [(0, 0)]
    if set(old).isdisjoint(new):
        return []
    side_by_side = [(n, n) for n in range(min(len(old), len(new))) if old[n] == new[n]]
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    searched = [(i + n, j + n) for i, j, size in blocks for n in range(size)]
    return max(side_by_side, searched, key=len)


def _anchors(old: list[str], new: list[str]) -> list[Places]:
    """The most lines that each text has just once, and that both have in the same order."""
    in_new = _unique(new)
    ends: list[int] = []
    chains: list[Places | None] = [None]
    earlier = {}
    for line, i in _unique(old).items():
        if (j := in_new.get(line)) is not None:
            length = bisect_left(ends, j)
            earlier[i, j] = chains[length]
            ends[length : length + 1], chains[length + 1 : length + 2] = [j], [(i, j)]
    found, pair = [], chains[-1]
    while pair:
        found.append(pair)
        pair = earlier[pair]
    return found[::-1]


def _unique(lines: list[str]) -> dict[str, int]:
    last = {line: place for place, line in enumerate(lines)}
    first = {line: place for place, line in reversed(list(enumerate(lines)))}
    return {line: place for line, place in last.items() if first[line] == place}
