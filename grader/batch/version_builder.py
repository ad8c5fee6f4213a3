"""Turning a version of a submission, once it is graded, into what the database stores."""

from msgspec.structs import replace

from grader.batch.pictures import save_pictures
from grader.course.carried_results import CARRIED_DIGEST, CarriedResult, merge_carried_verdicts
from grader.course.database.connection import ClassDatabase
from grader.course.database.files import compute_file_digest, load_manifest
from grader.course.manual_work import compute_part_digests
from grader.course.records import GradedVersion
from grader.course.token_hash import compute_token_hash
from grader.course.versions import SubmissionVersion
from grader.model.answer_key import AnswerKey
from grader.model.config import Config
from grader.reports.images import ImageRenderer


class VersionBuilder:
    """Not thread-safe, since Matplotlib is not."""

    def __init__(self, database: ClassDatabase, key: AnswerKey, config: Config) -> None:
        self._database, self._key, self._config = database, key, config
        self._image_renderer = ImageRenderer(key)
        self._token_hashes: dict[str, str] = {}  # by work digest

    def build_graded_version(
        self, version: SubmissionVersion, carried: CarriedResult | None, has_pictures: bool
    ) -> GradedVersion:
        submission, result, files = version.submission, version.result, version.files
        paths = submission.code.definition_paths if submission else {}
        if result:
            paths = paths | result.definition_paths
        graded = GradedVersion(
            status=version.status,
            cause=version.cause,
            attempt=version.attempt,
            attempt_name=version.attempt_name,
            notes=(submission.notes if submission else []) + (result.notes if result else []),
            has_skipped_files=bool(submission and submission.has_ignored_work),
            verdicts=result.verdicts if result else {},
            isolation=result.isolation if result else "",
            missing_packages=result.missing_packages if result else [],
            run_digest=version.submission_hash,
            files={path: compute_file_digest(content) for path, content in files.items()},
            definition_paths={
                part_id: paths[part.target_definitions[0]]
                for part_id, part in self._key.parts.items()
                if part.target_definitions and part.target_definitions[0] in paths
            },
            work_digest=version.work_digest,
            part_digests=compute_part_digests(submission, self._key) if submission else {},
            manual_answers=version.manual_answers,
        )
        if carried and carried.verdicts and submission and version.has_work:
            verdicts = merge_carried_verdicts(carried, graded.verdicts, submission, self._key)
            carried_ids = [id for id, verdict in verdicts.items() if verdict.credit is not None]
            graded.verdicts = verdicts
            graded.part_digests |= dict.fromkeys(carried_ids, CARRIED_DIGEST)
            if carried_ids:
                graded.notes.append(
                    f"Not regraded, for lack of earlier files: {', '.join(carried_ids)}."
                )
        if submission and submission.implemented:
            if graded.work_digest not in self._token_hashes:
                self._token_hashes[graded.work_digest] = compute_token_hash(files)
            graded.token_hash = self._token_hashes[graded.work_digest]
        if has_pictures and result and result.picture_values:
            images = self._image_renderer.render_images(result.picture_values)
            graded.pictures_digest = save_pictures(self._database.directory, images)
        if files and version.status == "no_code" and not self._config.automatic_parts:
            return replace(graded, status="graded", cause="")
        if version.status in ("no_code", "unreadable"):  # a person must look at what came in
            graded_digests = set(graded.files.values())
            for path, digest in load_manifest(self._database, version.attempt).digests.items():
                if digest and digest not in graded_digests:
                    graded.files.setdefault(path, digest)
        return graded
