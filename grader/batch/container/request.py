"""What the host sends to the container's standard input.

The first line is a BatchRequest. Any further line is Ctrl-C, and end of file stops the container.
"""

import json
import sys
from typing import Any, Self

import msgspec
from msgspec import Struct, field


class BatchRequest(Struct, frozen=True):
    options: dict[str, Any]  # the command line, without its paths
    sources: dict[str, str]  # mount point -> the host's path relative to DIR, in the given order
    umask: int
    arguments: list[str] = field(default_factory=lambda: sys.argv[1:])  # as the user typed them

    def encode_line(self) -> bytes:
        # Unlike msgspec, json escapes the surrogates in a path that is not UTF-8.
        return json.dumps(msgspec.structs.asdict(self)).encode() + b"\n"

    @classmethod
    def decode_line(cls, line: bytes) -> Self:
        return cls(**json.loads(line))
