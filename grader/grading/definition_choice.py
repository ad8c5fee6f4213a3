"""Choosing one file for a definition that several files implement.

The choice holds for all parts, and sees only public cases, so more files earn no more guesses.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from grader.analysis.dependencies import find_reachable
from grader.model.answer_key import AnswerKey
from grader.model.request import SubmissionCode
from grader.submissions.discovery import Submission


def find_related_parts(answer_key: AnswerKey, part_ids: Iterable[str]) -> set[str]:
    """Return `part_ids`, with each part that they depend on or share a definition with."""
    parts = answer_key.parts

    def list_neighbors(part_id: str) -> list[str]:
        targets = set(parts[part_id].target_definitions)
        siblings = [id for id, part in parts.items() if targets & {*part.target_definitions}]
        return parts[part_id].dependencies + siblings

    return find_reachable(part_ids, list_neighbors)


def choose_definitions(
    submission: Submission,
    answer_key: AnswerKey,
    part_ids: Iterable[str],
    passes_public_cases: Callable[[str, SubmissionCode], bool],
) -> tuple[SubmissionCode, list[str]]:
    """Return the code with one file for each definition that `part_ids` need, and notes on that.

    The file that passes the public cases of the most parts counts, or on a tie the earliest in
    `submission.alternatives`. `passes_public_cases` takes a part id.
    """
    code, related_ids = submission.code, find_related_parts(answer_key, part_ids)
    parts_by_definition: dict[str, list[str]] = defaultdict(list)  # dependencies first
    for part_id, part in answer_key.parts.items():
        for id in part.target_definitions:
            parts_by_definition[id].append(part_id)
    names_by_origin: dict[str, list[str]] = defaultdict(list)
    for id in dict.fromkeys([*parts_by_definition, *submission.alternatives]):
        candidates, own_part_ids = submission.alternatives.get(id), parts_by_definition[id]
        if not (candidates and related_ids.issuperset(own_part_ids)):
            continue
        versions = [code] + [
            replace(
                code,
                scripts=code.scripts | {candidate.path: candidate.cells},
                definition_paths=code.definition_paths | {id: candidate.path},
            )
            for candidate in candidates[1:]
        ]
        pass_counts = []
        for version in versions:
            pass_counts.append(sum(passes_public_cases(part, version) for part in own_part_ids))
            if pass_counts[-1] == len(own_part_ids):
                break
        index = pass_counts.index(max(pass_counts))
        code, paths = versions[index], [candidate.submitted_path for candidate in candidates]
        origin = f"{paths.pop(index)}, not from {', '.join(paths)}"
        reason = ": it passes more of the public cases" if index else ""
        names_by_origin[origin + reason].append(answer_key.definitions[id].name)
    return code, [f"Graded {', '.join(names)} from {o}." for o, names in names_by_origin.items()]
