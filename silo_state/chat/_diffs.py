"""A change to a file, a paragraph for each line. The user approves it, so nothing may hide."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from weakref import WeakKeyDictionary

from attrs import frozen

from silo_state import Diff
from silo_state._toolkits.labels import counted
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
# Removed lines and those that take their place, unless the last lacks its newline.
_REPLACEMENT = re.compile(r"^((?:-.*\n)+)((?:\+.*\n(?!\\))*)", re.MULTILINE)
# It keeps a header such as `--- a.py` from being taken for a change, and is not shown.
_REMARK = "\n"

# A line's index in the old text, and in the new.
_Places = tuple[int, int]


@frozen
class Comparison:
    """Each line begins with `+`, `-` or a space, as in a patch. Any other is a remark."""

    lines: list[str]
    added: int
    removed: int


# A row is drawn again whenever its call changes, and comparing is the costly part.
_comparisons: WeakKeyDictionary[Diff, Comparison] = WeakKeyDictionary()


def comparison(diff: Diff) -> Comparison:
    if (found := _comparisons.get(diff)) is None:
        if diff.patch and diff.old_text is None and diff.new_text is None:
            lines = _of_patch(diff.patch)
        else:
            lines = _of_texts(diff.old_text or "", diff.new_text or "")
        signs = Counter(line[:1] for line in lines)
        found = _comparisons[diff] = Comparison(lines, signs["+"], signs["-"])
    return found


def diff_lines(lines: Iterable[str]) -> list[Paragraph]:
    """The rest of a long line, behind `↪`, is of that line's kind."""
    found, kind = [], None
    for line in lines:
        if not line.startswith("↪"):
            kind = _KINDS.get(line[:1])
        text = visible(line.removeprefix(_REMARK))
        found.append(Paragraph(kind or "code", (Span(text, () if kind else ("dim",)),)))
    return found


def _of_patch(patch: str) -> list[str]:
    """Where every line ends in CRLF, the CR is left out."""
    lines = _split(patch)
    names = 0
    while names < len(lines) and lines[names].startswith(_FILE_HEADERS):
        names += 1
    found = [_REMARK + each for each in lines[:names]]
    body = "".join(f"{each}\n" for each in lines[names:])
    if not _LF_LINE.search(body):
        body = re.sub(r"\r\n(?!\\)", "\n", body)
    elif "\r\n" in body:
        body = _REPLACEMENT.sub(_compared_again, body)
    return found + _split(body)


def _compared_again(replacement: re.Match[str]) -> str:
    """A patch marks a line whose ending alone has changed."""
    old, new = ("".join(f"{line[1:]}\n" for line in _split(side)) for side in replacement.groups())
    if not new or "\r\n" not in replacement[0]:
        return replacement[0]
    return "".join(f"{line}\n" for line in _of_texts(old, new))


def _of_texts(old: str, new: str) -> list[str]:
    """A change of line endings is told once. A CR shows only in a text that has both endings."""
    before, after = _split(old.replace("\r\n", "\n")), _split(new.replace("\r\n", "\n"))
    unchanged = _most_unchanged(before, after)
    was, now = _endings(old), _endings(new)
    found = []
    if {was, now} == {"CRLF", "LF"}:
        found.append(f"\\ Line endings change from {was} to {now}")
    elif "mixed" in (was, now):
        raw_old, raw_new = _split(old), _split(new)
        if count := sum(raw_old[i] != raw_new[j] for i, j in unchanged):
            found.append(f"\\ Line endings change on {counted(count, 'unmarked line')}")
        before = raw_old if was == "mixed" else before
        after = raw_new if now == "mixed" else after
    marked = _marked(before, after, unchanged)
    runs = [list(run) for _, run in groupby(marked, lambda line: line[0] == " ")]
    for position, run in enumerate(runs):
        if run[0][0] == " ":
            above = _CONTEXT if position > 0 else 0
            below = _CONTEXT if position < len(runs) - 1 else 0
            if (hidden := len(run) - above - below) > 1:
                run[above : above + hidden] = [f"@@ {hidden:,} unchanged lines"]
        found += run
    if old and new and old.endswith("\n") != new.endswith("\n"):
        change = "removed" if old.endswith("\n") else "added"
        found.append(f"\\ The last newline is {change}")
    return found


def _endings(text: str) -> str:
    lines, pairs = text.count("\n"), text.count("\r\n")
    if not pairs:
        return "LF" if lines else "none"
    return "CRLF" if pairs == lines else "mixed"


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _marked(old: list[str], new: list[str], unchanged: list[_Places]) -> Iterator[str]:
    i = j = 0
    for next_i, next_j in [*unchanged, (len(old), len(new))]:
        if (i, j) != (next_i, next_j):
            yield from (f"-{line}" for line in old[i:next_i])
            yield from (f"+{line}" for line in new[j:next_j])
        if next_i < len(old):
            yield f" {old[next_i]}"
        i, j = next_i + 1, next_j + 1


def _most_unchanged(old: list[str], new: list[str]) -> list[_Places]:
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


def _searched(old: list[str], new: list[str]) -> list[_Places]:
    most_possible = (Counter(old) & Counter(new)).total()
    if not most_possible:
        return []
    anchored = _unchanged(old, new, _anchors(old, new))
    if len(anchored) == most_possible:
        return anchored
    # Anchors mislead where one has moved past many repeated lines.
    return max(anchored, _unchanged(old, new, []), key=len)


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
    if set(old).isdisjoint(new):
        return []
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
