import pytest

from grader.authoring.importers.model import ImportedAssignment
from grader.authoring.importers.requirements import resolve_requirements
from grader.model.config import Config, PartConfig


@pytest.mark.parametrize(
    ("script_path", "solution", "expected_modules"),
    [
        ("assignment/generate_rows.py", b"total = 1\n", []),
        ("assignment/generate_rows.py", b"import generate_rows\n", ["absent_package"]),
        ("assignment/rows/__init__.py", b"import rows\n", ["absent_package"]),
        ("solutions/test_rows.py", b"total = 1\n", ["absent_package"]),
    ],
)
def test_provided_script_needs_its_imports_only_if_other_code_names_it(
    script_path, solution, expected_modules
):
    config = Config(title="Rows", parts=[PartConfig(id="total", name="Total", points=1)])
    files = {script_path: b"import absent_package\n", "solutions/main.py": solution}

    resolved = resolve_requirements(ImportedAssignment(config, files))

    assert resolved.missing_modules == expected_modules
