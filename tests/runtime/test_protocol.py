"""Frames and channels."""

import io

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.runtime.protocol import Channel, encode_frame, pop_frame

pytestmark = pytest.mark.quick
MESSAGES = st.lists(st.none() | st.integers(0, 2**32) | st.text() | st.binary(), max_size=5)
CHUNK_SIZES = st.integers(1, 9)


class ChunkedStream(io.BytesIO):
    """Transfers at most `chunk_size` bytes in each call, as a pipe or socket may."""

    def __init__(self, chunk_size, content=b""):
        super().__init__(content)
        self.chunk_size = chunk_size

    def readinto(self, buffer):
        return super().readinto(buffer[: self.chunk_size])

    def write(self, content):
        return super().write(content[: self.chunk_size])


@settings(max_examples=50)
@given(MESSAGES, CHUNK_SIZES)
def test_channel_round_trips_messages_despite_partial_transfers(messages, chunk_size):
    stream = ChunkedStream(chunk_size)
    channel = Channel(stream, stream)
    for message in messages:
        channel.send(message)
    stream.seek(0)
    assert [channel.receive_message(type(message)) for message in messages] == messages
    with pytest.raises(EOFError):
        channel.receive_message(None)


@settings(max_examples=50)
@given(MESSAGES, CHUNK_SIZES)
def test_pop_frame_returns_only_complete_frames(messages, chunk_size):
    content, buffer, received = b"".join(map(encode_frame, messages)), bytearray(), []
    for offset in range(0, len(content), chunk_size):
        buffer += content[offset : offset + chunk_size]
        while (body := pop_frame(buffer)) is not None:
            received.append(msgspec.msgpack.decode(body))
    assert (received, buffer) == (messages, b"")


def test_truncated_frame_raises_eof_error():
    frame = encode_frame("message")
    for length in range(len(frame)):
        stream = ChunkedStream(3, frame[:length])
        with pytest.raises(EOFError):
            Channel(stream, stream).receive_message(str)
