"""Pages highlight the faulty span itself, in place of the carets of the text report."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup, escape

from answers import TEXTBOOK, define_predict
from grader.feedback.formatting import format_location
from grader.model.results import SourceLocation
from grader.reports.html import highlight_spans
from grader.util.text import escape_control_characters
from support import run_grader, write_files

FRAGMENTS = st.text('a <>&^:1"é你\x1b\t', max_size=8)


@pytest.mark.quick
@given(FRAGMENTS, FRAGMENTS.filter(bool), FRAGMENTS)
def test_exactly_the_span_is_marked_and_all_is_escaped(before, span, after):
    columns = len(before), len(before + span)
    text = format_location(SourceLocation("<f>.py", 3, before + span + after, columns=columns))
    pieces = [
        escape_control_characters(piece.replace("\t", " ")) for piece in (before, span, after)
    ]
    expected = Markup("&lt;f&gt;.py, line 3:\n    {}<mark>{}</mark>{}").format(*pieces)
    assert highlight_spans(f"{text}\n{text}\n<") == expected + "\n" + expected + escape("\n<")


def test_span_is_highlighted_at_phone_width(tmp_path, browser):
    changes = define_predict("np.array([1 if p >= 0.7 else 0 for p in sigmoid(X @ theta)])  # <b>")
    work = write_files(tmp_path / "work", TEXTBOOK | changes)
    run_grader("submit", work, "--part", "predict", "--html", tmp_path / "r.html", status=1)
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        page.goto((tmp_path / "r.html").as_uri())
        assert page.locator(".feedback mark").all_inner_texts() == ["0.7"]
        assert "^" not in page.locator(".feedback").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
