"""Finding definitions and imports in text that may not be valid Python."""

import ast
import time
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers import TEXTBOOK
from grader.analysis.definitions import find_definitions, may_bind
from grader.analysis.imports import Import, find_imports, find_referenced_names
from grader.analysis.logical_lines import MAX_LINE_COUNT, ParserBudget, ParserLimitError
from support import (
    ROOT,
    build_notebook,
    read_grades,
    run_batch,
    run_submit,
    write_class,
    write_files,
)

quick = pytest.mark.quick
PREDICT_BODY = "    return (X @ theta >= 0).astype(int)\n"


@quick
@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("def f[T: int = bool, *U](x: T): pass\nclass G[T](list[T]): pass", "f G"),
        ("async def f(): pass\n@cache\ndef g(): pass", "f g"),
        ("def \\\n  f(x): pass\ndef größe(): pass", "f größe"),
        ("def f(x=[*a for a in b], y={**a for a in b}, z=t'{a}'): pass", "f"),
        ("lazy from helpers import a as f, b, c as g", "f g"),
        ("from helpers import (\n    a as f,  # )\n    b as g,\n)", "f g"),
        ("from helpers import my_f as myF\nimport numpy as np\ng = helpers.g", ""),
        ("f = lambda x: x\ng: Fn = np.vectorize(a)\nh = special.expit  # alias", "f g h"),
        ("x = 1; f = lambda: x", "f"),
        ("f = g(lambda: 1)\nx = 3\nh.f = lambda: 1\nlambda_ = 0.1", ""),
        (">>> def f(x):\n...     return x\n...\n>>> g = f", "f g"),
        ("In [1]: def f(x):\n   ...:     return x", "f"),
        ("def f(x:\n    return (1\n\ndef g(y)\n    print y\nclass H:", "f g H"),
        ('def f():\n    """no end\n\ndef g():\n    """Doc."""', "f g"),
        ("'''\ndef old(): pass\n'''\n# def older(): pass\ndef f(): pass", "f"),
        ("if x:\n    def nested(): pass\n!echo it's\n%time x\ndef f(): import a as b", "f"),
        ("%%writefile a.py\ndef f(): pass", "f"),
        ("%%bash\ndef f(): pass", ""),
    ],
)
def test_finds_top_level_definitions(source, names):
    assert [definition.name for definition in find_definitions([source]).values()] == names.split()


@quick
@pytest.mark.parametrize(
    ("source", "is_assigned"),
    [
        ("answer = 1", True),
        ("answer: float = 1", True),
        ("a = answer = 1", True),
        ("(a, [answer, *b]) = f()", True),
        ("answer = %time f()", True),
        ("answer: int = (1 +", True),
        ("answer += 1", False),
        ("answer == 1", False),
        ("a.answer = b[answer] = answer", False),
        ("f(answer=1)", False),
        ("s = 'answer = 1'", False),
    ],
)
def test_finds_assignments_to_graded_variables(source, is_assigned):
    assert ("answer" in find_definitions([source], ["answer"])) == is_assigned


@quick
@pytest.mark.parametrize(
    ("source", "is_bound"),
    [
        ("if __name__ == '__main__':\n    def myF(x): pass", True),
        ("try:\n    a, my_f = g()\nexcept: pass", True),
        ("class A: pass\nif x: my_f = partial(g)", True),
        ("def g():\n    global my_f\n    my_f = 1", True),
        ("get_ipython().run_cell_magic('time', '', 'a = 1\\ndef my_f(): pass')", True),
        ("class Model:\n\n    def my_f(self): pass", False),
        ("def g(\n    x,\n):\n# a comment\n    my_f = 1", False),
        ("if x:\n    def g():\n        def my_f(): pass", False),
        ("'''\ndef my_f(): pass\n'''\nmy_f == 1\nmy_f = ...", False),
    ],
)
def test_may_bind_sees_blocks_but_not_local_scopes(source, is_bound):
    assert may_bind([source], "my_f", is_variable=False) == is_bound


@quick
def test_last_definition_has_its_location_signature_and_text():
    last = "def My_F(a,\n         b=':') -> int:\n    raise NotImplementedError\n"
    cells = ["def my_f(): pass", "", f'"""Two\nlines."""\n{last}def g(): pass']
    definition = find_definitions(cells)["myf"]
    assert definition == ("My_F", last, 3, 3, "My_F(a, b=':')")
    assert definition.has_placeholder


@quick
def test_finds_imports_at_any_depth():
    source = (
        "import a.b, c as d\nlazy from ..e import (\n    f as g,\n)\n'import no'\n"
        "def h(:\n    from . import *  # import no\ntry: import i\n%run j.ipynb"
    )
    assert find_imports(source) == [
        Import("a.b", "", "a.b", 1, 1, True),
        Import("c", "", "d", 1, 1, True),
        Import("..e", "f", "g", 2, 4, True),
        Import(".", "*", "*", 7, 7, False),
        Import("i", "", "i", 8, 8, True),
    ]
    assert find_referenced_names(source) == {"a", "b", "c", "e", "f", "i", "j", "ipynb"}


@quick
@pytest.mark.parametrize(
    ("module", "path", "expected"),
    [
        ("a.b", "p/m.py", "a.b"),
        (".", "p/q/__init__.py", "p.q"),
        ("..a", "p/q/m.py", "p.a"),
        (".a", "m.py", "a"),
    ],
)
def test_resolves_relative_imports(module, path, expected):
    assert Import(module, "x", "x").resolve_module(path) == expected


def test_agrees_with_the_compiler_on_the_source_of_this_project():
    for path in (ROOT / "grader").rglob("*.py"):
        source = path.read_text("utf-8")
        tree = ast.parse(source)
        assert sorted(imported.alias for imported in find_imports(source)) == sorted(
            alias.asname or alias.name
            for node in ast.walk(tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        ), path
        lines = {definition.line for definition in find_definitions([source]).values()}
        last_lines = {
            node.name.replace("_", "").lower(): node.lineno
            for node in tree.body
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }
        assert set(last_lines.values()) <= lines, path


TOKENS = (
    "def |class |async |lazy |from |import | as |lambda|vectorize|answer|f|.|,|*|=|:|;|(|)|[|]|{|}|"
    "\n|\n |\t|\r|\f|\0|\\|#|'|f'|%|>>> |->|1|é|$"
)
token_sequences = st.lists(st.sampled_from(TOKENS.split("|")), max_size=30).map("".join)


@quick
@given(token_sequences | st.text())
def test_invalid_text_does_not_hide_the_next_definition(text):
    source = f"pass\n{text.replace('"', '').replace("''", '')}\n\ndef last(x): import math"
    assert find_definitions([source], ["answer"])["last"].signature == "last(x)"
    assert find_imports(source)[-1].module == "math"


def repeat_line(line, count=MAX_LINE_COUNT):
    """Number the lines, so that none is served from a cache."""
    return "".join(line.replace("N", str(number)) + "\n" for number in range(count))


PATHOLOGICAL_SOURCES = {
    "nested brackets": lambda: "f = lambda: " + "(" * 10**6 + ")" * 10**6,
    "nested operators": lambda: repeat_line("fN = lambda: " + "-" * 1900 + "x $", 200),
    "nested targets": lambda: repeat_line("(" * 900 + "answer, aN" + ")" * 900 + " = 1", 200),
    "nested f-strings": lambda: repeat_line("fN = lambda: " + 'f"{' * 600, 200),
    "nested blocks": lambda: "".join(" " * depth + "if x: import a\n" for depth in range(3000)),
    "huge line": lambda: "def f(" + "a, " * 1_500_000,
    "huge name": lambda: "a" * 4_000_000 + " = lambda",
    "assignment chain": lambda: "answer = " * 500_000,
    "spaces": lambda: "a =" + " " * 4_000_000 + "b c",
    "blank lines": lambda: "\n" * 4_000_000 + "import a",
    "comments": lambda: "def f():\n" + "#\n" * 2_000_000,
    "continuations": lambda: "import a" + "\\\n" * 2_000_000,
    "escaped quotes": lambda: "import a\n" + "\\'" * 2_000_000,
    "error recovery": lambda: repeat_line("def fN(" + "( $ def ] : " * 150, 2000),
    "many definitions": lambda: repeat_line("def fN(): pass", 200_000),
}


@pytest.mark.parametrize("name", PATHOLOGICAL_SOURCES)
def test_pathological_source_takes_bounded_time(name):
    source = PATHOLOGICAL_SOURCES[name]()
    start = time.process_time()
    is_over_limit = name in ("error recovery", "many definitions")
    with pytest.raises(ParserLimitError) if is_over_limit else nullcontext():
        find_definitions([source], ["answer"], ParserBudget())
        find_imports(source)
        may_bind([source], "answer", is_variable=True)
    assert time.process_time() - start < 20


@pytest.mark.parametrize(
    "cell",
    [
        f"def predict[A: np.ndarray](theta: A, X: A):\n{PREDICT_BODY}",
        f">>> def predict(theta, X):\n... {PREDICT_BODY}",
        "lazy from helpers import classify as predict",
    ],
)
def test_submit_grades_a_definition_in_any_syntax(tmp_path, cell):
    files = TEXTBOOK | {
        "predict.py": None,
        "helpers.py": f"def classify(theta, X):\n{PREDICT_BODY}",
        "work.ipynb": build_notebook("import numpy as np", cell),
    }
    assert run_submit(write_files(tmp_path, files))["score"] == 100


def test_batch_holds_back_only_the_submission_over_the_parser_limit(tmp_path):
    generated = {
        f"generated_{index}.py": repeat_line("def fN(): pass", MAX_LINE_COUNT // 2)
        for index in range(2)
    }
    nested = {"nested.py": PATHOLOGICAL_SOURCES["nested brackets"]()}
    students = {"ada": TEXTBOOK | generated, "bo": TEXTBOOK | nested}
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out")
    grades = read_grades(tmp_path / "out")
    assert (grades["ada"]["status"], grades["bo"]["score"]) == ("unreadable", "100")
    assert "more than 5,000 definitions and imports" in grades["ada"]["note"]
