"""CSV parsing and escaping, on generated input."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grader.util.csv_tables import escape_formula, read_csv_table, read_numeric_table
from grader.util.text import escape_control_characters

finite_floats = st.floats(-1e6, 1e6)


@pytest.mark.quick
@given(st.text())
def test_escaping_removes_control_characters_and_formulas(text):
    assert re.sub("[\n\u00a0\u3000\u200c\u200d]", "", escape_control_characters(text)).isprintable()
    for cell in escape_formula(text).split(";"):
        assert not cell.lstrip().startswith(tuple("=+-@"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=finite_floats),
    st.sampled_from([(",", "."), (", ", "."), (";", ","), ("\t", ","), ("\t", "."), ("  ", ".")]),
    st.sampled_from(["", "Résultats, 2031\n\n", "a{0}b\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1250", "gbk"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_numeric_table_parses_in_any_dialect_and_encoding(
    tmp_path, table, separators, title, encoding, line_terminator
):
    separator, decimal = separators
    rows = (separator.join(f"{x:.4f}".replace(".", decimal) for x in row) for row in table)
    text = title.format(separator) + "\n".join(rows) + "\n\n"
    (tmp_path / "t").write_bytes(text.replace("\n", line_terminator).encode(encoding))
    np.testing.assert_allclose(read_numeric_table(tmp_path / "t"), table, atol=1e-4)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text(st.characters(categories="LNPZ") | st.just("\n")), min_size=2)),
    st.sampled_from(",;\t"),
)
def test_table_round_trips_byte_for_byte(tmp_path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "score"], *rows])
    (tmp_path / "t").write_bytes(text.getvalue().encode())
    table = read_csv_table(tmp_path / "t", lambda row: row == ["id", "score"], "header")
    assert table.encode() == text.getvalue().encode()
