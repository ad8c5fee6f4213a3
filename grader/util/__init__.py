"""Helpers that know nothing about grading: files, hashing, CSV tables, dates and text."""
