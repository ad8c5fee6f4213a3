"""Grading a class: scheduling, executors, the result store and the output directory."""
