"""Master notebooks that contain tests, and the submitted files that correspond to them."""

from msgspec import Struct


class NotebookSpec(Struct, frozen=True):
    """A master notebook with test cells. A label identifies a cell in every copy of it."""

    part_ids: list[str]
    test_labels: list[str]
    locked_cells: dict[str, str] = {}  # the code of each, by label
    # By the id of each part that tests a name which another question writes too, the labels of the
    # cells after its tests. They locate the part's check in a copy that lacks the call.
    successor_labels: dict[str, list[str]] = {}


class SubmittedNotebook(Struct, frozen=True, omit_defaults=True):
    """The script on which a master notebook's tests run. Cell numbers start at 1."""

    path: str
    test_cells: dict[str, int] = {}  # by label, the number of the submission's copy
    checked_after: dict[str, int] = {}  # by part id, the cell to test after, other than by a call
