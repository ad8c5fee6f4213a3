"""The walkthrough: a line, three curves and three classes, all made with your functions."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import pictures
from gradient_descent import gradient_descent
from linear_cost import linear_cost
from models import rms_error, train_grains, train_tide, with_ones
from normalize import normalize
from workspace import lab, load

DEGREE = 9


def main(options: argparse.Namespace) -> None:
    if not 0 <= options.lambda_ < np.inf:
        lab.parser.error("--lambda must be 0 or more")
    hours, level = load("tide_train.txt", columns=2).T

    print("1. Mean normalisation")
    powers = np.column_stack([hours, hours**DEGREE])
    for name, X in [("before", powers), ("after", normalize(powers.copy(), powers.copy()))]:
        narrow, wide = np.ptp(np.asarray(X), axis=0)
        print(f"Ranges of x and x^{DEGREE} {name}: {narrow:,.1f} and {wide:,.1f}")

    print("\n2. Cost and gradient")
    cost, gradient = linear_cost(np.ones(2), with_ones(hours), level, 1.0)
    lab.compare("cost_at_ones", cost)
    lab.compare("gradient_at_ones", gradient)

    print("\n3. Gradient descent")
    lab.compare("line_theta", gradient_descent(np.zeros(2), with_ones(hours), level, 0, 0.05, 200))
    draw_descent(with_ones(hours), level)

    print("\n4. Overfitting and underfitting")
    lab.compare("tide_error", train_tide(hours, level, hours, 0.1, DEGREE)["error"])
    draw_fits(hours, level, options.lambda_)

    print("\n5. One-vs-rest")
    draw_grains()


def draw_descent(X: np.ndarray, y: np.ndarray) -> None:
    figure, axes = plt.subplots(layout="constrained")
    for alpha in (0.005, 0.05, 0.16):
        theta, costs = np.zeros(2), []
        for _ in range(60):
            costs.append(np.asarray(linear_cost(theta.copy(), X, y, 0)[0]).item())
            theta = np.asarray(gradient_descent(theta, X, y, 0, alpha, 1)).ravel()
        axes.plot(costs, label=f"alpha = {alpha}")
    axes.set(title="Three learning rates", xlabel="Steps taken", ylabel="Cost", ylim=(0, 10))
    axes.legend()
    lab.keep(figure, "descent")


def draw_fits(hours: np.ndarray, level: np.ndarray, chosen: float) -> None:
    new_hours, new_level = load("tide_validation.txt", columns=2).T
    grid = np.linspace(-6, 6, 241)
    figure, panels = plt.subplots(1, 3, figsize=(13, 4.5), layout="constrained")
    fits = [("Overfitting", 0.0), ("Your choice", chosen), ("Underfitting", 100.0)]
    for axes, (name, lambda_) in zip(panels, fits, strict=True):
        model = train_tide(hours, level, grid, lambda_, DEGREE)
        predictions = train_tide(hours, level, new_hours, lambda_, DEGREE)["predictions"]
        title = f"{name}, lambda = {lambda_:g}"
        errors = (
            f"error {model['error']:.2f} m in training, "
            f"{rms_error(predictions, new_level):.2f} m in validation"
        )
        print(f"{title}: {errors}")
        axes.scatter(new_hours, new_level, 16, pictures.COLOURS[1], marker="x", label="Validation")
        pictures.tide(axes, model, hours, level, grid)
        axes.set_title(f"{title}\n{errors}")
    lab.keep(figure, "fits")


def draw_grains() -> None:
    table = load("grains.txt", columns=3)
    sizes, variety = table[:, :2], table[:, 2].astype(int)
    grid = pictures.grid_around(sizes)
    model = train_grains(sizes, variety, grid, 1.0)
    lab.compare("grains_accuracy", model["accuracy"])
    figure, axes = plt.subplots(layout="constrained")
    pictures.grains(axes, model, sizes, variety, grid)
    axes.set_title("Where each variety's classifier wins")
    lab.keep(figure, "grains")


if __name__ == "__main__":
    lab.parser.add_argument(
        "--lambda",
        dest="lambda_",
        type=float,
        default=0.1,
        metavar="L",
        help="of the middle curve; default: 0.1",
    )
    lab.run(main)
