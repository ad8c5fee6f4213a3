"""The plot model as a schema for untrusted data, and as a stored format."""

import sys

import msgspec
import pytest

from grader.plots.model import MAX_NUMBERS, MAX_SERIES, WHITE, Contours, Drawing, Image, Panel
from plot_support import roundtrip_drawing
from support import ROOT, run_command


@pytest.mark.quick
@pytest.mark.parametrize(
    "panel",
    [
        {"markers": [{"style": {}, "points": b"short"}]},
        {"markers": [{"style": {"outline": [[0, 0]], "codes": b"\x04"}, "points": b""}]},
        {"markers": [{"style": {"face": [2, 0, 0]}, "points": b""}]},
        {"curves": [{"style": {}, "points": bytes(8 * MAX_NUMBERS + 16)}]},
        {"curves": [{"style": {}, "points": b""}] * (MAX_SERIES + 1)},
        {"bars": [{"style": {}, "boxes": bytes(16)}]},
        {"limits": [[float("nan"), 1], None]},
        {"title": "x" * 201},
    ],
)
def test_malformed_drawing_is_rejected(panel):
    with pytest.raises(msgspec.ValidationError):
        roundtrip_drawing({"panels": [panel]})


@pytest.mark.quick
def test_encoding_keeps_released_tag_and_field_names():
    image = Image((1, 1, 1), bytes(8), (0, 1), (0, 1), (WHITE, WHITE))
    contours = Contours((), (0, 1), (0, 1), filled=False)
    drawing = Drawing((Panel(bounds=(0, 0, 1, 0.5), images=(image,), contours=(contours,)),))
    encoded = msgspec.to_builtins(drawing)
    [panel] = encoded["panels"]
    assert encoded["type"] == "Drawing"
    assert list(panel) == ["place", "images", "contours"]
    assert list(panel["images"][0]) == ["shape", "values", "across", "up", "palette"]
    assert list(panel["contours"][0]) == ["levels", "across", "up", "filled"]


def test_model_imports_without_numpy_and_comparator_without_matplotlib():
    code = (
        "import sys, grader.plots.model; assert 'numpy' not in sys.modules;"
        "import grader.plots.comparator, grader.plots.compare.drawings, grader.reports.images;"
        "assert 'matplotlib' not in sys.modules"
    )
    run_command([sys.executable, "-c", code], ROOT, status=0)
