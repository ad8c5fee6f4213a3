"""Make the two synthetic tables: draw points, then move them until the published figures hold."""

import itertools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "solutions"), str(ROOT / "assignment"), str(ROOT)]

from cost_function import cost_function  # noqa: E402
from cost_function_reg import cost_function_reg  # noqa: E402
from fit import fit  # noqa: E402
from grader.model.config import load_config  # noqa: E402
from map_feature import map_feature  # noqa: E402
from sigmoid import sigmoid  # noqa: E402

FIGURES = {
    id: np.array(metric.expected_values)
    for id, metric in load_config(ROOT / "config.yaml").metrics.items()
}
OPTIMUM = np.array([-25.161, 0.20623, 0.20147])  # with the digits that give the probability 0.776
MARGIN = 0.02  # of every |theta . x|, so that the accuracy does not depend on the optimiser
Table = tuple[np.ndarray, np.ndarray]


def misses(name: str, cost: float, gradient: np.ndarray) -> list[float]:
    published = FIGURES[f"gradient_{name}"]
    # The cost at theta = 0 is log 2 on any data.
    moved = [] if name.endswith("zero") else [cost - FIGURES[f"cost_{name}"][0]]
    return [*moved, *(gradient[: len(published)] - published)]


def nudge(
    points: np.ndarray, residuals: Callable[[np.ndarray], np.ndarray], low: float, high: float
) -> np.ndarray | None:
    """Damped minimum-norm Gauss-Newton steps, which move the points as little as possible."""
    step = 1e-6 * (high - low)
    for _ in range(60):
        now = residuals(points)
        if np.abs(now).max() < 1e-7:
            return points.round(6)
        nudges = step * np.eye(points.size).reshape(-1, *points.shape)
        jacobian = np.column_stack([(residuals(points + one) - now) / step for one in nudges])
        move = np.linalg.lstsq(jacobian, -now, rcond=None)[0].reshape(points.shape)
        damping = min(1, 0.03 * (high - low) / np.abs(move).max())
        points = np.clip(points + damping * move, low, high)
    return None


def classifies(z: np.ndarray, y: np.ndarray, figure: str) -> bool:
    accuracy = 100 * np.mean((z >= 0) == y)
    return bool(abs(accuracy - FIGURES[figure][0]) < 0.1 and np.abs(z).min() > MARGIN)


def admissions(rng: np.random.Generator) -> Table | None:
    drawn = rng.uniform(30, 100, (100, 2))
    y = (rng.random(100) < sigmoid(map_feature(drawn[:, 0], drawn[:, 1], 1) @ OPTIMUM)).astype(
        float
    )

    def residuals(points: np.ndarray) -> np.ndarray:
        X = map_feature(points[:, 0], points[:, 1], 1)
        cost, gradient = cost_function(OPTIMUM, X, y)
        at_zero = misses("at_zero", *cost_function(np.zeros(3), X, y))
        at_test = misses("at_test", *cost_function(np.array([-24, 0.2, 0.2]), X, y))
        return np.array([*at_zero, *at_test, cost - FIGURES["optimum_cost"][0] - 4e-4, *gradient])

    if y.sum() != 60 or (points := nudge(drawn, residuals, 30, 100)) is None:
        return None
    z = map_feature(points[:, 0], points[:, 1], 1) @ OPTIMUM
    return (points, y) if classifies(z, y, "admissions_accuracy") else None


def microchips(rng: np.random.Generator) -> Table | None:
    radius, angle = np.sqrt(rng.random(118)), rng.uniform(0, 2 * np.pi, 118)
    drawn = np.column_stack([0.1 + radius * np.cos(angle), 0.18 + radius * np.sin(angle)])
    y = (rng.random(118) < sigmoid(12 * (0.7 - radius))).astype(float)

    def residuals(points: np.ndarray) -> np.ndarray:
        X = map_feature(*points.T)
        at_zero = misses("reg_at_zero", *cost_function_reg(np.zeros(28), X, y, 1))
        at_one = misses("reg_at_one", *cost_function_reg(np.ones(28), X, y, 10))
        # The intercept's gradient at zero is fixed by the number of positives.
        return np.array([*at_zero[1:], *at_one])

    if y.sum() != 58 or (points := nudge(drawn, residuals, -1, 1.2)) is None:
        return None
    X = map_feature(*points.T)
    z = X @ fit(cost_function_reg, X, y, 1)[0]
    return (points, y) if classifies(z, y, "microchips_accuracy") else None


def main(directory: Path) -> None:
    for name, attempt in [("ex2data1.txt", admissions), ("ex2data2.txt", microchips)]:
        for seed in itertools.count():
            if table := attempt(np.random.default_rng(seed)):
                np.savetxt(directory / name, np.column_stack(table), "%.6f,%.6f,%d")
                print(f"{name}: seed {seed}")
                break


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "data")
