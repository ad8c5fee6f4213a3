"""Choosing an imported assignment's `requirements`, so that this machine can grade it."""

import re
import sys
from dataclasses import dataclass, field
from importlib import metadata
from importlib.util import find_spec
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from grader.analysis.notebook import NOTEBOOK_ERRORS, read_code_cells
from grader.authoring.importers.model import ImportedAssignment

_TOOL_PACKAGES = {"otter-grader", "nbgrader", "gradescope-utils", "python", "pip"}
_TOOL_MODULES = {"otter", "nbgrader", "gradescope_utils", "grader", "google"}
# Installed with the grader, and so also by every handout.
_BUNDLED_MODULES = {"IPython", "matplotlib", "mpl_toolkits", "numpy", "pandas", "pylab"}
_BUNDLED_MODULES |= {"pytest", "scipy"}
# A package that is not installed cannot be asked for its modules.
_MODULES_BY_PACKAGE = {
    "beautifulsoup4": "bs4",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pynose": "nose",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
}
_WRITTEN_FILE = re.compile(r"^%%(?:write)?file .*?(\w+\.py)", re.MULTILINE)
_IMPORT = re.compile(r"^(?:from +(\w+)[\w.]* +import\b|import +(\w[\w., ]*))", re.MULTILINE)


@dataclass
class ResolvedRequirements:
    active: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # neither installed nor imported
    unpinned: list[str] = field(default_factory=list)  # another version is installed
    invalid: list[str] = field(default_factory=list)
    missing_modules: list[str] = field(default_factory=list)  # imported, and in no known package

    def list_omissions(self) -> list[str]:
        names_by_text = {
            "These requirements were left out, since they name no package": self.invalid,
            "These requirements lost their version, since another is installed": self.unpinned,
            "These requirements are comments in config.yaml, since they are neither installed nor "
            "imported. If students may import one, install it and remove its #": self.unused,
            "These imported modules are neither installed nor among the assignment's files. "
            "Install their packages, and list those under requirements": self.missing_modules,
        }
        return [f"{text}: {', '.join(names)}." for text, names in names_by_text.items() if names]


def resolve_requirements(assignment: ImportedAssignment) -> ResolvedRequirements:
    """Reconcile the requirements of `assignment` with what it imports and what is installed."""
    resolved, listed_names = ResolvedRequirements(), set[str]()
    modules = _find_imported_modules(assignment)
    for text in filter(None, map(_normalize_line, assignment.requirements)):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            resolved.invalid.append(text)
            continue
        name = canonicalize_name(requirement.name)
        if name in _TOOL_PACKAGES or (requirement.marker and not requirement.marker.evaluate()):
            continue
        listed_names.add(name)
        if (version := _get_installed_version(name)) is None:
            module = _MODULES_BY_PACKAGE.get(name, name.replace("-", "_"))
            if module in modules and not find_spec(module):
                resolved.active.append(text)
                modules.remove(module)
            else:
                resolved.unused.append(text)
        elif requirement.specifier.contains(version, prereleases=True):
            resolved.active.append(text)
        else:
            resolved.active.append(requirement.name)
            resolved.unpinned.append(text)
    packages_by_module = metadata.packages_distributions() if modules else {}
    for module in sorted(modules):
        if packages := packages_by_module.get(module):
            if listed_names.isdisjoint(map(canonicalize_name, packages)):
                resolved.active.append(packages[0])
        elif not find_spec(module):
            resolved.missing_modules.append(module)
    resolved.active = list(dict.fromkeys(resolved.active))
    return resolved


def _normalize_line(line: str) -> str:
    """Remove the comment from `line`, and translate conda's `channel::name=version=build`."""
    text = re.sub(r"(^|\s)#.*", "", line).strip()
    return re.sub(r"^(?:[\w-]+::)?([\w.-]+)=(\d+(?:\.\d+)*)\S*$", r"\1==\2.*", text)


def _get_installed_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _find_imported_modules(assignment: ImportedAssignment) -> set[str]:
    """Return the third-party modules that `assignment` imports at the top level."""
    modules, paths = set(), [*assignment.files, *assignment.config.submitted_files]
    for path, content in assignment.files.items():
        if _is_unused_script(assignment, path):
            continue
        try:
            cells = read_code_cells(path, content) if path.endswith((".py", ".ipynb")) else []
        except NOTEBOOK_ERRORS:  # a supporting notebook, which is only copied
            continue
        for source, names in _IMPORT.findall("\n".join(cells)):
            modules.update(re.findall(r"(?:^|,) *(\w+)", source or names))
        paths += _WRITTEN_FILE.findall("\n".join(cells))
    local_names = {part for path in paths for part in PurePosixPath(path).with_suffix("").parts}
    return modules - local_names - sys.stdlib_module_names - _TOOL_MODULES - _BUNDLED_MODULES


def _is_unused_script(assignment: ImportedAssignment, path: str) -> bool:
    """Whether `path` is a provided module that no other code file or notebook names."""
    name = path.removeprefix("assignment/")
    if name == path or not name.endswith(".py") or name in assignment.config.submitted_files:
        return False
    module = PurePosixPath(name.removesuffix("/__init__.py")).stem.encode()
    return not any(
        module in content
        for other_path, content in assignment.files.items()
        if other_path != path and other_path.endswith((".py", ".ipynb"))
    )
