"""Work is graded in each format that editors save, and a file that is not graded is named."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from answers import TEXTBOOK
from grader.analysis.notebook import read_code_cells
from grader.submissions.discovery import discover_submission
from grader.submissions.files import SubmissionFiles
from support import (
    build_notebook,
    read_grades,
    read_report,
    read_scores,
    run_batch,
    run_submit,
    write_files,
)

SIGMOID = "def sigmoid(z):\n    return ONE / (1 + np.exp(-z))\n"
JUPYTEXT = f"""---
jupyter:
  kernelspec:
    name: python3
---

```python tags=["setup"]
%%time
%matplotlib inline
import numpy as np
ONE = 1
```

````python
 fence = '''
```
'''
````

<!-- #region -->
```python
ONE = 2
```
<!-- #endregion -->

```python .noeval
ONE = 3
```

```python
%%timeit
ONE = 4
```

```python
{SIGMOID}```
"""
MYST = f"""---
kernelspec:
  name: python3
---

```{{code-cell}} ipython3
:tags: [setup]

%%writefile constants.py
ONE = 1
```

```{{code-cell}}
---
slideshow:
  slide_type: skip
---
import numpy as np
from constants import ONE
{SIGMOID}```

```python
def sigmoid(z):
    return "an example"
```
"""
MARIMO = '''import marimo

app = marimo.App(width="medium")

with app.setup:
    import math


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    return to the top
    """)
    return


@app.cell
def _(
    np,
    zero,
):
    ONE = np.float64(math.exp(zero()))

    def sigmoid(z):
        return ONE / (1 + np.exp(-z))

    return (sigmoid,)


@app.cell(disabled=True)
def _():
    def sigmoid(z):
        return z
    return


app._unparsable_cell(
    r"""
    def draft(:
    """,
    name="_",
)


@app.function
def zero():
    return 0


@app.cell
def _():
    import marimo as mo
    import numpy as np

    return (
        mo,
        np,
    )


if __name__ == "__main__":
    app.run()
'''
MARIMO_MARKDOWN = f"""---
marimo-version: 0.26.1
---

```python {{.marimo}}
ONE = np.ones(())
{SIGMOID}```

```python {{.marimo hide_code="true"}}
import numpy as np
```
"""
TEXT_NOTEBOOKS = {
    "jupytext.md": JUPYTEXT,
    "myst.md": MYST,
    "r_markdown.Rmd": JUPYTEXT.replace("```python\ndef", "```{python}\nimport numpy as np\ndef")
    + "```{python}\nONE = 1\n```\n",
    "marimo_app.py": MARIMO,
    "marimo_markdown.md": MARIMO_MARKDOWN,
}


def test_batch_grades_every_format(tmp_path):
    right = TEXTBOOK["sigmoid.py"]
    files = TEXT_NOTEBOOKS | {
        "windows/hw.md": "\ufeff" + JUPYTEXT.replace("\n", "\r\n"),
        "named_marimo/sigmoid.py": MARIMO,
        "loose.py.txt": right,
        "text/sigmoid.py.txt": right,
        "text/sigmoid.py": "def sigmoid(z):\n    raise NotImplementedError\n",
        "copies/sigmoid.py.txt": right.replace("-z", "z"),
        "copies/sigmoid.py (1).txt": right,
        "helper/sigmoid.py": "from mine import sigmoid",
        "helper/mine.PY.TXT": right,
        "prose/sigmoid.py": right,
        "prose/answers.md": f"```python\n{TEXTBOOK['predict.py']}```\n",
    }
    run_batch(write_files(tmp_path / "class", files), out := tmp_path / "out")
    assert read_scores(out) == {path.split("/")[0].split(".")[0]: "5" for path in files}
    assert "Not graded: answers.md" in read_report(out, "prose")
    assert "Not graded: answers.md" in read_grades(out)["prose"]["note"]


@pytest.mark.parametrize("name", ["myst.md", "marimo_app.py"])
def test_error_has_its_line_in_the_submitted_file(tmp_path, name):
    text = TEXT_NOTEBOOKS[name].replace("np.exp(-z)", "undefined")
    line_number = text[: text.index("undefined")].count("\n") + 1
    result = run_submit(write_files(tmp_path, {name: text}) / name, "--part", "sigmoid")
    assert f"{name}, line {line_number}" in result["parts"]["sigmoid"]["feedback"]


@pytest.mark.quick
@pytest.mark.parametrize("name", TEXT_NOTEBOOKS)
@given(st.data())
def test_damaged_text_notebook_keeps_its_line_numbers(name, data):
    lines = TEXT_NOTEBOOKS[name].split("\n")
    deleted = data.draw(st.sets(st.integers(0, len(lines) - 1), max_size=6))
    lines = [line for index, line in enumerate(lines) if index not in deleted]
    (code,) = read_code_cells(name, "\n".join(lines).encode())
    for index, line in enumerate(code.split("\n")):
        if not line.startswith(("# marimo cell", "get_ipython()")):
            assert line.strip() in lines[index]


def list_notes(key, texts, other_files=()):
    files = {name: text.encode() for name, text in texts.items() if text is not None}
    submission = discover_submission(SubmissionFiles(files, list(other_files)), key)
    assert submission.has_ignored_work == bool(submission.notes)
    return " ".join(submission.notes)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("path", "is_named_if_complete", "is_named_if_incomplete"),
    [
        ("predict.txt", True, True),
        ("old/costFunction.m", True, True),
        ("hw.py.bak", True, True),
        ("hw.rar", True, True),
        ("sigmoid", True, True),
        ("report.pdf", False, True),
        ("homework", False, True),
        ("README.md", False, False),
        ("plot_data.png", False, False),
        ("ex2data1.txt", False, False),
        ("data/notes.txt", False, False),
    ],
)
def test_ignored_file_is_named_if_it_could_be_work(
    key, path, is_named_if_complete, is_named_if_incomplete
):
    assert (path in list_notes(key, TEXTBOOK, [path])) == is_named_if_complete
    incomplete = TEXTBOOK | {"predict.py": None}
    assert (path in list_notes(key, incomplete, [path])) == is_named_if_incomplete


@pytest.mark.quick
def test_notebook_with_conflict_markers_is_explained(key):
    notebook = build_notebook(SIGMOID)
    conflict = f"<<<<<<< HEAD\r\n{notebook}\r\n=======\r\n{notebook}\r\n>>>>>>> main\r\n"
    assert "unresolved merge conflict" in list_notes(key, {"hw.ipynb": conflict})
