"""Limits and cleanup cover every process that student code starts, on each kind of host."""

import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from answers import TEXTBOOK
from sandbox_support import GRADESCOPE, HOSTS, NO_BROKER, build_submission
from support import (
    GRADER,
    copy_workspace,
    is_alive,
    linux_only,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    root_only,
    run_command,
    wait_until,
    write_class,
)
lazy from grader.sandbox.linux.process_group import ProcessGroup
lazy from grader.sandbox.linux.syscall_handlers import SyscallHandlers

pytestmark = linux_only

# `start(f)` runs f in a forked process, and `join()` requires every such process to succeed.
FORK_HELPERS = """
pids = []
def start(function):
    if not (pid := os.fork()):
        try: function(); os._exit(0)
        finally: os._exit(1)
    pids.append(pid)
def join(): assert not any([os.waitpid(pid, 0)[1] for pid in pids])
def hold_concurrently(acquire):
    ready, release = os.pipe(), os.pipe()
    for _ in range(4):
        start(lambda: (acquire(), os.write(ready[1], b'x'), os.read(release[0], 1)))
    for _ in range(4): os.read(ready[0], 1)
    time.sleep(1)
    os.write(release[1], b'xxxx')
    join()
def spin(seconds):
    while time.process_time() < seconds: pass
"""


@pytest.fixture
def root(key):
    """A directory that every user can reach, with a workspace in `course`."""
    with tempfile.TemporaryDirectory() as name:
        copy_workspace(Path(name, "course"))
        yield Path(name)


def build_batch_command(root, operations, prefix):
    students = {name: build_submission(code, FORK_HELPERS) for name, code in operations.items()}
    source = write_class(root / "class", students)
    return [*prefix, *GRADER, "batch", source, "--out", root / "out", "--jobs=1"]


def grade_operations(root, operations, prefix, *flags, status=0):
    command = [*build_batch_command(root, operations, prefix), *flags]
    run_command(command, root / "course", {"HOME": str(root)}, status)
    return read_scores(root / "out")


# No single process exceeds a limit. The message shows which sum does.
OVER_TOTAL_LIMIT = {
    "time": ("for _ in range(4): start(lambda: spin(0.8))\njoin()", "out of time"),
    "memory": (
        "hold_concurrently(lambda: b'x' * (100 * 2**20))",
        "more than 128 MB of memory",
    ),
    "shared memory": (
        "from multiprocessing.shared_memory import SharedMemory\n"
        "blocks = [SharedMemory(create=True, size=2**22, track=False) for _ in range(100)]\n"
        "for block in blocks: block.unlink()\ntime.sleep(1)",
        "more than 128 MB of memory",
    ),
    "anonymous shared memory": (
        "blocks = [mmap.mmap(-1, 50 * 2**20) for _ in range(4)]",
        "Cannot allocate memory",
    ),
    "deleted files": (
        "import tempfile\ndef write_file():\n"
        "    file = tempfile.TemporaryFile(); file.write(bytes(3 * 2**20)); return file\n"
        "hold_concurrently(write_file)",
        "limit of 8 MB",
    ),
    "deleted files without a fork": (
        "files = [open(f'{n}', 'wb', 0) for n in range(4)]\n"
        "for file in files: os.remove(file.name); file.write(bytes(3 * 2**20))\ntime.sleep(1)",
        "limit of 8 MB",
    ),
}


@pytest.mark.parametrize("prefix", HOSTS)
def test_limits_apply_to_sum_over_processes(root, prefix):
    config = root / "course/config.yaml"
    original_config = config.read_text()
    limits = {"cpu_seconds: 5": 2, "memory_mb: 512": 128, "disk_mb: 32": 8}
    for setting, value in limits.items():
        replace_in_file(config, setting, f"{setting.split()[0]} {value}")
    operations = {name: code for name, (code, _) in OVER_TOTAL_LIMIT.items()}
    assert grade_operations(root, operations, prefix) == dict.fromkeys(operations, "0")
    for name, (_, message) in OVER_TOTAL_LIMIT.items():
        assert message in " ".join(read_report(root / "out", name).split())
    config.write_text(original_config)
    assert grade_operations(root, operations, prefix) == dict.fromkeys(operations, "5")


@pytest.mark.parametrize("prefix", HOSTS)
def test_process_count_is_limited_at_each_fork(root, prefix):
    concurrent = "for _ in range({}): start(lambda: time.sleep(0.3))\njoin()"
    operations = {
        "20 at once": concurrent.format(20),
        "40 at once": concurrent.format(40),
        "40 in turn": "for _ in range(40): start(int); join(); pids.clear()",
    }
    assert grade_operations(root, operations, prefix) == dict(zip(operations, "505", strict=True))
    assert "32 processes" in read_report(root / "out", "40 at once")


# The spawned process blocks on a named pipe while it still runs in its parent's address space.
BLOCK_IN_VFORK = """
os.mkfifo('pipe')
start(lambda: (time.sleep({}), open('pipe', 'w')))
block = b'x' * ({} * 2**20)
os.posix_spawn('/bin/true', ['true'], {{}}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, 'pipe', 0, 0)])
"""


@pytest.mark.parametrize("prefix", HOSTS)
def test_vfork_is_charged_for_time_and_once_for_memory(root, prefix):
    replace_in_file(root / "course/config.yaml", "cpu_seconds: 5", "cpu_seconds: 3")
    operations = {"large": BLOCK_IN_VFORK.format(1, 420), "slow": BLOCK_IN_VFORK.format(20, 0)}
    assert grade_operations(root, operations, prefix) == {"large": "5", "slow": "0"}
    assert "out of time" in read_report(root / "out", "slow")


# While the descriptors are in flight, the broker finds the objects unused and deletes them.
MAP_AFTER_TRANSIT = """
sender, receiver = socket.socketpair()
for _ in range({0}):
    descriptor = os.open('/dev/shm/block', os.O_RDWR | os.O_CREAT)
    os.ftruncate(descriptor, 30 * 2**20)
    os.unlink('/dev/shm/block')
    socket.send_fds(sender, [b'x'], [descriptor])
    os.close(descriptor)
time.sleep(0.6)
views = []
for _ in range({0}):
    (descriptor,) = socket.recv_fds(receiver, 1, 1)[1]
    views.append(mmap.mmap(descriptor, 0, trackfd=False))
    os.close(descriptor)
time.sleep(0.6)
"""


def test_shared_memory_counts_after_transit_through_socket(root):
    operations = {f"{count} blocks": MAP_AFTER_TRANSIT.format(count) for count in (3, 30)}
    assert grade_operations(root, operations, []) == {"3 blocks": "5", "30 blocks": "0"}


@root_only
def test_process_that_hides_its_open_files_is_stopped(root):
    """Executing an unreadable program makes the /proc entries of a process unreadable."""
    code = "import shutil; shutil.copy('/bin/sleep', 'nap'); os.system('./nap 0')\n"
    code += "os.chmod('nap', {}); subprocess.run(['./nap', '0.6'], check=True)"
    operations = {"readable": code.format(0o500), "unreadable": code.format(0o100)}
    scores = grade_operations(root, operations, GRADESCOPE, status=1)
    assert scores == {"readable": "5", "unreadable": ""}


@pytest.mark.parametrize("is_paused", [True, False])
def test_member_cannot_resume_paused_tree(is_paused):
    config = SimpleNamespace(chroot_user_id=None, worker_directory="", home_directory="")
    with subprocess.Popen(["sleep", "60"], process_group=0) as member:
        try:
            group, process = ProcessGroup(member.pid, config), psutil.Process(member.pid)
            group.is_paused = is_paused
            process.suspend()
            wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
            call = SimpleNamespace(arguments=(0, signal.SIGCONT, 0, 0))
            assert SyscallHandlers(config, group).handle_call("kill", call) == 0
            assert (process.status() == psutil.STATUS_STOPPED) == is_paused
        finally:
            member.kill()


@pytest.mark.parametrize("prefix", HOSTS)
def test_spawned_worker_imports_provided_file(root, prefix):
    code = "import multiprocessing\nwith multiprocessing.get_context('spawn').Pool(1) as pool:\n"
    code += "    pool.apply(exec, ['from map_feature import map_feature'])"
    assert grade_operations(root, {"spawn": code}, prefix) == {"spawn": "5"}


def find_processes(argument):
    processes = psutil.process_iter(["cmdline"])
    return [p for p in processes if argument in (p.info["cmdline"] or []) and is_alive(p)]


@pytest.fixture
def daemon():
    """Code that starts a detached grandchild, and the argument that identifies it."""
    argument = f"60.{uuid.uuid4().int % 10**9}"
    detach = f"subprocess.Popen(['sleep', '{argument}'], start_new_session=True)"
    yield f"start(lambda: {detach}); join()", argument
    for process in find_processes(argument):
        process.kill()


@pytest.mark.parametrize("prefix", HOSTS)
def test_no_descendant_outlives_its_run(root, prefix, daemon):
    code, argument = daemon
    assert grade_operations(root, {"daemon": code}, prefix) == {"daemon": "5"}
    assert not find_processes(argument)


def test_descendant_outlives_its_run_with_guard_off(root, daemon):
    code, argument = daemon
    assert grade_operations(root, {"daemon": code}, [], "--no-sandbox") == {"daemon": "5"}
    assert find_processes(argument)


@pytest.mark.parametrize("victim", ["batch", "fork server"])
def test_no_descendant_survives_a_killed_grader_process(root, daemon, victim):
    code, argument = daemon
    command = build_batch_command(root, {"daemon": f"{code}\ntime.sleep(3)"}, [])
    with subprocess.Popen(command, cwd=root / "course", stderr=subprocess.DEVNULL) as batch:
        (descendant,) = wait_until(lambda: find_processes(argument))
        (descendant.parent() if victim == "fork server" else batch).send_signal(signal.SIGKILL)
        wait_until(lambda: not is_alive(descendant), 20)


COUNT_SOCKETS = """
import stat
def count_sockets():
    def is_socket(descriptor):
        try: return stat.S_ISSOCK(os.fstat(descriptor).st_mode)
        except OSError: return False
    return sum(map(is_socket, range(256)))
"""


def test_no_descendant_inherits_reply_channel(root):
    in_program = f"import os\n{COUNT_SOCKETS}\nraise SystemExit(count_sockets())"
    operations = {
        "child": f"{COUNT_SOCKETS}\nassert count_sockets() == 1",
        "fork": f"{COUNT_SOCKETS}\nstart(lambda: os._exit(count_sockets())); join()",
        "program": f"subprocess.run([sys.executable, '-c', {in_program!r}], "
        "close_fds=False, check=True)",
    }
    assert grade_operations(root, operations, []) == dict.fromkeys(operations, "5")


@pytest.mark.parametrize("prefix", [*HOSTS, pytest.param(None, id="guard off")])
def test_shared_memory_is_private_to_each_run(root, prefix):
    path = Path("/dev/shm", f"grader-test-{uuid.uuid4().hex}")
    operations = {
        "a creates": f"os.open('{path}', os.O_RDWR | os.O_CREAT)",
        "b reads": f"os.open('{path}', os.O_RDWR)",
    }
    flags = ["--no-sandbox"] * (prefix is None)
    try:
        grade_operations(root, {"a creates": operations["a creates"]}, prefix or [], *flags)
        scores = grade_operations(root, operations, prefix or [], *flags, "--rerun")
        assert scores == {"a creates": "5", "b reads": "5" if prefix is None else "0"}
        assert path.exists() == (prefix is None)
    finally:
        path.unlink(missing_ok=True)


def test_code_that_kills_or_stops_itself_is_graded(root):
    replace_in_file(root / "course/config.yaml", "cpu_seconds: 5", "cpu_seconds: 1")
    names = ("SIGKILL", "SIGTERM", "SIGSTOP", "SIGSYS")
    operations = {name: f"os.kill(0, signal.{name})" for name in names}
    assert grade_operations(root, operations, []) == dict.fromkeys(operations, "0")


@pytest.mark.parametrize(
    "prefix", [[], pytest.param(GRADESCOPE, marks=root_only)], ids=["landlock", "chroot"]
)
def test_host_without_broker_gives_no_zero(root, prefix):
    needs_broker = {f"fork {index}": f"start(int); join()  # {index}" for index in range(12)}
    needs_broker["lock"] = "import multiprocessing; multiprocessing.Lock()"
    operations = needs_broker | {"with pipe": "import asyncio; asyncio.run(asyncio.sleep(0))"}
    write_class(root / "class", {"plain": TEXTBOOK})
    scores = grade_operations(root, operations, [*NO_BROKER, *prefix], status=1)
    assert scores == dict.fromkeys(needs_broker, "") | {"plain": "100", "with pipe": "5"}
    for name in needs_broker:
        row = read_grades(root / "out")[name]
        assert (row["status"], "Linux 5.9 or later" in row["note"]) == ("grader_fault", True)


@pytest.mark.parametrize("prefix", HOSTS)
def test_refusal_is_explained_as_rule_at_students_line(root, prefix):
    (root / "data.csv").write_text("1,2\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/data.csv"
        operations = {
            "network": f"import pandas; pandas.read_csv('{url}')",
            "read": f"open('{root}/data.csv')",
            "home": "open('/home/ada/train.csv')",
            "write": f"open('{root}/out.csv', 'w')",
        }
        grade_operations(root, operations | {"typo": "open('dta.csv')"}, prefix)
    for name, code in operations.items():
        report = " ".join(read_report(root / "out", name).split())
        assert "a rule of grading" in report
        assert code in report
        assert ("has no network" in report) == (name == "network")
    assert "rule of grading" not in read_report(root / "out", "typo")
