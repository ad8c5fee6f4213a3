"""Plots as gradable values: a data model, capture from Matplotlib, comparison and rendering."""
