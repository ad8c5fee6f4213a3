from argparse import Namespace
from contextlib import closing

from grader.authoring.key_cache import load_current_key
from grader.grading.grader import Grader
from grader.grading.scoring import build_report
from grader.model.workspace import Workspace
from grader.reports.gradescope import render_gradescope, render_unreadable_submission
from grader.sandbox.plan import build_execution_plan
from grader.sandbox.pool import SandboxPool, SandboxSession
from grader.sandbox.protection import require_protection, require_unreadable
from grader.submissions.archives import UnreadableSubmissionError, open_path
from grader.submissions.discovery import discover_submission
from grader.submissions.files import read_submission_files
from grader.util.files import write_atomically


def main(options: Namespace) -> int:
    """Grade one submission. On failure, the fallback results of run_autograder remain."""
    workspace = Workspace.find_nearest()
    config, key = workspace.config, load_current_key(workspace, hidden=True)
    try:
        files = read_submission_files([("", open_path(options.submission))], config.submitted_files)
        submission = discover_submission(files, key, config.submitted_files)
    except UnreadableSubmissionError as error:
        write_atomically(options.results, render_unreadable_submission(str(error)))
        return 0
    require_unreadable([workspace.root, options.results])
    plan = build_execution_plan(key, config, workspace.read_data_files())
    with (
        closing(SandboxPool(plan, require_protection(), should_warm_up=False)) as pool,
        closing(SandboxSession(pool)) as session,
    ):
        result = Grader(key, config, workspace.assignment_directory).grade_submission(
            submission, session.run
        )
    report = build_report(config, result.verdicts, submission.notes + result.notes)
    write_atomically(
        options.results, render_gradescope(report, config.gradescope_visibility, result.isolation)
    )
    return 0
