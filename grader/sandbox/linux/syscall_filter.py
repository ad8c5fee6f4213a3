"""The seccomp filter of a confined process tree.

A system call is allowed if it affects only the caller, or if Landlock or the chroot checks it.
It is sent to the broker if the decision depends on its target. All others fail with EPERM.
"""

import errno
import mmap
import os
import signal
import socket
import stat

import pyseccomp as seccomp

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile
    copy_file_range close close_range dup dup2 dup3 ftruncate fsync fdatasync flock fadvise64
    fstat statfs fstatfs readlink readlinkat getdents getdents64 getcwd chdir fchdir umask
    creat mkdir mkdirat rmdir rename renameat renameat2 symlink symlinkat
    brk munmap mremap mprotect madvise msync mincore get_mempolicy
    futex set_robust_list set_tid_address rseq arch_prctl membarrier
    sched_yield sched_getaffinity sched_getparam sched_getscheduler getpriority
    sched_get_priority_min sched_get_priority_max wait4 waitid exit exit_group
    rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_sigpending
    sigaltstack restart_syscall alarm setitimer getitimer pause nanosleep clock_nanosleep
    pipe pipe2 eventfd eventfd2 timerfd_create timerfd_settime timerfd_gettime
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 listen accept accept4 shutdown getsockname getpeername getsockopt setsockopt
    sendto recvfrom sendmsg recvmsg clock_gettime clock_getres gettimeofday time times getrusage
    getpid getppid gettid getpgrp getsid getuid geteuid getresuid getgid getegid getresgid
    getgroups getrlimit setrlimit getcpu getrandom uname sysinfo
"""
# Callers fall back to other system calls on these errors. A result of 0 pretends success.
_FIXED_ERRORS = {
    errno.ENOSYS: "clone3 openat2 pidfd_open memfd_create fchmodat2",
    errno.EOPNOTSUPP: """fallocate getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr
        listxattr llistxattr flistxattr""",
    0: "sched_setaffinity setpriority chown fchown lchown fchownat",
}
_BROKERED = "fork vfork kill tkill tgkill bind connect"
_SHARED_MEMORY_CALLS = "link linkat unlink unlinkat"
_METADATA_CALLS = "chmod fchmod fchmodat utimensat truncate"
_LOOKUP_CALLS = "stat lstat access faccessat faccessat2 execve"

_FCNTL_COMMANDS = (*range(8), 36, 37, 38, 1030)  # descriptors, flags and locks, but not F_SETOWN
_IOCTL_REQUESTS = (0x541B, 0x5421, 0x5450, 0x5451)  # FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_TERMINAL_REQUESTS = (0x5401, 0x5413, 0x802C542A)  # TCGETS, TIOCGWINSZ, TCGETS2
_FICLONE = 0x40049409
_PRCTL_OPTIONS = (15, 16)  # PR_SET_NAME, PR_GET_NAME
_CLONE_THREAD = 0x10000
_CLONE_NAMESPACES = 0x7E02_0000
_AT_EMPTY_PATH = 0x1000
_SOCKET_TYPE_MASK = 0xF


def compile_filter(uses_chroot: bool, has_broker: bool) -> bytes:
    """Return the filter as a BPF program.

    Without a broker, a call that cannot work without one raises SIGSYS, so that the supervisor can
    tell the machine's shortcoming from an error of the student's.
    """
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    allow = seccomp.ALLOW
    requires_broker = seccomp.NOTIFY if has_broker else seccomp.TRAP
    prefers_broker = seccomp.NOTIFY if has_broker else allow
    lookup = prefers_broker if uses_chroot else allow  # the broker fills the chroot on demand

    def add_rules(action: int, calls: str, *conditions: object) -> None:
        for call in calls.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:
                rules.add_rule(action, call, *conditions)

    add_rules(allow, _ALLOWED)
    for error_number, calls in _FIXED_ERRORS.items():
        add_rules(seccomp.ERRNO(error_number), calls)
    add_rules(requires_broker, _BROKERED)
    # These never execute: the tree stays one process group, which one signal stops or kills.
    add_rules(seccomp.NOTIFY if has_broker else seccomp.ERRNO(0), "setsid setpgid")
    add_rules(allow, "getpgid", seccomp.Arg(0, seccomp.EQ, 0))
    add_rules(prefers_broker, "getpgid", seccomp.Arg(0, seccomp.NE, 0))
    add_rules(prefers_broker, _SHARED_MEMORY_CALLS)
    # Landlock ignores modes and times. In the chroot, the user owns only the scratch directory.
    add_rules(allow if uses_chroot else requires_broker, _METADATA_CALLS)
    add_rules(lookup, _LOOKUP_CALLS)
    for call, flags_index in (("newfstatat", 3), ("statx", 2)):
        add_rules(lookup, call, _match_bits(flags_index, _AT_EMPTY_PATH, 0))
        add_rules(allow, call, _match_bits(flags_index, _AT_EMPTY_PATH, _AT_EMPTY_PATH))

    for call, index in (("open", 1), ("openat", 2)):
        add_rules(allow, call, _match_bits(index, os.O_ACCMODE, os.O_WRONLY))
        # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
        add_rules(prefers_broker, call, _match_bits(index, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY))
        mask = os.O_ACCMODE | os.O_EXCL  # semaphores and shared memory are created exclusively
        add_rules(prefers_broker, call, _match_bits(index, mask, os.O_RDWR))
        add_rules(requires_broker, call, _match_bits(index, mask, os.O_RDWR | os.O_EXCL))
    for call, mode_index in (("mknod", 1), ("mknodat", 2)):
        add_rules(allow, call, _match_bits(mode_index, 0o170000, stat.S_IFIFO))

    shared_anonymous = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    add_rules(allow, "mmap", _match_bits(3, mmap.MAP_SHARED, 0))
    add_rules(allow, "mmap", _match_bits(3, shared_anonymous, mmap.MAP_SHARED))
    add_rules(requires_broker, "mmap", _match_bits(3, shared_anonymous, shared_anonymous))
    add_rules(allow, "clone", _match_bits(0, _CLONE_NAMESPACES | _CLONE_THREAD, _CLONE_THREAD))
    add_rules(requires_broker, "clone", _match_bits(0, _CLONE_NAMESPACES | _CLONE_THREAD, 0))

    add_rules(prefers_broker, "rt_sigaction", seccomp.Arg(0, seccomp.EQ, signal.SIGCHLD))
    add_rules(allow, "rt_sigaction", seccomp.Arg(0, seccomp.NE, signal.SIGCHLD))

    # Only connected Unix sockets, since a datagram names its destination in `sendto`.
    is_unix = _match_value(0, socket.AF_UNIX)
    add_rules(allow, "socket", is_unix, _match_bits(1, _SOCKET_TYPE_MASK, socket.SOCK_STREAM))
    for socket_type in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        add_rules(allow, "socketpair", is_unix, _match_bits(1, _SOCKET_TYPE_MASK, socket_type))
    for family in (socket.AF_INET, socket.AF_INET6):
        add_rules(seccomp.ERRNO(errno.ENETDOWN), "socket", _match_value(0, family))

    add_rules(allow, "prlimit64", _match_value(0, 0))
    for command in _FCNTL_COMMANDS:
        add_rules(allow, "fcntl", _match_value(1, command))
    for request in _IOCTL_REQUESTS:
        add_rules(allow, "ioctl", _match_value(1, request))
    for request in _TERMINAL_REQUESTS:
        add_rules(seccomp.ERRNO(errno.ENOTTY), "ioctl", _match_value(1, request))
    add_rules(seccomp.ERRNO(errno.EOPNOTSUPP), "ioctl", _match_value(1, _FICLONE))
    for option in _PRCTL_OPTIONS:
        add_rules(allow, "prctl", _match_value(0, option))

    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        rules.export_bpf(pipe)
    with open(reader, "rb") as exported:
        return exported.read()


def _match_bits(argument_index: int, mask: int, value: int) -> object:
    return seccomp.Arg(argument_index, seccomp.MASKED_EQ, mask, value)


def _match_value(argument_index: int, value: int) -> object:
    """Match an `int` argument. The kernel ignores the upper half of its register."""
    return _match_bits(argument_index, 0xFFFF_FFFF, value)
