"""Mutates a submission's loaded functions and runs the mutants, inside the sandboxed process."""
