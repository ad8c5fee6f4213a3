"""Selecting the libraries that a worker preloads, so that no student is charged for importing them.

Preloading is unconfined, so a student's imports only select among the names in this module and the
assignment's requirements.
"""

import re
from functools import cache
from importlib.util import find_spec

from grader.analysis.imports import find_imports
from grader.analysis.magics import may_need_ipython
from grader.model.request import ExecutionRequest
from grader.sandbox.plan import ExecutionPlan

_SUBMODULES = frozendict(
    IPython="",
    joblib="",
    matplotlib="pyplot",
    pandas="",
    polars="",
    scipy="cluster constants fft integrate interpolate io linalg ndimage optimize signal sparse "
    "spatial special stats",
    seaborn="",
    sklearn="cluster datasets decomposition ensemble linear_model metrics mixture "
    "model_selection naive_bayes neighbors pipeline preprocessing svm tree",
    statsmodels="api",
    sympy="",
    torch="_dynamo",  # which creating an optimizer imports
)
_LOADED_BY_SCIPY_OPTIMIZE = {
    f"scipy.{name}" for name in ("linalg", "optimize", "sparse", "spatial", "special")
}


def select_libraries(
    request: ExecutionRequest, plan: ExecutionPlan, function_ids: set[str], is_shared: bool
) -> tuple[str, ...]:
    """Return the libraries of `function_ids`, plus the known ones that the submission imports.

    If the worker `is_shared` by many students, it loads all the submodules of a package at once.
    """
    planned = {*plan.libraries[function_id] for function_id in function_ids}
    required = {
        re.split(r"[^\w-]", text)[0].lower().replace("-", "_") for text in plan.requirements
    }
    added = set()
    for name in _find_imported_modules(request, plan, function_ids, is_shared):
        package = name.partition(".")[0]
        if name in _LOADED_BY_SCIPY_OPTIMIZE and "scipy.optimize" in planned:
            continue
        if (package in _SUBMODULES or package in required) and _is_installed(package):
            submodules = [f"{package}.{suffix}" for suffix in _SUBMODULES.get(package, "").split()]
            if submodules and (len(submodules) == 1 or (is_shared and name != package)):
                added.update(submodules)
            else:
                added.add(name if name in submodules else package)
    planned_packages = {library.partition(".")[0] for library in planned}
    return tuple(sorted(planned | (added - planned_packages)))


def _find_imported_modules(
    request: ExecutionRequest, plan: ExecutionPlan, function_ids: set[str], is_shared: bool
) -> set[str]:
    """Return each import of the submission as `package` or `package.submodule`."""
    code, functions = request.code, plan.assignment.functions
    # Numeric functions do not import the file of a plotting function.
    excluded_paths = code.scripts.keys() | {
        path
        for name, path in code.definition_paths.items()
        if name not in function_ids and name in functions and functions[name].draws_plot
    }
    sources = [source for path, source in code.modules.items() if path not in excluded_paths]
    cells = [*script for script in code.scripts.values()]
    # The combined run executes only a slice of a notebook, which may need none of its imports.
    if is_shared or code.is_full_run or not request.allows_shortcuts:
        sources += cells
    if suite := code.test_suite:
        sources += [cell.source for cell in suite.cells]
        paths = (path for path in suite.paths if path.endswith((".py", ".doctest")))
        sources += [code.data_files[path].decode() for path in paths]
    names = {
        ".".join(name.split(".")[:2])
        for source in sources
        for imported in find_imports(source)
        for name in (imported.module, f"{imported.module}.{imported.name}".rstrip("."))
    }
    if any("from IPython" in cell or may_need_ipython(cell) for cell in cells):
        names.add("IPython")
    return names


@cache
def _is_installed(package: str) -> bool:
    return find_spec(package) is not None
