"""Scheduling of the runs that decide a submission's verdicts, and scoring."""
