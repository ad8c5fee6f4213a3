"""Building the parts that ordinary tests grade. Nothing here runs a test outside the sandbox."""
