"""The pages of the review: the class, one student, and one part across the class."""

import dataclasses
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlencode

from msgspec import to_builtins
from msgspec.structs import replace

from grader.batch.student_files import render_row_page
from grader.course.database.history import load_runs
from grader.course.overview import ClassOverview
from grader.course.rows import ResultRow
from grader.course.student_table import build_table_entry
from grader.model.config import PartConfig
from grader.model.report import PartReport, format_points
from grader.reports.html import create_environment
from grader.review.forms import (
    TemplateContext,
    build_comment_form,
    build_grade_form,
    build_rubric_forms,
)
from grader.review.listing import SourceListing
from grader.review.queue import GradingQueue, QueueItem
from grader.review.state import ReviewState
from grader.review.updates import MAX_COMMENT_LENGTH, build_undo_request
from grader.util.text import to_single_line


def build_url(page: str, **query: object) -> str:
    """Return a relative URL, omitting the false values of `query`."""
    return f"{page}?{urlencode({name: value for name, value in query.items() if value})}"


_ENVIRONMENT = create_environment(Path(__file__).with_name("templates"))
_ENVIRONMENT.globals.update(
    base_template="review_page.html",
    base_scripts=["review.js"],
    is_review=True,
    build_url=build_url,
    max_comment_length=MAX_COMMENT_LENGTH,
)


class PageRenderer:
    """Renders the page of one request. With `is_anonymous`, it omits students' names and ids."""

    def __init__(self, state: ReviewState, is_anonymous: bool, publish_error: str) -> None:
        self._state, self._is_anonymous = state, is_anonymous
        self._warnings = list(
            filter(None, [state.load_error, state.grades.outdated_reason, publish_error])
        )
        # Alphabetical order would reveal identities.
        self._rows = sorted(state.rows, key=state.get_student_key) if is_anonymous else state.rows

    def render_overview(self) -> str:
        roster = [
            build_table_entry(
                row, self._get_name(row), "" if self._is_anonymous else row.grade.lms_id
            )
            | {"key": self._state.get_student_key(row), "page": self._build_url("student", row)}
            for row in self._rows
        ]
        grades = dataclasses.replace(self._state.grades, rows=self._rows)
        overview = ClassOverview(grades, load_runs(self._state.database))
        return self._render_page("class.html", overview=overview, roster=roster)

    def render_report(self, row: ResultRow) -> str:
        """Render the report that the student receives."""
        directory = self._state.database.directory
        if self._is_anonymous and row.report:  # notes contain the names of partners and files
            row = replace(row, report=replace(row.report, notes=[]))
        return render_row_page(directory, self._state.config.title, row, self._get_name(row))

    def render_student(self, row: ResultRow) -> str:
        state, record, index = self._state, row.record, _find_index(self._rows, row)
        is_gradable = record.is_manually_gradable and not record.same_as
        parts = [
            (
                part,
                _get_part_report(row, part),
                build_grade_form(state, QueueItem([row]), row, part) if is_gradable else None,
            )
            for part in state.config.parts
        ]
        is_last = index + 1 == len(self._rows)
        urls = {
            "previous": self._build_url("student", self._rows[index - 1]) if index else "",
            "next": "" if is_last else self._build_url("student", self._rows[index + 1]),
            "author": record.same_as and self._build_url("student", self._get_author(row)),
            "report": record.output_name and self._build_url("report", row),
            "images": record.verdicts and self._build_url("images", row),
        }
        notes = [record.cause, record.lateness_warning, *record.notes]
        return self._render_page(
            "review_student.html",
            row=row,
            name=self._get_name(row),
            report=row.report,
            parts=parts,
            comment_form=build_comment_form(state, row) if is_gradable else None,
            notes=[] if self._is_anonymous else list(filter(None, notes)),
            files=self._render_files(row, list(record.files), record.verdicts),
            urls=urls,
        )

    def render_part(
        self, part: PartConfig, row: ResultRow | None, is_ungrouped: bool, is_individual: bool
    ) -> str:
        """Render the queue item that contains `row`, or with `is_individual` only that student."""
        queue = GradingQueue(self._rows, part, self._state.manual_grades, is_ungrouped)

        def build_row_url(row: ResultRow, individual: bool = False) -> str:
            return self._build_part_url(part, row, is_ungrouped, individual)

        urls = dict.fromkeys(["previous", "next", "next_ungraded"], "")
        context = {"part_config": part, "queue": queue, "is_ungrouped": is_ungrouped, "urls": urls}
        if not row:
            urls["toggle_groups"] = build_url("part", part=part.id, ungrouped=int(not is_ungrouped))
            return self._render_page("review_part.html", form=None, **context)

        row = self._get_author(row)
        index = queue.find_index(row)
        item = QueueItem([row]) if index is None or is_individual else queue.items[index]
        if index:
            urls["previous"] = build_row_url(queue.items[index - 1].rows[0])
        if index is not None and index + 1 < len(queue.items):
            urls["next"] = build_row_url(queue.items[index + 1].rows[0])
        if next_ungraded := queue.find_next_ungraded(index):
            urls["next_ungraded"] = build_row_url(*next_ungraded)
        next_member = item.rows[(_find_index(item.rows, row) + 1) % len(item.rows)]
        urls |= {
            "toggle_groups": self._build_part_url(part, row, not is_ungrouped, False),
            "next_member": "" if next_member is row else build_row_url(next_member),
            "individual": build_row_url(row, individual=True),
            "student": self._build_url("student", row),
            "images": self._build_url("images", row) if row.record.verdicts else "",
        }
        members = [
            {
                "name": self._get_name(member),
                "url": build_row_url(member),
                "is_current": member is row,
                "note": self._describe_exception(member, part),
            }
            for member in item.rows
        ]
        answer, file_names = row.record.manual_answers.get(part.id), list(row.record.files)
        if answer and answer.file:
            file_names = [] if answer.text and not answer.is_truncated else [answer.file]
        elif answer:  # it may be under another heading, most likely in a file that is not code
            file_names = sorted(file_names, key=lambda name: name.endswith(".py"))
        return self._render_page(
            "review_part.html",
            form=build_grade_form(self._state, item, row, part),
            rubric_forms=build_rubric_forms(self._state, part),
            item=item,
            item_number=0 if index is None else index + 1,
            name=self._get_name(row),
            part=_get_part_report(row, part),
            members=members,
            answer=answer,
            files=self._render_files(row, file_names, [part.id]),
            **context,
        )

    def find_resume_url(self, part: PartConfig, is_ungrouped: bool) -> str:
        """Return the URL of the first ungraded item of `part`, or "" if its queue is empty."""
        queue = GradingQueue(self._rows, part, self._state.manual_grades, is_ungrouped)
        if not queue.items:
            return ""
        row, is_individual = queue.find_next_ungraded(None) or (queue.items[0].rows[0], False)
        return self._build_part_url(part, row, is_ungrouped, is_individual)

    def _describe_exception(self, row: ResultRow, part: PartConfig) -> str:
        """Return why the group's grade may not apply to `row`, or ""."""
        if (override := row.record.adjustment.overrides.get(part.id)) is not None:
            return f"set to {format_points(override)} by overrides.csv"
        if part.id in row.grade.stale_parts:
            return "changed since it was marked"
        individual_grade = self._state.manual_grades.get_individual_grade(row.record, part)
        return "excepted" if individual_grade else ""

    def _render_files(
        self, row: ResultRow, names: list[str], part_ids: Collection[str]
    ) -> list[TemplateContext]:
        """List files with a fault location first, then those that define one of `part_ids`."""
        record, paths = row.record, row.record.definition_paths
        verdicts = [record.verdicts[part_id] for part_id in part_ids if part_id in record.verdicts]
        locations = [verdict.location for verdict in verdicts if verdict.location]
        faulty_files = {location.file for location in locations}
        defining_files = set(map(paths.get, part_ids))
        listing = SourceListing(self._state.database, record, locations)
        expected_files = self._state.grades.stored.assignment.expected_files
        files: list[TemplateContext] = []
        for name in sorted(names, key=lambda n: (n not in faulty_files, n not in defining_files)):
            number = list(record.files).index(name) + 1
            # A file name that the student chose may contain their name.
            hide_name = self._is_anonymous and name not in expected_files
            files.append(
                {
                    "name": f"File {number}" if hide_name else to_single_line(name),
                    "url": self._build_url("file", row, number=number),
                    "part_ids": [part_id for part_id, path in paths.items() if path == name],
                    "blocks": listing.render_file(name),
                }
            )
        return files

    def _get_author(self, row: ResultRow) -> ResultRow:
        """Follow `same_as`: a partner is graded through the student whose work they share."""
        if not row.record.same_as:
            return row
        return next(other for other in self._rows if other.grade.student == row.record.same_as)

    def _get_name(self, row: ResultRow) -> str:
        if self._is_anonymous:
            return f"Student {self._state.get_student_key(row)[:5]}"
        return to_single_line(row.grade.student)

    def _build_url(self, page: str, row: ResultRow, **query: object) -> str:
        return build_url(page, **query, student=self._state.get_student_key(row))

    def _build_part_url(
        self, part: PartConfig, row: ResultRow, is_ungrouped: bool, is_individual: bool
    ) -> str:
        return self._build_url(
            "part", row, part=part.id, ungrouped=int(is_ungrouped), individual=int(is_individual)
        )

    def _render_page(self, template_name: str, **context: object) -> str:
        return _ENVIRONMENT.get_template(template_name).render(
            context,
            config=self._state.config,
            is_anonymous=self._is_anonymous,
            warnings=self._warnings,
            undo_request=to_builtins(build_undo_request(self._state)),
        )


def _find_index(rows: list[ResultRow], row: ResultRow) -> int:
    """Search by identity, because `==` would compare entire reports."""
    return next(index for index, other in enumerate(rows) if other is row)


def _get_part_report(row: ResultRow, part: PartConfig) -> PartReport | None:
    return next((p for p in row.report.parts if p.id == part.id), None) if row.report else None
