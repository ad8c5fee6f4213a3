"""Finding an answer cell that has no label, as in a notebook begun on another tool's handout."""

import re
from itertools import dropwhile, takewhile

from grader.analysis.notebook import Cell

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
# Otter puts these in the first cell of a manual question, and in the cell after its last.
_QUESTION_BEGIN, _QUESTION_END = "<!-- BEGIN QUESTION -->", "<!-- END QUESTION -->"
_CHECK_CELL = re.compile(r"\s*(?:grader\.)?(?:check|check_all|export)\([^\n]*\)\s*")


def find_text_after_question(
    cells: list[Cell], handout: list[Cell], label: str, answer_labels: set[str]
) -> str:
    """Return the text of the `cells` that stand where `handout` has the cells with `label`.

    They follow the text of the question, and end at the next cell that is as in `handout`. If
    that text differs, Otter's questions are matched in order with `answer_labels`, if as many.
    """
    preceding = list(takewhile(lambda cell: label not in cell.labels, handout))
    questions = [_normalize_text(cell) for cell in preceding if not cell.is_code]
    if len(preceding) == len(handout) or not questions:
        return ""
    starts = [i for i, cell in enumerate(cells, 1) if _normalize_text(cell) == questions[-1]]
    if len(starts) < (occurrence := questions.count(questions[-1])):
        starts = [i for i, cell in enumerate(cells, 1) if _QUESTION_BEGIN in cell.text]
        occurrence = len(answer_labels & {*cell.labels for cell in preceding}) + 1
        if len(starts) != len(answer_labels):
            return ""
    prompts = {_normalize_text(cell) for cell in handout if label in cell.labels}
    given = set(map(_normalize_text, handout)) - prompts - {""}
    following = (
        cell for cell in cells[starts[occurrence - 1] :] if not _CHECK_CELL.fullmatch(cell.text)
    )
    answer_cells = takewhile(
        lambda cell: _normalize_text(cell) not in given and _QUESTION_END not in cell.text,
        dropwhile(lambda cell: cell.is_code and _normalize_text(cell) in given, following),
    )
    return "\n\n".join(cell.text for cell in answer_cells)


def _normalize_text(cell: Cell) -> str:
    return " ".join(_COMMENT.sub("", cell.text).split())
