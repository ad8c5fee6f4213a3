"""Comparison of execution results with the answer key."""
