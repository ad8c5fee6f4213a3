"""Discovery for an assignment that is a package."""

import pytest
from msgspec.structs import replace

from grader.lms.download import read_download
from grader.model.answer_key import Definition
from grader.submissions.attempts import merge_attempts
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles
from support import prefix_paths, write_class

pytestmark = pytest.mark.quick

DENSE = "from .helper import scale\ndef dense(x): return scale(x)\n"
RELU = "def relu(x): return x\n"
HELPER = "def scale(x): return x\n"
INIT = "from .dense import dense\n"
LAYERS = {"dense.py": DENSE, "helper.py": HELPER}
COURSE = {"activations.py": RELU} | prefix_paths("layers", LAYERS)
PACKAGE = prefix_paths("course", COURSE)


@pytest.fixture
def package_key(key):
    definitions = [
        Definition("course.layers.dense", "dense", "function"),
        Definition("course.activations", "relu", "function"),
    ]
    return replace(
        key,
        definitions={definition.id: definition for definition in definitions},
        stubs={definition.file: "" for definition in definitions},
        provided={"course/layers/__init__.py": INIT},
    )


def discover_files(files, key):
    contents = {path: text.encode() for path, text in files.items()}
    return discover_submission(SubmissionFiles(contents), key)


@pytest.mark.parametrize(
    ("files", "root"),
    [
        (PACKAGE, ""),
        (PACKAGE | {"course/layers/__init__.py": INIT}, ""),
        (prefix_paths("hw.zip/src", PACKAGE), "hw.zip/src"),
        (COURSE | {"layers/__init__.py": INIT}, ""),
        (prefix_paths("course-main", COURSE), "course-main"),
        ({path.replace("dense", "Dense (1)"): text for path, text in PACKAGE.items()}, ""),
    ],
)
def test_modules_have_their_package_paths(package_key, files, root):
    submission = discover_files(files, package_key)
    assert submission.code.modules == PACKAGE
    assert list(submission.code.definition_paths.values()) == list(package_key.stubs)
    assert (submission.code.scripts, submission.notes, submission.root_directory) == ({}, [], root)


def test_flat_upload_from_one_directory_keeps_its_helpers(package_key):
    assert discover_files(LAYERS, package_key).code.modules == prefix_paths("course/layers", LAYERS)


def test_flat_upload_from_several_directories_moves_only_graded_modules(package_key):
    modules = discover_files(LAYERS | {"activations.py": RELU}, package_key).code.modules
    assert modules.keys() == {"course/layers/dense.py", "course/activations.py", "helper.py"}


def test_file_at_full_path_is_preferred_to_a_flat_copy(package_key):
    submission = discover_files(PACKAGE | {"dense.py": "def dense(x): return 0"}, package_key)
    assert submission.code.modules["course/layers/dense.py"] == DENSE
    alternatives = submission.alternatives["course.layers.dense.dense"]
    assert [item.submitted_path for item in alternatives] == ["course/layers/dense.py", "dense.py"]


def test_modules_with_one_filename_are_distinguished_by_directory(key):
    definitions = {f"{name}.util.f": Definition(f"{name}.util", "f", "function") for name in "ab"}
    files = {"hw/a/util.py": "def f(): return 1", "hw/b/util.py": "def f(): return 2"}
    submission = discover_files(files, replace(key, definitions=definitions))
    assert submission.code.definition_paths == {"a.util.f": "a/util.py", "b.util.f": "b/util.py"}
    assert not submission.alternatives


def test_later_attempt_takes_a_relatively_imported_helper_from_an_earlier_one(package_key):
    attempts = [PACKAGE, {"dense.py": DENSE}]
    merged = merge_attempts([("attempt", discover_files(files, package_key)) for files in attempts])
    assert merged.code.modules == PACKAGE


def test_package_directory_is_not_a_student(package_key, tmp_path):
    entries = read_download(write_class(tmp_path, {"ada": PACKAGE}), package_key)
    assert [entry.name for entry in entries] == ["ada"]
