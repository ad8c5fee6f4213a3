"""The state that the recorder keeps between calls."""

import matplotlib.pyplot as plt
import pytest

from grader.plots.capture.recorder import (
    disable_preallocated_figures,
    preallocate_figure,
    record_drawing,
)
from plot_support import SCATTER, capture_plot

pytestmark = pytest.mark.quick


def test_preallocated_figure_is_used_once():
    preallocate_figure()
    has_axes = []
    for _ in range(2):
        record_drawing(lambda: has_axes.append(bool(plt.figure().axes)))
    assert has_axes == [True, False]


def test_figures_start_without_axes_once_preallocation_is_disabled():
    preallocate_figure()
    disable_preallocated_figures()
    preallocate_figure()
    assert not capture_plot("assert not figure().axes; plot([1, 2])").is_empty


def test_call_does_not_affect_later_calls():
    original = capture_plot(SCATTER)
    capture_plot("style.use('dark_background'); ion(); hist(v); show()")
    with pytest.raises(ZeroDivisionError):
        capture_plot("rc('lines', markersize=20); hist(v); savefig('a'); 1 / 0")
    assert capture_plot(SCATTER) == original


def test_module_level_axes_are_reset_between_calls():
    axes = plt.subplots()[1]
    original = record_drawing(lambda: axes.plot([1, 2]))
    record_drawing(lambda: (axes.bar([1], [2], label="a"), axes.legend(), axes.set_xlim(7, 8)))
    assert record_drawing(lambda: axes.plot([1, 2])) == original
