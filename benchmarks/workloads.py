"""Generate classes of distinct submissions, so that no cached result spares a run."""

import itertools
import json
import random
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.key_cache import load_current_key
from grader.model.workspace import Workspace
from seeded_faults import load_faults

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from answers import RIGHT, TEXTBOOK, WRONG  # noqa: E402

Files = dict[str, str]
# One is drawn from each row. Students' own loops and imports are theirs to pay for in any grader.
STYLES = [
    ["textbook", "plot by plot", "one scatter", "default colours", "savefig and close", "pause"],
    [
        "textbook",
        "epsilon",
        "clipped h",
        "cost of shape 1, column gradient",
        "reuses cost_function",
    ],
    ["textbook", "clipped z", "helper module"],
    ["textbook", "rounding", "float column predictions"],
]


SAVES = {
    "right": {},
    "a known mistake": WRONG["cost: intercept"][0],
    "a crash": WRONG["name error"][0],
    "a fault that is searched for": WRONG["threshold 0.501"][0],
    "a fault in a dependency": WRONG["m - 1"][0],
}
SLOW_IMPORTS = [
    "from sklearn.linear_model import LogisticRegression",
    "import seaborn as sns",
    "from scipy import stats",
]


def generate_submissions(size: int, wrong_fraction: float = 0) -> Iterator[Files]:
    rng = random.Random(size)
    for index in range(size):
        files = dict(TEXTBOOK)
        for styles in STYLES:
            files |= RIGHT[rng.choice(styles)]
        if int((index + 1) * wrong_fraction) > int(index * wrong_fraction):
            files |= rng.choice(list(WRONG.values()))[0]
        yield _make_distinct(files, index)


def generate_faulty_submissions(size: int) -> Iterator[Files]:
    """Yield submissions of which every second has a fault that the search was not tuned on."""
    faults = itertools.cycle(
        [fault for fault in load_faults("held_out") if fault.assignment_directory == "."]
    )
    for index, files in enumerate(generate_submissions(size)):
        if index % 2:
            fault = next(faults)
            files |= _make_distinct({fault.file: fault.source}, index)
        yield files


def generate_loop_submissions(size: int) -> Iterator[Files]:
    return (_make_distinct(TEXTBOOK | RIGHT["loops"], index) for index in range(size))


def add_slow_imports(submissions: Iterator[Files]) -> Iterator[Files]:
    for files, line in zip(submissions, itertools.cycle(SLOW_IMPORTS)):
        yield files | {"predict.py": f"{line}\n{files['predict.py']}"}


def convert_to_notebooks(submissions: Iterator[Files]) -> Iterator[Files]:
    """Yield each submission as a notebook, with typical magics, text and scratch cells."""
    for files in submissions:
        modules = "|".join(name.removesuffix(".py") for name in files)
        code = [re.sub(rf"from ({modules}) import .*", "", text) for text in files.values()]
        code = ["%matplotlib inline\nimport pandas as pd", *code, "print(np.ones(3))\n!ls"]
        cells = [{"cell_type": "markdown", "source": "# My work"}]
        cells += [{"cell_type": "code", "source": text} for text in code]
        yield {"work.ipynb": json.dumps({"nbformat": 4, "cells": cells})}


def copy_reference(workspace: Path, size: int) -> Iterator[Files]:
    """Yield `size` copies of the reference as plain modules, which the peers can import too."""
    key = load_current_key(Workspace.load(workspace))
    paths = {f"{definition.module}.py" for definition in key.definitions.values()}
    return (_make_distinct({path: key.solutions[path] for path in paths}, n) for n in range(size))


def _make_distinct(files: Files, index: int) -> Files:
    return {name: f"{text}\nAUTHOR = {index}\n" for name, text in files.items()}


def write_files(directory: Path, files: Files) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text, "utf-8")
    return directory


def write_directories(directory: Path, submissions: Iterator[Files]) -> Path:
    for index, files in enumerate(submissions):
        write_files(directory / f"student{index:05}", files)
    return directory


def write_canvas_zip(path: Path, submissions: Iterator[Files]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, files in enumerate(submissions):
            for file_index, (name, text) in enumerate(files.items()):
                archive.writestr(f"student_{index + 1}_{10 * index + file_index}_{name}", text)
    return path
