"""What counts as a secret, and putting a mark in its place.

A connection collects the secrets that its agent was given. The live conversation shows them as the
agent sent them. Whatever outlives it, which is a journal, an error, a log or an export, does not.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_address
from itertools import pairwise
from typing import Any, Self
from urllib.parse import quote_plus, unquote

from attrs import evolve

from silo_state._state.frozen import FrozenDict
from silo_state._state.persistent import Catalog, Rope, Series, to_catalog, to_series
from silo_state._state.rows import Message, TextBlock, ToolCall
from silo_state._state.value import Value, public_fields, replace

MARK = "[key]"
OVERHEARD = (
    "Credentials are not sent over ws:// beyond this machine, since anyone on the way could read "
    "them. Use wss://, or a tunnel to localhost."
)

# Hiding less than this would garble ordinary text. A setting's name is weaker proof than a mask.
_SHORTEST_GIVEN = 4
_SHORTEST_GUESSED = 6
# A shorter secret is hidden only as a whole word, and a shorter piece of one not at all.
_TELLING_LENGTH = 8

_WORD_OF_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r"(?!monkey|hotkey)\w*(key|token|secret|passw(or)?d|passphrase|credentials?|cookies?)"
    r"|keys|secrets|pass|pwd?|pat|auth|authorization|bearer|sig|signature|jwt"
)
# A name that begins or ends so only tells about a secret, or means another kind of key or token.
_ABOUT = re.compile(
    r"(no|use|max|min|sort|partition) .*|.* (file|path|dir|ur[il]|endpoint|host|type|mode|method"
    r"|name|user|env|var|limit|timeout|ttl|ms|seconds|format|provider|region|scopes?|domain)"
)
_SWITCH = re.compile(r"(?i)(en|dis)abled|required|optional|default|bearer|oauth2?(-[a-z]+)?")
# Base64 may begin with a slash too.
_PATH = re.compile(
    r"(?![A-Za-z0-9+/=]{32,}$)(/|[~.]+/|[A-Za-z]:[/\\]).*|[\w./-]+\.(json|[cm]?js|py|pem|toml)"
)
_VALUE = r"""(?=["']?((?<=")[^"]+|(?<=')[^']+|(?:(?i:bearer|basic|token) )?[^\s"'&;,]+))"""
_NAMED_VALUE = re.compile(rf"""(?<![\w.-])(?:([\w.-]++)["']?\s*[=:]\s*|(-[\w.-]++)\s+){_VALUE}""")
_PASSWORD_IN_URL = re.compile(r"(?:://[^/:@\s]*:|https?://(?=[^:@]+@))([^/\s]+)@")
_URL = re.compile(r"\w+://\S+")
_CUT = re.compile(r"( ?(?:…|\.\.\.) ?)")

# The fields that are compared or sent back to the agent, and so are no prose.
_IDENTIFIER = re.compile(r"key|cwd|(\w+_)?(id|value)")


class Secrets:
    def __init__(self) -> None:
        # For each secret, a part that every spelling has, and a pattern for them all.
        self.known: dict[str, tuple[str, re.Pattern[str]]] = {}
        # No spelling of any is longer than this.
        self.longest = 0

    def add(self, secret: str) -> None:
        if len(secret) < _SHORTEST_GIVEN or secret in self.known:
            return
        # A hunk or a numbered listing shows a key of several lines a line at a time.
        for line in re.split(r"\s*\n\s*|\\n", secret):
            if line != secret and re.fullmatch(r"[\w+/=-]{8,}", line):
                self.add(line)
        first, *rest = map(_spellings, secret)
        if len(secret) < _TELLING_LENGTH:
            # A search is many times quicker if it begins with a letter, and only then looks behind.
            behind = f"(?<![A-Za-z0-9]{first})" if first.isalnum() else ""
            rest = [behind, *rest, "(?![A-Za-z0-9])"]
        pattern = "".join([first, *rest])
        plain = max(re.split(r"[^A-Za-z0-9_.-]", secret[:_TELLING_LENGTH]), key=len)
        # A new dictionary, since another thread may be exporting.
        self.known = self.known | {secret: (plain, re.compile(pattern))}
        self.longest = max(self.longest, len(secret) + 11 * sum(not c.isalnum() for c in secret))

    def add_guessed(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_GUESSED and not _SWITCH.fullmatch(secret):
            self.add(secret)
            self.add(unquote(secret))

    def add_all(self, others: Self) -> None:
        self.known = self.known | others.known
        self.longest = max(self.longest, others.longest)

    def add_setting(self, name: str, value: str, *, by_name_only: bool = False) -> None:
        """A variable, a header or an argument. Its value may hold settings, as a URL does."""
        inner = [(found[1] or found[2], found[3]) for found in _NAMED_VALUE.finditer(value)]
        found = _PASSWORD_IN_URL.findall(value)
        for each, text in ((name, value), *inner):
            if names_a_secret(each) and not _PATH.fullmatch(text):
                # The agent may quote only the token of `Bearer token`.
                found += [
                    text.strip(),
                    *re.findall(r"(?i)(?:^(?:bearer|basic|token) |=)([^\s;]+)", text),
                ]
        if not by_name_only:
            found += filter(_looks_generated, _words_of(value))
        for secret in found:
            self.add_guessed(secret)

    def add_from_command(self, args: Sequence[str], env: Mapping[str, str]) -> None:
        for before, word in pairwise(["", *args]):
            if joined := re.fullmatch(r"(?s)([\w.-]+=(?!=|$)|-[A-Za-z](?=\w))(.+)", word):
                self.add_setting(joined[1], joined[2])
            if before in ("-u", "--user"):
                self.add_guessed(word.partition(":")[2])
            is_its_value = re.fullmatch(r"-[\w.-]+", before) and not word.startswith("--")
            self.add_setting(before if is_its_value else "", word)
        for name, value in env.items():
            self.add_setting(name, value)

    def may_be_in(self, text: str) -> bool:
        """A quick test, which also holds for JSON that has a secret or its start in a string."""
        return any(plain in text for plain, _ in self.known.values())

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where secrets stand, in order. Those that overlap are joined."""
        patterns = [pattern for plain, pattern in self.known.values() if plain in text]
        if not patterns:
            return []
        joined: list[tuple[int, int]] = []
        for start, end in sorted(found.span() for p in patterns for found in p.finditer(text)):
            if joined and start < joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            else:
                joined.append((start, end))
        return joined

    def safe_length(self, text: str) -> int:
        """How much of a stream can be hidden now. What follows may yet turn out to be a secret."""
        starts = range(max(0, len(text) - self.longest), len(text))
        cuts = (at for at in starts if any(each.startswith(text[at:]) for each in self.known))
        cut = next(cuts, len(text))
        return next((start for start, end in self.spans(text) if start < cut < end), cut)

    def hide(self, text: str) -> str:
        return marked(text, spans) if (spans := self.spans(text)) else text

    def hide_in_excerpt(self, text: str) -> str:
        """For text that may have been cut through a secret, at an end or at an ellipsis."""
        text = self.hide(text)
        for secret in self.known:
            ends = secret[:_TELLING_LENGTH], secret[-_TELLING_LENGTH:]
            if len(secret) > _TELLING_LENGTH and any(end in text for end in ends):
                parts = _CUT.split(text)
                parts[::2] = [_without_ends_of(secret, part) for part in parts[::2]]
                text = "".join(parts)
        return text

    def hide_in_value(self, value: Any) -> Any:
        """A value, or what one of its fields holds. It is the same object if it has no secret."""
        if isinstance(value, str | Rope):
            shown = self.hide(text := str(value))
            return value if shown == text else type(value)(shown)
        if isinstance(value, Value):
            return self._hide_in_fields(value)
        if type(value) in (tuple, list, Series):
            items = [*map(self.hide_in_value, self._hide_across_blocks(value))]
            if any(new is not old for new, old in zip(items, value, strict=True)):
                return to_series(items) if type(value) is Series else type(value)(items)
        elif isinstance(value, Mapping):
            pairs = tuple(value.items())
            if (hidden_pairs := self.hide_in_value(pairs)) is not pairs:
                hidden = (FrozenDict if type(value) is FrozenDict else dict)(hidden_pairs)
                return to_catalog(hidden) if type(value) is Catalog else hidden
        return value

    def _hide_across_blocks(self, items: Sequence[Any]) -> Iterator[Any]:
        spans = self.spans("".join(each.text for each in items if type(each) is TextBlock))
        for each in items:
            if spans and type(each) is TextBlock:
                yield TextBlock(text=marked(each.text, spans))
                spans = spans_after(len(each.text), spans)
            else:
                yield each

    def _hide_in_fields(self, value: Any) -> Any:
        is_in_blocks = type(value) is Message and len(value.blocks) > 1
        if is_in_blocks and (blocks := self.hide_in_value(value.blocks)) != value.blocks:
            value = evolve(value, blocks=blocks)  # Its last text is in a field of its own.
        changes = {}
        for field in public_fields(type(value)):
            if not _IDENTIFIER.fullmatch(field.alias):
                old = getattr(value, field.name)
                is_title = field.alias == "title" and isinstance(old, str)  # Often cut short.
                hide = self.hide_in_excerpt if is_title else self.hide_in_value
                if (new := hide(old)) is not old:
                    changes[field.alias] = new
        if not changes:
            return value
        if type(value) is ToolCall:
            changes["_use"] = None  # It is read again, from what is left.
        return replace(value, **changes)


def marked(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """A span may begin before the text, and reach or lie beyond it."""
    inner = (max(edge, 0) for span in spans if span[0] < len(text) for edge in span)
    edges = [0, *inner, len(text)]
    return MARK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def spans_after(length: int, spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(start - length, end - length) for start, end in spans if end > length]


def is_loopback(host: str) -> bool:
    """By its spelling alone, since a look-up could be slow, or give another answer next time."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def names_a_secret(name: str) -> bool:
    words = [word.lower() for word in _WORD_OF_NAME.findall(name)]
    is_named = name == "-k" or any(map(_SECRET_WORD.fullmatch, words))
    return is_named and not _ABOUT.fullmatch(" ".join(words))


def _words_of(value: str) -> Iterator[str]:
    for url in _URL.findall(value):
        yield from re.findall(r"[\w.~%+-]+", url)
    for word in re.findall(r"""[^\s"'=;,{}]+=*""", _URL.sub(" ", value)):
        if not _PATH.fullmatch(word):
            yield word


def _looks_generated(word: str) -> bool:
    """Names that people give, such as `us-east-1` or a model's, come in short or plain parts."""
    return any(
        (sum(map(str.isdigit, run)) >= 3 and not run.isdigit())
        or len(re.findall(r"[a-z][A-Z0-9]|[0-9][A-Za-z]", run)) >= len(run) / 4
        for run in re.findall(r"[A-Za-z0-9]{12,}", word)
    )


def _spellings(character: str) -> str:
    """A pattern for it as it is, in JSON, in a URL, and as bytes that were read one by one."""
    if character.isascii() and character.isalnum():
        return character
    data = character.encode(errors="replace")
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    coded = ("".join(f"\\u{spell(unit)}" for unit in units) for spell in (str.lower, str.upper))
    escapes = *coded, repr(character)[1:-1], f"\\{character}"
    in_url = quote_plus(data), f"%{data.hex('%')}", f"%{data.hex('%').upper()}"
    forms = *escapes, *in_url, data.decode("latin-1"), character
    return f"(?:{'|'.join(map(re.escape, dict.fromkeys(forms)))})"


def _without_ends_of(secret: str, text: str) -> str:
    start = text.rfind(secret[:_TELLING_LENGTH])
    if start >= 0 and secret.startswith(text[start:]):
        text = text[:start] + MARK
    end = text.find(secret[-_TELLING_LENGTH:]) + _TELLING_LENGTH
    return MARK + text[end:] if end >= _TELLING_LENGTH and secret.endswith(text[:end]) else text
