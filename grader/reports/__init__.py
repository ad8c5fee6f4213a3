"""Renderers for finished reports. They make no grading decisions."""
