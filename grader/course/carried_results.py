"""Results that a class has for work whose files it does not have, so that they cannot be rerun."""

from importlib.util import find_spec

from msgspec import Struct

from grader.analysis.imports import find_imports
from grader.analysis.names import get_module_name
from grader.course.grade import GradeStatus
from grader.model.answer_key import AnswerKey
from grader.model.report import Verdict
from grader.submissions.discovery import Submission

CARRIED_DIGEST = "carried"  # stands for the digest of work whose files are not stored
_NOT_STORED = Verdict("not_started", "Not graded: the files for this part are not stored.")


class CarriedResult(Struct, frozen=True):
    status: GradeStatus
    cause: str  # why no code ran
    verdicts: dict[str, Verdict]  # by part id, each with its `credit`; empty if no code ran
    late_days: int | None = None  # None if it was not late, and 0 if the delay is unknown
    isolation: str = ""

    def get_verdict(self, part_id: str) -> Verdict:
        return self.verdicts.get(part_id, _NOT_STORED)


def merge_carried_verdicts(
    carried: CarriedResult, verdicts: dict[str, Verdict], submission: Submission, key: AnswerKey
) -> dict[str, Verdict]:
    """Return `verdicts`, with the carried one for each part that fails for a missing file."""
    absent_ids = {
        part_id
        for part_id, part in key.parts.items()
        if not set(part.target_definitions) <= set(submission.implemented)
    }
    lacks_module = _has_unresolved_import(submission, key)

    def select_verdict(part_id: str) -> Verdict:
        verdict, carried_verdict = verdicts.get(part_id), carried.get_verdict(part_id)
        if not verdict:
            return carried_verdict
        lacks_file = not absent_ids.isdisjoint([part_id, *verdict.blocked_by]) or (
            lacks_module and verdict.status == "error"
        )
        return (
            carried_verdict if verdict.failed and lacks_file and carried_verdict.credit else verdict
        )

    return {part_id: select_verdict(part_id) for part_id in key.parts}


def _has_unresolved_import(submission: Submission, key: AnswerKey) -> bool:
    """Return whether `submission` imports a module that is not stored, provided or installed."""
    code = submission.code
    paths = [*code.modules, *code.scripts, *key.stubs, *key.provided]
    known_names = {*code.package_names, "assignment", ""}
    known_names.update(*(get_module_name(path).split(".") for path in paths))
    sources = [*code.modules.values(), *[*cells for cells in code.scripts.values()]]
    names = {
        item.module.lstrip(".").partition(".")[0]
        for source in sources
        for item in find_imports(source)
    }
    return any(name == "__main__" or not find_spec(name) for name in names - known_names)
