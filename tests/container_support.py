"""A private Podman installation, with a base image that is made from this machine's files."""

import importlib.metadata
import os
import re
import resource
import sys
import sysconfig
from pathlib import Path

from grader.authoring.constraints import pin_requirements
from support import run_command, write_files

BASE_IMAGE = "localhost/grader-test-base"
_SYSTEM_LIBRARIES = r"seccomp|stdc\+\+|gcc_s|z|m|dl|rt|util|pthread|resolv|nss_dns|nss_files"
_PIP_VARIABLES = ("PIP_CERT", "PIP_INDEX_URL", "SSL_CERT_FILE")


def configure_podman(directory):
    """Return the variables under which Podman keeps its state in `directory`, and never pulls."""
    # Inside a container or a micro VM, Podman's default runtime and limits may be unavailable.
    file_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    ulimits = [f"nofile={file_limit}:{file_limit}", "nproc=4096:4096"]
    files = {
        "containers.conf": f'[containers]\ndefault_ulimits = {ulimits}\nnetns = "host"\n'
        f'[engine]\nruntime = "runc"\nevents_logger = "none"\ntmp_dir = "{directory}/tmp"\n',
        "storage.conf": f'[storage]\ndriver = "overlay"\ngraphroot = "{directory}/graph"\n'
        f'runroot = "{directory}/run"\n',
        "registries.conf": "".join(
            f'[[registry]]\nlocation = "{host}"\nblocked = true\n'
            for host in ("docker.io", "localhost")
        ),
        "bin/docker": "#!/bin/sh\nexit 1\n",  # hides any real Docker
    }
    (write_files(directory, files) / "bin/docker").chmod(0o755)
    return {
        "CONTAINERS_CONF": f"{directory}/containers.conf",
        "CONTAINERS_STORAGE_CONF": f"{directory}/storage.conf",
        "CONTAINERS_REGISTRIES_CONF": f"{directory}/registries.conf",
        "PATH": f"{directory}/bin:{os.environ['PATH']}",
    }


def import_base_image(directory, env):
    """Make BASE_IMAGE from this Python, a shell, their libraries, and pip's settings.

    To save time, it has all the grader's dependencies but tqdm, which the build must install.
    """
    python, stdlib = Path(sys._base_executable).resolve(), Path(os.__file__).resolve().parent
    programs = ["/bin/sh", "/usr/bin/env", "/sbin/ldconfig", python]
    cache = run_command(["/sbin/ldconfig", "-p"]).stdout
    libraries = re.findall(rf"=> (\S+/lib(?:{_SYSTEM_LIBRARIES})\.so\.\d+)$", cache, re.M)
    linked = run_command(["ldd", *programs, *libraries, *stdlib.glob("lib-dynload/*.so")]).stdout
    libraries += re.findall(r"^\t.*?(/\S+) \(0x", linked, re.M)
    variables = {name: os.environ[name] for name in _PIP_VARIABLES if name in os.environ}
    settings = ["/etc/ld.so.cache", "/etc/pip.conf", "/etc/ssl/certs/ca-certificates.crt"]
    root, site_packages = directory / "root", Path(sysconfig.get_path("purelib"))

    def add_link(path, destination):
        link = Path(os.path.normpath(f"{root}/{path}"))
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(destination)

    for file in filter(os.path.isfile, [*programs, *libraries, *settings, *variables.values()]):
        add_link(file, file)
    add_link(python.with_name("python3"), python)
    for path in stdlib.iterdir():
        if path.name not in ("site-packages", "test") and not path.name.startswith("config-"):
            add_link(path, path)
    for pin in pin_requirements(["pip", "ml-lab-grader"]):
        if (name := pin.partition("==")[0]) not in ("tqdm", "ml-lab-grader"):
            for entry in {file.parts[0] for file in importlib.metadata.files(name)} - {".."}:
                add_link(stdlib / "site-packages" / entry, site_packages / entry)
    write_files(root, {"etc/passwd": "root:x:0:0::/root:/bin/sh\n", "root/.profile": ""})
    (root / "tmp").mkdir(exist_ok=True)
    (root / "tmp").chmod(0o1777)
    variables["PATH"] = f"{python.parent}:/usr/bin:/bin"
    changes = [f"--change=ENV {name}={value}" for name, value in variables.items()]
    archive = directory / "root.tar"
    archived = run_command(["tar", "-chf", archive, "--exclude=tests", "-C", root, "."])
    # Status 1 is "file changed", which another test's chroot causes by making a hard link.
    assert archived.returncode in (0, 1), archived.stderr
    run_command(["podman", "import", *changes, archive, BASE_IMAGE], env=env, status=0)
    archive.unlink()
