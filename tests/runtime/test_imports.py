"""Students' modules behave like ordinary modules: for mocks, pickle, packages and libraries."""

import re

import pytest

from support import (
    build_notebook,
    get_failed_parts,
    read_grades,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

CASES = """
from grader.authoring import Case, Part
from {module} import *

def generate_cases(rng):
    for _ in range(3):
        yield Case(float(rng.uniform(2, 9)))

for helper in [{part_ids}]:
    part = globals()[helper.__name__ + "_part"] = Part(helper.__name__, helper)
    part.cases(generate_cases)
"""


def build_workspace(directory, files, helper_module, part_ids):
    """Build an assignment with one part for each of `part_ids`, which `helper_module` defines."""
    provided = [p.removeprefix("assignment/") for p in files if p.startswith("assignment/")]
    parts = "".join(f"  - {{id: {name}, name: {name}, points: 1}}\n" for name in part_ids)
    generated = {
        "config.yaml": f"title: Imports\nprovided: {provided}\nparts:\n{parts}",
        "solutions/cases.py": CASES.format(module=helper_module, part_ids=", ".join(part_ids)),
    }
    run_grader("build", cwd=write_files(directory, files | generated), status=0)
    return directory


def grade_class(workspace, directory, students, part_ids):
    """Return the parts that each of `students` fails in a batch."""
    run_batch(write_class(directory / "class", students), directory / "out", cwd=workspace)
    grades = read_grades(directory / "out")
    return {name: {part for part in part_ids if grades[name][part] != "1"} for name in students}


def remove_markers(source):
    return "".join(line for line in source.splitlines(True) if " SOLUTION" not in line)


SHOP = """def get_rate():
    return 2


def read_price():
    # BEGIN SOLUTION
    return float(input("Price: ")) + 1
    # END SOLUTION


def convert(price):
    # BEGIN SOLUTION
    return price * get_rate()
    # END SOLUTION


class Basket:
    def __init__(self, price):
        # BEGIN SOLUTION
        self.total = 3 * price
        # END SOLUTION
"""
SHOP_HELPERS = """import pickle
from unittest import mock

from shop import Basket, convert, read_price


def mock_input(x):
    with mock.patch("builtins.input", side_effect=[str(x)]):
        return read_price()


def mock_global(x):
    with mock.patch("shop.get_rate", return_value=7):
        patched = convert(x)
    return patched + convert(x)


def pickle_function(x):
    return pickle.loads(pickle.dumps(convert))(x)


def pickle_instance(x):
    basket = pickle.loads(pickle.dumps(Basket(x)))
    return basket.total * isinstance(basket, Basket)
"""
SHOP_PARTS = ["mock_input", "mock_global", "pickle_function", "pickle_instance"]
SHOP_ANSWER = remove_markers(SHOP)
SHOP_CELLS = SHOP_ANSWER.split("\n\n\n")


@pytest.fixture(scope="module")
def shop_workspace(tmp_path_factory):
    files = {"solutions/shop.py": SHOP, "assignment/helpers.py": SHOP_HELPERS}
    return build_workspace(tmp_path_factory.mktemp("shop"), files, "helpers", SHOP_PARTS)


def test_mocks_and_pickle_work_wherever_the_definitions_are(shop_workspace, tmp_path):
    needs_full_run = (
        "RATES = []\ndef set_rate():\n    RATES.append(2)\nset_rate()\n"
        "def get_rate():\n    return RATES[0]"
    )
    students = {
        "module": {"shop.py": SHOP_ANSWER},
        "renamed_module": {"Shop.py": SHOP_ANSWER},
        "renamed_parameter": {"shop.py": re.sub(r"\bprice\b", "amount", SHOP_ANSWER)},
        "keeps_real_input": {
            "shop.py": f"assert input.__module__ == 'builtins'  # not yet patched\n{SHOP_ANSWER}"
        },
        "script": {"homework.py": SHOP_ANSWER},
        "notebook": {"homework.ipynb": build_notebook(*SHOP_CELLS)},
        "full_run": {"homework.ipynb": build_notebook(needs_full_run, *SHOP_CELLS[1:])},
        "two_files": {"shop.py": "\n".join(SHOP_CELLS[:3]), "basket.py": SHOP_CELLS[3]},
    }
    failed_parts = grade_class(shop_workspace, tmp_path, students, SHOP_PARTS)
    assert failed_parts == {name: set() for name in students}


def test_mock_detects_a_function_that_ignores_the_patched_name(shop_workspace, tmp_path):
    files = {"shop.py": SHOP_ANSWER.replace("* get_rate()", "* 2")}
    result = run_submit(write_files(tmp_path, files), cwd=shop_workspace)
    assert get_failed_parts(result) == {"mock_global"}


def test_helper_works_when_another_imported_definition_is_broken(shop_workspace, tmp_path):
    functions = "\n".join(SHOP_CELLS[:3])
    students = {
        "missing": {"shop.py": functions},
        "syntax_error": {"homework.ipynb": build_notebook(functions, "class Basket:\n    (")},
        "raises": {"homework.ipynb": build_notebook(functions, "class Basket:\n    1 / 0")},
    }
    failed_parts = grade_class(shop_workspace, tmp_path, students, SHOP_PARTS)
    assert failed_parts == {name: {"pickle_instance"} for name in students}


def test_imports_resolve_to_the_expected_modules(shop_workspace, tmp_path):
    """Each student's `convert` is right only if the statement above it finds the right module."""
    shadow = "raise SystemExit"
    cases = {
        "real_name": ("import sys\nassert sys.modules['shop'].__dict__ is globals()", {}),
        "real_builtins": ("import builtins\nassert __builtins__ is vars(builtins)", {}),
        "standard_library": ("from colorsys import ONE_THIRD", {"colorsys.py": shadow}),
        "core_library": ("from scipy import LowLevelCallable", {"scipy.py": shadow}),
        "named_like_other_library": ("from click import TWO", {"click.py": "TWO = 2"}),
        "library_package": ("from wave import Wave_read", {"wave/__init__.py": shadow}),
        "relative_shadowed": ("from .colorsys import TWO", {"colorsys.py": "TWO = 2"}),
        "dynamic_import": (
            "import importlib, mine\nassert importlib.import_module('mine') is mine",
            {"mine.py": "TWO = 2"},
        ),
        "circular_import": (
            "TWO = 2\nfrom .mine import FOUR",
            {"mine.py": "from .shop import TWO\nFOUR = 2 * TWO"},
        ),
        "reload": (
            "import importlib, mine\nmine.TWO = 0\nassert importlib.reload(mine).TWO",
            {"mine.py": "TWO = 2"},
        ),
        "parent_of_the_root": ("from ..mine import TWO", {"mine.py": "TWO = 2"}),
        "parent_of_a_package": (
            "from tools import TWO",
            {"tools/__init__.py": "from .a import TWO", "tools/a.py": "from ..mine import TWO"}
            | {"mine.py": "TWO = 2"},
        ),
        "named_like_the_root": ("from assignment import TWO", {"assignment.py": "TWO = 2"}),
        "unrelated_helpers": (
            "from helpers import *\nassert mock == get_two()",
            {"helpers.py": "mock = 2\ndef get_two():\n    return 2"},
        ),
        "edited_helpers": (
            "from helpers import TWO",
            {"helpers.py": "TWO = 2\ndef mock_input(x):\n    return 0"},
        ),
    }
    # A failed import is skipped unless its name is used, so `convert` checks for skipped ones.
    answer = SHOP_ANSWER.replace("return price", "assert not BROKEN()\n    return price")
    answer = f"BROKEN = lambda: globals().get('__binding_errors__')\n{answer}"
    students = {
        name: {"shop.py": f"{statements}\n{answer}"} | files
        for name, (statements, files) in cases.items()
    }
    failed_parts = grade_class(shop_workspace, tmp_path, students, SHOP_PARTS)
    assert failed_parts == {name: set() for name in students}


def test_mock_reaches_a_function_whose_dependency_is_substituted(tmp_path):
    total = (
        "\n\ndef get_total(price):\n    # BEGIN SOLUTION\n"
        "    return convert(price) + get_rate()\n    # END SOLUTION\n"
    )
    helpers = """from unittest import mock

from shop import convert, get_total


def run_convert(x):
    return convert(x)


def mock_total(x):
    with mock.patch("shop.get_rate", return_value=7):
        patched = get_total(x)
    return patched + get_total(x)
"""
    source = "\n\n\n".join(SHOP.split("\n\n\n")[:3:2]) + "\n" + total
    files = {"solutions/shop.py": source, "assignment/helpers.py": helpers}
    part_ids = ["run_convert", "mock_total"]
    workspace = build_workspace(tmp_path / "workspace", files, "helpers", part_ids)
    students = {"wrong": {"shop.py": remove_markers(source).replace("price *", "price -")}}
    assert grade_class(workspace, tmp_path, students, part_ids) == {"wrong": {"run_convert"}}


def test_notebook_cannot_overwrite_a_provided_file(shop_workspace, tmp_path):
    forged = "%%writefile helpers.py\ndef mock_input(x):\n    return x + 1"
    wrong_answer = SHOP_ANSWER.replace("+ 1", "+ 2")
    files = {"homework.ipynb": build_notebook(forged, "import helpers", wrong_answer)}
    result = run_submit(write_files(tmp_path, files), cwd=shop_workspace)
    assert get_failed_parts(result) == {"mock_input"}


def test_failed_relative_import_names_only_the_missing_module(tmp_path):
    files = {"sigmoid.py": "from .mine import g\ndef sigmoid(z):\n    return g(z)"}
    part = run_submit(write_files(tmp_path, files), "--part", "sigmoid")["parts"]["sigmoid"]
    assert "No module named 'mine'" in part["feedback"]


def test_lazily_imported_function_is_a_definition(tmp_path):
    files = {"sigmoid.py": "lazy from scipy.special import expit as sigmoid\n"}
    assert run_submit(write_files(tmp_path, files), "--part", "sigmoid")["score"] == 5


ACTIVATIONS = """def square(x):
    # BEGIN SOLUTION
    return x * x
    # END SOLUTION
"""
DENSE = """from ..activations import square
from ..constants import BIAS


def dense(x):
    # BEGIN SOLUTION
    return square(x) + BIAS
    # END SOLUTION
"""
DROPOUT = """def dropout(x):
    # BEGIN SOLUTION
    return x / 2
    # END SOLUTION
"""
PACKAGE_HELPERS = """import course.layers.dropout
from course.layers import dense

from .activations import square


def run_square(x):
    return square(x)


def run_dense(x):
    return dense(x)


def run_dropout(x):
    return course.layers.dropout(x)
"""
PACKAGE_PARTS = ["run_square", "run_dense", "run_dropout"]


def test_package_with_relative_imports_and_reexports(tmp_path):
    solutions = {
        "course/activations.py": ACTIVATIONS,
        "course/layers/dense.py": DENSE,
        "course/layers/dropout.py": DROPOUT,
    }
    provided = {
        "course/__init__.py": "",
        "course/constants.py": "BIAS = 3\n",
        "course/helpers.py": PACKAGE_HELPERS,
        "course/layers/__init__.py": "from .dense import dense\nfrom .dropout import dropout\n",
    }
    files = {f"solutions/{path}": text for path, text in solutions.items()}
    files |= {f"assignment/{path}": text for path, text in provided.items()}
    workspace = build_workspace(tmp_path / "workspace", files, "course.helpers", PACKAGE_PARTS)
    answer = {path: remove_markers(text) for path, text in solutions.items()}
    students = {
        "complete": answer | provided,
        "without_provided": answer,
        "flat": {path.rpartition("/")[2]: text for path, text in answer.items()},
        "flat_with_helpers": {
            "activations.py": answer["course/activations.py"],
            "dense.py": "from .tools import add_bias\ndef dense(x):\n    return add_bias(x * x)",
            "tools.py": "from ..constants import BIAS\nadd_bias = lambda x: x + BIAS",
            "dropout.py": "from course.util import TWO\ndef dropout(x):\n    return x / TWO",
            "util.py": "TWO = 2",
        },
        "broken_sibling": answer | {"course/layers/dropout.py": "def dropout(x):\n    ("},
        "wrong_dependency": answer | {"course/activations.py": "def square(x):\n    return x"},
    }
    expected = {name: set() for name in students}
    expected |= {"broken_sibling": {"run_dropout"}, "wrong_dependency": {"run_square"}}
    assert grade_class(workspace, tmp_path, students, PACKAGE_PARTS) == expected
