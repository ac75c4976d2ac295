"""Text that grows without being copied: a short tail behind a shared chain of finished pieces."""

from typing import Any, Self, TypeAlias

from typing_extensions import override

_Chain: TypeAlias = "tuple[_Chain, str] | None"

# Copying this much costs less than allocating a link for each chunk.
_TAIL_LENGTH = 400


class Rope:
    __slots__ = ("_chain", "_chain_length", "_tail")

    def __init__(self, tail: str = "", chain: _Chain = None, chain_length: int = 0) -> None:
        self._tail = tail
        self._chain = chain
        self._chain_length = chain_length

    def plus(self, text: str) -> "Rope":
        tail = self._tail
        if len(tail) >= _TAIL_LENGTH:
            return Rope(text, (self._chain, tail), self._chain_length + len(tail))
        return Rope(tail + text, self._chain, self._chain_length)

    def without_last_character(self) -> "Rope":
        return Rope(self._tail[:-1], self._chain, self._chain_length)

    def then(self, other: Self) -> "Rope":
        """Both texts in one rope, which shares their pieces."""
        pieces, link = [], other._chain
        while link:
            link, piece = link
            pieces.append(piece)
        chain: _Chain = self._chain, self._tail
        for piece in reversed(pieces):
            chain = chain, piece
        return Rope(other._tail, chain, len(self) + other._chain_length)

    def added_since(self, old: Self) -> str | None:
        """What was appended to `old` to make this, or `None` if it was made some other way."""
        text, chain = self._tail, self._chain
        if chain is not old._chain:
            pieces = [text]
            while chain is not old._chain:
                if chain is None:
                    return None
                chain, piece = chain
                pieces.append(piece)
            text = "".join(reversed(pieces))
        added = text.removeprefix(old._tail)
        return added if len(old._tail) + len(added) == len(text) else None

    @override
    def __str__(self) -> str:
        return self.added_since(NO_TEXT) or ""

    def __len__(self) -> int:
        return self._chain_length + len(self._tail)

    @override
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rope):
            return NotImplemented
        if self._chain is other._chain:
            return self._tail == other._tail
        return len(self) == len(other) and str(self) == str(other)

    @override
    def __hash__(self) -> int:
        return hash(str(self))

    @override
    def __repr__(self) -> str:
        return repr(str(self))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


NO_TEXT = Rope()


def to_rope(text: str | Rope) -> Rope:
    if isinstance(text, Rope):
        return text
    return Rope(text) if text else NO_TEXT
