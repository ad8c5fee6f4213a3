"""Where a submitted notebook asks for its tests, as far as its text shows."""

import re

from grader.model.request import SubmissionCode

_CHECK_CALL = re.compile(r"""\bcheck\(\s*["']([^"'\n]{1,200})["']""")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)


def find_checked_ids(cell: str) -> list[str]:
    """Return the part id of each call of `check` in `cell`, ours or Otter's."""
    return _CHECK_CALL.findall(_COMMENT_LINE.sub("", cell))


def list_cells_before_test(code: SubmissionCode, test_id: str, path: str) -> list[str]:
    """Return the cells of the file at `path` that have run when the test `test_id` last runs."""
    cells = code.scripts.get(path) or [code.modules.get(path, "")]
    tests = code.test_suite.cells if code.test_suite else []
    placement = next((test.placement for test in tests if test.id == test_id), None)
    notebook = placement and code.notebooks.get(placement.notebook)
    if not (placement and notebook and notebook.path == path) or code.is_history:
        return cells
    number = notebook.test_cells.get(placement.label, 0)
    if not (number and placement.settings.inline):
        calls = (
            n for n, cell in enumerate(cells, 1) if placement.part_id in find_checked_ids(cell)
        )
        number = max(number, notebook.checked_after.get(placement.part_id, 0), *calls)
    return cells[: number or None]
