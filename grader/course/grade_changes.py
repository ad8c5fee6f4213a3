"""The differences between the grades of two runs, each with its reasons."""

from collections.abc import Iterator

from msgspec import Struct

from grader.course.grade import Grade, PartBasis
from grader.model.report import format_points
from grader.util.text import to_single_line

_ABSENT = "not in the class"


class GradeChange(Struct, frozen=True, omit_defaults=True):
    student: str
    before: str
    after: str
    parts: str = ""
    reason: str = ""
    student_id: int = 0

    @property
    def summary(self) -> str:
        suffix = f" ({self.parts})" if self.parts else ""
        return f"{to_single_line(self.student)}: {self.before} -> {self.after}{suffix}"


class Run(Struct, frozen=True):
    """One entry of the class's history."""

    time: str
    command: str
    changes: list[GradeChange]


def find_grade_changes(before: list[Grade], after: list[Grade]) -> list[GradeChange]:
    """Return a change for each student who was added, removed or scored differently."""
    by_id = {grade.student_id: grade for grade in before if grade.student_id}
    by_label = {grade.student: grade for grade in before}
    unpaired_labels, changes = set(by_label), []
    # A label may change, and a student gets an id only with their first submission.
    relabelled = {by_id[new.student_id].student for new in after if new.student_id in by_id}
    for new in after:
        old = by_id.get(new.student_id)
        if not old and new.student not in relabelled:
            old = by_label.get(new.student)
        if old:
            unpaired_labels.discard(old.student)
            if _get_scores(old) == _get_scores(new):
                continue
            details = _format_part_changes(old, new), _explain_change(old, new)
        elif before and new.status != "unmatched":
            details = "", "Handed in."
        else:
            continue
        totals = _format_total(old) if old else _ABSENT, _format_total(new)
        changes.append(GradeChange(new.student, *totals, *details, new.student_id))
    return changes + [
        GradeChange(old.student, _format_total(old), _ABSENT, student_id=old.student_id)
        for old in before
        if old.student in unpaired_labels and old.status != "unmatched"
    ]


def _get_scores(grade: Grade) -> object:
    has_scores = grade.score is not None or grade.part_scores
    return has_scores and (grade.score, grade.max_score, grade.part_scores)


def _format_part_changes(old: Grade, new: Grade) -> str:
    if not (old.part_scores and new.part_scores):
        return ""
    return ", ".join(
        f"{id} {_format_score(before)} -> {_format_score(after)}"
        for id in new.part_scores | old.part_scores
        if (before := old.part_scores.get(id)) != (after := new.part_scores.get(id))
    )


def _explain_change(old: Grade, new: Grade) -> str:
    reasons = []
    is_same_attempt = bool(old.attempt_key) and old.attempt_key == new.attempt_key
    is_same_work = is_same_attempt or old.work_digest in ("", new.work_digest)
    if old.same_as != new.same_as:
        reasons.append("Graded on a partner's work." if new.same_as else "Graded on own work.")
    elif not is_same_work:
        reasons.append("New work.")
    if old.part_bases and new.part_bases:
        reasons += _explain_part_list(old.part_bases, new.part_bases)
        for id, basis in new.part_bases.items():
            if old.part_bases.get(id, basis) != basis:
                reasons += _explain_part(old.part_bases[id], basis, is_same_work)
    elif old.max_score != new.max_score:
        reasons.append("The assignment's points changed.")
    elif is_same_work and old.automatic_score != new.automatic_score:
        reasons.append("The same work, regraded.")
    if old.slip_days and new.slip_days and old.slip_days.used_earlier != new.slip_days.used_earlier:
        counts = new.slip_days.used_earlier, old.slip_days.used_earlier
        reasons.append("Slip days used on earlier assignments: {}, not {}.".format(*counts))
    added = [line for line in new.adjustments if line not in old.adjustments]
    restated_subjects = {line.rpartition(": ")[0] for line in added} - {""}
    removed = [
        f"No longer: {line}"
        for line in old.adjustments
        if line not in new.adjustments and line.rpartition(": ")[0] not in restated_subjects
    ]
    return " ".join(dict.fromkeys([*reasons, *added, *removed]))


def _explain_part_list(old: dict[str, PartBasis], new: dict[str, PartBasis]) -> Iterator[str]:
    if old.keys() == new.keys():
        return
    added_ids = {basis.name: id for id, basis in new.items() if id not in old}
    for id, basis in old.items():
        if id not in new and basis.name in added_ids:
            yield f"The part {id} was renamed to {added_ids.pop(basis.name)}."
        elif id not in new:
            yield f"The part {id} is no longer in config.yaml."
    yield from (f"The part {id} is new." for id in added_ids.values())


def _explain_part(old: PartBasis, new: PartBasis, is_same_work: bool) -> Iterator[str]:
    if old.max_score != new.max_score:
        points = format_points(new.max_score), format_points(old.max_score)
        yield "{}: its points are {}, not {}.".format(new.name, *points)
    if old.is_extra_credit != new.is_extra_credit:
        yield f"{new.name}: {'now' if new.is_extra_credit else 'no longer'} extra credit."
    if old.credit != new.credit:
        if new.credited_mistake:
            share, mistake = format_points(100 * new.credit), new.credited_mistake.replace("_", " ")
            yield f"{new.name}: partial credit of {share}% for {mistake}."
        elif is_same_work and old.credited_mistake and new.credit < old.credit:
            yield f"{new.name}: no partial credit any more."
        elif is_same_work:
            yield "The same work, regraded."
    old_costs = dict(old.deductions)
    for text, cost in new.deductions:
        if old_costs.get(text, cost) != cost:
            costs = format_points(cost), format_points(old_costs[text])
            yield '{}: the rubric item "{}" costs {}, not {}.'.format(new.name, text, *costs)


def _format_score(score: float | None) -> str:
    return "none" if score is None else format_points(score)


def _format_total(grade: Grade) -> str:
    if grade.score is None:
        return "no score"
    return f"{format_points(grade.score)}/{format_points(grade.max_score)}"
