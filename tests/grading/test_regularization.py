"""The regularization example, through the commands that its instructor and students use."""

import sys
import textwrap
import zipfile

import pytest

from support import (
    ROOT,
    copy_workspace,
    read_scores,
    run_batch,
    run_command,
    run_grader,
    run_submit,
    write_files,
)

EXAMPLE = ROOT / "examples/regularization"
PARAMETERS = {
    "normalize": "X, X_train",
    "linear_cost": "theta, X, y, lambda_",
    "gradient_descent": "theta, X, y, lambda_, alpha, steps",
    "train_one_vs_rest": "X, y, classes, lambda_",
    "predict_one_vs_rest": "thetas, X",
}

LOOPS = {
    "normalize": """
        from statistics import mean, stdev
        columns = X_train.T.tolist()
        centres, spreads = [mean(c) for c in columns], [stdev(c) for c in columns]
        return [[(x - c) / s for x, c, s in zip(row, centres, spreads)] for row in X]""",
    "linear_cost": """
        m, n = X.shape
        J, gradient = 0, [0] * n
        for i in range(m):
            error = sum(theta[j] * X[i, j] for j in range(n)) - y[i]
            J += error**2 / (2 * m)
            for j in range(n):
                gradient[j] += error * X[i, j] / m
        for j in range(1, n):
            J += lambda_ * theta[j] ** 2 / (2 * m)
            gradient[j] += lambda_ * theta[j] / m
        return J, gradient""",
    "gradient_descent": """
        from linear_cost import linear_cost
        for _ in range(steps):
            theta = [t - alpha * g for t, g in zip(theta, linear_cost(theta, X, y, lambda_)[1])]
        return theta""",
    "train_one_vs_rest": """
        from fit_logistic import fit_logistic
        return [fit_logistic(X, [int(v == c) for v in y], lambda_) for c in range(classes)]""",
    "predict_one_vs_rest": """
        return [max(range(len(thetas)), key=lambda c: thetas[c] @ x) for x in X]""",
}
COLUMNS_AND_INLINE_DESCENT = {
    "normalize": "return (X - X_train.mean(0)) / (X_train.std(0) + 1e-8)",
    "linear_cost": """
        theta, m = theta.reshape(-1, 1), len(y)
        errors = X @ theta - y.reshape(-1, 1)
        gradient = X.T @ errors / m
        gradient[1:] += lambda_ / m * theta[1:]
        return (errors.T @ errors + lambda_ * theta[1:].T @ theta[1:]) / (2 * m), gradient""",
    "gradient_descent": """
        theta, y, m = theta.reshape(-1, 1).copy(), y.reshape(-1, 1), len(y)
        for _ in range(steps):
            step = alpha / m * X.T @ (X @ theta - y)
            theta[1:] *= 1 - alpha * lambda_ / m
            theta -= step
        return theta""",
    "train_one_vs_rest": """
        W, Y = np.zeros((X.shape[1], classes)), np.eye(classes)[y]
        for _ in range(3000):
            gradient = X.T @ (1 / (1 + np.exp(-X @ W)) - Y)
            gradient[1:] += lambda_ * W[1:]
            W -= 0.3 * gradient / len(y)
        return W.T""",
    "predict_one_vs_rest": "return np.argmax(1 / (1 + np.exp(-thetas @ X.T)), axis=0)[:, None]",
}
LIBRARIES = {
    "normalize": """
        import pandas as pd
        train = pd.DataFrame(X_train)
        return (pd.DataFrame(X) - train.mean()) / train.std()""",
    "train_one_vs_rest": """
        from scipy.optimize import minimize
        def cost(theta, labels):
            h = np.clip(1 / (1 + np.exp(-X @ theta)), 1e-9, 1 - 1e-9)
            loss = -labels @ np.log(h) - (1 - labels) @ np.log(1 - h)
            return (loss + lambda_ / 2 * np.sum(theta[1:] ** 2)) / len(labels)
        start = np.zeros(X.shape[1])
        return np.array([minimize(cost, start, (1 * (y == c),), "CG").x for c in np.unique(y)])""",
}

WRONG = {
    "normalize": "return (X - np.mean(X, 0)) / np.std(X, 0)",
    "linear_cost": """
        m, errors = len(y), X.dot(theta) - y
        J = np.mean(errors**2) / 2 + lambda_ / (2 * m) * np.sum(theta**2)
        return J, X.T.dot(errors) / m + lambda_ / m * theta""",
    "gradient_descent": """
        for _ in range(1, steps):
            penalty = lambda_ * np.r_[0, theta[1:]]
            theta = theta - alpha * (X.T @ (X @ theta - y) + penalty) / len(y)
        return theta""",
    "train_one_vs_rest": """
        from fit_logistic import fit_logistic
        return np.array([fit_logistic(X, y == c, lambda_) for c in range(3)])""",
    "predict_one_vs_rest": "return (X @ thetas.T).argmax(1) + 1",
}


def write_submission(directory, bodies):
    """Write the reference solution, with the function bodies in `bodies` replaced."""
    files = {f"{name}.py": (EXAMPLE / f"solutions/{name}.py").read_bytes() for name in PARAMETERS}
    for name, body in bodies.items():
        body = textwrap.indent(textwrap.dedent(body), "    ")
        files[f"{name}.py"] = f"import numpy as np\n\ndef {name}({PARAMETERS[name]}):\n{body}\n"
    return write_files(directory, files)


@pytest.fixture
def workspace(tmp_path):
    return copy_workspace(tmp_path / "lab", EXAMPLE)


def test_generated_files_are_current(workspace):
    process = run_grader("build", "--check", cwd=workspace, status=0)
    assert "Verified" in process.stdout + process.stderr


def test_data_files_match_their_generator(tmp_path):
    run_command([sys.executable, EXAMPLE / "data/make_data.py", "."], tmp_path, status=0)
    generated, committed = (
        {path.name: path.read_text() for path in directory.glob("*.txt")}
        for directory in (tmp_path, EXAMPLE / "data")
    )
    assert len(generated) == 3
    assert generated == committed


def test_reference_passes_and_renders_both_pictures(workspace):
    result = run_submit("solutions", "--html", "page.html", cwd=workspace, status=0)
    assert (result["score"], result["max_score"]) == (100, 100)
    assert not any(part["feedback"] for part in result["parts"].values())
    assert (workspace / "page.html").read_text("utf-8").count("data:image/png") == 2


def test_stubs_are_not_started(workspace):
    result = run_submit("assignment", cwd=workspace, status=1)
    assert result["score"] == 0
    assert {part["status"] for part in result["parts"].values()} == {"not_started"}


def test_known_mistakes_are_named(workspace, tmp_path):
    result = run_submit(write_submission(tmp_path / "work", WRONG), cwd=workspace, status=1)
    assert result["score"] == 0
    assert {id: part["mistake"] for id, part in result["parts"].items() if part["mistake"]} == {
        "normalize": "own_statistics",
        "cost": "intercept_penalised",
        "gradient": "intercept_shrunk",
        "descent": "off_by_one",
        "train": "three_classes_assumed",
        "predict": "counted_from_one",
    }


def test_batch_passes_correct_submissions_on_hidden_cases(workspace, tmp_path):
    students = {"loops": LOOPS, "columns": COLUMNS_AND_INLINE_DESCENT, "libraries": LIBRARIES}
    students |= {"wrong": WRONG, "one_fault": {"gradient_descent": WRONG["gradient_descent"]}}
    for student, bodies in students.items():
        write_submission(tmp_path / "class" / student, bodies)
    run_batch(tmp_path / "class", "results", "--jobs", "1", cwd=workspace)
    scores = {name: float(score) for name, score in read_scores(workspace / "results").items()}
    assert scores == {"loops": 100, "columns": 100, "libraries": 100, "wrong": 0, "one_fault": 85}


def test_handout_is_self_contained_and_omits_solutions(workspace, tmp_path):
    run_grader("release", cwd=workspace, status=0)
    handout = tmp_path / "handout"
    seed = (workspace / "solutions/hidden_seed.txt").read_bytes().strip()
    with zipfile.ZipFile(workspace / "handout.zip") as archive:
        archive.extractall(handout)
        content = b"".join(map(archive.read, archive.namelist()))
    assert not (handout / "solutions").exists()
    assert seed not in content
    assert b"fit_logistic(X, y == label" not in content
    assert run_submit("assignment", cwd=handout, status=1)["score"] == 0
    write_submission(handout / "assignment", {})
    process = run_command([sys.executable, "-m", "pytest", "assignment"], handout, status=0)
    assert "8 passed" in process.stdout


@pytest.mark.parametrize(
    "bodies", [{}, LOOPS, COLUMNS_AND_INLINE_DESCENT], ids=["reference", "loops", "columns"]
)
def test_walkthrough_matches_metrics_and_shows_overfit_and_underfit(workspace, tmp_path, bodies):
    submission = write_submission(tmp_path / "work", bodies)
    stdout = run_grader(
        "run", "walkthrough", submission, "--save-plots", "plots", cwd=workspace, status=0
    ).stdout
    assert (stdout.count("(ok)"), stdout.count("DIFFERS")) == (5, 0)
    plots = {path.name for path in (workspace / "plots").iterdir()}
    assert plots == {"descent.png", "fits.png", "grains.png"}
    rows = [line.split() for line in stdout.splitlines() if line.endswith("in validation")]
    overfit, tuned, underfit = (float(row[-8]) for row in rows)  # training errors
    assert overfit < tuned < underfit
    overfit, tuned, underfit = (float(row[-4]) for row in rows)  # validation errors
    assert 2 * tuned < min(overfit, underfit)


def test_walkthrough_stops_at_first_stub(workspace):
    process = run_grader("run", "walkthrough", "--save-plots", "plots", cwd=workspace, status=1)
    assert "normalize is not written yet" in process.stderr
    assert "Traceback" not in process.stdout + process.stderr
