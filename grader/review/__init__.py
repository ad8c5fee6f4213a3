"""A local web application for reading submissions and grading manually. It runs no student code."""
