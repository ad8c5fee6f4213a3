import shlex
from argparse import Namespace
from pathlib import Path

from grader.authoring.importers.registry import IMPORTERS, detect_format
from grader.authoring.importers.report import check_workspace
from grader.authoring.importers.source import open_source
from grader.authoring.importers.writer import require_new_directory, write_workspace
from grader.model.workspace import IMPORT_REPORT_FILE, Workspace
from grader.util.errors import InputError
from grader.util.files import write_atomically


def main(options: Namespace) -> int:
    directory: Path = options.out
    require_new_directory(directory, [path for path in (options.source, options.solution) if path])
    with open_source(options.source, options.solution) as source:
        format_name = detect_format(source)
        try:
            assignment = IMPORTERS[format_name].read_assignment(source)
        except ValueError as error:  # from the validation of Config
            raise InputError(f"{options.source} cannot be imported: {error}.") from None
    requirements = write_workspace(assignment, directory)
    omissions = [*assignment.omissions, *source.omissions, *requirements.list_omissions()]
    report_path = directory / IMPORT_REPORT_FILE  # sets `is_imported`, so it precedes any run
    write_atomically(report_path, b"# Import report\n\nThe import did not finish.\n")
    workspace = Workspace.load(directory.resolve())
    report = check_workspace(workspace, format_name, omissions, requirements.missing_modules)
    text = report.render()
    write_atomically(report_path, f"# Import report\n\n{text}".encode(errors="replace"))
    print(f"{text}\nThis report is also in {report_path}.")
    if not report.can_grade:
        return 1
    print(
        "Follow-through is off, to keep the scores. To turn it on, set follow_through: true in "
        f"config.yaml.\nTo grade a class:\n  cd {shlex.quote(str(directory))}\n"
        "  python -m grader batch SUBMISSIONS --out results"
    )
    return 0
