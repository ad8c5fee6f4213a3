"""Reading zip files with random corruption."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader.submissions.archives import UnreadableSubmissionError, open_path
from grader.submissions.discovery import discover_submission
from grader.submissions.files import read_submission_files
from grader.util.files import create_zip

pytestmark = pytest.mark.quick


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**4), st.binary(min_size=1, max_size=4))
def test_corrupted_zip_is_read_or_rejected(tmp_path, key, offset, noise):
    content = bytearray(create_zip({"a/sigmoid.py": b"def sigmoid(z): return z\n"}))
    offset %= len(content)
    content[offset : offset + len(noise)] = noise
    (tmp_path / "s.zip").write_bytes(content)
    with suppress(UnreadableSubmissionError):
        modules = discover_submission(
            read_submission_files([("", open_path(tmp_path / "s.zip"))]), key
        ).code.modules
        assert set(modules.values()) <= {"def sigmoid(z): return z\n"}
