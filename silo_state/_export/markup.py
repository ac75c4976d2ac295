"""Writing any text as a piece of Markdown that cannot reach outside its place."""

import re
from collections.abc import Iterator
from itertools import takewhile

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# Control characters but for tab and newline, those that reverse text, and halves of characters.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FENCE = re.compile(r"(?P<indent> *)(?P<mark>`{3,}(?=[^`]*$)|~{3,})[ \t]*(?P<language>[\w+#.-]*)")
_ONE_FENCE = re.compile(r"(?P<mark>`{3,}+)(?P<language>\w*)\n(?P<body>.*\n)(?P=mark)\n?", re.DOTALL)
_HEADING = re.compile(r"^( {0,3})(#{1,6})(?=[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)[ \t]*")
_IN_PROSE = re.compile(
    r"(?P<escaped>\\.)"
    r"|(?P<code>(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
    r"|(?P<target>\]\([^\s`<\\()\[]*\))"
    # These could begin a fence, HTML, an image, a link's definition, or a target that holds code.
    r"|`+|~{3,}|<|(?<=!)\[|(?<=\])[(:]"
)
# A heading in a message goes under the document's title and the speaker's name.
_OUR_HEADINGS = "##"


def plain(text: str) -> str:
    """One line, in which nothing is markup."""
    return re.sub(r"[\\`*\[\]<&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def code(text: str) -> str:
    line = _one_line(text)
    ticks = _more_ticks_than(line)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def fenced(text: str, language: str = "") -> str:
    body = "\n".join(_lines(text)).removesuffix("\n")
    fence = _more_ticks_than(body).ljust(3, "`")
    return f"{fence}{language}\n{body}\n{fence}"


def fenced_once(text: str) -> str:
    """Some agents put a tool's whole output in a fence themselves."""
    found = _ONE_FENCE.fullmatch(text)
    if found and found["mark"] not in found["body"]:
        return fenced(found["body"], found["language"])
    return fenced(text)


def quoted(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def prose(text: str) -> str:
    """A message's own Markdown, with its fences closed, and with no HTML and no images."""
    written = []
    lines = iter(_lines(text))
    for line in lines:
        if opening := _FENCE.match(line):
            written.append(fenced(_take_code(opening, lines), opening["language"]))
        elif _UNDERLINE.fullmatch(line):
            written += ["", line]  # Straight under a line of text, it would make that a heading.
        else:
            written.append(_prose_line(line))
    return "\n".join(written).strip("\n")


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def _take_code(opening: re.Match[str], lines: Iterator[str]) -> str:
    """The lines as far as the closing fence, if there is one."""
    mark, indent = opening["mark"], len(opening["indent"])
    closing = re.compile(rf" {{0,{indent + 3}}}{mark}{mark[0]}*[ \t]*")
    inside = takewhile(lambda line: not closing.fullmatch(line), lines)
    return "".join(re.sub(rf"^ {{0,{indent}}}", "", line) + "\n" for line in inside)


def _prose_line(line: str) -> str:
    # In a table, a bar ends the cell even inside code, and lays bare what follows it.
    is_bar_unsafe = "<" in line or "![" in line

    def kept_or_escaped(found: re.Match[str]) -> str:
        if found.lastgroup and not (is_bar_unsafe and "|" in found[0]):
            return found[0]
        return re.sub(r"[\\`~<\[(:]", r"\\\g<0>", found[0])

    return _HEADING.sub(_lowered, _IN_PROSE.sub(kept_or_escaped, line))


def _lowered(heading: re.Match[str]) -> str:
    return heading[1] + (_OUR_HEADINGS + heading[2])[:6]


def _lines(text: str) -> list[str]:
    return [visible(line) for line in re.split(r"\r\n?|\n", _COLOUR.sub("", text))]


def _one_line(text: str) -> str:
    return " ".join(_lines(text)).strip()


def _more_ticks_than(text: str) -> str:
    return max(re.findall("`+", text), key=len, default="") + "`"
