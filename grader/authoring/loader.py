"""Importing solutions/ into the builder process, which never runs student code."""

import builtins
import importlib
import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_loader
from pathlib import Path
from types import CodeType, ModuleType

from grader.analysis.names import get_module_name
from grader.authoring.parts import Part
from grader.authoring.solutions import MasterNotebook, SolutionDirectory, read_answer_forms
from grader.model.results import StatementEvent
from grader.model.workspace import Workspace
from grader.runtime.protocol import SCRATCH_DIRECTORY
from grader.runtime.script import ScriptRunner
from grader.runtime.shell import ShellStub
from grader.runtime.sources import SourceRegistry
from grader.util.errors import InputError


def load_parts(
    workspace: Workspace, solutions: SolutionDirectory, provided: dict[str, str], directory: Path
) -> list[Part]:
    """Import cases.py and each *mistakes.py, and return the Parts that cases.py defines.

    The modules that grading also imports run in the working `directory`.
    """
    top_level_modules = [get_module_name(path) for path in solutions.sources if "/" not in path]
    for module in (*top_level_modules, *solutions.student_modules):
        if (name := module.partition(".")[0]) in sys.modules:
            raise InputError(f"solutions/: the name {name!r} shadows a library. Rename it.")
    sys.path.insert(0, str(workspace.solutions_directory))
    # First, so that no installed package shadows a provided file.
    sys.meta_path.insert(0, _WorkspaceFinder(workspace, solutions, provided, directory))
    cases = importlib.import_module("cases")
    for module in sorted(top_level_modules):
        if module.endswith("mistakes"):
            importlib.import_module(module)
    parts = list(dict.fromkeys(value for value in vars(cases).values() if isinstance(value, Part)))
    ids = [part.id for part in parts]
    if not parts or len(set(ids)) < len(ids):
        raise InputError(
            f"solutions/cases.py must assign Parts with unique ids to top-level names. Found: {ids}"
        )
    return parts


@contextmanager
def create_working_directory(workspace: Workspace, solutions: SolutionDirectory) -> Iterator[Path]:
    """Yield a temporary directory with the data files where student code would find them.

    The reference runs there, so it also writes nothing into the workspace.
    """
    files = read_answer_forms(workspace)
    files |= {path: data for path, data in solutions.files.items() if not path.endswith(".py")}
    for path, content in workspace.read_data_files().items():
        files |= dict.fromkeys([path, f"data/{path}", f"../data/{path}"], content)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as parent:
        directory = Path(parent, SCRATCH_DIRECTORY)
        directory.mkdir()
        for path, content in files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_bytes(content)
        yield directory


class _WorkspaceFinder:
    """Finds modules in solutions/, then in the provided files. One package may span both.

    Other files in assignment/ are a student's work and could shadow a library.
    """

    def __init__(
        self,
        workspace: Workspace,
        solutions: SolutionDirectory,
        provided: dict[str, str],
        working_directory: Path,
    ) -> None:
        self._root, self._solutions = workspace.root, solutions
        self._working_directory = working_directory
        self._files = {
            get_module_name(path): (directory / path, source)
            for directory, sources in [
                (workspace.assignment_directory, provided),
                (workspace.solutions_directory, solutions.python_files),
            ]
            for path, source in sources.items()
        }
        self._public_modules = [*map(get_module_name, provided), *solutions.student_modules]

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if notebook := self._solutions.notebooks.get(name):
            return ModuleSpec(
                name, _MasterNotebookLoader(notebook, self._root, self._working_directory)
            )
        if name in self._files:
            path, source = self._files[name]
            directory = self._working_directory if name in self._public_modules else self._root
            # typeshed still requires load_module(), which Python 3.15 removed.
            return spec_from_loader(name, _PreloadedLoader(name, path, source, directory))  # type: ignore[arg-type]
        if any(module.startswith(f"{name}.") for module in self._public_modules):
            return ModuleSpec(name, None, is_package=True)  # a package without __init__.py
        return None


class _PreloadedLoader(SourceFileLoader):
    """Runs the `source` that the key's fingerprint covers, instead of rereading `path`."""

    def __init__(self, name: str, path: Path, source: str, working_directory: Path) -> None:
        super().__init__(name, str(path))
        self._source, self._working_directory = source, working_directory

    def exec_module(self, module: ModuleType) -> None:
        with chdir(self._working_directory):
            super().exec_module(module)

    def get_code(self, fullname: str | None) -> CodeType:
        return self.source_to_code(self._source, self.path)


class _MasterNotebookLoader(Loader):
    """Imports a master notebook by running its cells in order."""

    def __init__(self, notebook: MasterNotebook, root: Path, working_directory: Path) -> None:
        self._notebook, self._root, self._working_directory = notebook, root, working_directory

    def exec_module(self, module: ModuleType) -> None:
        ShellStub(_reject_file_magic, _reject_file_magic).install_builtins()
        # The students' first cell imports these, so the author's cells may use them.
        client_names = vars(sys.modules["grader.notebook"]).items()
        vars(builtins).update(item for item in client_names if not item[0].startswith("_"))
        sources = SourceRegistry(str(self._root))
        runner = ScriptRunner(
            self._notebook.path, self._notebook.code, sources, set(), lambda _: None
        )
        with chdir(self._working_directory), redirect_stdout(io.StringIO()):
            runner.run_all(vars(module), on_event=self._require_success)

    def _require_success(self, event: StatementEvent) -> None:
        location = event.location
        tags = self._notebook.cells[location.cell - 1].metadata.tags if location else []
        if event.skip_reason and "raises-exception" not in tags:
            raise InputError(f"{location}: {event.skip_reason}")


def _reject_file_magic(path: str, *_: object) -> None:
    raise ValueError(f"instead of %run or %%writefile, provide {path} in assignment/ and import it")
