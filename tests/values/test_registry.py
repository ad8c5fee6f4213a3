"""The registry of value adapters: its entries, lazy loading, and adding an adapter."""

import shutil
import sys
from pathlib import Path

import msgspec
import pytest

import grader
from grader.checks.comparator import load_factory
from grader.util.errors import InternalError
from grader.values import registry
from grader.values.codec import decode
from grader.values.registry import ADAPTERS, AdapterSpec, get_encoding, get_value_type, load_adapter
from question_support import create_workspace, define_solution
from support import (
    read_grades,
    read_report,
    replace_in_file,
    run_batch,
    run_command,
    run_grader,
    write_class,
    write_files,
)

# key.json and results.sqlite contain these tags, so none may be removed or renamed.
RELEASED_TAGS = {
    *("list", "tuple", "set", "frozenset", "dict", "range", "text", "integer", "complex"),
    *("fraction", "decimal", "date", "time", "datetime", "timedelta", "array", "scalar"),
    *("drawing", "opaque", "of kind", "raised", "pd.frame", "pd.series", "pd.range", "pd.levels"),
    *("pd.index", "pd.categories", "pd.array", "pd.timestamp", "pd.timedelta", "pd.period"),
    *("pd.interval", "pd.na", "pd.nat"),
}
NORMAL_DIST_ADAPTER = """
from statistics import NormalDist

from grader.values.value_type import Encoding, ValueType, require_type

VALUE_TYPES = [
    ValueType(
        NormalDist,
        Encoding(
            "statistics.normal",
            lambda normal: [normal.mean, normal.stdev],
            lambda fields: NormalDist(*(require_type(float, field) for field in fields)),
        ),
        describe=lambda _: "a normal distribution",
        format=lambda normal, digits, depth: f"N({normal.mean:g}, {normal.stdev:g})",
        comparator="grader.checks.scalars:ExactComparator",
    )
]
"""


@pytest.mark.quick
@pytest.mark.parametrize("spec", ADAPTERS, ids=lambda spec: spec.module)
def test_registry_entry_resolves_every_class_tag_and_comparator(spec):
    value_types = load_adapter(spec)
    assert value_types
    for value_type in value_types:
        assert get_value_type(value_type.cls) is value_type
        if value_type.encoding:
            assert get_encoding(value_type.encoding.tag) is value_type.encoding
        for reference in filter(None, (value_type.comparator, value_type.unordered_comparator)):
            assert callable(load_factory(reference))


@pytest.mark.quick
def test_every_released_tag_has_an_encoding():
    assert {get_encoding(tag).tag for tag in RELEASED_TAGS} == RELEASED_TAGS


@pytest.mark.quick
@pytest.mark.parametrize("module", ["grader.values.missing_adapter", "grader.values.codec"])
def test_invalid_registry_entry_raises_instead_of_decoding_to_opaque(monkeypatch, module):
    class Tensor:
        __module__ = "tensors"

    spec = AdapterSpec(module, ("tensors",), ("tensors.",))
    monkeypatch.setattr(registry, "ADAPTERS", [spec, *ADAPTERS])
    with pytest.raises(InternalError, match=module):
        decode(msgspec.msgpack.encode([["tensors.dense", 0]]))
    with pytest.raises(InternalError, match=module):
        get_value_type(Tensor)


@pytest.mark.quick
def test_invalid_comparator_reference_raises():
    with pytest.raises(InternalError, match="MissingComparator"):
        load_factory("grader.checks.scalars:MissingComparator")


def test_adapter_is_imported_only_when_its_library_is_used():
    script = """
import sys
import grader.checks.registry
from grader.values.codec import decode, encode
assert decode(encode({"a": [1.5]})) == {"a": [1.5]}
assert not {"pandas", "grader.values.pandas_adapter", "grader.plots"} & sys.modules.keys()
import pandas
encode(pandas.Series([1]))
assert "grader.values.pandas_adapter" in sys.modules
assert not {"grader.checks.dataframes", "grader.plots"} & sys.modules.keys()
"""
    run_command([sys.executable, "-c", script], status=0)


def test_one_file_and_one_registry_line_add_a_gradable_type(tmp_path):
    package = shutil.copytree(Path(grader.__file__).parent, tmp_path / "site/grader")
    imports = "from statistics import NormalDist\n"
    solution = imports + define_solution("shift(normal, by)", "return normal + by")
    cases = "Case(NormalDist(1, 2), 3), Case(NormalDist(5, 1), -1)"
    root = create_workspace(
        tmp_path / "course", {"solutions/shift.py": solution}, {"p": ("shift", cases)}
    )
    options = {"cwd": root, "env": {"PYTHONPATH": str(package.parent)}}
    process = run_grader("build", **options)
    assert process.returncode and "NormalDist" in process.stdout + process.stderr

    write_files(package, {"values/statistics_adapter.py": NORMAL_DIST_ADAPTER})
    line = 'AdapterSpec("grader.values.statistics_adapter", ("statistics",), ("statistics.",)),'
    replace_in_file(package / "values/registry.py", "ADAPTERS = [", f"ADAPTERS = [{line}")
    run_grader("build", status=0, **options)
    results = {"correct": "NormalDist(normal.mean + by, normal.stdev)", "wrong": "normal * by"}
    students = {
        name: {"shift.py": f"{imports}def shift(normal, by):\n    return {result}\n"}
        for name, result in results.items()
    }
    run_batch(write_class(tmp_path / "class", students), tmp_path / "out", **options)
    scores = {name: row["p"] for name, row in read_grades(tmp_path / "out").items()}
    assert scores == {"correct": "1", "wrong": "0"}
    report = read_report(tmp_path / "out", "wrong")
    assert "N(4, 2)" in report and "N(3, 6)" in report
