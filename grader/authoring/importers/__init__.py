"""Converting another grader's assignment into a workspace. Its code is never executed here."""
