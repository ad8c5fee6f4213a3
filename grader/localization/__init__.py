"""Fault localization: a search for mutations that repair a function, to show their lines."""
