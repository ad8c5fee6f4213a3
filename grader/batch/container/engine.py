"""Finding a running container engine. Docker and Podman accept the same command lines."""

import shutil
import subprocess

from grader.util.errors import InputError

_START_HINTS = frozendict(
    docker="Start Docker Desktop, or the docker service.",
    podman="On macOS and Windows, run: podman machine start",
)
_INFO_TIMEOUT_SECONDS = 60


def list_installed_engines() -> dict[str, str]:
    """Return the executable of each engine on PATH by name, in order of preference."""
    return {name: path for name in _START_HINTS if (path := shutil.which(name))}


def find_running_engine() -> str:
    """Return the executable of the first engine that can run Linux containers."""
    problems = []
    for name, executable in list_installed_engines().items():
        if not (problem := _diagnose_engine(name, executable)):
            return executable
        problems.append(problem)
    if not problems:
        raise InputError("--container needs Docker or Podman, but neither is on PATH.")
    lines = [
        "The batch needs a Linux container, but no engine can start one, so nothing was run.",
        *problems,
        "If you trust the submissions, --no-sandbox runs them here, with all your rights.",
    ]
    raise InputError("\n".join(lines))


def format_last_lines(output: bytes, line_count: int) -> str:
    """Return the end of an engine's `output`, indented for an error message."""
    lines = filter(str.strip, output.decode("utf-8", "replace").splitlines())
    return "\n".join(f"    {line}" for line in list(lines)[-line_count:])


def _diagnose_engine(name: str, executable: str) -> str:
    """Return why the engine is unusable and the remedy, or "" if it is usable."""
    try:
        info = subprocess.run(
            [executable, "info"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_INFO_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"  `{name} info` timed out after {_INFO_TIMEOUT_SECONDS} s. Restart {name}."
    if info.returncode:
        return (
            f"  {name} is installed, but not running or not accessible. {_START_HINTS[name]}\n"
            + format_last_lines(info.stderr or info.stdout, 5)
        )
    if b"OSType: windows" in info.stdout:
        return f"  {name} is set to Windows containers. Switch it to Linux containers."
    return ""
