"""`grader kernel-server`: serve `grader.notebook`, one line of JSON for each request and reply."""

import os
import signal
import sys
from argparse import Namespace

import msgspec

from grader.cli.errors import describe_error
from grader.student.kernel_check import KernelChecker, KernelRequest


def main(options: Namespace) -> int:
    """Answer requests until standard input ends, which it does when the kernel exits."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the sandboxes are removed
    decoder = msgspec.json.Decoder(KernelRequest)
    with open(os.dup(1), "wb") as replies, KernelChecker() as checker:
        os.dup2(2, 1)  # an author's check may print
        for line in sys.stdin.buffer:
            try:
                reply = checker.handle_request(decoder.decode(line))
            except Exception as error:
                reply = {"error": describe_error(error)[0]}
            replies.write(msgspec.json.encode(reply) + b"\n")
            replies.flush()
    return 0
