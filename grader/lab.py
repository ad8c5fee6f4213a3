"""Support for walkthrough scripts: data files, expected metrics and plot output."""

import argparse
import io
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy from unittest.mock import patch

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from grader.evaluation.metrics import compare_metric
from grader.model.config import load_config
from grader.util.csv_tables import read_numeric_table
from grader.util.errors import InputError
from grader.util.output_manifest import OutputManifest
lazy from grader.plots.capture.artists import read_figures
lazy from grader.plots.render import render_on_axes


class Lab:
    """The services for a walkthrough in the workspace `root`, the directory with config.yaml.

    Add the walkthrough's options to `parser`, which has --save-plots and --force.

    Example:
        lab = Lab(Path(__file__).parents[1])

        def main(options):
            data = lab.table("exams.txt", columns=3)
            axes = lab.draw(plot_data, data[:, :2], data[:, 2])
            lab.keep(axes.figure, "exams")
            lab.compare("pass_rate", pass_rate(data[:, 2]))

        lab.run(main)
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self.parser = argparse.ArgumentParser()
        self.parser.add_argument(
            "--save-plots", type=Path, metavar="DIR", help="save the plots instead of showing them"
        )
        self.parser.add_argument(
            "--force", action="store_true", help="replace files there that the grader did not make"
        )
        self._force = False
        self._plot_directory: Path | None = None

    def table(self, name: str, columns: int) -> NDArray[np.float64]:
        """Read the numeric table data/`name`, which must have `columns` columns."""
        path = self._root / "data" / name
        table = np.array(read_numeric_table(path))
        if table.shape[1] != columns:
            raise InputError(f"{path}: expected {columns} columns, found {table.shape[1]}.")
        return table

    def compare(self, id: str, value: ArrayLike) -> None:
        """Print `value` beside the expected value of figures.`id` in config.yaml."""
        metric = load_config(self._root / "config.yaml").metrics[id]
        result = compare_metric(metric, np.asarray(value, float))
        print(f"{metric.label}\n    yours     {result.actual}")
        print(f"    expected  {result.expected}  ({'ok' if result.passed else 'DIFFERS'})")

    def draw(self, function: Callable[..., Any], *arguments: Any, axes: Axes | None = None) -> Axes:
        """Call `function(*arguments)` so that it draws on `axes`, and return them.

        The default is new axes. If `function` opens a new figure, its content is copied to `axes`.
        """
        axes = axes or plt.subplots(layout="constrained")[1]
        plt.sca(axes)
        # The walkthrough adds to the figure and shows it later, so it must stay open.
        with patch.object(plt, "close"), patch.object(plt, "clf", lambda: None):
            function(*arguments)
        if (current_figure := plt.gcf()) is not axes.figure:
            render_on_axes(axes, read_figures([current_figure]))
            plt.close(current_figure)
            plt.sca(axes)
        return axes

    def keep(self, figure: Figure, name: str) -> None:
        """Save `figure` as `name`.png under --save-plots. Without that option, `run` shows it."""
        if self._plot_directory:
            path, png = self._plot_directory / f"{name}.png", io.BytesIO()
            figure.savefig(png, format="png", dpi=120)
            OutputManifest.load_user_manifest(self._force).write_file(path, png.getvalue())
            print(f"Saved {path}")

    def run(self, walkthrough: Callable[[argparse.Namespace], Any]) -> None:
        """Call `walkthrough` with the parsed options, then show its figures.

        At the first unimplemented function, print where it is and exit with status 1.
        """
        options = self.parser.parse_args()
        if options.save_plots:
            self._plot_directory, self._force = options.save_plots, options.force
            plt.switch_backend("agg")
        error_message = None
        try:
            # A student's show() would close the figure before the walkthrough has completed it.
            with patch.object(plt, "show", lambda *_, **__: None):
                walkthrough(options)
        except NotImplementedError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            error_message = (
                f"\nThis is as far as it goes: {frame.name} is not written yet.\n"
                f"Open {frame.filename}, replace the line that raises NotImplementedError, "
                "and run this again."
            )
        except (InputError, OSError, ImportError) as error:
            error_message = str(error)
        if error_message:
            print(error_message, file=sys.stderr)
        has_plots = any(axes.has_data() for n in plt.get_fignums() for axes in plt.figure(n).axes)
        if has_plots and not self._plot_directory:
            if plt.get_backend().lower() == "agg":
                print("No window for the plots here: add --save-plots DIR to see them.")
            else:
                plt.show()
        if error_message:
            sys.exit(1)
