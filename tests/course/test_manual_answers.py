"""Extracting written answers, and detecting identical submissions."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.token_hash import compute_token_hash
from grader.model.config import PartConfig
from review_support import find_answer, make_answer_file

pytestmark = pytest.mark.quick


def build_markdown_notebook(*cells):
    return {"hw.ipynb": json.dumps({"cells": [{"cell_type": "markdown"} | c for c in cells]})}


@pytest.mark.parametrize(
    ("files", "text"),
    [
        (build_markdown_notebook({"source": "no"}, {"source": ["a\n", "b"], "id": "Why"}), "a\nb"),
        (
            build_markdown_notebook(
                {"source": "## Why?"}, {"source": "a\n### Sub\nb"}, {"source": "## Z"}
            ),
            "a\n### Sub\nb",
        ),
        (
            make_answer_file("# Q\r\n## **why**\r\na\r\n```\r\n# b\r\n```\r\n# Z\r\nc"),
            "a\n```\n# b\n```",
        ),
        ({"answers.md": "# Why\nžal".encode("utf-16")}, "žal"),
        ({"answers.md": b"\xef\xbb\xbf# Why\na"}, "a"),
        (make_answer_file("# Why\n\n# Z\nc"), ""),
        ({"hw.ipynb": "{"}, ""),
        (make_answer_file("## Why\n## My reasoning\na\n## Z\nc"), "## My reasoning\na"),
        (make_answer_file("# Why\nSay why.") | {"b.md": "# Why\na"}, "Say why.\n\n\n(In b.md:)\na"),
    ],
)
def test_answer_is_found_by_cell_id_or_heading(files, text):
    files = {name: c if isinstance(c, bytes) else c.encode() for name, c in files.items()}
    parts = [PartConfig(cell, cell, 5, manual=True, cell=cell) for cell in ("Why", "Z")]
    assert find_answer(parts[0], files, parts).text.strip() == text


def test_missing_answers_share_digest_only_if_files_match():
    part = PartConfig("why", "Why", 5, manual=True, cell="Why")
    texts = [b"1. Why: because", b"1.  Why: because", b"1. Why: no idea", b""]
    first, equivalent, *others = (find_answer(part, {"answers.md": text}).digest for text in texts)
    assert first == equivalent
    assert len({first, *others}) == 3


@given(st.sampled_from(["a.md", "a.ipynb", "a.py"]), st.binary() | st.text().map(str.encode))
def test_arbitrary_file_content_is_readable(name, content):
    for cell in (None, "why"):
        answer = find_answer(
            PartConfig("why", "Why", 5, manual=True, file=name, cell=cell), {name: content}
        )
        assert answer.text.encode().decode() == answer.text
    assert compute_token_hash({name: content}) == compute_token_hash({f"other {name}": content})


def test_token_hash_ignores_comments_and_variable_names():
    def hash_code(code):
        return compute_token_hash({"a.py": code.encode()})

    original = hash_code("def f(x):\n    total = x.sum()\n    return total / len(x)\n")
    assert original == hash_code(
        'def f(v):\n    """Mine."""\n    s=v.sum()  # add\n\n    return s/len(v)'
    )
    assert original != hash_code("def f(x):\n    total = x.max()\n    return total / len(x)\n")
    assert original != hash_code("def f(x):\n    total = x.sum()\n    return x / len(total)\n")
