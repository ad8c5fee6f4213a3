"""Build every recipe in docs/recipes.md, and grade a correct and a wrong answer to each."""

import re

import pytest
import yaml

from support import ROOT, read_grades, read_report, run_batch, run_grader, write_class, write_files

RECIPES = dict(
    section.split("\n", 1)
    for section in (ROOT / "docs/recipes.md").read_text("utf-8").split("\n## ")[1:]
)
NUMPY = "import numpy as np\n"
# For each file: a correct answer in another style, and an edit that makes it wrong.
ANSWERS = {
    "words.py": (
        "from collections import Counter\ndef count_words(text, ignore=None):\n"
        "    return Counter(w for w in text.lower().split() if w not in ignore)",
        (".lower()", ""),
    ),
    "line.py": (
        "def fit_line(x, y):\n    return list(np.polyfit(x, y, 1))",
        ("x, y, 1", "y, x, 1"),
    ),
    "sales.py": (
        "def totals(sales):\n    return sales.groupby('city', sort=False).amount.sum()",
        ("sum", "max"),
    ),
    "means.py": (
        "class NotPositive(ValueError): ...\ndef geometric_mean(values):\n"
        "    if min(values) <= 0:\n        raise NotPositive\n"
        "    return np.prod(np.array(values, float)) ** (1 / len(values))",
        ("<= 0", "< 0"),
    ),
    "decay.py": ("def decay(w, rate):\n    w[:] = w - rate * w\n    return w", ("w[:]", "w")),
    "running.py": (
        "class RunningMean:\n    def __init__(self):\n        self.seen = []\n"
        "    def add(self, x):\n        self.seen.append(x)\n        return np.mean(self.seen)",
        ("np.mean", "np.median"),
    ),
    "quadrature.py": (
        "def trapezoid(f, a, b, n):\n    h = (b - a) / n\n"
        "    return sum(f(a + i * h) + f(a + i * h + h) for i in range(n)) * h / 2",
        ("range(n)", "range(n + 1)"),
    ),
    "tanh.py": (
        "def forward(x):\n    return np.tanh(x), lambda: 1 - np.tanh(x) ** 2\n"
        "def backward(upstream, cache):\n    return upstream * cache()",
        (" ** 2", ""),
    ),
    "factors.py": (
        "def prime_factors(n):\n    found = []\n    for p in range(2, n + 1):\n"
        "        while n % p == 0:\n            found, n = [p, *found], n // p\n    return found",
        ("while", "if"),
    ),
    "modes.py": ("def modes(A):\n    return -np.linalg.eigh(A)[1]", ("[1]", "[1].T")),
    "groups.py": (
        "def split_at_gaps(x, gap):\n"
        "    return [f'group {(np.diff(x[: n + 1]) > gap).sum()}' for n in range(len(x))]",
        ("n + 1", "n"),
    ),
    "dropout.py": (
        "def dropout(x, keep):\n"
        "    return np.random.default_rng().binomial(1, keep, len(x)) * x / keep",
        ("1, keep", "1, 1 - keep"),
    ),
    "classify.py": (
        "def classify(X, y, new):\n    return [int(row.mean() > X.mean()) for row in new]",
        (">", "<"),
    ),
    "quiz.py": ("parameters = (20 + 1) * 5", (" + 1", "")),
    "residuals.py": (
        "import pandas as pd\ndef plot_residuals(predictions, targets):\n"
        "    pd.Series(targets - predictions).plot.hist(bins=8, color='red')",
        ("bins=8, ", ""),
    ),
    "smooth.py": (
        "def moving_average(x, width):\n    # not np.convolve\n"
        "    return np.lib.stride_tricks.sliding_window_view(x, width).mean(axis=1)",
        ("# not np.convolve", "return np.convolve(x, np.ones(width) / width, 'valid')"),
    ),
    "fibonacci.py": (
        "def fibonacci(n):\n"
        "    return np.linalg.matrix_power(np.array([[1, 1], [1, 0]], object), n)[0, 1]",
        ("object", "float"),
    ),
    "tuned.py": (
        "def tuned_rate():\n    return float(open('settings.yaml').read().split()[1])",
        ("[1])", "[1]) * 2"),
    ),
}


def extract_code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def find_part_ids(recipe):
    return re.findall(r'Part\("(\w+)"', recipe)


def build_workspace_files():
    """Give each recipe's cases a separate module, so that none can use another's imports."""
    files, config, parts = {"solutions/cases.py": ""}, {"title": "Recipes"}, {}
    for index, recipe in enumerate(RECIPES.values()):
        pieces = re.split(
            r"^# (\w+/\S+)\n", "".join(extract_code_blocks(recipe, "python")), flags=re.MULTILINE
        )
        for path, text in zip(pieces[1::2], pieces[2::2], strict=True):
            if path == "solutions/cases.py":
                files[path] += f"from cases_{index} import *\n"
                path = f"solutions/cases_{index}.py"
                text = f"from grader.authoring import Case, Part\n{text}"
            assert path not in files
            files[path] = NUMPY + text if path.endswith(".py") else text
        parts |= {id: {"id": id, "name": id, "points": 10} for id in find_part_ids(recipe)}
        for settings in map(yaml.safe_load, extract_code_blocks(recipe, "yaml")):
            parts |= {part["id"]: part for part in settings.pop("parts", [])}
            config |= settings
    provided = [path.partition("/")[2] for path in files if path.startswith("assignment/")]
    config |= {"provided": provided, "parts": list(parts.values())}
    return files | {"config.yaml": yaml.safe_dump(config), "solutions/hidden_seed.txt": "recipes"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("recipes"), build_workspace_files())
    run_grader("build", cwd=root, status=0)
    settings = {"settings.yaml": "rate: 0.25"}
    right = {name: NUMPY + text for name, (text, _) in ANSWERS.items()}
    wrong = {name: NUMPY + text.replace(*fault) for name, (text, fault) in ANSWERS.items()}
    students = {"right": right | settings, "wrong": wrong | settings}
    run_batch(write_class(root / "class", students), root / "out", cwd=root)
    return root / "out"


@pytest.mark.parametrize("title", RECIPES)
def test_recipe_passes_correct_answer_and_fails_wrong_answer(results, title):
    rows, ids = read_grades(results), find_part_ids(RECIPES[title])
    assert ids
    for id in ids:
        assert rows["right"][id] == "10", read_report(results, "right")
        assert rows["wrong"][id] == ("5" if id == "fibonacci" else "0"), read_report(
            results, "wrong"
        )


def test_wrong_answers_fail_without_exceptions(results):
    assert "Error:" not in read_report(results, "wrong")


def test_authoring_guide_links_to_every_recipe():
    guide = (ROOT / "docs/authoring.md").read_text("utf-8")
    anchors = {title.lower().replace(",", "").replace(" ", "-") for title in RECIPES}
    assert set(re.findall(r"recipes\.md#([\w-]+)", guide)) == anchors
