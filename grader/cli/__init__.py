"""One module per command. Each has `main(options)`, which returns the exit status."""
