"""Binding arguments to a student's reordered parameters."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.model.answer_key import Definition
from grader.runtime.binding import bind_parameters

pytestmark = pytest.mark.quick


@given(st.permutations(["Theta", "x", "Y", "lmd"]))
def test_arguments_bind_by_name_in_any_order(names):
    function = eval(f"lambda {', '.join(names)}: (Theta, x, Y, lmd)")
    bound, _ = bind_parameters(
        function, Definition("f", "f", "function", ["theta", "X", "y", "lambda_"]), True
    )
    assert bound(1, 2, 3, 4) == bound(1, 2, lambda_=4, y=3) == (1, 2, 3, 4)
