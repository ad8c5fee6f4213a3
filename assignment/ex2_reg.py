"""Walkthrough 2: a curved boundary for microchips, and what regularisation does to it."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from cost_function_reg import cost_function_reg
from fit import fit
from map_feature import map_feature
from models import accuracy
from plot_data import plot_data
from plot_decision_boundary import plot_decision_boundary
from workspace import lab, load

AXES = {"xlabel": "Microchip test 1", "ylabel": "Microchip test 2"}


def main(options: argparse.Namespace) -> None:
    if not (0 <= options.lambda_ < np.inf and 1 <= options.degree <= 30):
        lab.parser.error("--lambda must be 0 or more, and --degree from 1 to 30")
    tests, y = load("ex2data2.txt")

    print("1. The data")
    lab.draw(plot_data, tests, y).set(title="Microchips (1: accepted, 0: rejected)", **AXES)
    lab.keep(plt.gcf(), "ex2_reg_data")

    print("\n2. Regularised cost and gradient, at degree 6")
    X = map_feature(tests[:, 0], tests[:, 1])
    for name, theta, lambda_ in [("zero", np.zeros(28), 1.0), ("one", np.ones(28), 10.0)]:
        cost, gradient = cost_function_reg(theta, X, y, lambda_)
        lab.compare(f"cost_reg_at_{name}", cost)
        lab.compare(f"gradient_reg_at_{name}", gradient)

    print("\n3. The trained model")
    right = train_and_draw(plt.subplots()[1], tests, y, options.lambda_, options)
    if (options.lambda_, options.degree, options.normalize) == (1, 6, False):
        lab.compare("microchips_accuracy", right)
    else:
        print(f"Accuracy with your settings: {right:.1f}% (no figure is published for them)")
    lab.keep(plt.gcf(), "ex2_reg_boundary")

    print("\n4. Too little regularisation, enough, and too much")
    figure, panels = plt.subplots(1, 3, figsize=(15, 5), layout="constrained")
    for axes, lambda_ in zip(panels, [0, 1, 100], strict=True):
        print(f"lambda = {lambda_}: {train_and_draw(axes, tests, y, lambda_, options):.1f}% right")
    lab.keep(figure, "ex2_reg_lambdas")


def train_and_draw(
    axes: Axes, tests: np.ndarray, y: np.ndarray, lambda_: float, options: argparse.Namespace
) -> float:
    raw = map_feature(tests[:, 0], tests[:, 1], options.degree)
    mean, spread = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
    if options.normalize:  # every column but the ones
        mean[1:], spread[1:] = raw[:, 1:].mean(axis=0), raw[:, 1:].std(axis=0)

    def features(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        return np.asarray((map_feature(x1, x2, options.degree) - mean) / spread)

    X = features(tests[:, 0], tests[:, 1])
    theta, _ = fit(cost_function_reg, X, y, lambda_, optimizer=options.optimizer)
    right = accuracy(theta, X, y)
    lab.draw(plot_data, tests, y, axes=axes)
    plot_decision_boundary(axes, theta, tests, features)
    axes.set(title=f"lambda = {lambda_:g}: {right:.1f}% right", **AXES)
    axes.legend(loc="upper right", fontsize=8)
    return right


if __name__ == "__main__":
    add = lab.parser.add_argument
    add("--lambda", dest="lambda_", type=float, default=1, metavar="L", help="default: 1")
    add("--degree", type=int, default=6, metavar="D", help="of the polynomial; default: 6")
    add("--normalize", action="store_true", help="give each feature mean 0 and deviation 1")
    add("--optimizer", choices=["bfgs", "tnc"], default="bfgs", help="default: bfgs")
    lab.run(main)
