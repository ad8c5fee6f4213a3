"""Correct and incorrect submissions, each as the files that differ from `TEXTBOOK`."""

import textwrap

IMPORTS = {
    "plot_data": "import matplotlib.pyplot as plt\n",
    "sigmoid": "",
    "cost_function": "from sigmoid import sigmoid\n",
    "predict": "from sigmoid import sigmoid\n",
    "cost_function_reg": "from sigmoid import sigmoid\n",
}
PARAMETERS = {
    "plot_data": "X, y",
    "sigmoid": "z",
    "cost_function": "theta, X, y",
    "predict": "theta, X",
    "cost_function_reg": "theta, X, y, lambda_",
}
COST = "-(y @ np.log(h) + (1 - y) @ np.log(1 - h)) / m"
GRADIENT = "X.T @ (h - y) / m"
PENALTY = "lambda_ / (2 * m) * np.sum(theta[1:] ** 2)"
SHRINK = "lambda_ / m * np.r_[0, theta[1:]]"
POSITIVE, NEGATIVE = "X[y == 1, 0], X[y == 1, 1]", "X[y == 0, 0], X[y == 0, 1]"


def define_function(name, body, parameters=None, top=""):
    header = f"import math\nimport numpy as np\n{IMPORTS[name]}{top}\n"
    signature = f"def {name}({parameters or PARAMETERS[name]}):\n"
    return {f"{name}.py": header + signature + textwrap.indent(body, "    ") + "\n"}


def define_cost(
    J=COST, grad=GRADIENT, h="sigmoid(X @ theta)", m="len(y)", first="", result="J, grad", **options
):
    body = f"{first}\nm = {m}\nh = {h}\nJ = {J}\ngrad = {grad}\nreturn {result}"
    return define_function(options.pop("name", "cost_function"), body.lstrip(), **options)


def define_cost_reg(penalty=PENALTY, shrink=SHRINK, J=COST, grad=GRADIENT, **options):
    return define_cost(
        f"{J} + {penalty}", f"{grad} + {shrink}", name="cost_function_reg", **options
    )


def define_sigmoid(expression, **options):
    return define_function("sigmoid", f"return {expression}", **options)


def define_predict(expression, **options):
    return define_function("predict", f"return {expression}", **options)


def define_plot(*lines, **options):
    return define_function("plot_data", "\n".join(lines), **options)


TWO_SCATTERS = (f"plt.scatter({POSITIVE}, marker='+', c='k')", f"plt.scatter({NEGATIVE}, c='y')")
TEXTBOOK = (
    define_plot(*TWO_SCATTERS)
    | define_sigmoid("1 / (1 + np.exp(-z))")
    | define_cost()
    | define_predict("sigmoid(X @ theta) >= 0.5")
    | define_cost_reg()
)
INTERCEPT = define_cost_reg(penalty="lambda_ / (2 * m) * theta @ theta")
ALL_IN_ONE = [text.replace("from sigmoid import sigmoid\n", "") for text in TEXTBOOK.values()]


def _replace_in_all_files(old, new):
    return {name: text.replace(old, new) for name, text in TEXTBOOK.items()}


def _define_both_costs(**changes):
    return define_cost(**changes) | define_cost_reg(**changes)


_LOOPS = """J, grad = 0.0, [0.0] * len(theta)
for i in range(len(y)):
    h = sigmoid(sum(theta[j] * X[i, j] for j in range(len(theta))))
    J -= (y[i] * np.log(h) + (1 - y[i]) * np.log(1 - h)) / len(y)
    for j in range(len(theta)):
        grad[j] += (h - y[i]) * X[i, j] / len(y)
"""
_EPSILON = "-(y @ np.log(h + 1e-5) + (1 - y) @ np.log(1 - h + 1e-5)) / m"
_SIBLING = "from sigmoid import sigmoid"

RIGHT = {
    "textbook": {},
    "cost of shape 1, column gradient": _define_both_costs(result="np.array([J]), grad[:, None]"),
    "matrices": _define_both_costs(result="np.matrix(J), np.matrix(grad)"),
    "lists": _define_both_costs(result="[J, list(grad)]")
    | define_predict("[int(p >= 0.5) for p in sigmoid(X @ theta)]"),
    "float column predictions": define_predict("(X @ theta >= 0).astype(float)[:, None]"),
    "pandas": define_predict("pd.Series(X @ theta >= 0)", top="import pandas as pd"),
    "tuple of predictions": define_predict("tuple(X @ theta >= 0)"),
    "epsilon": _define_both_costs(J=_EPSILON),
    "clipped h": _define_both_costs(h="np.clip(sigmoid(X @ theta), 1e-5, 1 - 1e-5)"),
    "clipped z": define_sigmoid("1 / (1 + np.exp(-np.clip(z, -10, 10)))"),
    "nan for a large z": define_sigmoid("np.exp(z) / (1 + np.exp(z))"),
    "expit": {"sigmoid.py": "from scipy.special import expit as sigmoid\n"},
    "vectorize": {
        "sigmoid.py": "import math, numpy\n@numpy.vectorize\ndef sigmoid(z):\n"
        "    return 0.5 + 0.5 * math.tanh(z / 2)\n"
    },
    "loops": define_function("cost_function", _LOOPS + "return J, grad")
    | define_function(
        "cost_function_reg", f"{_LOOPS}m = len(y)\nreturn J + {PENALTY}, grad + {SHRINK}"
    ),
    "reuses cost_function": define_function(
        "cost_function_reg",
        f"J, g = cost_function(theta, X, y)\nm = len(y)\nreturn J + {PENALTY}, g + {SHRINK}",
        top="from cost_function import cost_function",
    ),
    "camel case": {
        "cost_function_reg.py": None,
        "costFunctionReg.py": TEXTBOOK["cost_function_reg.py"].replace(
            "cost_function_reg", "cost_Function_Reg"
        ),
    },
    "camel case beside the stub": {
        "predict.py": "def predict(theta, X):\n    raise NotImplementedError\n",
        "Predict_.py": TEXTBOOK["predict.py"],
    },
    "other order": define_cost_reg(parameters="X, Y, theta, lmd", first="y, lambda_ = Y, lmd")
    | define_predict("X @ theta >= 0", parameters="X, theta"),
    "other names": define_cost(parameters="x, y, w, verbose=False", first="X, theta = x, w"),
    "import sigmoid": _replace_in_all_files(_SIBLING, "import sigmoid as s; sigmoid = s.sigmoid"),
    "relative import": _replace_in_all_files(_SIBLING, "from .sigmoid import sigmoid"),
    "from dot": _replace_in_all_files(_SIBLING, "from . import sigmoid as s; sigmoid = s.sigmoid"),
    "package import": _replace_in_all_files(_SIBLING, "from assignment.sigmoid import *"),
    "dotted import": _replace_in_all_files(
        _SIBLING, "import assignment.sigmoid; sigmoid = assignment.sigmoid.sigmoid"
    ),
    "helper module": define_sigmoid("squash(z)", top="from helpers import squash")
    | {"helpers.py": "import numpy\ndef squash(z): return 1 / (1 + numpy.exp(-z))"},
    "helper package": define_sigmoid("squash(z)", top="from tools.curves import squash")
    | {"tools/curves.py": "import numpy\ndef squash(z): return 1 / (1 + numpy.exp(-z))"},
    "edited provided file": {"fit.py": "raise SystemExit", "map_feature.py": "nonsense ("},
    "prints": define_cost(first="print('theta é 你好', theta)\nbreakpoint()"),
    "reads data": define_predict(
        "X @ theta >= 0",
        top="from pathlib import Path\n"
        "for where in ['data', '../data', '.', Path(__file__).parents[1] / 'data']:\n"
        "    np.loadtxt(f'{where}/ex2data1.txt', delimiter=',')",
    ),
    "windows editor": {
        name: ("\ufeff# 逻辑回归\n" + text).replace("    ", "\t").replace("\n", "\r\n")
        for name, text in TEXTBOOK.items()
    },
    "gbk comments": {"sigmoid.py": ("# 逻辑回归\n" + TEXTBOOK["sigmoid.py"]).encode("gbk")},
    "threads": define_sigmoid(
        "ThreadPoolExecutor(2).submit(lambda: 1 / (1 + np.exp(-z))).result()",
        top="from concurrent.futures import ThreadPoolExecutor as P\npool = P(2)\n"
        "ThreadPoolExecutor = lambda n: pool",
    ),
    "squeezes": _define_both_costs(first="y, theta = np.squeeze(y), np.squeeze(theta)"),
    "loads as the walkthroughs do": define_predict(
        "X @ theta >= 0", top="from workspace import load\nload('ex2data1.txt')"
    ),
    "a mathematician's names": define_cost(parameters="x, A, b", first="theta, X, y = x, A, b"),
    "an unused import that fails": define_predict(
        "X @ theta >= 0", top="from my_tools import display"
    ),
    "own file named like a provided one": define_sigmoid(
        "logistic(z)", top="from models import logistic"
    )
    | {"models.py": "import numpy\ndef logistic(z): return 1 / (1 + numpy.exp(-z))"},
    "edited provided file with a helper": define_sigmoid(
        "squash(z)", top="from fit import fit, squash"
    )
    | {"fit.py": "import numpy\ndef fit(): pass\ndef squash(z): return 1 / (1 + numpy.exp(-z))"},
    "a directory of another name": _replace_in_all_files(
        _SIBLING, "from week3.sigmoid import sigmoid"
    ),
    "the function beside a file of its name": {
        "plot_data.py": "def draw(X, y):\n    pass\n",
        "plots.py": TEXTBOOK["plot_data.py"],
    },
    "a plot that breaks numpy": define_plot(*TWO_SCATTERS, "np.sum = np.log = np.exp = None"),
    "a plot that leaves the directory": define_plot(
        *TWO_SCATTERS, top="import os\nos.chdir('data')"
    )
    | define_sigmoid("1 / (1 + np.exp(-z))", top="open('data/ex2data1.txt')"),
    "longer names": define_cost_reg(
        parameters="X_train, y, lmbda, initialTheta",
        first="X, theta, lambda_ = X_train, initialTheta, lmbda",
    ),
    "white on dark": define_plot(
        "plt.figure().canvas.manager.set_window_title('data'); plt.gca().set_facecolor('k')",
        f"plt.scatter({POSITIVE}, c='w'); plt.scatter({NEGATIVE}, c='r')",
    ),
    "dark style": define_plot(
        "plt.style.use('dark_background')", f"plt.plot({POSITIVE}, 'w+', {NEGATIVE}, 'yo')"
    ),
    "two panels": define_plot(
        "figure, _ = plt.subplots(1, 2); left, right = figure.axes",
        f"left.scatter({POSITIVE}); right.scatter({NEGATIVE}); plt.close(); return figure, left",
    ),
    "top-level axes": define_plot(
        *(line.replace("plt.", "ax.") for line in TWO_SCATTERS), top="_, ax = plt.subplots()"
    ),
    "waits for a key": define_plot(*TWO_SCATTERS, "plt.waitforbuttonpress(0); plt.close()"),
    "long labels": define_plot(
        *TWO_SCATTERS, "plt.legend(['University admitted them', 'NotAdmitted'])"
    ),
    "numeric labels": define_plot(
        "for c in (0.0, 1.0): plt.scatter(*X[y == c].T, label=f'y = {c}')"
    ),
    "strict threshold": define_predict("sigmoid(X @ theta) > 0.5"),
    "rounding": define_predict("np.round(sigmoid(X @ theta))"),
    "plot by plot": define_plot(
        f"plt.plot({NEGATIVE}, 'ko', mfc='y')",
        f"plt.plot({POSITIVE}, 'k+')",
        "plt.legend(['Not admitted', 'Admitted'])",
    ),
    "plot point by point": define_plot(
        "for (a, b), c in zip(X, y):", "  plt.plot(a, b, 'r+' if c else 'bo')"
    ),
    "scatter point by point": define_plot(
        "for (a, b), c in zip(X, y):", "  plt.scatter(a, b, marker='x' if c else 'o')"
    ),
    "one scatter": define_plot(
        "s = plt.scatter(X[:, 0], X[:, 1], c=y, cmap='bwr', edgecolors='k')",
        "plt.legend(s.legend_elements()[0], ['Rejected', 'Accepted'])",
    ),
    "default colours": define_plot(
        f"plt.scatter({POSITIVE}, label='Class A')",
        f"plt.scatter({NEGATIVE}, label='B')",
        "plt.legend()",
    ),
    "hollow and filled": define_plot(
        f"plt.scatter({POSITIVE}, c='k')",
        f"plt.scatter({NEGATIVE}, facecolors='none', edgecolors='k')",
    ),
    "positives drawn over all": define_plot(
        "plt.scatter(*X.T, c='b')", f"plt.scatter({POSITIVE}, c='r')"
    ),
    "where indices": define_plot(
        "p, n = np.where(y == 1), np.where(y == 0)",
        "plt.plot(X[p, 0], X[p, 1], 'k+')",
        "plt.plot(X[n, 0], X[n, 1], 'yo')",
    ),
    "own figure": define_plot(
        "fig, ax = plt.subplots(figsize=(8, 6))",
        *(line.replace("plt.", "ax.") for line in TWO_SCATTERS),
        "ax.axis([30, 100, 30, 100]); ax.grid(); fig.tight_layout(); plt.show()",
    ),
    "pause": define_plot("plt.ion(); plt.figure()", *TWO_SCATTERS, "plt.pause(60); plt.clf()"),
    "savefig and close": define_plot(
        *TWO_SCATTERS, "plt.savefig('C:/me/plots/a.png'); plt.close()"
    ),
    "window backend": define_plot(*TWO_SCATTERS, top="import matplotlib\nmatplotlib.use('TkAgg')"),
    "draws at import": define_plot(*TWO_SCATTERS, top="plt.plot([1, 2], [3, 4], 'o-')\nplt.show()"),
}

_COLUMNS = "-(y.T @ np.log(h) + (1 - y).T @ np.log(1 - h)) / m"
_SQUARES = "np.sum(theta[1:] ** 2)"

# (changed files, id of the failed part, id of the mistake)
WRONG = {
    "cost: intercept": (INTERCEPT, "cost_reg", "intercept_penalised"),
    "cost: intercept with epsilon": (
        define_cost_reg(J=_EPSILON, penalty="lambda_ * np.mean(theta**2) * len(theta) / m / 2"),
        "cost_reg",
        "intercept_penalised",
    ),
    "cost: precedence": (
        define_cost_reg(f"lambda_ / 2 * m * {_SQUARES}"),
        "cost_reg",
        "penalty_times_m",
    ),
    "cost: no penalty": (define_cost_reg("0"), "cost_reg", "penalty_missing"),
    "cost: m twice": (define_cost_reg(f"({PENALTY}) / m"), "cost_reg", "penalty_divided_twice"),
    "cost: subtracted": (define_cost_reg(f"-{PENALTY}"), "cost_reg", "penalty_subtracted"),
    "cost: no half": (
        define_cost_reg(f"lambda_ / m * {_SQUARES}"),
        "cost_reg",
        "penalty_not_halved",
    ),
    "cost: octave": (define_cost_reg(PENALTY.replace("1:", "2:")), "cost_reg", "octave_indexing"),
    "cost: norm": (
        define_cost_reg("lambda_ / (2 * m) * np.linalg.norm(theta[1:])"),
        "cost_reg",
        "norm_not_squared",
    ),
    "gradient: intercept": (
        define_cost_reg(shrink="lambda_ / m * theta"),
        "gradient_reg",
        "intercept_penalised",
    ),
    "gradient: cost's penalty": (
        define_cost_reg(shrink=PENALTY),
        "gradient_reg",
        "cost_penalty_in_gradient",
    ),
    "gradient: no penalty": (define_cost_reg(shrink="0"), "gradient_reg", "penalty_missing"),
    "gradient: undivided": (
        define_cost_reg(shrink=f"m * {SHRINK}"),
        "gradient_reg",
        "penalty_not_divided",
    ),
    "gradient: theta[1]": (
        define_cost_reg(shrink="lambda_ / m * t", first="t = theta.copy(); t[1] = 0"),
        "gradient_reg",
        "octave_indexing",
    ),
    "sum for mean": (define_cost(f"m * {COST}"), "cost", "sum_for_mean"),
    "sum for mean, regularised": (define_cost_reg(J=f"m * {COST}"), "cost_reg", "sum_for_mean"),
    "summed gradient": (define_cost(grad="X.T @ (h - y)"), "gradient", "sum_for_mean"),
    "negative cost": (define_cost(COST[1:]), "cost", "sign_flipped"),
    "negative gradient": (define_cost(grad="(y - h) @ X / m"), "gradient", "sign_flipped"),
    "no sigmoid": (define_cost(h="X @ theta"), "cost", "no_sigmoid"),
    "no sigmoid, clipped": (
        define_cost(h="np.clip(X @ theta, 1e-9, 1 - 1e-9)"),
        "cost",
        "no_sigmoid",
    ),
    "no sigmoid in gradient": (define_cost(h="X @ theta"), "gradient", "no_sigmoid"),
    "no log": (define_cost(COST.replace("np.log", "")), "cost", "no_log"),
    "log10": (define_cost(COST.replace("log", "log10")), "cost", "log10"),
    "squared error": (define_cost("np.sum((h - y) ** 2) / (2 * m)"), "cost", "squared_error"),
    "mean squared error": (define_cost("np.mean((h - y) ** 2)"), "cost", "squared_error"),
    "three by reshape": (
        define_cost(first="theta = theta.reshape(3)"),
        "cost",
        "three_features_assumed",
    ),
    "three by index": (
        define_cost(grad="[(h - y) @ X[:, j] / m for j in range(3)]"),
        "gradient",
        "three_features_assumed",
    ),
    "three weights in h": (
        define_cost(h="sigmoid(theta[0] + theta[1] * X[:, 1] + theta[2] * X[:, 2])"),
        "cost",
        "three_features_assumed",
    ),
    "m = 100": (define_cost(m="100"), "cost", "hundred_rows_assumed"),
    "100 by reshape": (define_cost(first="y = y.reshape(100)"), "gradient", "hundred_rows_assumed"),
    "m = 118": (define_cost_reg(m="118"), "cost_reg", "microchips_shape_assumed"),
    "pair swapped": (define_cost(result="grad, J"), "cost", "outputs_swapped"),
    "pair swapped, gradient": (define_cost(result="grad, J"), "gradient", "outputs_swapped"),
    "only the cost": (define_cost(result="J"), "gradient", "output_missing"),
    "sigmoid: sign": (define_sigmoid("1 / (1 + np.exp(z))"), "sigmoid", "sign_flipped"),
    "sigmoid: no one": (define_sigmoid("1 / np.exp(-z)"), "sigmoid", "one_plus_missing"),
    "sigmoid: no parentheses": (
        define_sigmoid("1 / 1 + np.exp(-z)"),
        "sigmoid",
        "one_plus_missing",
    ),
    "sigmoid: math.exp": (define_sigmoid("1 / (1 + math.exp(-z))"), "sigmoid", "scalars_only"),
    "sigmoid: if": (
        define_sigmoid("1 / (1 + np.exp(-z)) if z > -99 else 0"),
        "sigmoid",
        "scalars_only",
    ),
    "predict: z": (define_predict("X @ theta >= 0.5"), "predict", "threshold_before_sigmoid"),
    "predict: probabilities": (
        define_predict("sigmoid(X @ theta)"),
        "predict",
        "returns_probabilities",
    ),
    "predict: last": (define_predict("int(X[-1] @ theta >= 0)"), "predict", "one_number"),
    "predict: mean": (define_predict("np.mean(X @ theta >= 0)"), "predict", "one_number"),
    "plot: alike": (define_plot("plt.scatter(*X.T)"), "plot_data", "classes_alike"),
    "plot: alike twice": (
        define_plot(f"plt.scatter({POSITIVE}, c='k')", f"plt.plot({NEGATIVE}, 'ko')"),
        "plot_data",
        "classes_alike",
    ),
    "plot: coloured by x": (
        define_plot("plt.scatter(*X.T, c=X[:, 0])"),
        "plot_data",
        "classes_alike",
    ),
    "plot: one class": (define_plot(TWO_SCATTERS[0]), "plot_data", "class_missing"),
    "plot: invisible class": (
        define_plot(TWO_SCATTERS[0], f"plt.scatter({NEGATIVE}, alpha=0)"),
        "plot_data",
        "class_missing",
    ),
    "plot: swapped": (define_plot("X = X[:, ::-1]", *TWO_SCATTERS), "plot_data", "axes_swapped"),
    "plot: lines": (
        define_plot(f"plt.plot({POSITIVE})", f"plt.plot({NEGATIVE})"),
        "plot_data",
        "points_joined",
    ),
    "plot: marked lines": (
        define_plot(f"plt.plot({POSITIVE}, marker='+')", f"plt.plot({NEGATIVE}, marker='o')"),
        "plot_data",
        "points_joined",
    ),
    "plot: legend": (
        define_plot(*TWO_SCATTERS, "plt.legend(['Not admitted', 'Admitted'])"),
        "plot_data",
        "legend_swapped",
    ),
    "plot: black legend": (
        define_plot(
            f"plt.plot({POSITIVE}, 'k+', label='y = 0')",
            f"plt.plot({NEGATIVE}, 'ko', label='y=1')",
            "plt.legend()",
        ),
        "plot_data",
        "legend_swapped",
    ),
    "plot: labels without a legend": (
        define_plot("for c in (0.0, 1.0): plt.scatter(*X[y == c].T, label=f'y = {1 - c}')"),
        "plot_data",
        "legend_swapped",
    ),
    "plot: hollow legend": (
        define_plot(
            f"plt.plot({POSITIVE}, 'ko'); plt.plot({NEGATIVE}, 'ko', mfc='none')",
            "plt.legend(['Declined', 'Approved'])",
        ),
        "plot_data",
        "legend_swapped",
    ),
    "plot: a large dot is a circle": (
        define_plot(f"plt.plot({POSITIVE}, 'b.', ms=12); plt.plot({NEGATIVE}, 'bo')"),
        "plot_data",
        "classes_alike",
    ),
    "plot: column y": (define_plot("y = y[:, 0]", *TWO_SCATTERS), "plot_data", "needs_column"),
    "linear regression's cost": (
        define_cost("np.mean((X @ theta - y) ** 2) / 2"),
        "cost",
        "squared_error",
    ),
    "one sign": (define_cost(COST.replace(") + (1", ") - (1")), "cost", "sign_flipped"),
    "nothing divided": (define_cost_reg(m="1"), "cost_reg", "sum_for_mean"),
    "all negated": (define_cost_reg(result="-J, -grad"), "gradient_reg", "sign_flipped"),
    "both penalties": (
        define_cost_reg(shrink=f"{SHRINK} + {PENALTY}"),
        "gradient_reg",
        "cost_penalty_in_gradient",
    ),
    "zeroes theta[0]": (
        define_cost_reg(result="(theta.__setitem__(0, 0), (J, grad))[1]"),
        "cost_reg",
        "changes_input",
    ),
    "negates z": (
        define_function("sigmoid", "z *= -1\nreturn 1 / (1 + np.exp(z))"),
        "sigmoid",
        "changes_input",
    ),
    "memorised cost": (define_cost("0.693"), "cost", "constant_answer"),
    "placeholder zeros": (define_cost(grad="np.zeros(len(theta))"), "gradient", "constant_answer"),
    "no return": (define_function("predict", "p = X @ theta >= 0"), "predict", "returns_none"),
    "no return of the pair": (define_cost(result="None"), "gradient", "returns_none"),
    "a parameter too many": (
        define_predict("X @ w + b >= 0", parameters="X, w, b"),
        "predict",
        "other_signature",
    ),
    "another name": (
        {"cost_function.py": TEXTBOOK["cost_function.py"].replace("cost_function", "compute")},
        "cost",
        "other_name",
    ),
    "placeholder left": (
        define_function("predict", "raise NotImplementedError\nreturn X @ theta >= 0"),
        "predict",
        "placeholder_left",
    ),
    "a show for each class": (
        define_plot(TWO_SCATTERS[0], "plt.show()", TWO_SCATTERS[1], "plt.show()"),
        "plot_data",
        "separate_figures",
    ),
    "python 2": (define_cost(first="print 'hello'"), "cost", "python2_syntax"),
    "xrange": (
        define_predict("[X[i] @ theta >= 0 for i in xrange(len(X))]"),
        "predict",
        "python2_syntax",
    ),
    "needs column y": (
        define_cost(_COLUMNS, h="sigmoid(X @ theta.reshape(-1, 1))"),
        "gradient",
        "needs_column",
    ),
    "needs column y, silently": (
        define_cost(
            "np.sum(-y * np.log(h) - (1 - y) * np.log(1 - h)) / m",
            h="sigmoid(X @ theta.reshape(-1, 1))",
        ),
        "cost",
        "needs_column",
    ),
    "needs column theta": (define_predict("(X @ theta)[:, 0] >= 0"), "predict", "needs_column"),
    # These fail without matching any known mistake.
    "m - 1": (define_cost(m="max(len(y) - 1, 1)"), "cost", None),
    "log2": (define_cost(COST.replace("log", "log2")), "cost", None),
    "underflow": (define_cost("5e-324 * (m > 4)", m="len(y) * 1.0"), "cost", None),
    "nan": (define_cost("np.log(-1)"), "cost", None),
    "integer lambda": (define_cost_reg(first="lambda_ = int(lambda_)"), "cost_reg", None),
    "lambda squared": (define_cost_reg(first="lambda_ = lambda_ ** 2"), "gradient_reg", None),
    "last weight spared": (define_cost_reg(PENALTY.replace("1:", ":-1")), "cost_reg", None),
    "halved shrink": (define_cost_reg(shrink=f"{SHRINK} / 2"), "gradient_reg", None),
    "threshold 0.501": (define_predict("sigmoid(X @ theta) >= 0.501"), "predict", None),
    "plus or minus one": (define_predict("np.sign(X @ theta)"), "predict", None),
    "base 2.7": (define_sigmoid("1 / (1 + 2.7 ** -z)"), "sigmoid", None),
    "flattened": (define_sigmoid("np.ravel(1 / (1 + np.exp(-z)))"), "sigmoid", None),
    "strings": (define_predict("np.where(X @ theta >= 0, '1', '0')"), "predict", None),
    "square predictions": (define_predict("np.tile(X @ theta >= 0, (len(X), 1))"), "predict", None),
    "three results": (define_cost(result="J, grad, h"), "cost", None),
    "equal to everything": (
        define_sigmoid("type('Any', (), {'__eq__': lambda *a: True, '__sub__': lambda *a: 0})()"),
        "sigmoid",
        None,
    ),
    "name error": (define_cost(first="print(undefined)"), "cost", None),
    "half the points": (define_plot("X, y = X[::2], y[::2]", *TWO_SCATTERS), "plot_data", None),
    "the first rows": (define_plot("X, y = X[:50], y[:50]", *TWO_SCATTERS), "plot_data", None),
    "out of view": (define_plot(*TWO_SCATTERS, "plt.axis([0, 1, 0, 1])"), "plot_data", None),
    "no colon": (define_cost(first="for i in range(3)  # over `X`"), "cost", None),
    "draws nothing": (define_plot("pass"), "plot_data", None),
}
