"""Split the assertions of a module, a cell or a doctest at build time, without running any."""

import ast
from collections.abc import Collection
from typing import NamedTuple
lazy import doctest

from grader.assertions.rewriting import HOOK_MODULE, SourceRewriter, SplitSource
from grader.model.assertions import Assertion
from grader.util.text import truncate_text

__all__ = [
    "SplitSource",
    "get_doctest_source",
    "split_doctest",
    "split_output_cell",
    "split_source",
]
_BOOLEAN_OUTPUTS = ("True\n", "False\n", "np.True_\n", "np.False_\n")


class _Example(NamedTuple):
    statement_indices: range  # in the body of the module
    expected_output: str
    option_flags: int = 0
    expects_exception: bool = False


def split_source(
    source: str,
    label: str,
    whole_ids: Collection[str] = (),
    has_reference: bool = True,
    external_names: Collection[str] | None = None,
) -> SplitSource:
    """Split the assertions of a module or a cell. Raise SyntaxError if `source` is invalid.

    Args:
        label: Names `source` in the assertions' ids.
        whole_ids: The assertions to leave whole, from `find_opaque_ids`.
        has_reference: Whether a reference will show which operands are plain data. If not, only
            comparisons with literals are split.
        external_names: The names that other code in the same namespace mentions, or None if they
            are unknown. The literal of any other top-level variable can leave the source.
    """
    return SourceRewriter(source, label, whole_ids, has_reference, external_names).rewrite_source()


def get_doctest_source(text: str) -> str:
    """Return the examples of the doctest `text` as a script, each on its original lines."""
    lines: list[str] = []
    for example in _parse_examples(text):
        source = example.source
        try:
            ast.parse(source)
        except SyntaxError:  # the example may expect it
            source = f"exec({source!r})\n"
        lines += [""] * (example.lineno - len(lines)) + source.split("\n")[:-1]
    return "\n".join(lines) + "\n"


def _parse_examples(text: str) -> list[doctest.Example]:
    examples = doctest.DocTestParser().get_examples(text)
    return [example for example in examples if not example.options.get(doctest.SKIP)]


def split_doctest(
    text: str, label: str, whole_ids: Collection[str] = (), has_reference: bool = True
) -> SplitSource:
    """Convert the doctest `text` to a script that reports each example's output."""
    source, examples = get_doctest_source(text), []
    body = ast.parse(source, label).body
    for example in _parse_examples(text):
        last_line = example.lineno + example.source.count("\n")
        indices = [i for i, node in enumerate(body) if example.lineno < node.lineno <= last_line]
        flags = sum(flag for flag, is_set in example.options.items() if is_set)
        expected = example.exc_msg or example.want
        if example.exc_msg and flags & doctest.IGNORE_EXCEPTION_DETAIL:
            expected = expected.partition("\n")[0].partition(":")[0].rpartition(".")[2] + "\n"
        if indices:
            statement_indices = range(indices[0], indices[-1] + 1)
            examples.append(_Example(statement_indices, expected, flags, bool(example.exc_msg)))
    return _split_examples(source, examples, label, whole_ids, has_reference)


def split_output_cell(
    source: str,
    expected_output: str,
    label: str,
    whole_ids: Collection[str] = (),
    has_reference: bool = True,
) -> SplitSource:
    """Convert a cell in which only the last statement has output, which is `expected_output`."""
    count = len(ast.parse(source, label).body)
    expected = expected_output.rstrip("\n") + "\n" if expected_output.strip() else ""
    examples = [_Example(range(i, i + 1), expected if i == count - 1 else "") for i in range(count)]
    return _split_examples(source, examples, label, whole_ids, has_reference)


def _split_examples(
    source: str,
    examples: list[_Example],
    label: str,
    whole_ids: Collection[str],
    has_reference: bool,
) -> SplitSource:
    body = ast.parse(source, label).body
    displayed_values, caught_lines = {}, set[int]()
    for example in examples:
        first, last = (body[example.statement_indices[i]] for i in (0, -1))
        if example.expects_exception:
            caught_lines.update(range(first.lineno, (last.end_lineno or 0) + 1))
        elif (
            example.expected_output in _BOOLEAN_OUTPUTS
            and first is last
            and isinstance(last, ast.Expr)
        ):
            displayed_values[last.lineno, last.col_offset] = "True" in example.expected_output
    if any(
        isinstance(node, ast.Name) and node.id == "_" and isinstance(node.ctx, ast.Load)
        for statement in body
        for node in ast.walk(statement)
    ):
        displayed_values.clear()  # a split expression does not set `_`
    split = SourceRewriter(
        source, label, whole_ids, has_reference, None, displayed_values, caught_lines
    ).rewrite_source()
    split_body, assertions = ast.parse(split.source).body, dict(split.assertions)
    required, script = list(split.required[""]), ""
    for example in examples:
        first = body[example.statement_indices[0]]
        statement_id = f"{label}:{first.lineno}:{first.col_offset}"
        expected = example.expected_output
        if (first.lineno, first.col_offset) in displayed_values and statement_id in required:
            expected = ""  # the grader computes the value itself
        text = "; ".join(ast.unparse(body[i]) for i in example.statement_indices)
        output_id = f"{statement_id}:output"
        expression = f"is_output_equal(_0, {expected!r}, {example.option_flags})"
        assertions[output_id] = Assertion(label, first.lineno, truncate_text(text), "", expression)
        required.append(output_id)
        code = "; ".join(ast.unparse(split_body[i]) for i in example.statement_indices)
        omits_detail = (
            example.expects_exception and example.option_flags & doctest.IGNORE_EXCEPTION_DETAIL
        )
        exception_format = (
            "name" if omits_detail else "message" if example.expects_exception else ""
        )
        script += "\n" * (first.lineno - 1 - script.count("\n"))
        script += f"{HOOK_MODULE}.run_example({output_id!r}, {code!r}, {exception_format!r}); "
    return SplitSource(script + "\n", assertions, {"": required})
