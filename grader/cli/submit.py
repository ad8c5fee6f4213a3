"""`grader submit`: check a submission on the public cases."""

import fnmatch
import sys
import tempfile
from argparse import Namespace
from functools import lru_cache, partial
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

from grader.model.answer_key import get_batch_name
from grader.model.report import Report, SubmissionResult
from grader.model.request import SubmissionCode
from grader.model.workspace import Workspace
from grader.reports.json import render_json
from grader.reports.text import render_text, supports_color
from grader.runtime.protocol import SCRATCH_DIRECTORY, SubmissionSetup
from grader.sandbox.plan import build_assignment_spec
from grader.student.self_check import SelfCheck, print_progress
from grader.submissions.discovery import Submission
from grader.util.errors import InputError
from grader.util.files import create_zip, write_atomically
from grader.util.output_manifest import OutputManifest
lazy from grader.grading.suite_scheduler import attach_suite
lazy from grader.reports.html import render_student_page
lazy from grader.reports.images import ImageRenderer
lazy from grader.sandbox.attached import AttachedRun, run_attached
lazy from grader.student.pack import require_current_work
lazy from grader.student.watch import watch_submission

_UNCHECKED_STATUS = 4  # no part failed, but one has only hidden cases

_DATA_PREFIXES = "../data/", "data/", ""


def main(options: Namespace) -> int:
    workspace = Workspace.find_nearest(*filter(None, [options.path]))
    path = options.path or workspace.assignment_directory
    for output, suffixes in ((options.html, (".html", ".htm")), (options.pack, (".zip",))):
        if not output:
            continue
        # `submit --html my_file.py` would otherwise overwrite the student's code.
        if output.suffix.lower() not in suffixes or output.resolve() == path.resolve():
            raise InputError(f"{output} would be overwritten. Name a new {suffixes[0]} file.")
        OutputManifest.load_user_manifest(options.force).require_replaceable(output)
    if options.watch:
        if options.debug or options.pack:
            raise InputError("--watch cannot be combined with --debug or --pack.")
        show_preview = sys.stdout.isatty() and not options.json
        on_result = partial(_output_report, options)
        watch_submission(workspace, path, options.part, on_result, show_preview)
        return 0

    with SelfCheck(workspace, options.part) as checker:
        submission = checker.read_submission(path)
        if options.pack:
            require_current_work(workspace.root, submission.files)
        if options.html:
            checker.enter_context(ThreadPoolExecutor(1)).submit(_prerender_images, checker)
        if options.debug:
            _debug_submission(checker, submission, path, to_stderr=options.json)
        result = checker.grade_submission(submission, on_progress=print_progress)
    report = checker.build_report(submission, result)
    _output_report(options, checker, report, result)
    if options.pack:
        manifest = OutputManifest.load_user_manifest(options.force)
        manifest.write_file(options.pack, create_zip(submission.files))
        for pattern in workspace.config.submitted_files:
            if not fnmatch.filter(submission.files, pattern):
                print(f"{pattern} is to be handed in too, but was not found.", file=sys.stderr)
        print(f"Wrote {options.pack}: this is the file to upload.", file=sys.stderr)
    if any(part.failed for part in report.required_parts):
        return 1
    return 0 if report.full_marks else _UNCHECKED_STATUS


def _output_report(
    options: Namespace, checker: SelfCheck, report: Report, result: SubmissionResult
) -> None:
    if options.json:
        print(render_json(report, indent=None if options.watch else 2), flush=True)
    else:
        print(render_text(report, use_color=supports_color(), brief=options.watch), flush=True)
    if options.html:
        images = _get_image_renderer(checker).render_images(result.picture_values)
        page = render_student_page(report, images=images)
        OutputManifest.load_user_manifest(options.force).write_file(options.html, page.encode())
        print(f"Wrote {options.html}", file=sys.stderr)


def _prerender_images(checker: SelfCheck) -> None:
    """Render the expected plots ahead of time. An error here recurs in `_output_report`."""
    _get_image_renderer(checker).prerender_expected(checker.part_ids)


@lru_cache(1)
def _get_image_renderer(checker: SelfCheck) -> ImageRenderer:
    """Reuse one renderer across saves, so that only changed images are rendered again."""
    return ImageRenderer(checker.answer_key)


def _debug_submission(
    checker: SelfCheck, submission: Submission, path: Path, to_stderr: bool
) -> None:
    """Run the public calls attached to the terminal, without limits."""
    answer_key = checker.answer_key
    function_ids = dict.fromkeys(answer_key.parts[id].function for id in checker.part_ids)

    def run_batches(code: SubmissionCode, directory: Path, runs_tests: bool) -> None:
        ids = [id for id in function_ids if answer_key.functions[id].runs_tests == runs_tests]
        attached_run = AttachedRun(
            build_assignment_spec(answer_key),
            SubmissionSetup(code),
            str(directory),
            str(checker.workspace.assignment_directory),
            [answer_key.call_batches[get_batch_name(id, "public")] for id in ids],
        )
        if ids:
            stdout = sys.stderr.fileno() if to_stderr else None
            run_attached(attached_run, {"MPLBACKEND": "agg"}, stdout)

    run_batches(submission.code, submission.resolve_directory(path), runs_tests=False)
    if suite_key := answer_key.test_suites.get("public"):
        tests = (*answer_key.parts[id].tests.get("public", ()) for id in checker.part_ids)
        code = attach_suite(submission.code, suite_key, {test.id for test in tests})
        data_files = checker.workspace.read_data_files()
        files = code.data_files | {name: text.encode() for name, text in code.modules.items()}
        files |= {prefix + n: data for n, data in data_files.items() for prefix in _DATA_PREFIXES}
        # Tests need their files beside the student's, and so run on a copy.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as parent:
            directory = Path(parent, SCRATCH_DIRECTORY).resolve()
            for name, content in files.items():
                write_atomically(directory / name, content)
            run_batches(code, directory, runs_tests=True)
