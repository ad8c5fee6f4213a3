"""An autograder for numerical Python coursework that names the mistake."""

__version__ = "3.0.0"
PYTHON_VERSION = (3, 15)
