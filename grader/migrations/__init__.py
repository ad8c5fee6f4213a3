"""Load the answer key in every released format.

config.yaml and overrides.csv are still at format 1. course/migrations/ upgrades output directories.
"""
