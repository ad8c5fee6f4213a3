"""The digests under which a batch caches results."""

import os
from pathlib import Path

import grader
from grader.batch.executors import ExecutorConfig
from grader.course.result_inputs import get_result_settings
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.sandbox.protection import list_python_directories
from grader.submissions.discovery import Submission
from grader.util.hashing import compute_digest


class InputHashes:
    """Digests of everything that results depend on, except the submissions."""

    def __init__(self, key: AnswerKey, config: Config, executor_config: ExecutorConfig) -> None:
        # A newly installed package can turn an ImportError into full points.
        names = (*os.listdir(directory) for directory in list_python_directories())
        packages = sorted(name for name in names if name.endswith("-info"))
        # Every module is hashed, so that any upgrade of the grader invalidates the cache.
        sources = [path.read_bytes() for path in sorted(Path(grader.__file__).parent.rglob("*.py"))]
        self.execution_hash = compute_digest(
            executor_config.plan, executor_config.is_confined, packages, sources
        )
        # Points are excluded, since they change no verdict.
        part_settings = [
            (
                part.id,
                part.name,
                config.get_tolerance(part),
                part.forbid,
                part.scoring,
                sorted(part.partial_credit),
            )
            for part in config.automatic_parts
        ]
        metrics = [
            (name, metric.label, metric.expected_values, metric.tolerance)
            for name, metric in config.metrics.items()
        ]
        self.evaluation_hash = compute_digest(
            key,
            part_settings,
            metrics,
            config.follow_through,
            config.localize_faults,
            config.shared_state,
        )
        self.inputs_digest = compute_digest(
            self.execution_hash, self.evaluation_hash, get_result_settings(config)
        )

    def hash_submission(self, submission: Submission) -> str:
        return compute_digest(
            self.execution_hash,
            submission.code,
            submission.implemented,
            submission.alternatives,
            submission.similar_definitions,
        )
