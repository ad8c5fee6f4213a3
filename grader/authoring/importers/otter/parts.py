"""Converting Otter's questions into parts and their test cells."""

import re
from dataclasses import dataclass, field

from grader.analysis.notebook import Cell, CellMetadata
from grader.authoring.importers.otter.master import Master
from grader.authoring.importers.otter.settings import QuestionSettings
from grader.authoring.importers.otter.tests import OtterTest, resolve_points
from grader.model.config import PartConfig


@dataclass
class AutomaticParts:
    parts: dict[str, PartConfig] = field(default_factory=dict)  # by id
    test_cells: dict[str, list[Cell]] = field(default_factory=dict)


def convert_questions(
    master: Master, tests: dict[str, list[OtterTest]], max_score: float | None
) -> AutomaticParts:
    """Return a part for each question with `tests`, scaled to a total of `max_score` if given."""
    points_by_id = {
        id: resolve_points(master.questions[id], [test.points for test in question_tests])
        for id, question_tests in tests.items()
    }
    total = sum(map(sum, points_by_id.values()))
    scale = max_score / total if max_score and total else 1
    converted, exact_sum, rounded_sum = AutomaticParts(), 0.0, 0.0
    for id, unscaled_points in points_by_id.items():
        # A part's points have two decimal places. Rounding the running sum preserves the total.
        exact_sum += sum(unscaled_points) * scale
        part_points = round(round(exact_sum, 2) - rounded_sum, 2)
        rounded_sum += part_points
        is_per_test = len(unscaled_points) > 1 and not master.questions[id].all_or_nothing
        converted.parts[id] = PartConfig(
            id,
            format_part_name(id),
            part_points,
            scoring="per_case" if is_per_test else "all_cases",
        )
        has_weights = is_per_test and len(set(unscaled_points)) > 1
        weight = part_points / (sum(unscaled_points) or 1)
        converted.test_cells[id] = [
            Cell(
                "code",
                test.render(points * weight if has_weights else None),
                f"test-{re.sub(r'[^\w-]', '_', id, flags=re.ASCII)}-{number}",
                CellMetadata([f"{'hidden_test' if test.is_hidden else 'test'}:{id}"]),
            )
            for number, (test, points) in enumerate(zip(tests[id], unscaled_points, strict=True), 1)
        ]
    return converted


def get_manual_points(question: QuestionSettings) -> float:
    match question.points:
        case float(points):
            return points
        case list(points):
            return sum(value or 0 for value in points)
        case _:
            return 0


def format_part_name(id: str) -> str:
    """Return "Question 1.2" for the id q1_2, and any unnumbered id as it is."""
    match = re.fullmatch(r"(?:q|question)_?(\d[\w.]*)", id, re.IGNORECASE)
    return f"Question {match[1].replace('_', '.')}" if match else id
