"""Running a whole batch in a Linux container. See docs/containers.md."""
