"""Diagnosis of failed parts, and the messages that students read."""
