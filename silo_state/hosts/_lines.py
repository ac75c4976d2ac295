"""A text's lines, and the endings and byte order mark that a model leaves out when it writes."""

import io
from collections import Counter
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

_BOM = "\ufeff"
# Comparing takes a time that can be quadratic in the lines between the first change and the last.
_MOST_LINES_COMPARED = 3000


def split(text: str) -> list[str]:
    # Unlike `splitlines`, this counts as editors do: a form feed ends no line.
    return io.StringIO(text, newline="").readlines()


def plain(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")


def in_style_of(old: str, new: str) -> str:
    """Give `new` the mark of `old`, and each line the ending that it had there, or the usual."""
    mark = _BOM if old.startswith(_BOM) or new.startswith(_BOM) else ""
    old_lines, new_lines = split(old.removeprefix(_BOM)), split(new.removeprefix(_BOM))
    counts = Counter(filter(None, map(_ending, old_lines)))
    if not counts:
        return mark + "".join(new_lines)
    [(usual, _)] = counts.most_common(1)
    origins = _origins(old_lines, new_lines) if len(counts) > 1 else {}
    for index, line in enumerate(new_lines):
        if line.endswith("\n"):  # A model writes a lone CR only on purpose.
            ending = _ending(old_lines[origins[index]]) if index in origins else usual
            new_lines[index] = _body(line) + (ending or usual)
    return mark + "".join(new_lines)


def _origins(old_lines: list[str], new_lines: list[str]) -> dict[int, int]:
    """For each new line, the index of the old one that it repeats or takes the place of."""
    old, new = list(map(_body, old_lines)), list(map(_body, new_lines))
    head = _count_shared(old, new)
    tail = _count_shared(old[head:][::-1], new[head:][::-1])
    origins = {index: index for index in range(head)}
    origins |= {len(new) - back: len(old) - back for back in range(1, tail + 1)}
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        places = {line: index for index, line in enumerate(old, head)}
        return origins | {at: places[line] for at, line in enumerate(new, head) if line in places}
    for _, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        for index, origin in zip(range(start, end), range(old_start, old_end), strict=False):
            origins[head + index] = head + origin
    return origins


def _count_shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _body(line: str) -> str:
    return line.rstrip("\r\n")


def _ending(line: str) -> str:
    return line[len(_body(line)) :]
