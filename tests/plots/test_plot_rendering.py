"""Rendering captured drawings, including unusual and arbitrary ones."""

import struct

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from grader.plots import model
from grader.plots.render import render_on_axes
from plot_support import (
    CURVES,
    SCATTER,
    SUBMISSIONS,
    UNUSUAL_PLOTS,
    capture_plot,
    capture_reference,
    find_mismatch,
    render_figure,
    roundtrip_drawing,
)

# Matplotlib warns about missing glyphs and degenerate limits, which these plots have on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("code", SUBMISSIONS, ids=range(len(SUBMISSIONS)))
def test_reference_matches_itself_and_renders(code):
    drawing = capture_reference(code)
    assert find_mismatch(drawing, drawing) is None
    assert len(render_figure(drawing).axes) == len(drawing.panels)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("code", UNUSUAL_PLOTS)
def test_unusual_plot_is_captured_compared_and_rendered(code):
    drawing = capture_plot(code)
    assert find_mismatch(drawing, capture_reference(SCATTER))
    assert drawing.is_empty or not find_mismatch(drawing, drawing)
    render_figure(drawing)


def test_rendering_keeps_background_limits_and_literal_text():
    drawing = capture_plot(
        r"gca().set_facecolor('k'); plot(*P, 'wo', label=r'$\oops$'); legend(); xlim(0, 200);"
        r"title(r'$\oops$')"
    )
    [axes] = render_figure(drawing).axes
    assert (axes.get_facecolor()[:3], axes.get_xlim()) == ((0, 0, 0), (0, 200))
    assert axes.get_title() == r"$\oops$"


def test_rendering_on_axes_keeps_legend_labels():
    render_on_axes(axes := Figure().add_subplot(), capture_reference(CURVES))
    assert axes.get_legend_handles_labels()[1] == ["Training error", "Validation error"]


def generate_rows(width, min_size=0, max_size=5):
    row = st.lists(st.floats() | st.integers(-2, 9), min_size=width, max_size=width)
    rows = st.lists(row, min_size=min_size, max_size=max_size)
    return rows.map(lambda rows: b"".join(struct.pack(f"<{width}d", *row) for row in rows))


def generate_tuples(item):
    return st.lists(item, max_size=2).map(tuple)


def generate_pairs(item):
    return st.tuples(item, item)


FRACTIONS, LABELS = st.floats(0, 1), st.text("$\\{a1_ \n\0是", max_size=6)
COLORS = st.tuples(FRACTIONS, FRACTIONS, FRACTIONS)
INTERVALS = generate_pairs(st.floats(-1e100, 1e100))
STYLES = st.builds(
    model.Style,
    face=st.none() | COLORS,
    outline=generate_tuples(generate_pairs(st.floats(-1, 1))),
    size=st.floats(0, 1000),
    text=st.just("") | LABELS,
    line=st.none() | COLORS,
    dashes=st.sampled_from(["-", ":"]),
    width=st.floats(0, 100),
)
LEVELS = generate_tuples(st.builds(model.ContourLevel, STYLES, generate_rows(2), FRACTIONS))
PALETTES = generate_pairs(COLORS)
IMAGES = st.builds(
    model.Image, st.just((2, 2, 1)), generate_rows(4, 1, 1), INTERVALS, INTERVALS, PALETTES
)
PANELS = st.builds(
    model.Panel,
    figure=st.integers(0, 1),
    bounds=st.tuples(FRACTIONS, FRACTIONS, FRACTIONS, FRACTIONS),
    markers=generate_tuples(st.builds(model.Markers, STYLES, generate_rows(2))),
    curves=generate_tuples(st.builds(model.Curve, STYLES, generate_rows(2))),
    bars=generate_tuples(st.builds(model.Bars, STYLES, generate_rows(4), st.booleans())),
    images=generate_tuples(IMAGES),
    contours=generate_tuples(
        st.builds(model.Contours, LEVELS, INTERVALS, INTERVALS, st.booleans())
    ),
    legend=generate_tuples(st.builds(model.LegendEntry, LABELS, STYLES)),
    legend_shown=st.booleans(),
    title=LABELS,
    limits=generate_pairs(st.none() | INTERVALS),
    scales=generate_pairs(st.sampled_from(["linear", "log"])),
    ticks=generate_pairs(generate_tuples(st.tuples(FRACTIONS, LABELS))),
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_arbitrary_drawing_is_compared_and_rendered():
    references = [code for code in SUBMISSIONS if "10**6" not in code and "900" not in code]

    @settings(max_examples=20, phases=[Phase.generate])
    @given(generate_tuples(PANELS))
    def check_panels(panels):
        drawing = roundtrip_drawing(model.Drawing(panels))
        assert not [c for c in references if not find_mismatch(drawing, capture_reference(c))]
        render_figure(drawing)

    check_panels()
