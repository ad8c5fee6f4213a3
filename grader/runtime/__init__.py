"""The code that shares a process with student code, and is therefore not trusted."""
