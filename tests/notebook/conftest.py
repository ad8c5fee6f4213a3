import zipfile

import pytest

from support import WORKSPACE_TEMPLATE, run_grader


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "handout.zip"
    run_grader("release", "--notebook", "--out", path, cwd=WORKSPACE_TEMPLATE, status=0)
    return path


@pytest.fixture
def assignment_directory(handout, tmp_path):
    zipfile.ZipFile(handout).extractall(tmp_path / "home")
    return tmp_path / "home" / "assignment"
