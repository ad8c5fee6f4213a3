"""`grader run`: run a provided script with a submission's definitions."""

from argparse import Namespace
from pathlib import Path

from grader.authoring.key_cache import load_current_key
from grader.model.workspace import Workspace
from grader.runtime.protocol import AssignmentSpec, SubmissionSetup
from grader.sandbox.attached import AttachedRun, run_attached
from grader.student.self_check import read_submission
from grader.util.files import decode_source


def main(options: Namespace) -> int:
    path, script_arguments = _extract_path(options.arguments)
    workspace = Workspace.find_nearest(*filter(None, [path]))
    path = path or workspace.assignment_directory
    answer_key = load_current_key(workspace)
    # Use the files on disk, not the key's copies: students may edit a walkthrough.
    provided = {
        name: decode_source(content)
        for name, content in workspace.read_provided_files().items()
        if name.endswith(".py")
    }
    scripts = [name.removesuffix(".py") for name, text in provided.items() if "__main__" in text]
    script = options.name.removesuffix(".py")
    workspace.require_known_ids("run", [script], scripts)

    submission = read_submission(path, answer_key, workspace.config.submitted_files)
    attached_run = AttachedRun(
        AssignmentSpec(provided, answer_key.definitions, answer_key.functions),
        SubmissionSetup(submission.code),
        str(submission.resolve_directory(path)),
        str(workspace.assignment_directory),
        script=[script, *script_arguments],
    )
    return run_attached(attached_run, {})


def _extract_path(arguments: list[str]) -> tuple[Path | None, list[str]]:
    """Split PATH from the script's `arguments`.

    PATH is the first argument, or else an existing path that is not the value of --save-plots.
    """
    for index, argument in enumerate(arguments):
        is_plot_directory = index > 0 and arguments[index - 1].startswith("--s")  # if abbreviated
        if argument.startswith("-") or is_plot_directory:
            continue
        if index == 0 or Path(argument).exists():
            return Path(argument) if argument else None, arguments[:index] + arguments[index + 1 :]
    return None, arguments
