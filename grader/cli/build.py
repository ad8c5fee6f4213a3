from argparse import Namespace
from dataclasses import replace

from grader.authoring.generated_files import describe_starter_code, update_generated_files
from grader.authoring.verify import build_and_verify_key
from grader.model.workspace import Workspace
lazy from grader.authoring.audit import audit_cases
lazy from grader.authoring.testing.verify import inspect_tests


def main(options: Namespace) -> int:
    workspace = replace(Workspace.find_nearest(), allows_unconfined=options.no_sandbox)
    hidden_seed = workspace.get_hidden_seed(create=not options.check)
    solution_files = workspace.read_solution_files()
    key, problems = build_and_verify_key(workspace, solution_files, hidden_seed)
    findings = inspect_tests(workspace, key) if key.test_suites else None
    if findings:
        print(*findings.format_paragraphs(), sep="\n")
        if options.check and findings.reference_failures:
            problems.append("The reference fails a test.")
        if findings.exposing_statements:
            problems.append("The public key would hold data of hidden tests.")
    if options.check and not problems:
        problems = update_generated_files(workspace, key, write=False)
    if problems:
        print(*problems, sep="\n")
        return 1
    if not options.check:
        changes = update_generated_files(workspace, key, write=True)
        for message in (*changes, *describe_starter_code(workspace, key)):
            print(message)
    if not all(part.tests for part in key.parts.values()):
        subject = "Verified, for the parts with cases" if findings else "Verified"
        print(
            f"{subject}: the reference earns full marks, stubs earn none, and mistakes are "
            "told apart."
        )
    if findings and findings.has_reference and not findings.reference_failures:
        print("Verified: the reference passes every test.")
    if options.audit:
        print(*audit_cases(workspace, key), sep="\n")
    return 0
