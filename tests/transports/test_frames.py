from threading import Event

import pytest
from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol

from silo_state._transports.websocket_client import FragmentingProtocol


def received(stream, read_bytes):
    protocol, server = FragmentingProtocol("ws://localhost", Event()), ServerProtocol()
    request = protocol.connect()
    protocol.send_request(request)
    stream = server.accept(request).serialize() + stream
    for start in range(0, len(stream), read_bytes):
        protocol.receive_data(stream[start : start + read_bytes])
    _response, *frames = protocol.events_received()
    return frames, protocol.parser_exc


@pytest.mark.parametrize("read_bytes", [7, 1000, 2**16])
@pytest.mark.parametrize("size", [0, 125, 126, 65_535, 65_536, 65_661, 131_070])
def test_messages_survive_and_no_frame_is_long(size, read_bytes):
    data = (bytes(range(251)) * 600)[:size]
    sent = [
        Frame(Opcode.TEXT, data),
        Frame(Opcode.BINARY, data, fin=False),
        Frame(Opcode.PING, b"between"),
        Frame(Opcode.CONT, data),
    ]

    frames, error = received(b"".join(each.serialize(mask=False) for each in sent), read_bytes)

    messages = [b""]
    for frame in frames:
        if frame.opcode is not Opcode.PING:
            messages[-1] += frame.data
            if frame.fin:
                messages.append(b"")
    assert (messages[:-1], error) == ([data, data * 2], None)
    assert max(len(frame.data) for frame in frames) <= 2**16


def test_endless_control_frame_is_an_error_and_is_not_buffered():
    frames, error = received(b"\x89\x7f" + (2**40).to_bytes(8) + bytes(2**17), 2**16)

    assert frames == []
    assert "control frame" in str(error)


def test_masked_frame_is_an_error():
    _, error = received(Frame(Opcode.TEXT, b"{}").serialize(mask=True), 1)

    assert "masking" in str(error)
