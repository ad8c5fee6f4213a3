"""The contents of solutions/: Python files, packages and master notebooks."""

import ast
import re
import textwrap
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath

from grader.analysis.names import get_module_name, is_source_file
from grader.analysis.notebook import NOTEBOOK_ERRORS, read_notebook
from grader.authoring.markers import has_delimiter, has_own_marker
from grader.authoring.stubs import SolutionSource
from grader.model.workspace import Workspace
from grader.util.errors import InputError
from grader.util.files import decode_source

_HEADING = re.compile(r"^#+[ *_]*(.*?)[ *_:.?#]*$", re.MULTILINE)
_TEST_TAG = re.compile(r'"tags"\s*:\s*\[[^]]*"(?:hidden_)?test:')  # in a notebook's JSON


def is_student_file(path: str) -> bool:
    """Return whether `path` may be a student's file. Cases and mistakes may quote a marker."""
    return path != "cases.py" and not path.endswith("mistakes.py")


def read_answer_forms(workspace: Workspace) -> dict[str, bytes]:
    """Return the files under `hand_in` that students receive in assignment/, other than code."""
    paths = {
        name: workspace.assignment_directory / name for name in workspace.config.submitted_files
    }
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not is_source_file(name)
    }


class MasterNotebook:
    """A notebook with solution markers or test cells, which is imported as `module`."""

    def __init__(self, module: str, content: bytes) -> None:
        self.module, self.path = module, f"solutions/{module}.ipynb"
        try:
            self.cells = read_notebook(content)
        except NOTEBOOK_ERRORS as error:
            raise InputError(f"{self.path} is not a readable notebook: {error}") from None
        self.has_tests = any(cell.test_tags for cell in self.cells)
        # Text and test cells are kept as empty strings, so that all lists share their indexes.
        self.code = [
            textwrap.dedent(cell.text) if cell.is_code and not cell.test_tags else ""
            for cell in self.cells
        ]
        self.sources = [
            SolutionSource(f"{self.path}, cell {number}", code, allows_errors=self.has_tests)
            for number, code in enumerate(self.code, 1)
        ]

    def find_answer_cells(self, answer_labels: Collection[str]) -> set[int]:
        """Return the indexes of the cells in which a solution block answers a question.

        With tests, that is every cell. Otherwise it is each cell that one of `answer_labels` names,
        or whose heading it names.
        """
        titles, indexes, title = {label.casefold() for label in answer_labels}, set(), ""
        for index, cell in enumerate(self.cells):
            if not cell.is_code:
                title = [title, *_HEADING.findall(cell.text)][-1].casefold()
            if self.has_tests or title in titles or not cell.labels.isdisjoint(answer_labels):
                indexes.add(index)
        return indexes


class SolutionDirectory:
    """The `files` of solutions/ by relative path, each parsed at most once.

    `provided_paths` are the files that config.yaml lists under `provided`.
    """

    def __init__(self, files: dict[str, bytes], provided_paths: Collection[str]) -> None:
        self.files, self._provided_paths = files, provided_paths
        self.python_files = {
            path: decode_source(content) for path, content in files.items() if path.endswith(".py")
        }
        self.notebooks = {
            get_module_name(path): self._read_master_notebook(path)
            for path, content in files.items()
            if path.endswith(".ipynb") and _is_master(content.decode(errors="replace"))
        }
        # What follow-through runs: every Python file, and each master notebook as MODULE.py.
        self.sources = self.python_files | {
            f"{module}.py": "\n".join(ast.unparse(cell.tree) for cell in notebook.sources)
            for module, notebook in self.notebooks.items()
        }

    @cached_property
    def student_modules(self) -> dict[str, list[SolutionSource]]:
        """The modules that students write, by dotted name. A Python file is a single cell."""
        modules = {
            get_module_name(path): [self._read_student_file(path)]
            for path, text in self.python_files.items()
            if is_student_file(path) and has_own_marker(text)
        }
        return modules | {module: notebook.sources for module, notebook in self.notebooks.items()}

    @cached_property
    def package_initializers(self) -> dict[str, bytes]:
        """The `__init__.py` of each package that contains a student module, by path."""
        paths = {
            f"{package}/__init__.py"
            for module in self.student_modules
            for package in PurePosixPath(*module.split(".")).parents
        }
        return {path: content for path, content in self.files.items() if path in paths}

    def _read_student_file(self, path: str) -> SolutionSource:
        *_, stem = names = path.removesuffix(".py").split("/")
        if stem == "__init__":
            problem = "an __init__.py cannot be graded. Move the code to a module and import it"
        elif not all(name.isidentifier() for name in names):
            problem = f"{'.'.join(names)!r} is not a valid module name"
        elif path in self._provided_paths:
            problem = "config.yaml also lists it under provided"
        else:
            return SolutionSource(f"solutions/{path}", self.python_files[path])
        raise _make_path_error(path, problem)

    def _read_master_notebook(self, path: str) -> MasterNotebook:
        module = path.removesuffix(".ipynb")
        if "/" in module or "." in module:
            problem = "a notebook must be directly in solutions/, with no other dot in its name"
        elif f"{module}.py" in self.files or {path, f"{module}.py"} & {*self._provided_paths}:
            problem = f"another file in solutions/ or under provided is also named {module}"
        else:
            return MasterNotebook(module, self.files[path])
        raise _make_path_error(path, problem)


def _is_master(notebook_json: str) -> bool:
    return has_delimiter(notebook_json) or bool(_TEST_TAG.search(notebook_json))


def _make_path_error(path: str, problem: str) -> InputError:
    return InputError(f"solutions/{path} has solution markers, but {problem}.")
