import pytest
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from silo_state._transports.frames import FrameCutter


def received(stream, read_bytes):
    """What `websockets` makes of the stream once it is cut."""
    cutter = FrameCutter()
    protocol = ClientProtocol(parse_uri("ws://localhost"), state=State.OPEN, max_size=None)
    for start in range(0, len(stream), read_bytes):
        protocol.receive_data(cutter.cut(stream[start : start + read_bytes]))
    return protocol.events_received(), protocol.parser_exc


@pytest.mark.parametrize("read_bytes", [7, 2**16, 2**20])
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
            messages += [b""] * frame.fin
    assert (messages[:-1], error) == ([data, data * 2], None)
    assert max(len(frame.data) for frame in frames) < 2**16


def test_endless_control_frame_is_an_error_and_is_not_buffered():
    frames, error = received(b"\x89\x7f" + (2**40).to_bytes(8) + bytes(2**17), 2**16)

    assert frames == []
    assert "control frame" in str(error)


def test_masked_frame_is_an_error():
    _, error = received(Frame(Opcode.TEXT, b"{}").serialize(mask=True), 1)

    assert "masking" in str(error)
