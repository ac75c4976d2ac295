"""Cutting a server's long WebSocket frames into fragments, as RFC 6455 lets an intermediary do.

`websockets` holds a frame whole or ends the connection over it. In fragments, a message past the
limit can be dropped as it streams in.
"""

_FINAL = _MASKED = 0x80
_LENGTH_IN_2_BYTES, _LENGTH_IN_8_BYTES = 126, 127
_LENGTH_BYTES = {_LENGTH_IN_2_BYTES: 2, _LENGTH_IN_8_BYTES: 8}
_FRAGMENT_BYTES = 2**16 - 1


class FrameCutter:
    def __init__(self) -> None:
        self._buffer = bytearray()
        # Of the long frame that is under way: its flags and opcode, and what is still to come.
        self._flags = self._remaining = 0

    def cut(self, data: bytes) -> bytes:
        """Take the next bytes of the stream, and give the whole frames that are ready."""
        self._buffer += data
        frames = []
        while frame := self._fragment() if self._remaining else self._frame():
            frames.append(frame)
        return b"".join(frames)

    def _frame(self) -> bytes:
        buffer = self._buffer
        if len(buffer) < 2:
            return b""
        if buffer[1] & _MASKED:  # No server may mask, and `websockets` says so.
            return self._take(len(buffer))
        header = 2 + _LENGTH_BYTES.get(buffer[1], 0)
        if len(buffer) < header:
            return b""
        length = int.from_bytes(buffer[2:header]) if header > 2 else buffer[1]
        if length <= _FRAGMENT_BYTES:
            return self._take(header + length) if len(buffer) >= header + length else b""
        self._flags, self._remaining = self._take(header)[0], length
        return self._fragment()

    def _fragment(self) -> bytes:
        length = min(self._remaining, _FRAGMENT_BYTES)
        if len(self._buffer) < length:
            return b""
        self._remaining -= length
        flags = self._flags & ~_FINAL if self._remaining else self._flags
        self._flags &= _FINAL  # Every later fragment has the opcode 0, a continuation.
        if length < _LENGTH_IN_2_BYTES:
            return bytes([flags, length]) + self._take(length)
        return bytes([flags, _LENGTH_IN_2_BYTES]) + length.to_bytes(2) + self._take(length)

    def _take(self, length: int) -> bytes:
        taken = bytes(self._buffer[:length])
        del self._buffer[:length]
        return taken
