"""The notebook schema."""

import json

import pytest

from grader.analysis.notebook import MAX_CELL_COUNT, NOTEBOOK_ERRORS, read_code_cells, read_notebook

pytestmark = pytest.mark.quick


def test_invalid_metadata_is_an_error_except_for_grading():
    cell = {"cell_type": "code", "source": ["  x = 1\r\n"], "metadata": {"tags": "solution"}}
    content = json.dumps({"cells": [{"cell_type": "markdown", "source": "x"}, cell]}).encode()
    assert read_code_cells("a.ipynb", content) == ["", "x = 1\n"]
    with pytest.raises(NOTEBOOK_ERRORS, match="tags"):
        read_notebook(content)


@pytest.mark.parametrize(
    "document",
    [
        [],
        {},
        {"cells": [1]},
        {"cells": [{}]},
        {"cells": [{"cell_type": "raw"}] * (MAX_CELL_COUNT + 1)},
    ],
)
def test_invalid_notebook_raises_a_documented_error(document):
    with pytest.raises(NOTEBOOK_ERRORS):
        read_code_cells("a.ipynb", json.dumps(document).encode())
