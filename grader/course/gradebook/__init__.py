"""Filling one column of a gradebook that the instructor exported from an LMS."""
