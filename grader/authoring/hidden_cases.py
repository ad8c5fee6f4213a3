"""Drawing a part's hidden cases, so that no seed makes a valid assignment fail verification."""

import sys
from contextlib import suppress

from msgspec.structs import replace

from grader.authoring.answers import AnswerBuilder
from grader.authoring.key_checks import find_ambiguous_mistakes, find_trivial_answer
from grader.authoring.parts import Case, Part
from grader.authoring.recorder import CallRecorder, encode_case, generate_cases
from grader.evaluation.evaluator import PartEvaluator
from grader.model.answer_key import AnswerKey, CaseGroup, PartKey
from grader.model.config import Config
from grader.values.codec import encode_result

MAX_DRAW_COUNT = 20


class HiddenCaseSampler:
    """Draws hidden cases from `seed`, and again from derived seeds while a draw is unusable.

    The result depends only on the seed and the assignment, so every command gets the same cases.
    `partial_key` is the key under construction, which has the definitions and functions.
    """

    def __init__(
        self, seed: str, partial_key: AnswerKey, config: Config, recorder: CallRecorder
    ) -> None:
        self._seed, self._partial_key = seed, partial_key
        self._config, self._recorder = config, recorder

    def draw_case_group(
        self, part: Part, part_key: PartKey, answers: AnswerBuilder, sample_cases: list[Case]
    ) -> CaseGroup:
        """Return the first usable draw. If none is, return the first, for verification to report.

        `sample_cases` are the part's cases at the public seed.
        """
        generators = [*part.generators, *part.hidden_generators]
        checkpoint = self._recorder.create_checkpoint()
        for draw in range(MAX_DRAW_COUNT):
            with suppress(Exception):  # the generator, the reference or a mistake fails on it
                cases = generate_cases(generators, f"{self._seed}/{draw}" if draw else self._seed)
                group = answers.build_case_group(cases, "hidden")
                if self._is_usable(part, part_key, answers, cases, group, sample_cases):
                    return group
            self._recorder.restore_checkpoint(checkpoint)
        return answers.build_case_group(generate_cases(generators, self._seed), "hidden")

    def _is_usable(
        self,
        part: Part,
        part_key: PartKey,
        answers: AnswerBuilder,
        cases: list[Case],
        group: CaseGroup,
        sample_cases: list[Case],
    ) -> bool:
        evaluator = self._create_evaluator(part.id, part_key, group)
        for case, expected in zip(cases, group.cases, strict=True):
            actual = answers.compute_reference_value(case)
            if evaluator.find_mismatch(actual, expected.value, encode_case(part, case)):
                return False
        if not part_key.only_hidden:  # its public cases reject trivial answers and name mistakes
            return True
        sample_values = {encode_result(answers.compute_reference_value(c)) for c in sample_cases}
        is_constant = len({case.value for case in group.cases}) == 1 < len(sample_values)
        return not (
            is_constant or find_trivial_answer(evaluator) or any(find_ambiguous_mistakes(evaluator))
        )

    def _create_evaluator(self, part_id: str, part_key: PartKey, group: CaseGroup) -> PartEvaluator:
        part_key = replace(part_key, case_groups=part_key.case_groups | {"hidden": group})
        key = replace(
            self._partial_key,
            parts=self._partial_key.parts | {part_id: part_key},
            call_batches=self._recorder.call_batches,
        )
        return PartEvaluator(
            part_id, key, self._config, lambda check: getattr(sys.modules[check.module], check.name)
        )
