"""Walkthrough 1: predict admission from two exam scores."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from cost_function import cost_function
from map_feature import map_feature
from models import train_admissions
from plot_data import plot_data
from plot_decision_boundary import plot_decision_boundary
from sigmoid import sigmoid
from workspace import lab, load


def main(options: argparse.Namespace) -> None:
    scores, y = load("ex2data1.txt")

    print("1. The data")
    plot_scores(scores, y, "Applicants (1: admitted, 0: not admitted)")
    lab.keep(plt.gcf(), "ex2_data")

    print("\n2. The sigmoid")
    print(f"g(0)\n    yours     {sigmoid(np.array(0.0)[()])}\n    expected  0.5")

    print("\n3. Cost and gradient")
    X = map_feature(scores[:, 0], scores[:, 1], degree=1)
    for name, theta in [("zero", np.zeros(3)), ("test", np.array([-24, 0.2, 0.2]))]:
        cost, gradient = cost_function(theta, X, y)
        lab.compare(f"cost_at_{name}", cost)
        lab.compare(f"gradient_at_{name}", gradient)

    print("\n4. The trained model")
    model = train_admissions(scores, y, np.array([[45.0, 85.0]]))
    lab.compare("optimum_cost", model["cost"])
    lab.compare("optimum_theta", model["theta"])
    lab.compare("admission_probability", model["probabilities"])
    lab.compare("admissions_accuracy", model["accuracy"])
    plot_scores(scores, y, f"Admissions model: {model['accuracy']:.1f}% right")
    plot_decision_boundary(plt.gca(), model["theta"], scores)
    plt.legend()
    lab.keep(plt.gcf(), "ex2_boundary")


def plot_scores(scores: np.ndarray, y: np.ndarray, title: str) -> None:
    axes = lab.draw(plot_data, scores, y)
    axes.set(title=title, xlabel="Exam 1 score", ylabel="Exam 2 score")


if __name__ == "__main__":
    lab.run(main)
