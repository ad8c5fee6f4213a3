"""Converting Otter's test cells, and resolving their points."""

import ast
import re
from dataclasses import dataclass

from grader.analysis.notebook import Cell, join_source_lines
from grader.authoring.importers.otter.markers import (
    parse_statements,
    remove_ignored_lines,
    remove_marker_comments,
)
from grader.authoring.importers.otter.master import Master, MasterCell
from grader.authoring.importers.otter.settings import (
    PointsForEach,
    QuestionSettings,
    TestSettings,
    convert_settings,
    parse_yaml,
)
from grader.util.errors import InputError

_SETTINGS = re.compile(
    r'(?:.\s*=\s*)?"{1,3}[ \t]*# *begin *test *config.*\n'
    r'((?:.*\n)*?)"{1,3};?[ \t]*# *end *test *config.*\n?',
    re.IGNORECASE,
)


@dataclass
class OtterTest:
    code: str  # with its expected output, in our format
    is_hidden: bool
    points: float | None
    message: str

    def render(self, points: float | None) -> str:
        """Return the source of the test's cell, which states its `points` unless they are None."""
        lines = [] if points is None else [f"# points: {points:.10f}".rstrip("0").rstrip(".")]
        lines += [f"# message: {self.message}"] if self.message else []
        return "\n".join([*lines, self.code])


class TestReader:
    """Reads the tests of `master`, and adds to its omissions what they lose."""

    def __init__(self, master: Master, is_ok_format: bool) -> None:
        self._master, self._is_ok_format = master, is_ok_format
        self._function_names: set[str] = set()
        self._ids_by_omission: dict[str, list[str]] = {}

    def read_tests(self) -> dict[str, list[OtterTest]]:
        """Return the tests of each question that has any."""
        tests: dict[str, dict[str | int, OtterTest]] = {}
        for index, item in enumerate(self._master.cells):
            if item.role == "test":
                test, function_name = self._read_test(item)
                question_tests = tests.setdefault(item.question_id, {})
                if function_name in question_tests:
                    self._record(
                        item, "Only the last test function of each name counts, as in Otter"
                    )
                question_tests[function_name or index] = test
        for omission, ids in self._ids_by_omission.items():
            self._master.omissions.append(f"{omission}: {', '.join(dict.fromkeys(ids))}.")
        return {id: list(question_tests.values()) for id, question_tests in tests.items()}

    def _read_test(self, item: MasterCell) -> tuple[OtterTest, str]:
        """Return the test in `item`, and the original name of its function if it is one."""
        is_old_format, code, settings = self._master.is_old_format, item.cell.text, TestSettings()
        header, _, body = code.partition("\n")
        hidden_pattern = r"\s*#.*hidden" if is_old_format else r"\s*#.*\bhidden\b"
        is_hidden = bool(re.match(hidden_pattern, header, re.IGNORECASE))
        if match := _SETTINGS.match(code):
            document, code = parse_yaml(item.label, match[1]), code[match.end() :]
            settings, ignored_names = convert_settings(item.label, document, TestSettings)
            for name in ignored_names:
                self._record(item, f"A test's {name} has no equivalent, and was left out")
        elif is_hidden or is_old_format:
            code = body
        if is_old_format:
            code = remove_ignored_lines(item.label, code)
        function_name = ""
        if not self._is_ok_format:
            code, function_name = self._extract_function(item.label, code)
        if re.search(r"# (END )?IGNORE *$", code, re.MULTILINE):
            self._record(item, "Test lines marked IGNORE were kept, as in Otter 6 and later")
        code = remove_marker_comments(code).strip("\n")
        if self._is_ok_format:
            code = self._append_expected_output(item, code)
        is_hidden = is_hidden if settings.hidden is None else settings.hidden
        message = " ".join(str(settings.failure_message).split())
        return OtterTest(code, is_hidden, settings.points, message), function_name

    def _append_expected_output(self, item: MasterCell, code: str) -> str:
        output, statements = _get_saved_output(item.cell).rstrip("\n"), parse_statements(code)
        nodes = [*ast.walk(statement) for statement in statements]
        if not (output or any(isinstance(node, ast.Expr) for node in nodes)):
            return code  # it has no value to display, and a student's print() costs nothing
        match statements:
            case [*_, ast.Expr(ast.Compare() | ast.BoolOp() | ast.Name())] if not output:
                self._record(
                    item,
                    "A test has no saved output, so it expects none. Write the value after its "
                    "'# Output:' line, or run the master and import it again",
                )
        lines = [f"# {line}" if line else "#" for line in output.split("\n")] if output else []
        return "\n".join([code, "# Output:", *lines])

    def _extract_function(self, label: str, code: str) -> tuple[str, str]:
        """Return `code` without its call, and with a unique test name; and the original name."""
        match parse_statements(code):
            case [ast.FunctionDef() as function] | [ast.FunctionDef() as function, _]:
                stem = (
                    function.name if function.name.startswith("test") else f"test_{function.name}"
                )
            case _:
                raise InputError(f"{label}: expected one test function, and at most a call to it")
        name = stem if stem not in self._function_names else f"{stem}_{len(self._function_names)}"
        self._function_names.add(name)
        definition = "\n".join(code.split("\n")[: function.end_lineno])
        pattern = rf"^def\s+{function.name}\b"
        return re.sub(
            pattern, f"def {name}", definition, count=1, flags=re.MULTILINE
        ), function.name

    def _record(self, item: MasterCell, omission: str) -> None:
        self._ids_by_omission.setdefault(omission, []).append(item.question_id)


def resolve_points(question: QuestionSettings, test_points: list[float | None]) -> list[float]:
    """Return what each test of `question` is worth. `test_points` are those in its settings."""
    total = question.points
    if isinstance(total, list):
        if len(total) != len(test_points):
            raise InputError(
                f"Question {question.name} lists {len(total)} points for {len(test_points)} tests."
            )
        test_points, total = total, None
    elif isinstance(total, PointsForEach):
        total = total.each * len(test_points)
    assigned = sum(points or 0 for points in test_points)
    if total is None:
        total = assigned or 1
    if assigned > total + 1e-9:
        raise InputError(
            f"The tests of question {question.name} have {assigned:g} points, but it has only "
            f"{total:g}."
        )
    share = max(total - assigned, 0) / max(test_points.count(None), 1)
    return [share if points is None else points for points in test_points]


def _get_saved_output(cell: Cell) -> str:
    """Return the saved text of `cell`, without warnings and figures, which no answer can match."""
    return "".join(
        join_source_lines(output.text) + join_source_lines(output.data.get("text/plain", ""))
        for output in cell.outputs
        if output.name != "stderr" and not any(kind.startswith("image/") for kind in output.data)
    )
