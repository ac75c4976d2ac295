"""Handing a server's long WebSocket frames to `websockets` in fragments, as RFC 6455 allows.

`websockets` either holds a frame whole, however long, or ends the connection over it. Only in
fragments can a message past the limit be dropped as it streams in, and cost nothing else.
"""

from io import BytesIO
from threading import Event

from typing_extensions import override
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

_FINAL = 0x80
# A header's second byte is the length, or says that the length follows in two bytes or eight.
_HEADER_BYTES = {126: 4, 127: 10}
_LONGEST_WHOLE_FRAME = 2**16 - 1


class FragmentingProtocol(ClientProtocol):
    def __init__(self, url: str, heard: Event) -> None:
        super().__init__(parse_uri(url), max_size=None)
        self._heard = heard
        self._header = b""
        self._payload_left = 0
        self._is_long = self._is_final = False

    @override
    def receive_data(self, data: bytes | bytearray) -> None:
        self._heard.set()
        stream = BytesIO(data)
        while stream.tell() < len(data):
            if self.state is State.CONNECTING:  # A frame may come in one read with the response.
                super().receive_data(stream.readline())
            elif self._payload_left:
                self._take_payload(stream.read(min(self._payload_left, len(data))))
            else:
                self._take_header(stream.read(1))

    def _take_header(self, byte: bytes) -> None:
        header = self._header = self._header + byte
        if len(header) < 2 or len(header) < _HEADER_BYTES.get(header[1], 2):
            return
        self._header = b""
        self._payload_left = int.from_bytes(header[2:] or header[1:])
        self._is_long = self._payload_left > _LONGEST_WHOLE_FRAME
        if self._is_long:  # An empty first fragment stands in for it.
            self._is_final = bool(header[0] & _FINAL)
            header = bytes([header[0] & ~_FINAL, 0])
        super().receive_data(header)

    def _take_payload(self, piece: bytes) -> None:
        self._payload_left -= len(piece)
        if self._is_long:
            is_last = self._is_final and not self._payload_left
            piece = Frame(Opcode.CONT, piece, fin=is_last).serialize(mask=False)
        super().receive_data(piece)
