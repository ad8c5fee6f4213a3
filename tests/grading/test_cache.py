"""Every request runs at most once, and a statement that hangs or crashes is skipped afterwards."""

import pytest
from msgspec.structs import replace

import answers
from answers import TEXTBOOK
from grader.grading.cache import ResultCache
from grader.grading.grader import Grader
from grader.model.request import ExecutionRequest, SubmissionCode, Task
from grader.model.results import ExecutionResult
from grader.model.workspace import Workspace
from grader.sandbox.pool import SandboxSession
from grader.student.self_check import SelfCheck
from grader.util.errors import InternalError
from support import WORKSPACE_TEMPLATE, build_notebook, write_files

REQUEST = ExecutionRequest(SubmissionCode({"m.py": ""}, {}, {}), [Task("task", "m.f", 1)])
# The sigmoid is wrong, so the notebook gets a full run, in which cell 2 crashes the child.
CRASHING_CELLS = ["import os", "os._exit(1)", "def sigmoid(z):\n    return z"]


@pytest.fixture(scope="module")
def checker():
    with SelfCheck(Workspace.load(WORKSPACE_TEMPLATE)) as checker:
        yield checker


@pytest.fixture
def runs(monkeypatch):
    """The (request, result) of each run that reaches the sandbox."""
    runs, run = [], SandboxSession.run

    def record_run(session, request, *arguments):
        result = run(session, request, *arguments)
        runs.append((request, result))
        return result

    monkeypatch.setattr(SandboxSession, "run", record_run)
    return runs


def has_duplicate_requests(runs):
    requests = [request for request, _ in runs]
    return any(requests.count(request) > 1 for request in requests)


def count_crashes(runs):
    return sum(event.is_fatal for _, result in runs for event in result.skipped_statements)


@pytest.mark.quick
def test_cache_runs_each_distinct_request_once_per_storage():
    requests, storage = [], {}

    def run_request(request):
        requests.append(request)
        return ExecutionResult({}, str(len(requests)))

    other = replace(REQUEST, allows_shortcuts=True)
    for cache in (ResultCache(run_request, storage), ResultCache(run_request, storage)):
        results = map(cache.run_request, [REQUEST, other, replace(REQUEST)])
        assert [result.isolation for result in results] == ["1", "2", "1"]
    assert requests == [REQUEST, other]


@pytest.mark.quick
def test_cache_stores_nothing_after_exception():
    def raise_error(request):
        raise InternalError("the worker exited")

    storage = {}
    with pytest.raises(InternalError):
        ResultCache(raise_error, storage).run_request(REQUEST)
    assert storage == {}


def test_preview_shares_runs_with_final_result(checker, runs, tmp_path):
    files = TEXTBOOK | answers.define_predict("sigmoid(X @ theta) >= 0.501")
    submission, previews = checker.read_submission(write_files(tmp_path, files)), []
    result = checker.grade_submission(submission, ["predict"], on_preview=previews.append)
    (preview,) = previews
    assert preview.parts[0].verdict.location is None
    assert result.verdicts["predict"].location.line == 6
    assert not has_duplicate_requests(runs)


def test_parts_share_full_run_and_regrade_from_storage(checker, runs, tmp_path):
    cells = [*CRASHING_CELLS, "def predict(theta, X):\n    return X"]
    submission = checker.read_submission(
        write_files(tmp_path, {"hw.ipynb": build_notebook(*cells)})
    )
    checker.grade_submission(submission, ["sigmoid", "predict"])
    assert count_crashes([run for run in runs if not run[0].substitutes]) == 1
    assert not has_duplicate_requests(runs)

    def replay_run(request):
        return next(result for recorded, result in runs if recorded == request)

    def reject_run(request):
        pytest.fail("a stored request ran again")

    workspace, storage = checker.workspace, {}
    grader = Grader(
        checker.answer_key, workspace.config, workspace.assignment_directory, ["sigmoid", "predict"]
    )
    result = grader.grade_submission(submission, replay_run, storage)
    assert "cell 2 (Python" in result.notes[0]
    assert grader.grade_submission(submission, reject_run, storage) == result


@pytest.mark.parametrize(("is_history", "crash_count"), [(True, 1), (False, 2)])
def test_only_kernel_history_skips_fatal_statement_in_later_checks(
    checker, runs, tmp_path, is_history, crash_count
):
    for cells in (CRASHING_CELLS, [*CRASHING_CELLS, "1 / 0"]):
        path = write_files(tmp_path, {"hw.ipynb": build_notebook(*cells)})
        submission = checker.read_submission(path)
        submission = replace(submission, code=replace(submission.code, is_history=is_history))
        (note,) = checker.grade_submission(submission, ["sigmoid"]).notes
        assert "cell 2 (Python" in note
    assert ("ZeroDivisionError" in note) != is_history
    assert count_crashes(runs) == crash_count
