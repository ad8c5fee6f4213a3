"""Result types other than float arrays, graded through the real commands."""

import pytest

from question_support import IMPORTS, create_workspace, define_solution
from support import (
    get_failed_parts,
    read_grades,
    read_report,
    run_batch,
    run_grader,
    run_submit,
    write_class,
    write_files,
)

CURVES = "plt.plot(train, label='training'); plt.plot(test, label='validation'); plt.legend()"

# Part id -> the parameters, the reference, its cases, a correct answer and a wrong answer.
QUESTIONS = {
    "clip": (
        "x, top",
        "return np.minimum(2 * x, top)",
        "Case(rng.random(3), np.inf), Case(rng.random(9), 0.5)",
        "return (2 * x).clip(max=top)",
        "return (2 * x).clip(max=min(top, 0.5) if top < 9 else 0)",
    ),
    "append": (
        "xs",
        "return xs + [1]",
        "Case([5, 5, 7]), Case([])",
        "return [*xs, 1]",
        "return np.array(xs) + [1]",
    ),
    "spell": (
        "x",
        "return repr(x)",
        "Case(5), Case(5.0)",
        "return str(x)",
        "return str(int(x))",
    ),
    "power": (
        "n",
        "return 3**n",
        "Case(69), Case(70)",
        "return pow(3, n)",
        "return 3**n + 1",
    ),
    "count": (
        "words",
        "return pd.Series(words).value_counts()",
        "Case(list('abbccc')), Case(list('xyy'))",
        "return pd.Series(words).value_counts().sort_index()",
        "counts = pd.Series(words).value_counts(); return counts.set_axis(counts.index[::-1])",
    ),
    "grouped": (
        "sizes",
        "return pd.Series(sizes).groupby(lambda n: n % 2).mean()",
        "Case(rng.random(4)), Case(rng.random(7))",
        "return pd.Series([sizes[::2].mean(), sizes[1::2].mean()])",
        "return pd.Series(sizes).groupby(lambda n: n % 2).unique()",
    ),
    "labelled": (
        "train, test",
        CURVES,
        "Case(rng.random(6), rng.random(6) + 1)",
        CURVES.replace(", label", ", 'o-', label"),
        "train, test = test, train; " + CURVES,
    ),
    "ordered": (
        "train",
        "plt.plot(train)",
        "Case(rng.random(6))",
        "plt.plot(range(6), train, 'o-')",
        "order = [3, 0, 5, 1, 4, 2]; plt.plot(order, train[order])",
    ),
    "record": (
        "entry, *, scale",
        "return {'z': (entry['z'] * scale, np.nan), 'name': entry['name'].upper()}",
        "Case({'z': 1 + 2j, 'name': 'é'}, scale=2), Case({'z': 3j, 'name': ''}, scale=-1)",
        "return dict(name=entry['name'].upper(), z=[scale * entry['z'], float('nan')])",
        "return {'z': (entry['z'].conjugate() * scale, np.nan), 'name': entry['name'].upper()}",
    ),
    "listing": (
        "n",
        "return ', '.join(map(str, range(n)))",
        "Case(200), Case(300)",
        "return str(list(range(n)))[1:-1]",
        "return str(list(range(n)))[1:]",
    ),
    "cost_function": (
        "X, y, theta",
        "return np.sum((X @ theta - y) ** 2)",
        "Case(rng.random((4, 2)), rng.random(4), rng.random(2)), Case(*rng.random((3, 2, 2)))",
        "return np.sum((x @ b - A) ** 2)",
        "return np.sum(x @ b - A)",
    ),
}

SCALE = "def scale(x, by):\n    # BEGIN SOLUTION\n    return x * by\n    # END SOLUTION\n"

HELPER = "from scale import scale\n\ndef tripled(x):\n    return scale(x=x, by=3)\n"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    files = {"solutions/scale.py": SCALE, "assignment/helpers.py": HELPER}
    parts = {"helped": ("tripled", "Case(2), Case(rng.random(3))")}
    students = {
        "right": {"scale.py": "def scale(x, by):\n    return by * x"},
        "wrong": {"scale.py": "def scale(x, by):\n    return by + x"},
    }
    for id, (parameters, body, cases, *answers) in QUESTIONS.items():
        files[f"solutions/{id}.py"] = IMPORTS + define_solution(f"{id}({parameters})", body)
        parts[id] = f"{id}, draws={'plt' in body}", cases
        student_parameters = "x, A, b" if id == "cost_function" else parameters
        for submission, answer in zip(students.values(), answers, strict=True):
            submission[f"{id}.py"] = f"{IMPORTS}def {id}({student_parameters}):\n    {answer}\n"
    root = create_workspace(tmp_path_factory.mktemp("questions"), files, parts)
    run_grader("build", cwd=root, status=0)
    write_class(root / "class", students)
    # The second batch reads the key that the first one stored.
    for out in ("first", "second"):
        run_batch(root / "class", root / out, cwd=root)
    return root


@pytest.mark.parametrize("id", [*QUESTIONS, "helped"])
def test_correct_answer_passes_and_wrong_answer_fails_in_every_batch(results, id):
    for out in (results / "first", results / "second"):
        assert read_grades(out)["right"][id] == "1", read_report(out, "right")
        assert read_grades(out)["wrong"][id] == "0", read_report(out, "wrong")


def test_feedback_shows_input_mismatch_and_helper_calls(results):
    text = read_report(results / "first", "wrong")
    for fragment in [
        "198, 199]'",
        "scale(x=2, by=3) -> 5",
        "xs = []",
        str(3**69 + 1),
        'at result["z"][0]',
    ]:
        assert fragment in text


def test_mismatch_is_located_among_five_million_elements(tmp_path):
    files = {"solutions/f.py": define_solution("f(x)", "return 2 * x")}
    root = create_workspace(
        tmp_path, files, {"p": ("f", "Case(np.arange(5e6).reshape(2500, 2000))")}
    )
    right = "def f(x):\n    y = x + x\n    return y"
    assert (
        get_failed_parts(run_submit(write_files(root / "right", {"f.py": right}), cwd=root))
        == set()
    )
    wrong = write_files(root / "wrong", {"f.py": right.replace("return", "y[7, 1999] = 0; return")})
    assert "at result[7, 1999]" in run_submit(wrong, cwd=root)["parts"]["p"]["feedback"]
