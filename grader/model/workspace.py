"""A directory with a config.yaml, and the assignment's files in it."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from grader.model.config import Config, NotebookTestsConfig, load_config
from grader.util.errors import InputError
from grader.util.files import restrict_permissions, write_atomically
from grader.util.hashing import compute_digest
from grader.util.suggestions import format_choices

CONFIG_FILE = "config.yaml"
PUBLIC_KEY_FILE = "assignment/key.json"
HIDDEN_SEED_FILE = "solutions/hidden_seed.txt"
IMPORT_REPORT_FILE = "IMPORT.md"
_TEST_TAG = re.compile(rb'"(?:hidden_)?test:')


@dataclass(frozen=True)
class Workspace:
    root: Path
    config: Config
    hidden_seed: str = ""  # a class's own, which takes precedence over HIDDEN_SEED_FILE
    allows_unconfined: bool = False  # --no-sandbox: imported code may run without a sandbox

    @classmethod
    def load(cls, root: Path) -> Self:
        return cls(root, load_config(root / CONFIG_FILE))

    @classmethod
    def find_nearest(cls, *starts: Path, excluded_directories: Sequence[Path] = ()) -> Self:
        """Load the nearest workspace at or above the current directory, or else above `starts`."""
        excluded = [path.resolve() for path in excluded_directories]
        for start in (Path.cwd(), *(path.resolve() for path in starts)):
            for directory in (start, *start.parents):
                is_excluded = any(map(directory.is_relative_to, excluded))
                if (directory / CONFIG_FILE).is_file() and not is_excluded:
                    return cls.load(directory)
        raise InputError(
            f"There is no {CONFIG_FILE} in this directory or above it. Change to the assignment's "
            "directory, or make one with: python -m grader init DIR"
        )

    @property
    def assignment_directory(self) -> Path:
        return self.root / "assignment"

    @property
    def solutions_directory(self) -> Path:
        return self.root / "solutions"

    @property
    def is_imported(self) -> bool:
        return (self.root / IMPORT_REPORT_FILE).exists()

    @property
    def has_solutions(self) -> bool:
        """Whether this is the instructor's workspace, with cases, test files or test cells."""
        if (self.solutions_directory / "cases.py").is_file() or self.config.lists_tests:
            return True
        if not self.config.automatic_parts:  # every part is marked by hand
            return self.solutions_directory.is_dir()
        notebooks = (path for path in self.solutions_directory.rglob("*.ipynb") if path.is_file())
        return any(_TEST_TAG.search(path.read_bytes()) for path in notebooks)

    def read_data_files(self) -> dict[str, bytes]:
        return self._read_listed_files("data", "data", self.config.data)

    def read_provided_files(self) -> dict[str, bytes]:
        """Read the provided files, except those that students edit and submit."""
        names = [name for name in self.config.provided if name not in self.config.submitted_files]
        return self._read_listed_files("provided", "assignment", names)

    def read_solution_files(self) -> dict[str, bytes]:
        return _read_tree(self.solutions_directory, excluded_path=self.root / HIDDEN_SEED_FILE)

    def compute_fingerprint(self, solution_files: dict[str, bytes]) -> str:
        """Return a digest of every file that the reference may read."""
        trees = (solution_files, self.read_provided_files(), _read_tree(self.root / "data"))
        # Ignore carriage returns, so that the key is also current in a checkout on Windows.
        digest = compute_digest(
            [{name: data.replace(b"\r", b"") for name, data in tree.items()} for tree in trees]
        )
        config = self.config
        selections = {part.id: (part.tests, part.hidden_tests) for part in config.parts}
        settings = config.test_files, config.hidden_test_files, config.notebook_tests
        if not config.lists_tests and settings == ([], [], NotebookTestsConfig()):
            return digest
        return compute_digest(digest, selections, settings, config.submitted_modules)

    def get_hidden_seed(self, create: bool = True) -> str:
        """Return the seed of the hidden cases.

        It is generated on first use, so that no two copies of an assignment share their hidden
        cases. If it is missing and `create` is False, return a fixed seed and write nothing.
        """
        if not self.has_solutions:
            raise InputError("This needs the instructor's workspace, with solutions/.")
        if self.hidden_seed:
            return self.hidden_seed
        path = self.root / HIDDEN_SEED_FILE
        if not (path.is_file() and path.read_bytes().strip()):
            if not create:
                return "a trial"
            write_atomically(path, os.urandom(16).hex().encode() + b"\n", private=True)
            print(
                f"Made a secret seed for the hidden cases: {path}\nKeep it, and copy it to any "
                "other machine that must grade on the same cases.",
                file=sys.stderr,
            )
        restrict_permissions(path)
        return compute_digest(path.read_bytes().strip())

    def require_known_ids(self, context: str, ids: list[str], known_ids: list[str]) -> None:
        """Raise an InputError that starts with `context` if any of `ids` is not in `known_ids`."""
        for id in ids:
            if id not in known_ids:
                raise InputError(f"{context}: unknown id {id}. {format_choices(id, known_ids)}")

    def _read_listed_files(
        self, config_key: str, directory: str, names: list[str]
    ) -> dict[str, bytes]:
        for name in names:
            if not (self.root / directory / name).is_file():
                raise InputError(
                    f"{directory}/{name} is missing. {CONFIG_FILE} lists it under {config_key}."
                )
        return {name: (self.root / directory / name).read_bytes() for name in names}


def _read_tree(root: Path, excluded_path: Path | None = None) -> dict[str, bytes]:
    """Read the files under `root` by relative path, except dotfiles and bytecode caches."""
    files = {}
    for directory, subdirectories, names in root.walk(follow_symlinks=True):
        subdirectories[:] = sorted(
            name for name in subdirectories if name[0] != "." and name != "__pycache__"
        )
        for path in (directory / name for name in sorted(names) if name[0] != "."):
            if path != excluded_path and path.is_file():
                files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files
