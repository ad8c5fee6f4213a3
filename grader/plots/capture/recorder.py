"""Recording what a function draws, whichever figures it uses and however it displays them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import PurePath
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
from matplotlib._pylab_helpers import Gcf
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from grader.plots.capture.artists import merge_drawings, read_figures
from grader.plots.capture.boxes import draw_tagged_boxes
from grader.plots.capture.unsupported import tag_default_bands
from grader.plots.model import Drawing

_original_figure, _original_subplots, _original_clear = plt.figure, plt.subplots, Figure.clear
_original_savefig = Figure.savefig
_snapshots: dict[Figure, Drawing] = {}  # each figure as it was last shown or saved
_finalized_figures: set[Figure] = set()  # closed by a blocking show(); later changes are ignored
_module_level_figures: list[Figure] = []  # created outside any recorded call
_preallocated_managers: list[Any] = []
_preallocated_rc_params: dict[str, Any] = {}
_is_preallocation_enabled = True
_skips_saving = _is_recording = False


def install_hooks() -> None:
    """Patch Matplotlib so that showing or saving a figure takes a snapshot of it."""

    def ignore_call(*_: Any, **__: Any) -> None:
        pass

    def snapshot_figure(figure: Figure, *_: Any, **__: Any) -> None:
        _take_snapshots([figure])

    plt.switch_backend("agg")
    patches: list[tuple[Any, str, Callable[..., Any]]] = [
        (plt, "show", _show_figures),
        (plt, "pause", lambda *_, **__: _show_figures(block=False)),
        (Figure, "show", snapshot_figure),
        (Figure, "savefig", _save_figure),
        (Figure, "waitforbuttonpress", snapshot_figure),
        (Figure, "clear", _clear_figure),
        (Axes, "bxp", draw_tagged_boxes),
        (Axes, "fill_between", tag_default_bands(Axes.fill_between)),
        (Axes, "fill_betweenx", tag_default_bands(Axes.fill_betweenx)),
        (plt, "figure", _create_figure),
        (plt, "subplots", _create_subplots),
        (matplotlib, "use", ignore_call),
        (plt, "switch_backend", ignore_call),
        (FigureCanvasAgg, "draw_idle", ignore_call),
        (TightLayoutEngine, "execute", ignore_call),  # margins are slow to compute, and not graded
    ]
    plt.close("all")
    for target, name, replacement in patches:
        setattr(target, name, replacement)


def record_drawing(draw: Callable[[], object]) -> Drawing:
    """Call `draw`, and return every figure that it shows, saves, returns or leaves open."""
    global _is_recording
    _module_level_figures.extend(_get_open_figures())
    _reset_recording()
    with ExitStack() as cleanup:
        cleanup.callback(_reset_recording)
        cleanup.callback(dict.update, plt.rcParams, dict(dict.items(plt.rcParams)))
        for figure in _module_level_figures:
            cleanup.enter_context(_isolate_figure(figure))
        try:
            _is_recording = True
            result = draw()
        finally:
            _is_recording = False
        _take_snapshots([*_module_level_figures, *_get_open_figures(), *_find_figures(result)])
        return merge_drawings(list(_snapshots.values()))


def preallocate_figure() -> None:
    """Create an empty figure before forking: creating an Axes costs more than plotting on it."""
    if _is_preallocation_enabled:
        with _hide_preallocated_figures():
            manager = _original_subplots()[0].canvas.manager
        _preallocated_managers.append(manager)
        _preallocated_rc_params.update(dict.items(plt.rcParams))
        Gcf.figs.clear()  # plt.close() would destroy the figure


def disable_preallocated_figures() -> None:
    """Create every later figure normally.

    A preallocated figure already has an Axes and ignores `figsize`, which code could observe.
    """
    global _is_preallocation_enabled
    _is_preallocation_enabled = False
    _preallocated_managers.clear()


def skip_saving_figures() -> None:
    """Make `savefig` write no file during a recorded call, since rendering is slow.

    Code that reads the file then fails the combined run, and is graded in an isolated one.
    """
    global _skips_saving
    _skips_saving = True


def _save_figure(figure: Figure, *args: Any, **kwargs: Any) -> None:
    """Replace `Figure.savefig`. A path or a backend may exist only on the student's computer."""
    _take_snapshots([figure])
    is_path = bool(args) and isinstance(args[0], str | PurePath)
    if not (_skips_saving and _is_recording and is_path):
        with suppress(Exception):
            _original_savefig(figure, *args, **kwargs)


def _show_figures(*_: Any, block: bool | None = None, **__: Any) -> None:
    """Replace `plt.show`. As in a script or a notebook, later plots go on a new figure."""
    figures = [*_module_level_figures, *_get_open_figures()]
    _take_snapshots(figures)
    if block or (block is None and not plt.isinteractive()):
        _finalized_figures.update(figure for figure in figures if figure in _snapshots)
        Gcf.figs.clear()


def _clear_figure(figure: Figure, keep_observers: bool = False) -> None:
    """Skip Matplotlib's reset of each removed Axes, which takes as long as creating one.

    Such an Axes is left unusable, so code that returns to it fails the combined run, and is then
    graded on real figures.
    """
    removed_axes = figure.axes if _is_preallocation_enabled else []
    for axes in removed_axes:
        figure.delaxes(axes)
    for axes in removed_axes:
        vars(axes).clear()
    _original_clear(figure, keep_observers)


def _take_snapshots(figures: Iterable[Figure]) -> None:
    for figure in dict.fromkeys(figures):
        if figure not in _finalized_figures and (drawing := read_figures([figure])) != Drawing():
            _snapshots[figure] = drawing


def _reset_recording() -> None:
    Gcf.figs.clear()
    _snapshots.clear()
    _finalized_figures.clear()


def _find_figures(result: object) -> list[Figure]:
    """Return the figures of a returned Figure, Axes or `(figure, axes)` pair."""
    items = result[:2] if isinstance(result, tuple | list) else [result]
    figures = [getattr(item, "figure", None) for item in items]
    return [figure for figure in figures if isinstance(figure, Figure)]


@contextmanager
def _isolate_figure(figure: Figure) -> Iterator[None]:
    """Remove earlier content from a module-level `figure`, and restore its axes on exit."""
    saved_views = {
        axes: (axes.viewLim.frozen(), axes.get_autoscalex_on(), axes.get_autoscaley_on())
        for axes in figure.axes
    }
    figure.legends.clear()
    for axes in saved_views:
        for artist in (*axes.collections, *axes.lines, *axes.patches, *axes.images, *axes.texts):
            artist.remove()
        axes.containers.clear()
        axes.legend_ = None
        axes.set_prop_cycle(plt.rcParams["axes.prop_cycle"])
        axes.relim()
    try:
        yield
    finally:
        for axes in figure.axes:
            if axes in saved_views:
                view, autoscale_x, autoscale_y = saved_views[axes]
                axes.set_xlim(*view.intervalx, auto=autoscale_x)
                axes.set_ylim(*view.intervaly, auto=autoscale_y)
            else:
                figure.delaxes(axes)


def _create_figure(*args: Any, **kwargs: Any) -> Any:
    """Replace `plt.figure`.

    Every preallocated figure has number 1 and the rcParams of its creation, so one is used only
    if no figure is open and rcParams is unchanged.
    """
    if (
        _can_use_preallocated(args, kwargs)
        and not Gcf.figs
        and dict(dict.items(plt.rcParams), interactive=False) == _preallocated_rc_params
    ):
        Gcf.set_active(manager := _preallocated_managers.pop())
        return manager.canvas.figure
    return _original_figure(*args, **kwargs)


def _create_subplots(*args: Any, **kwargs: Any) -> Any:
    """Replace `plt.subplots`."""
    if _can_use_preallocated(args, kwargs):
        figure = _create_figure(**kwargs)
        return figure, figure.gca()
    with _hide_preallocated_figures():
        return _original_subplots(*args, **kwargs)


def _can_use_preallocated(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return bool(_preallocated_managers) and not args and kwargs.keys() <= {"figsize", "dpi"}


@contextmanager
def _hide_preallocated_figures() -> Iterator[None]:
    saved_managers = _preallocated_managers.copy()
    _preallocated_managers.clear()
    try:
        yield
    finally:
        _preallocated_managers[:] = saved_managers


def _get_open_figures() -> list[Figure]:
    managers = sorted(Gcf.get_all_fig_managers(), key=lambda manager: manager.num)
    return [manager.canvas.figure for manager in managers]
