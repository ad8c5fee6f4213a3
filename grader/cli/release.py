from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from grader.authoring.generated_files import describe_starter_code
from grader.authoring.release import build_autograder, build_handout
from grader.authoring.verify import build_and_verify_key
from grader.model.workspace import Workspace
from grader.util.errors import InputError
from grader.util.files import create_zip
from grader.util.output_manifest import OutputManifest
lazy from grader.authoring.testing.verify import inspect_tests


def main(options: Namespace) -> int:
    path = options.out or Path("autograder.zip" if options.gradescope else "handout.zip")
    if path.suffix.lower() != ".zip":
        raise InputError(f"--out must name a .zip file, not {path}.")
    if options.gradescope and options.notebook:
        raise InputError(
            "--notebook applies only to the handout. Every autograder accepts notebooks."
        )
    workspace = replace(Workspace.find_nearest(), allows_unconfined=options.no_sandbox)
    outputs = OutputManifest.load_user_manifest(options.force)
    outputs.require_replaceable(path)
    hidden_seed = workspace.get_hidden_seed()
    key, problems = build_and_verify_key(workspace, workspace.read_solution_files(), hidden_seed)
    if key.test_suites:
        findings = inspect_tests(workspace, key)
        print(*findings.format_paragraphs(), sep="\n")
        if findings.is_stub_solved and not options.gradescope:
            problems.append("The handout passes every test, so it may hold a solution.")
        if findings.exposing_statements and not options.gradescope:
            problems.append("The handout would hold data of hidden tests.")
    if problems:
        print(*problems, "Nothing was released.", sep="\n")
        return 1
    for message in describe_starter_code(workspace, key):
        print(message)
    if options.gradescope:
        outputs.write_file(path, create_zip(build_autograder(workspace, key)), private=True)
        print(f"Wrote {path} for Gradescope. Keep it from students: it holds cases and solutions.")
    else:
        outputs.write_file(path, create_zip(build_handout(workspace, key, options.notebook)))
        print(f"Wrote {path} for students.")
    return 0
