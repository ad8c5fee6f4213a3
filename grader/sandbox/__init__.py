"""Running student code in a confined child process that never holds an expected value."""
