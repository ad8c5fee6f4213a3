"""The protocol between the grader and every interpreter that it starts.

A message is a frame: a 4-byte length, then MessagePack. A sandbox process first receives a
SandboxConfig. Each child then receives a SubmissionSetup and, once confined, replies with a
TaskResult whose `stdout` names any resource shortage. In a full run, it next sends a StatementEvent
for each statement. After that it answers each CallBatch with a TaskResult.
"""

import os
import struct
import sys
from contextlib import suppress
from io import FileIO, RawIOBase
from typing import Any

import msgspec
from msgspec import Struct

from grader.model.answer_key import Definition, FunctionSpec
from grader.model.request import ReferenceSubstitutes, SubmissionCode

SCRATCH_DIRECTORY = "assignment"
PROVIDED_DIRECTORY = "provided"
USER_NAME = "student"
_HEADER = struct.Struct("<I")


class AssignmentSpec(Struct, frozen=True):
    """The public part of the answer key that is needed to load a submission."""

    provided: dict[str, str]
    definitions: dict[str, Definition]
    functions: dict[str, FunctionSpec]


class SubmissionSetup(Struct, frozen=True):
    code: SubmissionCode
    allows_shortcuts: bool = False
    substitutes: ReferenceSubstitutes | None = None


class SandboxConfig(Struct, frozen=True):
    """How to initialize and confine a child. It contains no submission and no case."""

    worker_directory: str  # the fork server removes it if the supervisor is killed
    home_directory: str  # contains data/ and the scratch directory
    libraries: list[str]
    should_warm_up: bool
    blank_figure_count: int  # preallocated during the warm-up
    forbidden_names: list[str]  # of all parts
    assignment: AssignmentSpec
    max_memory_bytes: int
    max_file_bytes: int
    max_cpu_seconds: int
    protection: str
    readable_directories: list[str]
    readable_files: list[str]
    chroot_directory: str | None
    chroot_user_id: int | None
    refuses_absolute_paths: bool = False  # in place of a sandbox, for a self-check


class Channel:
    """Typed messages over two blocking, unbuffered streams.

    `receive_message` neither bounds a message nor times out, so the supervisor does not use it on
    a child that runs student code.
    """

    def __init__(self, reader: RawIOBase, writer: RawIOBase) -> None:
        self.reader, self.writer = reader, writer

    @classmethod
    def open(cls, read_descriptor: int, write_descriptor: int) -> Channel:
        """Wrap and take ownership of two file descriptors, which may be the same socket."""
        is_distinct = write_descriptor != read_descriptor
        return cls(FileIO(read_descriptor), FileIO(write_descriptor, "w", closefd=is_distinct))

    def send(self, message: object) -> None:
        self.write(encode_frame(message))

    def write(self, frames: bytes) -> None:
        """Write encoded `frames`. If the peer has exited, `receive_message` reports it."""
        remaining = memoryview(frames)
        with suppress(OSError):
            while remaining:
                remaining = remaining[self.writer.write(remaining) :]

    def receive_message(self, message_type: Any) -> Any:
        """Return the next message as `message_type`. Raise EOFError if the peer has exited."""
        (length,) = _HEADER.unpack(self._read_exactly(_HEADER.size))
        return msgspec.msgpack.decode(self._read_exactly(length), type=message_type)

    def close(self) -> None:
        self.writer.close()
        self.reader.close()

    def _read_exactly(self, byte_count: int) -> bytearray:
        content = bytearray(byte_count)
        remaining = memoryview(content)
        with suppress(ConnectionError):
            while remaining and (read_count := self.reader.readinto(remaining)):
                remaining = remaining[read_count:]
        if remaining:
            raise EOFError(f"the channel closed with {len(remaining)} of {byte_count} bytes unread")
        return content


def open_inherited_channel(handles: list[int]) -> Channel:
    """Open the channel of a new interpreter: one socket, or on Windows two pipe `handles`."""
    if sys.platform == "win32":
        import msvcrt

        descriptors = [msvcrt.open_osfhandle(handle, os.O_BINARY) for handle in handles]
    else:
        descriptors = [os.dup(handles[0])]  # the parent's number may exceed RLIMIT_NOFILE
        os.close(handles[0])
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return Channel.open(descriptors[0], descriptors[-1])


def encode_frame(message: object) -> bytes:
    body = msgspec.msgpack.encode(message)
    return _HEADER.pack(len(body)) + body


def pop_frame(buffer: bytearray) -> bytes | None:
    """Remove the first frame from `buffer` and return its body, or None if it is incomplete."""
    if len(buffer) < _HEADER.size:
        return None
    end = _HEADER.size + _HEADER.unpack_from(buffer)[0]
    if len(buffer) < end:
        return None
    body = bytes(buffer[_HEADER.size : end])
    del buffer[:end]
    return body
