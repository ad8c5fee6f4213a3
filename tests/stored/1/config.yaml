format_version: 1
title: Root mean square

# Files in assignment/ and data/ that students get, besides the stubs.
provided:
  - README.md
  - test_parts.py
data: []

tolerance:
  absolute: 1.0e-6
  relative: 1.0e-6

parts:
  - id: rms
    name: Root Mean Square
    points: 10
    partial_credit:
      root_missing: 1/2

limits:
  cpu_seconds: 5
  total_cpu_seconds: 12
  wall_seconds: 300
  memory_mb: 512
  disk_mb: 32

late:
  deadline: 2031-03-04 23:59
  timezone: Europe/Paris
  penalty: 5%
  per_day: 10%
  max_penalty: 50%

gradescope_visibility: after_due_date
