from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from silo_state._transports.streams import Assembler


def assemble(reads, limit):
    found = []
    assembler = Assembler(limit, found.append, lambda size, ends: found.append(size))
    for data in reads:
        assembler.add_lines(data)
    assembler.finish()
    return found


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([b"\n", b"\r", b"a", b"\xff", "\u2028".encode(), b"b" * 300])),
    st.sets(st.integers(0, 1500)),
    st.sampled_from([1, 4, 300, 700]),
)
def test_lines_are_the_same_however_the_stream_is_cut(pieces, cuts, limit):
    stream = b"".join(pieces)
    reads = [stream[start:end] for start, end in pairwise([0, *sorted(cuts), None])]

    lines = filter(None, stream.split(b"\n"))
    assert assemble(reads, limit) == [line if len(line) <= limit else len(line) for line in lines]


def test_line_at_the_limit_is_kept_and_one_byte_more_is_dropped():
    assert assemble([b"1234\n12345\n"], limit=4) == [b"1234", 5]
