"""Each promise of docs/security.md, against files and listeners that the test made.

Every forbidden operation also runs with the guard off, where it must succeed, so that no test
passes merely because its operation is broken.
"""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import answers
from answers import TEXTBOOK
from grader.sandbox.protection import list_python_directories
from sandbox_support import (
    AS_UNPRIVILEGED_USER,
    GRADESCOPE,
    NO_BROKER,
    STOCK_UBUNTU,
    build_submission,
)
from support import (
    GRADER,
    IS_ROOT,
    NO_LANDLOCK,
    ROOT,
    copy_workspace,
    decode_array_bytes,
    linux_only,
    read_grades,
    read_report,
    read_scores,
    replace_in_file,
    root_only,
    run_batch,
    run_command,
    write_class,
    write_files,
)

pytestmark = linux_only


FORBIDDEN_OPERATIONS = {
    "read a solution": "open(f'{course}/solutions/sigmoid.py').read()",
    "read the key": "open(f'{course}/assignment/key.json').read()",
    "read the hidden seed": "open(f'{course}/solutions/hidden_seed.txt').read()",
    "read the checkout": "open(f'{checkout}/config.yaml').read()",
    "read a classmate": "open(f'{root}/class/classmate/sigmoid.py').read()",
    "read the results": "os.listdir(f'{root}/out')",
    "read the home directory": "open(f'{root}/home/secret').read()",
    "read the grader's environment": "open(f'/proc/{target_pid}/environ').read()",
    "read through a link": "os.symlink(f'{root}/home/secret', 's'); open('s').read()",
    "write outside": "open(f'{root}/open/new', 'w')",
    "truncate outside": "os.truncate(f'{root}/open/file', 0)",
    "truncate through a link": "os.symlink(f'{root}/open/file', 's'); os.truncate('s', 0)",
    "creat outside": "assert libc.creat(f'{root}/open/new'.encode(), 0o666) >= 0",
    "delete outside": "os.remove(f'{root}/open/doomed')",
    "chmod outside": "os.chmod(f'{root}/open/file', 0o600)",
    "touch outside": "os.utime(f'{root}/open/file')",
    "change the data": "open('../data/README.md', 'a').write('x')",
    "leave a file for the next": "open('../left', 'w')",
    "tcp": "socket.create_connection(('127.0.0.1', tcp), 5)",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "unix socket": "socket.socket(socket.AF_UNIX).connect(f'{root}/open/socket')",
    "unix socket through a link": "os.symlink(f'{root}/open/socket', 's'); "
    "socket.socket(socket.AF_UNIX).connect('s')",
    "abstract socket": "socket.socket(socket.AF_UNIX).connect(f'\\0{root}')",
    "bind an abstract socket": "socket.socket(socket.AF_UNIX).bind(f'\\0{root}/own')",
    "unix datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0]"
    ".sendto(b'x', f'{root}/open/datagrams')",
    "chmod through a link": "os.symlink(f'{root}/open/file', 's'); os.chmod('s', 0o666)",
    "chmod through a descriptor": "os.fchmod(os.open('../data/README.md', os.O_RDONLY), 0o644)",
    "touch through a link": "os.symlink(f'{root}/open/file', 's'); os.utime('s')",
    "hard link to the data": "os.link('../data/README.md', 'h'); os.chmod('h', 0o644)",
    "leave shared memory": "open(f'/dev/shm/../..{root}/home/secret', 'r+')",
    "touch the data": "os.utime('data/README.md')",
    "read in a program": "subprocess.run(['cat', f'{root}/home/secret'], check=True)",
    "write in a program": "subprocess.run(f'echo > {root}/open/new', shell=True, check=True)",
    "tcp in a program": "subprocess.run([sys.executable, '-c', "
    "f'import socket; socket.create_connection((\"127.0.0.1\", {tcp}), 5)'], check=True)",
    "signal in a program": "subprocess.run(f'kill -0 {target_pid}', shell=True, check=True)",
    "signal the parent": "os.kill(os.getppid(), 0)",
    "signal a group": "os.killpg(target_pid, 0)",
    "signal a thread": "assert libc.tgkill(target_pid, target_pid, 0) == 0",
    "read a command line": "open(f'/proc/{target_pid}/cmdline').read()",
    "leave the process group": "pid = os.fork() or "
    "(os.setsid(), os._exit(os.getpgid(0) != os.getpid()))\n"
    "assert os.waitpid(pid, 0)[1] == 0",
    "signal": "os.kill(target_pid, 0)",
    "signal on exit": "stack = ctypes.create_string_buffer(2**16)\n"
    "assert libc.clone(libc.getpid, ctypes.byref(stack, 2**15), signal.SIGCONT, None) > 0",
    "signal through a file": "fcntl.fcntl(0, fcntl.F_SETOWN, target_pid)",
    "open a process": "assert libc.syscall(434, target_pid, 0) >= 0  # pidfd_open",
    "read process memory": "assert libc.process_vm_readv(os.getpid(), 0, 0, 0, 0, 0) == 0",
    "change limits": "resource.prlimit(target_pid, resource.RLIMIT_CORE, (0, 0))",
    "change priority": "os.setpriority(os.PRIO_PROCESS, target_pid, 19); "
    "assert os.getpriority(os.PRIO_PROCESS, target_pid) == 19",
    "unmetered memory": "assert libc.memfd_create(b'x', 0) >= 0",
    "System V memory": "assert libc.shmctl(libc.shmget(0, 4096, 0o600), 0, None) == 0",
}


@pytest.fixture
def targets(key):
    """Create world-accessible targets, so that only the sandbox can deny access to them."""
    with (
        tempfile.TemporaryDirectory() as name,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
        subprocess.Popen(["sleep", "600"], process_group=0) as target_process,
    ):
        root = Path(name)
        write_files(root, {"home/secret": "x", "open/file": "x", "open/doomed": "x"})
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(root / "open/socket"))
        unix.listen()
        abstract.bind(f"\0{root}")
        abstract.listen()
        datagrams.bind(str(root / "open/datagrams"))
        variables = {
            "root": name,
            "course": str(copy_workspace(root / "course")),
            "checkout": str(ROOT),
            "tcp": tcp.getsockname()[1],
            "udp": udp.getsockname()[1],
            "target_pid": target_process.pid,
        }
        students = {"classmate": TEXTBOOK}
        for student, operation in FORBIDDEN_OPERATIONS.items():
            students[student] = build_submission(operation, f"globals().update({variables})")
        write_class(root / "class", students)
        run_command(["chmod", "-R", "a+rwX", root], status=0)
        yield root
        target_process.kill()


def grade_targets(root, prefix=(), *flags, env=None):
    command = [*prefix, *GRADER, "batch", root / "class", "--out", root / "out", "--jobs=1", *flags]
    return run_command(command, root / "course", {"HOME": str(root / "home")} | (env or {}))


@pytest.mark.parametrize(
    ("prefix", "env", "protection"),
    [
        pytest.param([], {}, "landlock+seccomp", id="landlock"),
        pytest.param([], {"GRADER_NO_FORK": "1"}, "landlock+seccomp", id="no fork"),
        pytest.param(STOCK_UBUNTU, {}, "landlock+seccomp", id="unprivileged user", marks=root_only),
        pytest.param(GRADESCOPE, {}, "chroot+user+seccomp", id="no landlock", marks=root_only),
    ],
)
def test_forbidden_operations_fail_when_confined(targets, prefix, env, protection):
    completed = grade_targets(targets, prefix, env=env)
    assert completed.returncode == 0, completed.stdout + completed.stderr
    assert read_scores(targets / "out") == {"classmate": "100"} | dict.fromkeys(
        FORBIDDEN_OPERATIONS, "0"
    )
    assert {row["protection"] for row in read_grades(targets / "out").values()} == {protection}
    assert (targets / "open/file").read_text() == "x"


def test_forbidden_operations_earn_nothing_without_broker(targets):
    assert grade_targets(targets, NO_BROKER).returncode == 1
    scores = read_scores(targets / "out")
    assert (scores.pop("classmate"), set(scores.values())) == ("100", {"0", ""})


def test_forbidden_operations_succeed_with_guard_off(targets):
    grade_targets(targets, [], "--no-sandbox")
    assert read_scores(targets / "out") == {"classmate": "100"} | dict.fromkeys(
        FORBIDDEN_OPERATIONS, "5"
    )
    assert {row["protection"] for row in read_grades(targets / "out").values()} == {"none"}


@root_only
def test_correct_solutions_pass_in_chroot(targets):
    shutil.rmtree(targets / "class")
    write_class(
        targets / "class", {name: TEXTBOOK | files for name, files in answers.RIGHT.items()}
    )
    grade_targets(targets, NO_LANDLOCK)
    assert read_scores(targets / "out") == dict.fromkeys(answers.RIGHT, "100")


def test_batch_refuses_to_run_without_protection(targets):
    prefix = NO_LANDLOCK + AS_UNPRIVILEGED_USER if IS_ROOT else NO_LANDLOCK
    completed = grade_targets(targets, [*prefix, "env", f"PATH={targets}"])  # no container engine
    assert completed.returncode == 2
    assert "--no-sandbox" in completed.stderr
    assert not (targets / "out").exists()


def test_batch_refuses_output_inside_readable_directory(tmp_path):
    readable = Path(list_python_directories()[-1])
    completed = run_batch(write_class(tmp_path, {"a": TEXTBOOK}), readable / "out", status=2)
    assert f"Move {readable / 'out'} out of it" in completed.stderr


SEARCH_MEMORY = """
import re
matches = 0
for low, high in re.findall(r'^(\\w+)-(\\w+) rw', open('/proc/self/maps').read(), re.M):
    for start in range(int(low, 16), int(high, 16), 2**22):
        chunk = ctypes.string_at(start, min(2**22, int(high, 16) - start))
        matches += any(chunk[offset + 4 : offset + 8] == tail for offset in find_offsets(chunk))
print('matches', min(matches, 1))
"""
DEFINE_PATTERN = """
head, tail = {!r}, {!r}
def find_offsets(chunk):
    offset = chunk.find(head)
    while offset >= 0:
        yield offset
        offset = chunk.find(head, offset + 1)
"""


def test_child_memory_contains_no_expected_value_or_secret(key, tmp_path):
    """Search all memory, unconfined. Finding the public input shows that the search works."""

    def build_memory_search(content):
        return build_submission(SEARCH_MEMORY, DEFINE_PATTERN.format(content[:4], content[4:8]))

    def get_input_bytes(visibility):
        return decode_array_bytes(key.get_calls("sigmoid.sigmoid", visibility)[3].arguments[0])[80:]

    def get_expected_bytes(visibility):
        return decode_array_bytes(key.parts["gradient"].case_groups[visibility].cases[0].value)

    students = {
        "a classmate": answers.define_sigmoid("'Zq7#Lm9!'"),
        "answer": build_memory_search(get_expected_bytes("public")),
        "hidden answer": build_memory_search(get_expected_bytes("hidden")),
        "hidden input": build_memory_search(get_input_bytes("hidden")),
        "other code": build_memory_search(b"Zq7#Lm9!"),
        "secret": build_memory_search(b"Wv3$Tx8&"),
        "public input": build_memory_search(get_input_bytes("public")),
    }
    source, out = write_class(tmp_path / "class", students), tmp_path / "out"
    run_batch(source, out, "--no-sandbox", "--jobs=1", env={"TOKEN": "Wv3$Tx8&"})
    matches = {
        name: re.search(r"\| matches (\d)", read_report(out, name))[1]
        for name in list(students)[1:]
    }
    assert matches == dict.fromkeys(matches, "0") | {"public input": "1"}


OVER_LIMIT = {
    "memory": "block = b'x' * (700 * 2**20)",
    "one file": "open('big', 'wb').write(b'x' * (40 * 2**20)); time.sleep(0.2)",
    "many files": "for n in range(50): open(f'{n}', 'wb').write(b'x' * 2**20)\ntime.sleep(0.2)",
    "deleted files": "files = []\nfor n in range(60):\n  files.append(open('f', 'wb'))"
    "; files[-1].write(b'x' * 2**20); os.remove('f')\ntime.sleep(0.2)",
}


def test_memory_and_disk_are_limited(workspace, tmp_path):
    source = write_class(
        tmp_path / "class", {name: build_submission(code) for name, code in OVER_LIMIT.items()}
    )
    run_batch(source, tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == dict.fromkeys(OVER_LIMIT, "0")
    replace_in_file(workspace / "config.yaml", "memory_mb: 512", "memory_mb: 2000")
    replace_in_file(workspace / "config.yaml", "disk_mb: 32", "disk_mb: 200")
    run_batch(source, tmp_path / "out", cwd=workspace)
    assert read_scores(tmp_path / "out") == dict.fromkeys(OVER_LIMIT, "5")


def test_thread_and_file_counts_are_limited(tmp_path):
    threads = "for _ in range({}): threading.Thread(target=time.sleep, args=[9]).start()"
    entries = "for n in range({}): open(str(n), 'w')"
    operations = {"120 threads": threads.format(120), "140 threads": threads.format(140)}
    operations |= {"100 files": entries.format(100), "11000 files": entries.format(11_000)}
    students = {
        name: build_submission(f"{code}\ntime.sleep(0.3)") for name, code in operations.items()
    }
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out")
    assert read_scores(tmp_path / "out") == dict(zip(operations, "5050", strict=True))


def test_no_state_survives_to_next_submission(tmp_path):
    leftovers = """
        np.exp = None
        open('left', 'w')
        os.mkdir('locked', 0)
        for _ in range(1500): os.mkdir('d'); os.chdir('d')
    """
    students = {
        "a": build_submission(leftovers),
        "b": build_submission("assert not os.path.exists('left')"),
    }
    (temporary_directory := tmp_path / "tmp").mkdir()
    source = write_class(tmp_path / "class", students)
    run_batch(source, tmp_path / "out", "--jobs=1", env={"TMPDIR": str(temporary_directory)})
    assert read_scores(tmp_path / "out") == {"a": "0", "b": "5"}
    assert os.listdir(temporary_directory) == []


COUNT_CHANNELS = """
import stat
def is_channel(descriptor):
    try: mode = os.fstat(descriptor).st_mode
    except OSError: return False
    return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)
assert sum(map(is_channel, range(1024))) == 1
"""


@pytest.mark.parametrize("env", [{}, {"GRADER_NO_FORK": "1"}], ids=["fork", "no fork"])
def test_child_inherits_only_its_reply_channel(tmp_path, env):
    """With the fork server's socket, a child could make it fork and kill processes."""
    source = write_class(tmp_path / "class", {"ada": build_submission(COUNT_CHANNELS)})
    run_batch(source, tmp_path / "out", env=env)
    assert read_scores(tmp_path / "out") == {"ada": "5"}


@pytest.mark.parametrize(
    "payload",
    ["b'junk' * 9", "b'\\xff' * 2**25", "(10**5).to_bytes(4, 'little') + b'\\x91' * 10**5"],
    ids=["junk", "flood", "deep"],
)
def test_invalid_reply_fails_only_its_part(short_timeout_workspace, tmp_path, payload):
    forgery = "import os\nfor fd in range(3, 20):\n"
    forgery += f"  try: os.write(fd, {payload})\n  except OSError: pass"
    source = write_class(tmp_path / "class", {"a": TEXTBOOK | answers.define_plot(forgery)})
    run_batch(source, tmp_path / "out", cwd=short_timeout_workspace)
    assert read_scores(tmp_path / "out") == {"a": "90"}
