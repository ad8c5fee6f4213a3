"""Building, verifying and releasing an assignment. `solutions/cases.py` imports from here."""

from grader.authoring.parts import Case, Part

__all__ = ["Case", "Part"]
