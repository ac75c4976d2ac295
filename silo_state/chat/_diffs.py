"""A change to a file, a paragraph for each line. The user approves it, so nothing may hide."""

from collections.abc import Iterable

from silo_state._files.comparison import REMARK
from silo_state._files.comparison import comparison as comparison
from silo_state.chat._output import visible
from silo_state.chat._values import Paragraph, Span

_KINDS = {"+": "added", "-": "removed", " ": "code"}


def diff_lines(lines: Iterable[str]) -> list[Paragraph]:
    """The rest of a long line, behind `↪`, is of that line's kind."""
    found, kind = [], None
    for line in lines:
        if not line.startswith("↪"):
            kind = _KINDS.get(line[:1])
        text = visible(line.removeprefix(REMARK))
        found.append(Paragraph(kind or "code", (Span(text, () if kind else ("dim",)),)))
    return found
