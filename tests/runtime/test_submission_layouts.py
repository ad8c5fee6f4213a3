"""Code that plain Python runs gets the same score, however its files are laid out."""

from answers import ALL_IN_ONE, TEXTBOOK, TWO_SCATTERS, define_plot, define_sigmoid
from support import prefix_paths, read_scores, run_batch, write_class

SQUASH = "import numpy as np\ndef squash(z):\n    return 1 / (1 + np.exp(-z))\n"
OTHER_FUNCTIONS = "\n".join(source for source in ALL_IN_ONE if "def sigmoid" not in source)


def use_helper(module):
    return TEXTBOOK | define_sigmoid("squash(z)", top=f"from {module} import squash")


def combine_with(sigmoid_source):
    return {"homework.py": f"{SQUASH}{sigmoid_source}\n{OTHER_FUNCTIONS}"}


def replace_in_all(files, old, new):
    return {name: source.replace(old, new) for name, source in files.items()}


SUBMISSIONS = {
    "axes used after clf": (
        TEXTBOOK | define_plot("old = plt.gca(); plt.clf(); old.set_title('x')", *TWO_SCATTERS),
        "100",
    ),
    "helper named like a preloaded library": (
        use_helper("packaging") | {"packaging.py": SQUASH},
        "100",
    ),
    "package beside a module": (
        use_helper("tools") | {"tools/__init__.py": SQUASH, "tools.py": ""},
        "100",
    ),
    "nested root packages": (
        prefix_paths("hw/src", replace_in_all(TEXTBOOK, "from sigmoid", "from hw.src.sigmoid")),
        "100",
    ),
    "partial": (combine_with("import functools\nsigmoid = functools.partial(squash)"), "100"),
    "lambda in parentheses": (combine_with("sigmoid = (\n    lambda z: squash(z))"), "100"),
    "after a semicolon": (combine_with("x = 1; sigmoid = squash"), "100"),
    "after a form feed": (combine_with("\fdef sigmoid(z):\n    return squash(z)"), "100"),
    "nested assignment": (
        combine_with(
            "c = {'a': [0]}\nc['a'][0] = 1\ndef sigmoid(z):\n    return squash(z) + c['a'][0]"
        ),
        "85",
    ),
    "numpy through a star import": (
        replace_in_all(
            TEXTBOOK, "import numpy as np\nfrom sigmoid import sigmoid", "from sigmoid import *"
        )
        | define_sigmoid("z"),
        "85",
    ),
    "unused import of a broken file": (
        TEXTBOOK
        | define_sigmoid("1 / (1 + np.exp(-z))", top="import draft")
        | {"draft.py": "def ("},
        "100",
    ),
}


def test_layout_does_not_change_score(tmp_path):
    students = {name: files for name, (files, _) in SUBMISSIONS.items()}
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out")
    assert read_scores(tmp_path / "out") == {
        name: score for name, (_, score) in SUBMISSIONS.items()
    }
