"""Which edits of a submission change the digest of a part."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers import ALL_IN_ONE, INTERCEPT, TEXTBOOK, define_sigmoid
from grader.course.manual_work import compute_part_digests
from grader.migrations.key_file import read_answer_key
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles
from support import ROOT, build_notebook

pytestmark = pytest.mark.quick
KEY = read_answer_key(ROOT / "assignment/key.json")


def list_changed_parts(files):
    def compute_digests(files):
        contents = {name: text.encode() for name, text in files.items()}
        return compute_part_digests(discover_submission(SubmissionFiles(contents), KEY), KEY)

    return {
        part_id for part_id, _ in compute_digests(files).items() - compute_digests(TEXTBOOK).items()
    }


def test_edit_changes_only_its_parts_and_those_that_combine_them():
    assert list_changed_parts(TEXTBOOK | INTERCEPT) == {"cost_reg", "gradient_reg", "microchips"}
    changed_parts = list_changed_parts(TEXTBOOK | define_sigmoid("z"))
    assert changed_parts == {"sigmoid", "admissions", "microchips"}


def test_moving_the_code_into_a_notebook_changes_no_part():
    assert not list_changed_parts({"ex2.ipynb": build_notebook("md: Mine", *ALL_IN_ONE, "X = 1")})


@given(
    st.text()
    | st.lists(st.sampled_from(["def sigmoid(", ")", ":", "\n", " ", "'''", "import "])).map(
        "".join
    )
)
def test_arbitrary_text_in_one_file_changes_no_other_part(text):
    changed_parts = list_changed_parts(TEXTBOOK | {"sigmoid.py": text})
    assert changed_parts <= {"sigmoid", "admissions", "microchips"}
