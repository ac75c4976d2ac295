"""A change to a file, a paragraph for each line. The user approves it, so nothing may hide."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from silo_state import Diff
from silo_state.chat._output import visible
from silo_state.chat._values import Paragraph, Span

_CONTEXT = 3
# `difflib` is given this many lines at a time. With more, it can take minutes on a large file, and
# among repeated lines it prefers a long match far away to a short one nearby.
_WINDOW = 12
_KINDS = {"+": "added", "-": "removed", " ": "code"}
_FILE_HEADERS = (
    *("diff ", "index ", "Index: ", "====", "--- ", "+++ "),
    *("new file ", "create file ", "deleted file "),
)
# A line of a patch that ends in a bare LF, and is not one that lacks its newline.
_LF_LINE = re.compile(r"^[-+ ].*(?<!\r)\n(?!\\)", re.MULTILINE)

# A line's index in the old text, and in the new.
_Places = tuple[int, int]


def diff_lines(diff: Diff) -> list[Paragraph]:
    """Where every line ends in CRLF, the CR is left out. Elsewhere it may be what changes."""
    if diff.patch and diff.old_text is None and diff.new_text is None:
        lines = _split(diff.patch)
        names = 0
        while names < len(lines) and lines[names].startswith(_FILE_HEADERS):
            names += 1
        body = "".join(f"{each}\n" for each in lines[names:])
        if not _LF_LINE.search(body):
            body = re.sub(r"\r\n(?!\\)", "\n", body)
        return [*map(_aside, lines[:names]), *map(_line, _split(body))]
    old, new = diff.old_text or "", diff.new_text or ""
    if all(text.count("\n") == text.count("\r\n") for text in (old, new)):
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    marked = _compared(_split(old), _split(new))
    runs = [list(run) for _, run in groupby(marked, lambda line: line[0] == " ")]
    found: list[Paragraph] = []
    for position, run in enumerate(runs):
        if run[0][0] == " ":
            before = _CONTEXT if position > 0 else 0
            after = _CONTEXT if position < len(runs) - 1 else 0
            if (hidden := len(run) - before - after) > 1:
                run[before : before + hidden] = [f"@@ {hidden:,} unchanged lines"]
        found += map(_line, run)
    if old and new and old.endswith("\n") != new.endswith("\n"):
        change = "removed" if old.endswith("\n") else "added"
        found.append(_aside(f"\\ The last newline is {change}"))
    return found


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _line(marked: str) -> Paragraph:
    kind = _KINDS.get(marked[:1])
    return Paragraph(kind, (Span(visible(marked)),)) if kind else _aside(marked)


def _aside(text: str) -> Paragraph:
    return Paragraph("code", (Span(visible(text), ("dim",)),))


def _compared(old: list[str], new: list[str]) -> Iterator[str]:
    # Anchors mislead where one has moved past many repeated lines.
    unchanged = max(_unchanged(old, new, _anchors(old, new)), _unchanged(old, new, []), key=len)
    i = j = 0
    for next_i, next_j in [*unchanged, (len(old), len(new))]:
        yield from (f"-{line}" for line in old[i:next_i])
        yield from (f"+{line}" for line in new[j:next_j])
        yield from (f" {line}" for line in old[next_i : next_i + 1])
        i, j = next_i + 1, next_j + 1


def _unchanged(old: list[str], new: list[str], anchors: list[_Places]) -> list[_Places]:
    """The anchors, and the lines between them that both texts have."""
    found: list[_Places] = []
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


def _matches(old: list[str], new: list[str]) -> list[_Places]:
    """Lines that simply lie side by side, unless `difflib` finds more."""
    if old[0] == new[0]:
        return [(0, 0)]
    side_by_side = [(n, n) for n in range(min(len(old), len(new))) if old[n] == new[n]]
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    searched = [(i + n, j + n) for i, j, size in blocks for n in range(size)]
    return max(side_by_side, searched, key=len)


def _anchors(old: list[str], new: list[str]) -> list[_Places]:
    """The most lines that each text has just once, and that both have in the same order."""
    in_new = _unique(new)
    ends: list[int] = []
    chains: list[_Places | None] = [None]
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
