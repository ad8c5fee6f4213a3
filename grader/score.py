"""What a test imports to award part of its points."""

from grader.runtime.testing.outcome import set_score

__all__ = ["set_score"]
