"""Finding written answers in notebooks that were begun on Otter's or nbgrader's handout."""

import pytest
from nbformat.v4 import new_markdown_cell

from cell_support import make_code_cell, serialize_cells
from grader.course.manual_answers import AnswerFinder
from grader.model.config import PartConfig
from grader.model.request import SubmissionCode
from grader.submissions.discovery import Submission

pytestmark = pytest.mark.quick

PART = PartConfig("why", "Why", 1, manual=True, file="hw.ipynb", cell="why")
HANDOUT = serialize_cells(
    new_markdown_cell("Explain the gap."),
    new_markdown_cell("Type here.", metadata={"tags": ["why"]}),
    new_markdown_cell("Next, load the data."),
)


def serialize_otter_cells(*answers):
    question = "<!-- BEGIN QUESTION -->\n\nExplain  the gap."
    following = "<!-- END QUESTION -->\n\nNext, load the data."
    return serialize_cells(*map(new_markdown_cell, [question, *answers, following]))


def serialize_nbgrader_cell(answer):
    return serialize_cells(make_code_cell(answer, nbgrader={"grade_id": "why"}))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"mine.ipynb": serialize_otter_cells("Rain.", "And snow.")}, "Rain.\n\nAnd snow."),
        ({"hw.ipynb": serialize_otter_cells()}, ""),
        ({"hw.ipynb": serialize_otter_cells("Rain.").replace("Explain", "Discuss")}, "Rain."),
        ({"hw.ipynb": serialize_nbgrader_cell("a"), "b.ipynb": serialize_nbgrader_cell("b")}, "a"),
    ],
)
def test_answer_is_found_without_its_tag(files, expected):
    finder = AnswerFinder([PART], dict.fromkeys(["hw.ipynb", "b.ipynb"], HANDOUT.encode()))
    contents = {name: text.encode() for name, text in files.items()}
    submission = Submission(SubmissionCode({}, {}, {}), contents, [])
    assert finder.find_answers(submission, [submission])[1]["why"].text == expected


def test_untouched_prompt_is_no_answer():
    finder = AnswerFinder([PART], {"hw.ipynb": HANDOUT.encode()})
    assert not finder.has_answer({"hw.ipynb": serialize_otter_cells("Type here.").encode()})
