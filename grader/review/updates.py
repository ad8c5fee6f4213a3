"""Validating the requests that the review pages send, and saving them as manual edits."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from grader.course.manual_edits import (
    JudgedWork,
    ManualEdit,
    ManualGrade,
    RubricItem,
    Subject,
    SubjectKind,
)
from grader.course.manual_grades import WHOLE_SUBMISSION, identify_work
from grader.course.rows import ResultRow
from grader.model.config import PartConfig
from grader.model.report import format_points
from grader.review.state import ReviewState
from grader.util.csv_tables import parse_number
from grader.util.errors import InputError
from grader.util.hashing import compute_digest

MAX_COMMENT_LENGTH = 10_000


class EditConflictError(InputError):
    """The subject's revision differs from the one that the edit was based on."""


class UpdateRequest(Struct):
    kind: SubjectKind
    part: str
    name: str  # a student key, a group key, or the name of a rubric item
    revision: int  # of the subject when the page was rendered, for optimistic locking


class GradeUpdate(UpdateRequest):
    work: JudgedWork = JudgedWork("")  # that the page showed
    max_score: float | None = None  # the part's points that the page showed
    score: str = ""
    deductions: list[str] | None = None
    comment: Annotated[str, Meta(max_length=MAX_COMMENT_LENGTH)] = ""
    rejoin_group: bool = False


class RubricItemUpdate(UpdateRequest):
    text: Annotated[str, Meta(max_length=500)]  # empty removes the item
    points: str


def save_grade(state: ReviewState, update: GradeUpdate) -> dict[str, object]:
    """Return the new `revision`. On a conflict, also return `error` and `current_grade`."""
    part = state.get_part(update.part) if update.part != WHOLE_SUBMISSION else None
    grades, has_group_grade = state.manual_grades, False
    if update.kind == "group" and part:
        name = update.name
        records = [row.record for row in state.rows if row.record.get_group_key(part) == name]
        if not (records and name):
            raise InputError("a batch has changed this group. Reload the page.")
        work = {record.author_id: identify_work(record, part) for record in records}
    elif update.kind == "student":
        record = state.get_row(update.name).record
        name, work = str(record.author_id), {record.author_id: update.work}
        has_group_grade = bool(part and grades.get_group_grade(record, part))
    else:
        raise InputError(f"kind {update.kind!r} cannot be graded for part {update.part!r}.")
    grade = ManualGrade(comment=update.comment.strip(), work=work)
    if part:
        if update.max_score not in (None, part.points):
            raise InputError("the part's points have changed. Reload the page.")
        if not grades.rubrics[part.id].keys() >= set(update.deductions or ()):
            raise InputError("the rubric has changed. Reload the page.")
        score = _parse_points(update.score, part) if update.score.strip() else None
        grade = replace(grade, score=score, deductions=update.deductions, max_score=part.points)
    # An empty grade is stored only if it overrides a group grade.
    is_removal = update.rejoin_group or (grade.is_empty and not has_group_grade)
    subject = Subject(update.kind, update.part, name)
    result: dict[str, object] = {}
    try:
        _save_edit(state, ManualEdit(subject, None if is_removal else grade), update.revision)
    except EditConflictError as error:
        result = {"error": str(error), "current_grade": _describe_grade(grades.get_grade(subject))}
    return result | {"revision": grades.edits.get_revision(subject)}


def save_rubric_item(state: ReviewState, update: RubricItemUpdate) -> None:
    part, grades = state.get_part(update.part), state.manual_grades
    rubric = grades.rubrics[part.id]
    name, text = update.name, " ".join(update.text.split())
    if any(item.text == text and other != name for other, item in rubric.items()):
        raise InputError(f"the rubric already has the item {text!r}.")
    if not name:
        if not text:
            raise InputError("a new rubric item needs a description.")
        name = text
        # Never reuse the name of a reworded or removed item: stored grades still refer to it.
        while name in rubric or grades.edits.get_revision(Subject("rubric", part.id, name)):
            name += "+"
    last_index = max((item.sort_index for item in rubric.values()), default=0)
    sort_index = rubric[name].sort_index if name in rubric else last_index + 1
    points = _parse_points(update.points.strip().lstrip("-\N{MINUS SIGN}"), part) if text else 0
    item = RubricItem(text, points, part.points, part.rubric.get(name), sort_index)
    _save_edit(state, ManualEdit(Subject("rubric", part.id, name), item), update.revision)


def build_undo_request(state: ReviewState) -> UpdateRequest | None:
    """Return the request that reverts the latest edit.

    The name is hashed, because pages must not identify a student when they are anonymous.
    """
    if not (edit := state.manual_grades.latest_edit):
        return None
    kind, part_id, name = edit.subject
    revision = state.manual_grades.edits.get_revision(edit.subject)
    return UpdateRequest(kind, part_id, compute_digest(name), revision)


def undo_latest_edit(state: ReviewState, request: UpdateRequest) -> ResultRow | None:
    """Revert the latest edit, and return the row of one student whom it affects."""
    edit = state.manual_grades.latest_edit
    if not edit or request != build_undo_request(state):
        raise EditConflictError(
            "another tab has saved a change since. Reload the page to see what Undo reverts."
        )
    _save_edit(state, ManualEdit(edit.subject, is_undo=True), request.revision)
    kind, part_id, name = edit.subject
    part = next((part for part in state.config.parts if part.id == part_id), None)
    for row in state.rows:
        is_member = kind == "group" and part and row.record.get_group_key(part) == name
        is_author = kind == "student" and str(row.record.author_id) == name
        if (is_member or is_author) and not row.record.same_as:
            return row
    return None


def _save_edit(state: ReviewState, edit: ManualEdit, expected_revision: int) -> None:
    """Save `edit` durably, unless its subject is no longer at `expected_revision`."""
    grades = state.manual_grades
    with grades.begin_edits() as edits:
        if expected_revision != grades.edits.get_revision(edit.subject):
            raise EditConflictError("This was changed elsewhere in the meantime.")
        edits += [
            *grades.list_rubric_updates(edit.subject.part_id),
            replace(edit, marker=state.marker),
        ]


def _parse_points(text: str, part: PartConfig) -> float:
    points = parse_number(text)
    if points is None or not 0 <= points <= part.points:
        raise InputError(
            f"expected a number from 0 to {format_points(part.points)}, found {text[:20]!r}."
        )
    return abs(round(points, 2))  # abs() turns -0.0 into 0.0


def _describe_grade(grade: ManualGrade) -> str:
    phrases = [*(grade.deductions or []), grade.comment]
    if grade.score is not None:
        phrases.insert(0, f"{format_points(grade.score)} points")
    elif grade.deductions == []:
        phrases.insert(0, "full points")
    return "; ".join(filter(None, phrases)) or "no mark"
