"""A student's imports select among known libraries, which a worker preloads unconfined."""

import pytest

from grader.model.request import ExecutionRequest, SubmissionCode
from grader.model.workspace import Workspace
from grader.sandbox.libraries import select_libraries
from grader.sandbox.plan import build_execution_plan
from support import WORKSPACE_TEMPLATE


@pytest.mark.quick
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os, pandas as pd", {"pandas"}),
        ("from scipy import (\n    io,\n    stats,\n)", {"scipy.io", "scipy.stats", "scipy"}),
        ("def f():\n    from scipy.stats import norm", {"scipy.stats"}),
        ("lazy import matplotlib", {"matplotlib.pyplot"}),
        ("# import pandas\ntext = 'import scipy.stats'", set()),
        ("from . import pandas", set()),
        ("import pytest, antigravity", set()),
        ("import scipy.unknown", {"scipy"}),
    ],
)
def test_only_known_imported_libraries_are_selected(key, source, expected):
    plan = build_execution_plan(key, Workspace.load(WORKSPACE_TEMPLATE).config, {})
    request = ExecutionRequest(SubmissionCode({"sigmoid.py": source}, {}, {}), [])
    assert set(select_libraries(request, plan, set(), is_shared=False)) == expected
