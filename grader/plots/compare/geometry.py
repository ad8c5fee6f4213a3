"""Proximity tests for point sets and polylines, in O(n log n) time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.model.config import Tolerance
from grader.plots.model import AxisLimits

type Array = NDArray[Any]

_NEIGHBOR_OFFSETS = [complex(x, y) for x in (0, -1, 1) for y in (0, -1, 1)]
_MAX_SAMPLES = 50_000
_NAN_ROW = np.full((1, 2), np.nan)


def drop_nonfinite(points: Array) -> Array:
    return points[np.isfinite(points).all(axis=1)]


def join_polylines(polylines: list[Array]) -> Array:
    """Concatenate `polylines`, separated by rows of NaN."""
    return np.concatenate([_NAN_ROW, *(*(polyline, _NAN_ROW) for polyline in polylines)])


def is_close(actual: Array, expected: Array, tolerance: Tolerance) -> bool:
    return actual.shape == expected.shape and bool(
        np.isclose(actual, expected, tolerance.relative, tolerance.absolute, equal_nan=True).all()
    )


def compute_extent(points: Array) -> Array:
    """Return the width and height of `points`. A zero size is replaced by their magnitude."""
    points = drop_nonfinite(points)
    if not len(points):
        return np.ones(2)
    sizes, magnitudes = np.ptp(points, axis=0), np.abs(points).max(axis=0)
    return np.asarray(np.where(sizes > 1e-9 * magnitudes + 1e-100, sizes, magnitudes.clip(1)))


def is_inside(points: Array, limits: AxisLimits) -> Array:
    """Return a mask of the `points` that are finite and within `limits`."""
    mask = np.asarray(np.isfinite(points).all(axis=1))
    for values, interval in zip(points.T, limits, strict=True):
        if interval:
            margin = 1e-9 * abs(interval[1] - interval[0])
            mask &= (min(interval) - margin <= values) & (values <= max(interval) + margin)
    return mask


class PointIndex:
    """A spatial hash that finds every point within `cell_size`, and none beyond twice that."""

    def __init__(self, points: Array, cell_size: Array) -> None:
        self._cell_size = cell_size
        self._keys, self._indices = np.unique(self._compute_keys(points), return_index=True)

    def find_neighbors(self, queries: Array) -> Array:
        """Return, for each of `queries`, the index of a neighboring point, or -1."""
        indices = np.full(len(queries), -1)
        if not len(self._keys):
            return indices
        keys, pending = self._compute_keys(queries), np.arange(len(queries))
        for offset in _NEIGHBOR_OFFSETS:
            neighbor_keys = keys[pending] + offset
            positions = np.minimum(self._keys.searchsorted(neighbor_keys), len(self._keys) - 1)
            is_hit = self._keys[positions] == neighbor_keys
            indices[pending[is_hit]] = self._indices[positions[is_hit]]
            if not len(pending := pending[~is_hit]):
                break
        return indices

    def has_neighbors(self, queries: Array) -> Array:
        return self.find_neighbors(queries) >= 0

    def contains_all(self, queries: Array) -> bool:
        return bool(self.has_neighbors(queries).all())

    def _compute_keys(self, points: Array) -> Array:
        """Encode each point's cell as a complex number, which is sortable and cannot overflow."""
        x, y = np.rint(points / self._cell_size).T
        return np.asarray(x + 1j * y)


def compute_cell_size(points: Array, tolerance: Tolerance) -> Array:
    """Return how far a point may deviate from one of `points` along each axis."""
    largest = np.abs(points).max(axis=0, initial=0)
    cell_size = tolerance.absolute + tolerance.relative * largest
    return np.asarray(np.maximum(cell_size, 1e-8 * largest + 1e-100))


def is_same_point_set(actual: Array, expected: Array, tolerance: Tolerance) -> bool:
    actual, expected = drop_nonfinite(actual), drop_nonfinite(expected)
    cell_size = compute_cell_size(expected, tolerance)
    return (
        len(actual) > 0
        and PointIndex(expected, cell_size).contains_all(actual)
        and PointIndex(actual, cell_size).contains_all(expected)
    )


def sample_polyline(polyline: Array, step: Array) -> Array:
    """Return points along `polyline`, at most `step` apart unless that exceeds _MAX_SAMPLES."""
    deltas = np.diff(polyline, axis=0)
    is_segment = np.isfinite(deltas).all(axis=1)
    starts, deltas = polyline[:-1][is_segment], deltas[is_segment]
    lengths = np.abs(deltas / step).max(axis=1)
    counts = np.ceil(lengths / max(1, lengths.sum() / _MAX_SAMPLES)).astype(int)
    segments = np.repeat(np.arange(len(counts)), counts)
    offsets = np.arange(len(segments)) - (np.cumsum(counts) - counts)[segments]
    samples = starts[segments] + (offsets / counts[segments])[:, None] * deltas[segments]
    return np.concatenate([samples, drop_nonfinite(polyline)])


def find_endpoints(points: Array) -> Array:
    """Return the two most distant of the collinear `points`."""
    values = points[:, np.ptp(points, axis=0).argmax()]
    return points[[values.argmin(), values.argmax()]]


def project_onto_segment(points: Array, segment: Array) -> tuple[Array, Array]:
    """Return each point's position along `segment`, from 0 to 1, and its normal distance."""
    direction = segment[1] - segment[0]
    length = max(float(np.hypot(*direction)), 1e-100)
    (x, y), (unit_x, unit_y) = (points - segment[0]).T, direction / length
    return (x * unit_x + y * unit_y) / length, np.abs(x * unit_y - y * unit_x)


def is_collinear(points: Array, max_distance: float = 1e-5) -> bool:
    """Return whether `points` lie on one line. `max_distance` is relative to their extent."""
    points = drop_nonfinite(points) / compute_extent(points)
    if len(points) < 2:
        return False
    _, distances = project_onto_segment(points, find_endpoints(points))
    return bool(distances.max() <= max_distance)
