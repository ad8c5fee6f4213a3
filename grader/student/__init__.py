"""Checking one's own work: once, on every save, under pytest and in walkthroughs."""
