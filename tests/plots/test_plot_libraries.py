"""An assignment with a box plot and a date axis, through `build` and `batch`."""

from importlib.util import find_spec

import pytest

from support import read_report, read_scores, run_batch, run_grader, write_class, write_files

SOURCE = """\
import matplotlib.pyplot as plt
{imports}

def show_sizes(table):
    # BEGIN SOLUTION
    {boxes}
    # END SOLUTION


def show_sales(sales):
    # BEGIN SOLUTION
    {dates}
    # END SOLUTION
"""
CASES = """\
import pandas as pd
import work
from grader.authoring import Case, Part

sizes = Part("sizes", work.show_sizes, draws=True)
sales = Part("sales", work.show_sales, draws=True)

@sizes.cases
def generate_tables(rng):
    for kinds in (["oak", "ash", "elm"], ["yew", "fir"]):
        yield Case(pd.DataFrame({"kind": kinds * 15, "size": rng.lognormal(size=15 * len(kinds))}))

@sales.cases
def generate_series(rng):
    for frequency in ("ME", "B"):
        yield Case(pd.Series(rng.random(14), pd.date_range("2024", periods=14, freq=frequency)))
"""
CONFIG = """\
title: Plots
parts:
  - {id: sizes, name: Sizes, points: 1}
  - {id: sales, name: Sales, points: 2}
"""


def define_work(boxes, dates, imports=""):
    return {"work.py": SOURCE.format(imports=imports, boxes=boxes, dates=dates)}


def test_other_library_passes_and_wrong_plot_is_explained(tmp_path):
    if not find_spec("seaborn"):
        pytest.skip("needs the extra test-libraries")
    reference = define_work("table.boxplot('size', by='kind')", "sales.plot()")
    files = {"solutions/work.py": reference["work.py"], "solutions/cases.py": CASES}
    root = write_files(tmp_path / "course", files | {"config.yaml": CONFIG})
    run_grader("build", cwd=root, status=0)
    students = {
        "seaborn": define_work(
            "sns.boxplot(table, x='size', y='kind')", "sns.lineplot(sales)", "import seaborn as sns"
        ),
        "wrong": define_work(
            "table.boxplot('size', by='kind', whis=0.2)", "plt.plot(sales.shift(freq='35D'))"
        ),
    }
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", "--pictures", cwd=root)
    assert {name: float(x) for name, x in read_scores(tmp_path / "out").items()} == {
        "seaborn": 3,
        "wrong": 0,
    }
    report = read_report(tmp_path / "out", "wrong")
    assert "box for ash has the wrong whiskers" in report and "at the wrong dates" in report
