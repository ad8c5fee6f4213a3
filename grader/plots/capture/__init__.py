"""Conversion of Matplotlib figures to a `Drawing`. Runs in the same process as student code."""
