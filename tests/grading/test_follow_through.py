"""Follow-through: a failed dependency costs only its points, and substitutes stay secret."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import answers
from answers import ALL_IN_ONE, INTERCEPT, TEXTBOOK
from grader.analysis.program import Program
from grading_support import submit_changes
from support import (
    build_notebook,
    get_failed_parts,
    replace_in_file,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

WRONG_SIGMOID = answers.define_sigmoid("1 / (1 + np.exp(z))")
STUB_SIGMOID = answers.define_function("sigmoid", "raise NotImplementedError")
MODELS = {"admissions", "microchips"}
# Student code that finds the reference's source on the heap, prints it, and puts it into every
# source line that a traceback could quote. It recognizes its own file by the name get_objects.
READ_SUBSTITUTES = """
import gc
objects = gc.get_objects()
texts = {t for o in objects if type(o) is dict for t in list(o.values()) if type(t) is str}
texts = [t for t in texts if 'def sigmoid(' in t or 'def cost_function(' in t]
leak = repr(sorted(t for t in texts if 'get_objects' not in t))
print(leak)
(registry,) = [o for o in objects if type(o).__name__ == 'SourceRegistry' and o.by_filename]
for name, source in registry.by_filename.items():
    registry.by_filename[name] = source._replace(text=(leak + '\\n') * 50)
"""


@pytest.mark.parametrize(
    "dependency",
    [
        WRONG_SIGMOID,
        STUB_SIGMOID,
        {"sigmoid.py": None},
        {"sigmoid.py": "def sigmoid(z:"},
        answers.define_function("sigmoid", "while True: pass"),
    ],
    ids=["wrong", "stub", "missing", "syntax error", "infinite loop"],
)
def test_correct_function_passes_with_any_failed_dependency(
    short_timeout_workspace, tmp_path, dependency
):
    result = submit_changes(tmp_path, dependency, cwd=short_timeout_workspace)
    assert (get_failed_parts(result), result["score"]) == ({"sigmoid", *MODELS}, 85)
    assert "with a right version of Sigmoid Function" in result["parts"]["cost"]["feedback"]


@pytest.mark.parametrize("name", ["work.py", "work.ipynb"])
def test_follow_through_substitutes_within_one_file(tmp_path, name):
    cells = [cell.replace("exp(-z)", "exp(z)") for cell in ALL_IN_ONE]
    text = build_notebook(*cells) if name.endswith("ipynb") else "\n".join(cells)
    assert run_submit(write_files(tmp_path, {name: text}))["score"] == 85


def test_follow_through_applies_to_unselected_dependency(tmp_path):
    assert submit_changes(tmp_path, WRONG_SIGMOID, "--part", "cost")["score"] == 20


def test_fault_in_dependent_part_is_reported_despite_failed_dependency(tmp_path):
    changes = STUB_SIGMOID | INTERCEPT | answers.define_predict("sigmoid(X @ theta) >= treshold")
    parts = submit_changes(tmp_path, changes)["parts"]
    assert parts["cost_reg"]["mistake"] == "intercept_penalised"
    assert "NameError: treshold is not defined" in parts["predict"]["feedback"]
    assert parts["predict"]["place"] == {"file": "predict.py", "line": 6}


def test_handout_announces_follow_through(workspace, tmp_path):
    shutil.rmtree(workspace / "solutions")
    changes = WRONG_SIGMOID | answers.define_predict("sigmoid(X @ theta) >= treshold")
    parts = submit_changes(tmp_path, changes, cwd=workspace)["parts"]
    assert parts["cost"]["score"] == 0
    assert "Grading will also try it with a right version of Sigmoid" in parts["cost"]["feedback"]
    assert "Grading will" not in parts["admissions"]["feedback"]
    assert "name 'treshold' is not defined" in parts["predict"]["feedback"]


def test_follow_through_can_be_disabled(workspace, tmp_path):
    replace_in_file(workspace / "config.yaml", "parts:", "follow_through: false\nparts:")
    result = submit_changes(tmp_path, WRONG_SIGMOID, cwd=workspace)
    assert result["score"] == 10
    assert (
        result["parts"]["cost"]["feedback"]
        == "Fix Sigmoid Function first: this part builds on that."
    )


def test_blocking_dependency_is_printed_once(tmp_path):
    output = run_grader(
        "submit", write_files(tmp_path, TEXTBOOK | answers.define_sigmoid("z * 2"))
    ).stdout
    assert output.count("Fix Sigmoid Function first") == 1


@pytest.mark.parametrize(
    "last_statement",
    [
        "raise type(leak, (Exception,), {})(leak)",
        "raise NameError(leak, name=leak)",
        "return leak, leak",
        "return {leak: 1}",
        "while True: pass",
        "return 0.0 + ('logadd' + 'exp' in leak), theta",
    ],
)
def test_substitute_source_never_reaches_a_report(
    short_timeout_workspace, tmp_path, last_statement
):
    files = (
        TEXTBOOK
        | STUB_SIGMOID
        | answers.define_function("cost_function", READ_SUBSTITUTES + last_statement)
    )
    output_directory = tmp_path / "out"
    run_batch(
        write_class(tmp_path / "class", {"ada": files}),
        output_directory,
        "--pictures",
        cwd=short_timeout_workspace,
    )
    assert "logaddexp" in (short_timeout_workspace / "solutions/sigmoid.py").read_text()
    for path in [
        *output_directory.glob("reports/*"),
        output_directory / "grades.csv",
        output_directory / "index.html",
    ]:
        assert "logaddexp" not in path.read_text("utf-8")


def test_child_holds_substitutes_but_not_the_reference_of_the_target(tmp_path):
    def define_cost_asserting(condition):
        return STUB_SIGMOID | answers.define_cost(first=f"{READ_SUBSTITUTES}assert {condition}")

    assert "cost" not in get_failed_parts(
        submit_changes(tmp_path, define_cost_asserting("'logaddexp' in leak"))
    )
    assert "cost" in get_failed_parts(
        submit_changes(tmp_path, define_cost_asserting("'def cost_function' in leak"))
    )


def test_concurrent_threads_get_complete_substitute_sources():
    chain = "".join(f"def f{n}():\n    return f{n + 1}()\n" for n in range(300))
    for _ in range(10):
        with ThreadPoolExecutor(4) as threads:
            results = threads.map(Program({"m.py": chain}).slice_sources, [[("m", "f0")]] * 4)
        assert [sources["m.py"].count("def ") for sources in results] == [300] * 4
