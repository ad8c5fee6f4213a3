import matplotlib
import matplotlib.pyplot as plt
import pytest
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from grader.plots.capture import recorder


@pytest.fixture(autouse=True)
def capture_hooks(monkeypatch, tmp_path):
    """Install the recorder's hooks, and restore Matplotlib and the recorder afterwards."""
    monkeypatch.chdir(tmp_path)  # some snippets call savefig
    for target, names in [
        (plt, "show pause figure subplots switch_backend"),
        (Figure, "show savefig waitforbuttonpress"),
        (Axes, "bxp fill_between fill_betweenx"),
        (FigureCanvasAgg, "draw_idle"),
        (TightLayoutEngine, "execute"),
        (matplotlib, "use"),
        (recorder, "_is_preallocation_enabled"),
    ]:
        for name in names.split():
            monkeypatch.setattr(target, name, getattr(target, name))
    monkeypatch.setattr(recorder, "_module_level_figures", [])
    monkeypatch.setattr(recorder, "_preallocated_managers", [])
    recorder.install_hooks()
