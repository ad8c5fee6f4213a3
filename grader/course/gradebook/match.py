"""Matching grades to the rows of a sheet. A match is exact, or there is none."""

from collections import defaultdict

from grader.course.grade import Grade
from grader.lms.base import normalize_id
from grader.lms.registry import get_lms
from grader.lms.sheet import RowGroups, Sheet
from grader.util.csv_tables import normalize_text
from grader.util.errors import InputError
from grader.util.text import to_single_line

type Matches = dict[str, RowGroups]  # by Grade.student


def match_grades(sheet: Sheet, grades: list[Grade]) -> Matches:
    """Return the candidate rows for each of `grades`: by id, or else by name."""
    matches: Matches = {}
    for lms in sorted({grade.lms for grade in grades}):
        matches |= _match_best_column(sheet, [grade for grade in grades if grade.lms == lms])
    unmatched = [grade for grade in grades if grade.lms == sheet.lms and not matches[grade.student]]
    if unmatched:
        by_name = get_lms(sheet.lms).match_names(sheet, [grade.name for grade in unmatched])
        matches |= {grade.student: by_name.get(grade.name, []) for grade in unmatched}
    partners = [grade for grade in grades if grade.same_as and not grade.lms_id]
    if partners := [grade for grade in partners if not matches[grade.student]]:
        matches |= _match_partners(sheet, partners)
    if not any(matches.values()):
        _require_internal_id_column(sheet, grades)
    return matches


def _match_best_column(sheet: Sheet, grades: list[Grade]) -> Matches:
    """Use one column for all `grades`: one student's id may be another's in the next column."""
    by_column = {column: _match_column(sheet, grades, column) for column in sheet.id_columns}
    counts = {column: sum(map(bool, matches.values())) for column, matches in by_column.items()}
    best_column = max(by_column, key=counts.__getitem__)
    best_matches = by_column[best_column]
    # Plain directories are seldom named after internal ids, so a majority there may be chance.
    is_doubtful = best_column == sheet.internal_id_column and not grades[0].lms
    for column, matches in by_column.items():
        conflicts = [name for name, rows in matches.items() if rows and rows != best_matches[name]]
        if conflicts and (is_doubtful or counts[column] == counts[best_column]):
            raise InputError(
                f"Ids such as that of {to_single_line(conflicts[0])} could be from "
                f"{sheet.get_title(best_column)} or from {sheet.get_title(column)}. Choose one "
                "with --id-column. Students with another type of id are then listed: fill them in "
                "a second upload."
            )
    return best_matches


def _match_column(sheet: Sheet, grades: list[Grade], column: int) -> Matches:
    ids = {grade.student: _get_comparable_ids(sheet, column, grade) for grade in grades}
    if not any(ids.values()):  # then the column is not read, so its encoding does not matter
        return {grade.student: [] for grade in grades}
    lms, is_internal = get_lms(sheet.lms), column == sheet.internal_id_column
    rows_by_id = defaultdict(list)
    for row in sheet.rows:
        if is_internal:
            rows_by_id[lms.read_internal_id(sheet, row)].append(row)
        else:
            rows_by_id[normalize_id(sheet.get_text(row, column))].append(row)

    def find_rows(grade: Grade) -> list[int]:
        rows = sorted({*rows_by_id[id] for id in ids[grade.student]})
        if is_internal and grade.lms == sheet.lms:
            return [row for row in rows if lms.confirm_id_match(sheet, row, grade.name)]
        return rows

    return {grade.student: [[row] for row in find_rows(grade)] for grade in grades}


def _get_comparable_ids(sheet: Sheet, column: int, grade: Grade) -> set[str]:
    """Return those of the student's id and label that have the same meaning as `column`."""
    ids = {normalize_id(grade.lms_id), normalize_id(grade.student)} - {""}
    if not grade.lms:  # the instructor named the directory, and would not use a temporary id
        is_temporary = get_lms(sheet.lms).has_per_assignment_ids
        return set() if is_temporary and not sheet.has_explicit_id else ids
    if column == sheet.internal_id_column and grade.lms != sheet.lms:
        return set()
    if not get_lms(grade.lms).internal_id_export or _has_internal_ids(sheet, column, grade.lms):
        return ids
    return {id for id in ids if sheet.has_explicit_id and not id.isdecimal()}


def _has_internal_ids(sheet: Sheet, column: int, lms: str) -> bool:
    if column == sheet.internal_id_column:
        return lms == sheet.lms
    return column == sheet.any_id_column


def _match_partners(sheet: Sheet, partners: list[Grade]) -> Matches:
    """overrides.csv may identify a partner as the gradebook does, by name or by login."""
    rows_by_name = defaultdict(list)
    for row in sheet.rows:
        ids = (normalize_id(sheet.get_text(row, column)) for column in sheet.id_columns)
        for name in {normalize_text(sheet.get_student_name(row)), *ids}:
            rows_by_name[name].append([row])
    return {grade.student: rows_by_name[normalize_text(grade.student)] for grade in partners}


def _require_internal_id_column(sheet: Sheet, grades: list[Grade]) -> None:
    """Raise InputError if `grades` have internal ids that `sheet` has no way to match."""
    for lms in map(get_lms, sorted({grade.lms for grade in grades})):
        has_full_names = lms.name == sheet.lms and len(sheet.name_columns) == 2
        if not lms.internal_id_export or (has_full_names and not sheet.has_explicit_id):
            continue
        if not any(_has_internal_ids(sheet, column, lms.name) for column in sheet.id_columns):
            titles = " or ".join(map(sheet.get_title, sheet.id_columns))
            raise InputError(
                f"No student was matched, so nothing was written. The numbers in a {lms.title} "
                f"download are its internal ids, which {titles} does not contain. Use "
                f"{lms.internal_id_export}, without --id-column. Or add a column lms_id with the "
                "ids in grades.csv, and pass --id-column lms_id."
            )
