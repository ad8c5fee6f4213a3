"""The contents of the handout and the Gradescope autograder. Files are included by allowlist."""

import fnmatch
import importlib.metadata
import json
import sysconfig
from collections.abc import Collection
from pathlib import Path
from string import Template

import msgspec
from msgspec.structs import replace

import grader
from grader.analysis.names import is_notebook
from grader.authoring.generated_files import encode_public_key
from grader.authoring.manifest import MANIFEST_FILE, build_manifest
from grader.authoring.merged_notebook import merge_stubs_into_notebook
from grader.authoring.public_config import strip_private_settings
from grader.authoring.released_files import prepare_released_files
from grader.grading.substitution import SubstituteSelector
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.model.workspace import CONFIG_FILE, PUBLIC_KEY_FILE, Workspace
from grader.util.errors import InputError
from grader.util.text import join_with_and
lazy from grader.authoring.constraints import pin_requirements

_DISTRIBUTION_NAME = "ml-lab-grader"
_PACKAGE_DIRECTORY = Path(grader.__file__).parent
_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_PYTEST_ROW = "\n| use your editor's test panel | `pytest assignment` |"


def collect_student_files(workspace: Workspace, key: AnswerKey) -> dict[str, bytes]:
    """Return a student's workspace. Stubs come from `key`, as those on disk may be solved."""
    directory = workspace.assignment_directory
    paths = (directory / name for name in workspace.config.submitted_files)
    files = {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and path.relative_to(directory).as_posix() not in key.stubs
    }
    files = prepare_released_files("assignment", files)
    data_files = prepare_released_files("data", workspace.read_data_files())
    files |= {path: source.encode() for path, source in (key.stubs | key.provided).items()}
    return {
        CONFIG_FILE: strip_private_settings((workspace.root / CONFIG_FILE).read_bytes(), key),
        PUBLIC_KEY_FILE: encode_public_key(key),
        **{f"assignment/{path}": content for path, content in (files | key.other_files).items()},
        **{f"data/{path}": content for path, content in data_files.items()},
    }


def build_handout(workspace: Workspace, key: AnswerKey, as_notebook: bool) -> dict[str, bytes]:
    """Return the handout's files. With `as_notebook`, one notebook replaces the stubs."""
    requirements = _list_requirements(workspace)
    files = collect_student_files(workspace, key) | _collect_grader_files(requirements)
    if key.test_suites or not key.parts:  # without cases, code opens a data file by its own path
        data_files = {f"assignment/{name}": files[f"data/{name}"] for name in workspace.config.data}
        files = data_files | files
    notebook_name = next(filter(is_notebook, key.stubs), None)
    if as_notebook:
        notebook_name, notebook = merge_stubs_into_notebook(key, workspace.config)
        for path in key.stubs:
            del files[f"assignment/{path}"]
        files[f"assignment/{notebook_name}"] = notebook.encode()
    files["README.md"] = _render_readme(workspace.config, files.keys(), notebook_name)
    files["requirements.txt"] = _encode_lines(requirements)
    return files | {MANIFEST_FILE: build_manifest(files)}


def build_autograder(workspace: Workspace, key: AnswerKey) -> dict[str, bytes]:
    """Return the Gradescope autograder's files. `key` must have been built by this interpreter.

    The packed key has the hidden cases, and only the solutions that follow-through can substitute.
    """
    requirements = _list_requirements(workspace)
    config = (workspace.root / CONFIG_FILE).read_bytes()
    follow_through = workspace.config.follow_through
    solutions = SubstituteSelector(key).collect_substitute_sources() if follow_through else {}
    return {
        **collect_student_files(workspace, key),
        **_collect_grader_files(requirements),
        CONFIG_FILE: strip_private_settings(config, key, for_autograder=True),
        PUBLIC_KEY_FILE: msgspec.json.encode(replace(key, solutions=solutions)),
        "constraints.txt": _encode_lines(pin_requirements(requirements)),
        "setup.sh": _render_template("setup.sh", python_version=sysconfig.get_python_version()),
        "run_autograder": _render_template("run_autograder"),
    }


def _render_readme(config: Config, paths: Collection[str], notebook_name: str | None) -> bytes:
    """Return the README of a handout with the files at `paths`. It refers to no other file."""
    missing = [name for name in config.submitted_modules if f"assignment/{name}" not in paths]
    task = f"write {join_with_and(missing)}" if missing else "fill in the stubs"
    if fnmatch.filter(paths, "assignment/README*"):
        task = f"read its README, then {task}"
    template_name = "start_notebook.md" if notebook_name else "start_files.md"
    start = _render_template(template_name, notebook=notebook_name, task=task).decode().strip()
    pytest_row = _PYTEST_ROW if fnmatch.filter(paths, "assignment/test_*.py") else ""
    return _render_template("handout.md", title=config.title, start=start, pytest_row=pytest_row)


def _list_requirements(workspace: Workspace) -> list[str]:
    """Return the grader's requirements without its extras, and those of the assignment."""
    try:
        requirements = importlib.metadata.requires(_DISTRIBUTION_NAME) or []
    except importlib.metadata.PackageNotFoundError:
        raise InputError("Install the grader before releasing: pip install -e .") from None
    return [line for line in requirements if "extra ==" not in line] + workspace.config.requirements


def _collect_grader_files(requirements: list[str]) -> dict[str, bytes]:
    """Return the grader as an installable project that depends on `requirements`."""
    paths = [
        *_PACKAGE_DIRECTORY.rglob("*.py"),
        *_PACKAGE_DIRECTORY.glob("reports/templates/**/*.*"),
    ]
    files = {
        path.relative_to(_PACKAGE_DIRECTORY.parent).as_posix(): path.read_bytes() for path in paths
    }
    # Installation moves the start-up files out of the package.
    distribution = importlib.metadata.distribution(_DISTRIBUTION_NAME)
    for suffix in (".py", ".start"):
        path = Path(str(distribution.locate_file(f"ml_lab_grader_start{suffix}")))
        files[f"grader/safe_start{suffix}"] = path.read_bytes()
    files["pyproject.toml"] = _render_template(
        "pyproject.txt", version=grader.__version__, dependencies=json.dumps(requirements, indent=4)
    )
    return files


def _render_template(name: str, **values: object) -> bytes:
    # Not substitute(), because the shell scripts have variables of their own.
    template = Template((_TEMPLATE_DIRECTORY / name).read_text("utf-8"))
    return template.safe_substitute(values).encode()


def _encode_lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
