"""Find or create the Python environment in which a handout's grader runs."""

import hashlib
import importlib.metadata
import importlib.util
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

from grader import PYTHON_VERSION
from grader.notebook.errors import CheckError

ROOT = Path(__file__).parents[2]
_REQUIREMENTS = ROOT / "requirements.txt"
_CHECK_REQUIREMENTS = (
    f"sys.exit(1) if sys.version_info < {PYTHON_VERSION} else None; "
    "from grader.model.requirements import require_installed; require_installed(sys.argv[1:])"
)


def is_handout() -> bool:
    """Return whether this grader is the copy inside a handout, rather than an installed one."""
    return _REQUIREMENTS.is_file() and (ROOT / "config.yaml").is_file()


def find_interpreter() -> str | None:
    """Return a Python that can run the grader: this one, or else that of `create_environment`."""
    if not is_handout():
        return sys.executable
    requirements = _REQUIREMENTS.read_text("utf-8").splitlines()
    for python in (sys.executable, _get_private_interpreter()):
        command = [*_build_command(python, _CHECK_REQUIREMENTS), *requirements]
        if os.path.exists(python) and not run_command(command, get_variables(python)).returncode:
            return python
    return None


def create_environment() -> str:
    """Install Python and the handout's requirements with uv, and return that interpreter."""
    print("Installing the grader in an environment of its own. This may take a minute.", flush=True)
    python = _get_private_interpreter()
    version = ".".join(map(str, PYTHON_VERSION))
    with tempfile.TemporaryDirectory() as directory:
        # A kernel without pip was most likely made by uv, which is then on PATH.
        if importlib.util.find_spec("pip"):
            _run_installer(sys.executable, "-m", "pip", "install", "--target", directory, "uv")
        search_path = os.pathsep.join([os.path.join(directory, "bin"), os.environ.get("PATH", "")])
        if not (uv := shutil.which("uv", path=search_path)):
            raise CheckError(f"Installing needs pip or uv, and {sys.executable} has neither.")
        _run_installer(uv, "venv", "--clear", "--python", version, str(Path(python).parents[1]))
        options = ["--python", python, "--compile-bytecode", "--requirement", str(_REQUIREMENTS)]
        _run_installer(uv, "pip", "install", *options)
    return python


def install_missing_libraries(libraries: dict[str, str]) -> None:
    """Install each of `libraries`, a requirement by distribution name, that the kernel lacks.

    Every installed distribution is pinned, since the kernel may already have imported it.
    """
    missing = [text for name, text in libraries.items() if not _find_distribution(name)]
    if not missing:
        return
    print(f"Installing for this notebook: {', '.join(missing)}", flush=True)
    names = {distribution.name for distribution in importlib.metadata.distributions()}
    pins = "".join(f"{name}=={importlib.metadata.version(name)}\n" for name in filter(None, names))
    with tempfile.TemporaryDirectory() as directory:
        (constraints := Path(directory, "constraints.txt")).write_text(pins, "utf-8")
        _run_installer(sys.executable, "-m", "pip", "install", "-c", str(constraints), *missing)
    # Without write access to site-packages, pip creates a user directory that is not on sys.path.
    if site.ENABLE_USER_SITE:
        site.addsitedir(site.getusersitepackages())
    importlib.invalidate_caches()


def build_grader_command(python: str, *arguments: str) -> list[str]:
    """Return the command line that runs this copy of the grader on the interpreter `python`."""
    return [
        *_build_command(python, "from grader.__main__ import main; sys.exit(main())"),
        *arguments,
    ]


def get_variables(python: str) -> dict[str, str]:
    """Return the environment variables for `python`, without settings that are the kernel's."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep) if python == sys.executable else []
    python_path = os.pathsep.join(entry for entry in entries if entry != str(ROOT))
    variables = os.environ | {"PYTHONPATH": python_path}
    return {name: value for name, value in variables.items() if name != "MPLBACKEND"}


def _build_command(python: str, code: str) -> list[str]:
    """Only the grader is imported from `ROOT`, where a student's file could shadow a library."""
    prelude = f"import sys; sys.path.insert(0, {str(ROOT)!a}); import grader; del sys.path[0]"
    return [python, "-P", "-c", f"{prelude}; {code}"]


def _get_private_interpreter() -> str:
    """The environment is outside the handout, which may be on a drive that cannot run programs."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    digest = hashlib.sha256(_REQUIREMENTS.read_bytes()).hexdigest()[:16]
    executable = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
    return str(Path(cache, "ml-lab-grader", digest, executable))


def _find_distribution(name: str) -> importlib.metadata.Distribution | None:
    return next(iter(importlib.metadata.distributions(name=name)), None)


def _run_installer(*command: str) -> None:
    process = run_command(list(command), os.environ | {"PYTHONSAFEPATH": "1"})
    if process.returncode:
        raise CheckError(f"Installing failed: {' '.join(command)}\n{process.stderr[-2000:]}")


def run_command(command: list[str], variables: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
