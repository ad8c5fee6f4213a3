"""Migrate key.json from format 1."""

import base64
from typing import Any

import msgspec
import numpy as np

from grader.migrations.plot_v1 import migrate_plot_v1
from grader.model.answer_key import (
    KEY_FORMAT_VERSION,
    AdviceSpec,
    AnswerKey,
    Call,
    CallBatch,
    CaseGroup,
    Definition,
    ExpectedResult,
    FunctionSpec,
    KnownMistake,
    MetricSource,
    PartKey,
    PictureSpec,
    get_batch_name,
)
from grader.values.codec import encode

_MAX_RESULT_BYTES = 2**23  # enough for the 250,000 numbers that format 1 allowed


def migrate_key_v1(old: dict[str, Any]) -> AnswerKey:
    """Convert the JSON of format 1, which had one function per file and only float arrays."""
    functions = {name: _migrate_function(function) for name, function in old["functions"].items()}
    definitions = [
        Definition(f.module, f.name, "function", f.parameters, f"({', '.join(f.parameters)})")
        for f in functions.values()
        if not f.is_helper
    ]
    call_batches = {}
    for batch in old["steps"].values():
        id = functions[batch["function"]].id
        calls = [
            Call(
                tuple(map(_migrate_value, call["arguments"])),
                (),
                _MAX_RESULT_BYTES,
                call.get("traced", False),
            )
            for call in batch["calls"]
        ]
        if batch["visibility"] == "public" or not batch["probes"]:
            name = get_batch_name(id, "advice" if batch["probes"] else batch["visibility"])
            call_batches[name] = CallBatch(id, calls)
    parts: dict[str, PartKey] = {}
    for id, part in old["parts"].items():
        parts[id] = _migrate_part(part, functions[part["function"]], parts)
    files = old["provided"]
    return AnswerKey(
        KEY_FORMAT_VERSION,
        old["fingerprint"],
        old["stubs"],
        {name: text for name, text in files.items() if name.endswith(".py")},
        {name: text.encode() for name, text in files.items() if not name.endswith(".py")},
        {definition.id: definition for definition in definitions},
        {function.id: function for function in functions.values()},
        call_batches,
        parts,
    )


def _migrate_function(old: dict[str, Any]) -> FunctionSpec:
    return FunctionSpec(
        module=old["helper_module"] or old["name"],
        name=old["name"],
        parameters=old["parameters"],
        is_helper=bool(old["helper_module"]),
        outputs=old["outputs"],
        draws_plot=old["draws"],
        libraries=old["libraries"],
    )


def _migrate_part(
    old: dict[str, Any], function: FunctionSpec, earlier_parts: dict[str, PartKey]
) -> PartKey:
    direct = [id for id in old["builds_on"] if id in earlier_parts]
    dependencies = {*direct} | {*earlier_parts[id].dependencies for id in direct}
    return PartKey(
        function=function.id,
        case_groups={
            visibility: _migrate_case_group(group) for visibility, group in old["answers"].items()
        },
        target_definitions=[] if function.is_helper else [function.id],
        dependencies=[id for id in earlier_parts if id in dependencies],
        output=old["output"],
        legend=old["legend"],
        metrics={
            id: MetricSource(metric["call"], metric["output"], _migrate_value(metric["reference"]))
            for id, metric in old["figures"].items()
        },
        advice=[
            AdviceSpec(a["text"], _migrate_cases(a["probes"]), a["any_finite"])
            for a in old["advice"]
        ],
        pictures=[msgspec.convert(picture, PictureSpec) for picture in old["pictures"]],
        loop_probes=[] if old["reference_loops"] else old["traces"],
    )


def _migrate_case_group(old: dict[str, Any]) -> CaseGroup:
    mistakes = [
        KnownMistake(
            m["id"], m["hint"], [[v and _migrate_value(v) for v in row] for row in m["spellings"]]
        )
        for m in old["mistakes"]
    ]
    return CaseGroup(_migrate_cases(old["cases"]), mistakes)


def _migrate_cases(old: list[dict[str, Any]]) -> list[ExpectedResult]:
    return [ExpectedResult(case["call"], _migrate_value(case["value"])) for case in old]


def _migrate_value(old: Any) -> bytes:
    if not isinstance(old, dict):
        return encode(old)
    if old["type"] == "Drawing":
        return encode(migrate_plot_v1(old))
    array = np.frombuffer(base64.b64decode(old["data"])).reshape(old["shape"])
    return encode(array.astype(old.get("dtype", "float64"))[()])
