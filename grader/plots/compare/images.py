"""Comparing images by their orientation, and by their values up to scale and offset."""

import numpy as np

from grader.checks.mismatch import Mismatch
from grader.model.config import Tolerance
from grader.plots.compare.contours import (
    MIN_SURFACE_RESOLUTION,
    build_region_boundary,
    extract_boundaries,
    is_same_boundary,
)
from grader.plots.compare.geometry import Array, is_close
from grader.plots.compare.mistakes import create_mismatch, create_named_mismatch
from grader.plots.compare.panels import PlotPair
from grader.plots.model import Image, unpack_rows

_MAX_EXTRA_CANDIDATES = 4  # images that are tested beyond the expected count
_SAMPLES_PER_SIDE = 100


def compare_images(pair: PlotPair) -> None:
    expected_images = [(image, panel) for panel in pair.expected for image in panel.images]
    candidates = [*panel.images for panel in pair.actual]
    candidates = candidates[: len(expected_images) + _MAX_EXTRA_CANDIDATES]
    for expected, panel in expected_images:
        matches = [c for c in candidates if _is_match(_get_cells(c), c, expected, pair.tolerance)]
        # An image behind markers or lines must also have the expected extent.
        is_background = panel.curves or any(not markers.style.text for markers in panel.markers)
        if any(not is_background or _has_same_extent(match, expected) for match in matches):
            if all(map(_has_flat_palette, matches)) and not _has_flat_palette(expected):
                raise create_mismatch("Your colour scale gives the whole image one colour.")
            continue
        edges = build_region_boundary(expected, panel) if is_background else None
        if edges and any(is_same_boundary(b, edges) for b in extract_boundaries(pair.actual)):
            continue
        if matches:
            raise create_mismatch(
                "Your image has the right values, but covers the wrong part of the axes."
            )
        raise _explain_missing(expected, candidates, pair.tolerance)


def _explain_missing(expected: Image, candidates: list[Image], tolerance: Tolerance) -> Mismatch:
    if not candidates:
        return create_mismatch("Your plot shows no image, and it should.")
    for image in candidates:
        orientations = _list_orientations(_get_cells(image))
        if any(_is_match(cells, image, expected, tolerance) for cells in orientations):
            return create_named_mismatch("image_turned")
    has_wrong_shape = all(image.shape[:2] != expected.shape[:2] for image in candidates)
    if has_wrong_shape and max(expected.shape) < MIN_SURFACE_RESOLUTION:
        height, width, _ = expected.shape
        return create_mismatch(f"Your image should be {height} cells high and {width} wide.")
    return create_mismatch("Your image does not show the right values.")


def _get_cells(image: Image) -> Array:
    """Return the values of `image`, with a single channel if it is grayscale."""
    cells = unpack_rows(image.values, 1).reshape(image.shape)
    is_grayscale = np.array_equal(cells.min(axis=2), cells.max(axis=2), equal_nan=True)
    return cells[..., :1] if is_grayscale else cells


def _list_orientations(cells: Array) -> list[Array]:
    return [np.rot90(array, k) for array in (cells, cells.swapaxes(0, 1)) for k in range(4)]


def _is_match(cells: Array, actual: Image, expected: Image, tolerance: Tolerance) -> bool:
    """Compare `cells`, the values of `actual` in any orientation, with `expected`."""
    expected_cells = _get_cells(expected)
    if is_close(cells, expected_cells, tolerance):
        return True
    if cells.shape[2] != expected_cells.shape[2]:
        rgb, expected_rgb = _apply_palette(cells, actual), _apply_palette(expected_cells, expected)
        return rgb.shape == expected_rgb.shape and bool((np.abs(rgb - expected_rgb) < 0.1).all())
    is_quantized = _is_8_bit(cells) != _is_8_bit(expected_cells)
    cells, expected_cells = _normalize_range(cells), _normalize_range(expected_cells)
    variants = [cells]
    if cells.shape[2] == 1 and np.allclose(actual.palette[0], expected.palette[-1], atol=0.05):
        variants.append(1 - cells)  # negated values look the same in a reversed colormap
    if cells.shape == expected_cells.shape:
        max_error = 1.01 / 255 if is_quantized else max(tolerance.relative, 1e-6)
        return any(np.allclose(v, expected_cells, 0, max_error, equal_nan=True) for v in variants)
    if min(*cells.shape[:2], *expected_cells.shape[:2]) < MIN_SURFACE_RESOLUTION:
        return False
    expected_samples = _resample_cells(expected_cells)
    return any(
        np.isclose(samples, expected_samples, 0, 0.05, equal_nan=True).mean() >= 0.98
        for samples in map(_resample_cells, variants)
    )


def _is_8_bit(cells: Array) -> bool:
    """Return whether `cells` are quantized to 256 levels, as integers or as fractions of 255."""
    values = cells[np.isfinite(cells)]
    levels = values * 255 if values.max(initial=0) <= 1 else values
    return bool(np.allclose(levels, levels.round(), 0, 1e-4) and levels.max(initial=0) <= 255)


def _normalize_range(cells: Array) -> Array:
    values = cells[np.isfinite(cells)]
    return np.asarray((cells - values.min()) / (np.ptp(values) or 1)) if values.size else cells


def _apply_palette(cells: Array, image: Image) -> Array:
    if cells.shape[2] == 3:
        return cells
    indices = np.nan_to_num(_normalize_range(cells)[..., 0]) * (len(image.palette) - 1)
    return np.asarray(np.array(image.palette)[indices.round().astype(int)])


def _resample_cells(cells: Array) -> Array:
    centers = np.arange(_SAMPLES_PER_SIDE) + 0.5
    rows, columns = ((centers * size / _SAMPLES_PER_SIDE).astype(int) for size in cells.shape[:2])
    return np.asarray(cells[np.ix_(rows, columns)])


def _has_same_extent(actual: Image, expected: Image) -> bool:
    extent, expected_extent = (np.array([i.x_range, i.y_range]) for i in (actual, expected))
    return bool((np.abs(extent - expected_extent) <= 0.05 * np.abs(np.diff(expected_extent))).all())


def _has_flat_palette(image: Image) -> bool:
    return bool(np.ptp(image.palette, axis=0).max() < 0.05)
