"""The example assignments pass correct submissions in other styles, and name seeded faults."""

import re

import pytest

from grader.model.config import load_config
from support import ROOT, copy_workspace, read_grades, read_report, run_batch, write_class

NUMPY = "import numpy as np\n"
LAYERS = """
def softmax(scores):
    e = np.exp(scores.T - np.max(scores, 1))
    return (e / e.sum(0)).T

def initialize(inputs, hidden, classes, seed=None):
    np.random.seed(seed)
    return dict(
        b1=np.zeros(hidden), W1=np.random.randn(inputs, hidden) * (2 / inputs) ** 0.5,
        b2=np.zeros(classes), W2=np.random.randn(hidden, classes) * (2 / hidden) ** 0.5,
    )

class Cache:
    pass

def forward(X, parameters):
    c = Cache()
    c.X, c.p, c.z = X, parameters, X.dot(parameters["W1"]) + parameters["b1"]
    c.h = c.z.clip(0)
    c.out = softmax(c.h.dot(parameters["W2"]) + parameters["b2"])
    return c.out, c

def backward(y, c):
    d = c.out.copy()
    d[np.arange(len(y)), y] -= 1
    d /= len(y)
    dz = np.where(c.z > 0, d @ c.p["W2"].T, 0)
    return {"b2": d.sum(0), "W2": c.h.T @ d, "b1": dz.sum(0, keepdims=True)[0], "W1": c.X.T @ dz}

def sgd_step(parameters, gradients, rate):
    parameters.update({k: v - rate * gradients[k] for k, v in parameters.items()})
"""
NETWORK = """
import layers

class Network:
    def __init__(self, hidden):
        self.hidden = hidden

    def fit(self, X, y):
        self.p = layers.initialize(2, self.hidden, 3)
        for step in range(600):
            rows = np.random.choice(len(y), 64)
            cache = layers.forward(X[rows], self.p)[1]
            layers.sgd_step(self.p, layers.backward(y[rows], cache), 0.3)
        return self

    def predict(self, X):
        return list(np.argmax(layers.forward(X, self.p)[0], 1))
"""
CURVES = """
import matplotlib.pyplot as plt

def plot_losses(history):
    figure, axes = plt.subplots()
    epochs = np.arange(len(history["training"])) + 1
    axes.plot(epochs, history["validation"], "o-", label="Validation loss")
    axes.plot(epochs, history["training"], "s--", label="Training loss")
    axes.legend()
    plt.show()
"""
KMEANS = """
def squared_distances(X, centres):
    return (X**2).sum(1)[:, None] - 2 * X @ centres.T + (centres**2).sum(1)

def move_centres(X, labels, centres):
    return np.array([X[labels == j].mean(0) if j in labels else c for j, c in enumerate(centres)])

def kmeans(X, k, rounds=10):
    centres = X[:1]
    for _ in range(k - 1):
        centres = np.vstack([X[squared_distances(X, centres).min(1).argmax()], centres])
    for _ in range(rounds):
        labels = np.argmin(squared_distances(X, centres), 1)
        centres = move_centres(X, labels, centres)
    return labels + 1
"""
PCA = """
def pca(X, k):
    values, vectors = np.linalg.eigh(np.cov(X.T))
    return vectors[:, ::-1][:, :k], values[::-1][:k]
"""
DESCRIBE = """
import pandas as pd

def profile(customers):
    means = customers.groupby("cluster", sort=False).spend.mean()
    return pd.DataFrame({"spend": means, "customers": customers.cluster.value_counts()})[::-1]

def plot_spread(X, centre, bins):
    pd.Series(np.sqrt(((X - centre) ** 2).sum(1))).hist(bins=bins, edgecolor="k")
"""
ROOTS = """
def bisect(g, a, b, tolerance):
    if g(a) * g(b) > 0:
        raise ValueError
    m = (a + b) / 2
    if b - a < 2 * tolerance:
        return m
    return bisect(g, a, m, tolerance) if np.sign(g(a)) != np.sign(g(m)) else bisect(g, m, b, tolerance)

def newton(f, derivative, start, steps):
    xs = np.full(steps + 1, start)
    for n in range(steps):
        xs[n + 1] = xs[n] - f(xs[n]) / derivative(xs[n])
    return xs

def quadratic(a, b, c):
    root = np.emath.sqrt(b * b - 4 * a * c)
    large = (-b - np.sign(b) * root) / (2 * a)
    return c / (a * large), large
"""  # noqa: E501
COUNTING = """
from math import factorial

def binomial(n, k):
    return factorial(n) // (factorial(k) * factorial(n - k)) if k <= n else 0
"""
LINEAR = """
def eliminate(M):
    for j in range(len(M) - 1):
        p = max(range(j, len(M)), key=lambda i: abs(M[i][j]))
        M[j], M[p] = M[p].copy(), M[j].copy()
        for i in range(j + 1, len(M)):
            M[i] = M[i] - M[i, j] / M[j, j] * M[j]
    return M

def solve(A, b):
    M, x = np.c_[A, b], []
    eliminate(M)
    for i in range(len(b))[::-1]:
        x.insert(0, (M[i, -1] - np.dot(M[i, i + 1 : -1], x)) / M[i, i])
    return x
"""
STABILITY = """
import matplotlib.pyplot as plt

def plot_region(coefficients):
    x, y = np.linspace(-4, 2, 300), np.linspace(-4, 4, 300)
    R = sum(c * (x + 1j * y[:, None]) ** n for n, c in enumerate(coefficients))
    plt.contour(x, y, abs(R) ** 2 - 1, [0], colors="k")
"""
RIGHT = {
    "neural_network": {"layers.py": LAYERS, "network.py": NETWORK, "curves.py": CURVES},
    "clustering": {"kmeans.py": KMEANS, "pca.py": PCA, "describe.py": DESCRIBE},
    "numerical_methods": {
        "roots.py": ROOTS,
        "counting.py": COUNTING,
        "linear.py": LINEAR,
        "stability.py": STABILITY,
    },
}
# By example and student: (old text, new text, {id of a failed part: (score, label)}).
FAULTS = {
    "neural_network": {
        "overflow": (" - np.max(scores, 1)", "", {"softmax": (0, "overflows")}),
        "narrow": ("(2 / inputs) ** 0.5", "0.01", {"initialize": (0, "wrong")}),
        "summed": ("d /= len(y)", "", {"backward": (12.5, "summed over batch")}),
        "unmasked": ("c.z > 0", "True", {"backward": (0, "through idle units")}),
        # This backward takes only its own cache type, so no substitute for forward fits it.
        "linear": (
            "c.z.clip(0)",
            "c.z",
            {"forward": (0, "no activation"), "backward": (0, "builds on a failed part")},
        ),
        "rebound": ("parameters.update(", "parameters = (", {"step": (0, "not in place")}),
        "untrained": ("range(600)", "range(1)", {"network": (0, "wrong")}),
        "mislabelled": ("Validation loss", "Training loss", {"curves": (0, "legend swapped")}),
    },
    "clustering": {
        "looping": (
            "(X**2).sum(1)[:, None]",
            "np.array([[x @ x] for x in X])",
            {"distances": (0, "forbidden")},
        ),
        "empty": (" if j in labels else c", "", {"centres": (0, "empty cluster")}),
        "hasty": ("range(rounds)", "range(1)", {"kmeans": (0, "one round")}),
        "biased": ("np.cov(X.T)", "np.cov(X.T, bias=True)", {"variances": (0, "divided by m")}),
        "smallest": ("vectors[:, ::-1]", "vectors", {"axes": (0, "wrong")}),
        "counted": (
            "customers.cluster.",
            "customers.dropna().cluster.",
            {"profile": (0, "missing not counted")},
        ),
        "binned": ("bins=bins, ", "", {"histogram": (0, "wrong bins")}),
    },
    "numerical_methods": {
        "unchecked": ("raise ValueError", "pass", {"bisect": (0, "bracket unchecked")}),
        "rough": ("2 * tolerance", "0.01", {"bisect": (0, "wrong")}),
        "late": ("return xs", "return xs[1:]", {"newton": (15, "start left out")}),
        "textbook": (
            "c / (a * large)",
            "(-b + np.sign(b) * root) / (2 * a)",
            {"quadratic": (9, "cancellation")},
        ),
        "divided": (" // ", " / ", {"binomial": (6, "rounded")}),
        "unpivoted": ("range(j, len(M))", "[j]", {"eliminate": (0, "no pivoting")}),
        "library": ("return x\n", "return np.linalg.solve(A, b)\n", {"solve": (0, "forbidden")}),
        "level": ("** 2 - 1", "** 2 - 2", {"stability": (0, "wrong")}),
    },
}


@pytest.fixture(scope="module", params=RIGHT)
def graded_example(request, tmp_path_factory):
    """Grade a class of one example, and return the example's name and the output directory."""
    name = request.param
    root = copy_workspace(tmp_path_factory.mktemp(name), ROOT / "examples" / name)
    files = {path: NUMPY + text for path, text in RIGHT[name].items()}
    students = {"right": files}
    for student, (old, new, _) in FAULTS[name].items():
        assert "".join(files.values()).count(old) == 1
        students[student] = {path: text.replace(old, new) for path, text in files.items()}
    run_batch(write_class(root / "class", students), root / "out", cwd=root)
    return name, root / "out"


def read_lost_points(output_directory, student):
    """Return (score, label) for each part below full points in the report, by part id."""
    ids = {
        part.name: part.id
        for part in load_config(output_directory.parent / "config.yaml").automatic_parts
    }
    rows = re.findall(
        r"== +(.+?) \| +([\d.]+) / +(\d+) \| (.+)", read_report(output_directory, student)
    )
    return {
        ids[name]: (float(score), label.removesuffix(": partial credit"))
        for name, score, points, label in rows
        if name in ids and score != points
    }


def test_correct_submission_in_another_style_passes(graded_example):
    name, output_directory = graded_example
    assert read_lost_points(output_directory, "right") == {}, read_report(output_directory, "right")
    assert read_grades(output_directory)["right"]["automatic_score"] == (
        "90" if name == "clustering" else "100"
    )


def test_seeded_fault_fails_only_its_part_and_is_named(graded_example):
    name, output_directory = graded_example
    actual = {student: read_lost_points(output_directory, student) for student in FAULTS[name]}
    assert actual == {student: expected for student, (_, _, expected) in FAULTS[name].items()}
