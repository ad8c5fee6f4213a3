"""The kinds of host that confinement must work on, and submissions that probe it."""

import sys
import textwrap

import pytest

import answers
from support import NO_LANDLOCK, root_only


def deny_syscall(error_name, name, *conditions):
    """Return a command prefix under which the system call `name` fails."""
    arguments = ", ".join([f"s.ERRNO(errno.{error_name})", repr(name), *conditions])
    code = "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
    code += f"f.add_rule({arguments}); f.load(); os.execvp(sys.argv[1], sys.argv[1:])"
    return [sys.executable, "-c", code]


# This user keeps CAP_DAC_OVERRIDE, since Python may be installed in root's home directory.
AS_UNPRIVILEGED_USER = ["setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"]
AS_UNPRIVILEGED_USER += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
STOCK_UBUNTU = [*deny_syscall("EPERM", "unshare"), *AS_UNPRIVILEGED_USER]
# Root in a container, which lacks these capabilities by default.
GRADESCOPE = [
    *NO_LANDLOCK,
    "setpriv",
    "--bounding-set=-sys_admin,-sys_ptrace,-sys_resource,-dac_read_search",
]
# A kernel that refuses a seccomp listener.
NO_BROKER = deny_syscall("EINVAL", "seccomp", "s.Arg(1, s.MASKED_EQ, 8, 8)")
HOSTS = [
    pytest.param([], id="landlock"),
    pytest.param(STOCK_UBUNTU, id="unprivileged user", marks=root_only),
    pytest.param(GRADESCOPE, id="root without landlock", marks=root_only),
]


def build_submission(operation, setup=""):
    """Return a submission that earns the sigmoid's 5 points only if `operation` succeeds."""
    modules = (
        "ctypes, fcntl, gc, mmap, os, resource, signal, socket, subprocess, sys, threading, time"
    )
    # One statement, which the function needs: otherwise the grader would skip it and go on.
    block = textwrap.indent(f"{textwrap.dedent(operation)}\nONE = 1", "    ")
    header = f"import {modules}\nlibc = ctypes.CDLL(None)\n{setup}\nif True:\n{block}"
    return answers.define_sigmoid("ONE / (1 + np.exp(-z))", top=header)
