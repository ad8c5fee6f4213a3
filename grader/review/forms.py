"""Template contexts for the grade forms and the rubric editor.

Each form has a `subject`: the fields that identify it in the request that review.js sends.
"""

from msgspec import to_builtins

from grader.course.manual_edits import ManualGrade, Subject
from grader.course.manual_grades import WHOLE_SUBMISSION, identify_work
from grader.course.manual_rubrics import scale_points
from grader.course.rows import ResultRow
from grader.model.config import PartConfig
from grader.model.report import format_points
from grader.review.queue import QueueItem
from grader.review.state import ReviewState

type TemplateContext = dict[str, object]


def build_grade_form(
    state: ReviewState, item: QueueItem, row: ResultRow, part: PartConfig
) -> TemplateContext:
    """Return the form that grades `item`, while the work of its member `row` is displayed."""
    record, grades = row.record, state.manual_grades
    individual_grade = grades.get_individual_grade(record, part)
    group_grade = grades.get_group_grade(record, part)
    is_stale = part.id in row.grade.stale_parts
    if item.group_key:
        subject = _describe_subject(state, Subject("group", part.id, item.group_key))
        # The member's individual grade, stale or not, does not belong on the group's form.
        is_stale, individual_grade, has_group = is_stale and not individual_grade, None, False
    else:
        subject = _describe_student_subject(state, row, part.id)
        subject["work"] = to_builtins(identify_work(record, part))
        has_group = bool(group_grade or (record.get_group_key(part) and not part.manual))
    grade = individual_grade or group_grade or ManualGrade()
    return {
        "part": part,
        "subject": subject | {"max_score": part.points},
        "grade": grade,
        "score": scale_points(grade.score, grade.max_score, part),
        "is_individual": individual_grade is not None,
        "is_stale": is_stale,
        "has_group": has_group,
        "rubric": grades.rubrics[part.id],
        "override": None if len(item.rows) > 1 else record.adjustment.overrides.get(part.id),
    }


def build_comment_form(state: ReviewState, row: ResultRow) -> TemplateContext:
    """Return the form for a comment on the whole submission."""
    return {
        "subject": _describe_student_subject(state, row, WHOLE_SUBMISSION),
        "comment": state.manual_grades.get_comment(row.record.author_id),
    }


def build_rubric_forms(state: ReviewState, part: PartConfig) -> list[TemplateContext]:
    """Return a form for each rubric item, and an empty one for a new item."""
    rubric = state.manual_grades.rubrics[part.id]
    items = [(name, item.text, format_points(item.points)) for name, item in rubric.items()]
    forms: list[TemplateContext] = []
    for name, text, points in [*items, ("", "", "")]:
        subject = _describe_subject(state, Subject("rubric", part.id, name))
        forms.append({"subject": subject, "text": text, "points": points})
    return forms


def _describe_subject(state: ReviewState, subject: Subject) -> TemplateContext:
    revision = state.manual_grades.edits.get_revision(subject)
    return {
        "kind": subject.kind,
        "part": subject.part_id,
        "name": subject.name,
        "revision": revision,
    }


def _describe_student_subject(state: ReviewState, row: ResultRow, part_id: str) -> TemplateContext:
    subject = Subject("student", part_id, str(row.record.author_id))
    return _describe_subject(state, subject) | {"name": state.get_student_key(row)}
