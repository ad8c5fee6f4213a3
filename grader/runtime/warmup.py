"""Work done once before forking, so that no child pays for lazy imports and cold caches."""

import sys

import msgspec
import numpy as np
lazy import matplotlib.pyplot as plt
lazy import pandas as pd
lazy from scipy.optimize import minimize, rosen, rosen_der

import grader.runtime.mutation.runner  # noqa: F401 (the server imports it lazily)
from grader.model.answer_key import Call, CallBatch, Definition, FunctionSpec
from grader.model.request import SubmissionCode
from grader.runtime.calls import run_call_batch
from grader.runtime.loader import SubmissionLoader
from grader.runtime.protocol import AssignmentSpec, SandboxConfig, SubmissionSetup, encode_frame
from grader.runtime.provided import precompile_provided
from grader.values.codec import decode, encode
lazy from grader.plots.capture import recorder

_ITERATIONS = 10  # Python specializes hot bytecode in place, which in a child would copy its page
_SAMPLE_SOURCE = """
import numpy as np

def sample(v):
    "A docstring."
    return np.mean(np.log(1 + np.exp(-v))) / len(v), np.where(v > 0, v @ v, np.sum(v**2))
"""


def warm_up(config: SandboxConfig) -> None:
    precompile_provided(config.assignment.provided, config.assignment.definitions)
    _warm_up_runtime(config.forbidden_names)
    if "scipy.optimize" in sys.modules:
        _warm_up_scipy()
    if "pandas" in sys.modules:
        _warm_up_pandas()
    if "matplotlib.pyplot" in sys.modules:
        _warm_up_matplotlib(config.blank_figure_count)


def _warm_up_runtime(forbidden_names: list[str]) -> None:
    function_id = "sample.sample"
    definitions = {function_id: Definition("sample", "sample", "function", ["x"])}
    functions = {function_id: FunctionSpec("sample", "sample", ["x"])}
    assignment = AssignmentSpec({}, definitions, functions)
    code = SubmissionCode({"sample.py": _SAMPLE_SOURCE}, {}, {function_id: "sample.py"})
    setup = SubmissionSetup(code)
    calls = [Call((encode(np.arange(3.0)),), traced=traced) for traced in (False, True)]
    batch = CallBatch(function_id, calls, forbidden_names)
    for message in (setup, batch):  # msgspec compiles a type when it first decodes one
        msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=type(message))
    for _ in range(_ITERATIONS):
        encode_frame(run_call_batch(batch, SubmissionLoader(assignment, setup, "."), []))


def _warm_up_scipy() -> None:
    for method in ("BFGS", "L-BFGS-B"):
        minimize(lambda x: (rosen(x), rosen_der(x)), np.zeros(3), jac=True, method=method)


def _warm_up_pandas() -> None:
    table = pd.DataFrame({"name": ["a", "b", "a"], "size": [1.0, 2.0, 3.0]})
    for _ in range(_ITERATIONS):
        encode(decode(encode(table)).dropna().groupby("name").mean())


def _warm_up_matplotlib(blank_figure_count: int) -> None:
    def draw_sample() -> None:
        plt.scatter([0, 1], [0, 1], c=[0, 1], label="a")
        plt.scatter([0, 1], [1, 0], marker="+", c="k", label="b")
        plt.plot([0, 1], [0, 1], "yo", label="c")
        plt.hist([0, 1], 2)
        plt.contour([[0, 1], [1, 2]], [1])
        plt.xlabel("x")
        plt.legend()

    for _ in range(2):
        recorder.record_drawing(draw_sample)
    for _ in range(blank_figure_count):
        recorder.preallocate_figure()
