"""A batch up to its stored results: check the assignment, import the downloads, and grade.

The database changes in two transactions, so a kill leaves it before or after either.
"""

import dataclasses
import gc
import threading
import uuid
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from tqdm import tqdm
lazy import loky

from grader.authoring.forbidden_names import validate_forbidden_names
from grader.authoring.key_cache import load_current_key
from grader.batch.cache import ExecutionCache
from grader.batch.executors import ExecutorConfig, RequestExecutor
from grader.batch.hashes import InputHashes
from grader.batch.scheduler import grade_students
from grader.batch.student_grader import StudentGrader
from grader.course.database.assignment import AssignmentRecord, load_assignment, save_assignment
from grader.course.database.connection import ClassDatabase
from grader.course.database.files import delete_unreferenced_files
from grader.course.database.results import load_results, save_results
from grader.course.identity import compute_identity, require_same_assignment, use_class_seed
from grader.course.overrides import OverrideTable, create_overrides_template
from grader.course.records import StudentResult
from grader.course.result_inputs import counts_best_attempt
from grader.course.roster import Downloads, ImportOptions, ImportSummary, Roster
from grader.course.students import Student
from grader.evaluation.metrics import validate_metrics
from grader.lms.download import read_download
from grader.lms.layout import parse_layouts
from grader.model.answer_key import AnswerKey
from grader.model.workspace import Workspace
from grader.sandbox.plan import build_execution_plan
from grader.util.errors import InputError

type ExecutorFactory = Callable[[Namespace, ExecutorConfig], RequestExecutor]


@dataclasses.dataclass(frozen=True)
class BatchInputs:
    options: Namespace
    assignment: AssignmentRecord  # as it was when these were read
    workspace: Workspace
    key: AnswerKey
    downloads: Downloads


class BatchOutcome(Struct, frozen=True):
    imported: ImportSummary
    executed_count: int  # of the students whose code was run
    job_count: int


def read_inputs(
    options: Namespace, workspace: Workspace, assignment: AssignmentRecord, source_paths: list[str]
) -> BatchInputs:
    """Read and check all that a batch needs, without touching DIR.

    `source_paths` are those of `options.sources`, relative to DIR.
    """
    if not options.new_seed:
        workspace = use_class_seed(assignment, workspace)
    key = load_current_key(workspace, hidden=True)
    if not options.same_assignment:
        require_same_assignment(assignment, options.out, workspace, key)
    validate_forbidden_names(workspace.config)
    validate_metrics(key, workspace.config)
    downloads = [
        (path, read_download(source, key, layout, workspace.config.title))
        for path, source, layout in zip(
            source_paths, options.sources, parse_layouts(options), strict=True
        )
    ]
    return BatchInputs(options, assignment, workspace, key, downloads)


def update_class(
    database: ClassDatabase,
    cache: ExecutionCache,
    inputs: BatchInputs,
    create_executor: ExecutorFactory,
) -> BatchOutcome:
    """Import `inputs.downloads`, and grade each student whose stored result is outdated."""
    options, workspace, key = inputs.options, inputs.workspace, inputs.key
    config, assignment = workspace.config, load_assignment(database)
    if assignment.revision != inputs.assignment.revision:
        raise InputError(f"Another run is using {options.out}. Try again when it has ended.")
    roster = Roster(database)
    imported = roster.import_downloads(
        inputs.downloads,
        config.submitted_files,
        ImportOptions(
            options.only_these, options.replace, options.same_students, count_jobs(options)
        ),
    )
    students = [student for student in roster.students if student.attempts]
    create_overrides_template(options.out, config)
    # A bad row stops the batch now, and not after it has graded everyone.
    OverrideTable(options.out, config, roster.students + roster.unmatched_files, options.encoding)
    picture_labels = _select_picture_labels(options.pictures, students)

    plan = build_execution_plan(key, config, workspace.read_data_files())
    executor_config = ExecutorConfig(msgspec.msgpack.encode(plan), not options.no_sandbox)
    hashes = InputHashes(key, config, executor_config)
    results = {} if options.rerun else load_results(database)
    outdated = [
        student
        for student in students
        if student.label in picture_labels
        or not _is_current(results.get(student.student_id), student, hashes, workspace)
    ]
    executor = create_executor(options, executor_config)
    assignment = replace(
        assignment,
        class_id=assignment.class_id or uuid.uuid4().hex,
        identity=compute_identity(config, key),
        hidden_seed=workspace.get_hidden_seed() if workspace.has_solutions else "",
        is_grading=bool(outdated),
    )
    with database.write():
        _save_assignment(database, assignment, has_new_data=roster.save_students())

    if options.rerun:
        cache.clear_results()
    grader = StudentGrader(database, cache, key, workspace, hashes, executor, picture_labels)
    new_results, executed_count = _grade_with_progress_bar(grader, outdated)
    assignment = replace(
        assignment,
        is_grading=False,
        config=config,
        fingerprint=key.fingerprint,
        evaluation_hash=hashes.evaluation_hash,
        expected_files=[*key.stubs, *config.submitted_files],
        encoding=options.encoding,
        unmatched_files=roster.unmatched_files,
    )
    with database.write():
        save_results(database, new_results)
        _save_assignment(database, assignment, has_new_data=bool(new_results))
        if options.only_these:
            delete_unreferenced_files(database)
    return BatchOutcome(imported, executed_count, executor.job_count)


def count_jobs(options: Namespace) -> int:
    """Return how many processes this machine runs at once."""
    # Unlike os.process_cpu_count, loky also respects a container's CPU quota.
    job_count: int = options.jobs or loky.cpu_count()
    return job_count


def _is_current(
    result: StudentResult | None, student: Student, hashes: InputHashes, workspace: Workspace
) -> bool:
    return bool(
        result
        and result.inputs_digest == hashes.inputs_digest
        and result.attempts_digest == student.attempts_digest
        and not (result.lacks_earlier_versions and counts_best_attempt(workspace.config))
        and not any(v.status == "grader_fault" or v.pictures_digest for v in result.versions)
    )


def _save_assignment(
    database: ClassDatabase, assignment: AssignmentRecord, has_new_data: bool
) -> None:
    if has_new_data or assignment != load_assignment(database):
        assignment.revision += 1
        save_assignment(database, assignment)


def _grade_with_progress_bar(
    grader: StudentGrader, students: list[Student]
) -> tuple[dict[int, StudentResult], int]:
    """Return the results by student_id, and how many students' code was run."""
    results, executed_count = {}, 0
    tqdm.monitor_interval = 0  # no thread may be running when the process pool forks
    tqdm.set_lock(threading.RLock())  # the default lock starts a resource tracker process
    gc.freeze()
    gc.enable()  # for the garbage that grading creates
    with closing(grade_students(grader, students)) as outputs:
        for output in tqdm(outputs, total=len(students), unit=" submissions", miniters=1):
            results[output.student_id] = output.result
            executed_count += output.was_executed
    gc.disable()
    return results, executed_count


def _select_picture_labels(names: list[str] | None, students: list[Student]) -> set[str]:
    """Return the labels of the students that --pictures `names`; an empty list names everyone."""
    if names is None:
        return set()
    known_names = {*(student.label, student.id) for student in students}
    if unknown := [name for name in names if name not in known_names]:
        raise InputError(f"--pictures: {unknown[0]} is neither a student nor an id in grades.csv.")
    return {
        student.label
        for student in students
        if not names or student.label in names or student.id in names
    }
