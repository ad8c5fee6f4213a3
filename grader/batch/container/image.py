"""Building the image, and caching it in the engine under a digest of its inputs."""

import importlib.metadata
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

import grader
from grader.authoring.constraints import pin_requirements
from grader.batch.container.engine import format_last_lines
from grader.model.config import Config
from grader.util.errors import InputError
from grader.util.files import write_atomically
from grader.util.hashing import compute_digest

_DISTRIBUTION_NAME = "ml-lab-grader"
_PACKAGE_DIRECTORY = Path(grader.__file__).parent
_MAX_LOG_LINES = 20
# The grader is copied into the image, since Landlock denies Docker Desktop's bind mounts. It comes
# last, so that an upgrade reuses the layer with the packages.
_DOCKERFILE = r"""FROM {base_image}
LABEL ml-lab-grader=batch
USER 0:0
ENV HOME=/root LANG=C.UTF-8 MPLCONFIGDIR=/var/cache/matplotlib PYTHONUNBUFFERED=1 PYTHONUTF8=1
RUN python3 -c 'import sys; sys.version_info >= {version} or sys.exit(\
"The grader needs Python %d.%d, but the image has " % {version} + sys.version)' \
    && (python3 -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null \
        || (apt-get update && apt-get install -y libseccomp2))
COPY requirements.txt constraints.txt /opt/build/
# Each batch starts in a new container, so the font cache and the bytecode, which the official
# images lack, are built now.
RUN python3 -m pip install --quiet --no-cache-dir --break-system-packages \
        --root-user-action ignore -r /opt/build/requirements.txt -c /opt/build/constraints.txt \
    && python3 -c 'import compileall, re, sysconfig, matplotlib.pyplot; compileall.compile_dir(\
sysconfig.get_path("stdlib"), rx=re.compile("/(site-packages|test)/"), quiet=2)'
COPY grader /opt/build/grader
RUN python3 -c 'import compileall, shutil, sysconfig; compileall.compile_dir(\
shutil.copytree("/opt/build/grader", sysconfig.get_path("purelib") + "/grader"), quiet=1)'
ENTRYPOINT ["python3", "-P", "-c", "import sys, grader.__main__ as m; sys.exit(m.main())"]
"""


def prepare_image(engine: str, config: Config) -> str:
    """Return the tag of the image for `config`, after building it unless `engine` has it."""
    files = _collect_build_context(config)
    tag = f"localhost/{_DISTRIBUTION_NAME}:{compute_digest(files)}"
    if not _run_engine(engine, "image", "inspect", tag).returncode:
        return tag
    print(
        f"Building the container image from {config.container_image}. This needs the network and "
        "may take minutes. Later batches reuse it.",
        file=sys.stderr,
    )
    with tempfile.TemporaryDirectory(prefix="grader-image-") as directory:
        for name, content in files.items():
            write_atomically(Path(directory, name), content)
        build = _run_engine(engine, "build", "--force-rm", "--tag", tag, directory)
    if build.returncode:
        raise InputError(
            f"The container image could not be built from {config.container_image}, so nothing was "
            "run. Check the network, and container_image and requirements in config.yaml. The "
            f"build's output ends with:\n{format_last_lines(build.stdout, _MAX_LOG_LINES)}"
        )
    return tag


def _collect_build_context(config: Config) -> dict[str, bytes]:
    """Return the files from which the image is built. None of them comes from the workspace."""
    requirements = _list_requirements(config)
    dockerfile = _DOCKERFILE.format(
        base_image=config.container_image, version=grader.PYTHON_VERSION
    )
    paths = [*_PACKAGE_DIRECTORY.rglob("*.py"), *_PACKAGE_DIRECTORY.glob("*/templates/**/*.*")]
    return {
        "Dockerfile": dockerfile.encode(),
        "requirements.txt": "\n".join(requirements).encode(),
        "constraints.txt": "\n".join(pin_requirements(requirements)).encode(),
        **{
            path.relative_to(_PACKAGE_DIRECTORY.parent).as_posix(): path.read_bytes()
            for path in sorted(paths)
        },
    }


def _list_requirements(config: Config) -> list[str]:
    """Return the grader's requirements without its extras, and those of the assignment."""
    for text in config.requirements:
        try:
            Requirement(text)
        except InvalidRequirement:
            raise InputError(
                "config.yaml: requirements: expected a package such as scikit-learn>=1.4, "
                f"found {text!r}"
            ) from None
    try:
        requirements = importlib.metadata.requires(_DISTRIBUTION_NAME) or []
    except importlib.metadata.PackageNotFoundError:
        raise InputError("Install the grader before using a container: pip install -e .") from None
    return [line for line in requirements if "extra ==" not in line] + config.requirements


def _run_engine(*command: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
